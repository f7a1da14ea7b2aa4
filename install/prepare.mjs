// npm's `prepare` step, which builds a checkout, or the clone that npm makes of a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');
// Only `npm pack` may print to stdout, where scripts read the tarball's name.
const npm = (...args) => execFileSync('npm', [...args, '--global=false'], { cwd: root, stdio: ['ignore', 2, 2] });

// npm passes --global on to the install that it runs in the clone, which therefore gets no development dependencies.
if (!existsSync(join(root, 'node_modules/esbuild'))) npm('ci', '--include=dev', '--ignore-scripts', '--no-audit');
npm('run', 'build');
npm('run', 'build:types');
