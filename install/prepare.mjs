// npm's `prepare` step, which builds a checkout, or the clone that npm makes of a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const root = join(import.meta.dirname, '..');
// Only `npm pack` may print to stdout, where scripts read the tarball's name.
const npm = (...args) => execFileSync('npm', [...args, '--global=false'], { cwd: root, stdio: ['ignore', 2, 2] });

// Before version 12, npm passes --global on to the install that it runs in the clone. That gets no development
// dependencies, and puts a link to the clone where the package is about to be unpacked. npm then removes the clone.
function mendGlobalInstall() {
  if (!existsSync(join(root, 'node_modules/esbuild'))) npm('ci', '--include=dev', '--ignore-scripts', '--no-audit');
  const installed = join(process.env.npm_config_global_prefix ?? '', 'lib/node_modules/agint-bash');
  if (!existsSync(installed) || !lstatSync(installed).isSymbolicLink() || realpathSync(installed) !== root) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

const isClone = basename(root).startsWith('git-clone');
if (isClone) mendGlobalInstall();
// In a clone, this step runs twice.
if (!isClone || !existsSync(join(root, 'dist/types/index.d.ts'))) {
  npm('run', 'build');
  npm('run', 'build:types');
}
