// Compiles src/native into dist/native. Only running commands needs it, and only Linux can run them.
import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';

const root = join(import.meta.dirname, '..');
const output = join(root, 'dist', 'native');
const nodeHeaders = join(dirname(process.execPath), '..', 'include', 'node');

if (process.platform === 'linux') {
  mkdirSync(output, { recursive: true });
  const addon = ['-shared', '-fPIC', `-I${nodeHeaders}`, '-o', join(output, 'addon.node'), 'addon.c'];
  execFileSync(process.env.CC ?? 'cc', ['-O2', '-Wall', ...addon], { cwd: join(root, 'src/native'), stdio: 'inherit' });
}
