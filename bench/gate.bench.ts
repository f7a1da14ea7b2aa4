// The gate on a small and a sweeping change in a large repository, beside git's own diff.
import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { interleave, scratchDir } from './measure.js';

const files = 100_000;
const cwd = scratchDir();
const env = { PATH: process.env.PATH, HOME: scratchDir() };

/** A commit for `git fast-import` that writes the first `count` files. */
function commit(branch: string, count: number): string {
  const writes = Array.from({ length: count }, (_, n) => {
    const code = `export const value = '${branch} ${n}';\n`;
    return `M 644 inline src/${n % 1000}/${n}.js\ndata ${code.length}\n${code}`;
  });
  const parent = branch === 'main' ? '' : 'from refs/heads/main\n';
  return `commit refs/heads/${branch}\ncommitter bench <> 0 +0000\ndata 0\n${parent}${writes.join('')}\n`;
}

const changes = { small: 10, sweeping: 10_000 };
const history = [commit('main', files), ...Object.entries(changes).map(([branch, count]) => commit(branch, count))];
execFileSync('git', ['init', '-q', '-b', 'main'], { cwd, env });
execFileSync('git', ['fast-import', '--quiet'], { cwd, env, input: history.join('') });

async function main(): Promise<void> {
  for (const [head, count] of Object.entries(changes)) {
    const gate = (): void => {
      const args = ['gate', '--base', 'main', '--head', head];
      const { status, stderr } = spawnSync(join(packageRoot, 'bin/agint-guard'), args, { cwd, env });
      if (status !== (count * 2 > 500 ? 1 : 0)) throw new Error(`the gate exited ${status}: ${stderr}`);
    };
    const diff = (): unknown => execFileSync('git', ['diff', '--numstat', 'main', head], { cwd, env, stdio: 'ignore' });
    const times = await interleave({ gate, diff }, 3);
    console.log(`${count} of ${files} files: gate ${times.gate.toFixed(0)} ms, git diff ${times.diff.toFixed(0)} ms`);
  }
}

void main();
