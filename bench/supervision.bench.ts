// What supervision costs a running command: the same work through agint-bash and in bare bubblewrap.
import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { run } from '../src/index.js';
import { bareBubblewrap, interleave, scratchDir } from './measure.js';

const ROUNDS = 9;
const WORK = [
  { name: '500 execs', target: 1.5, command: 'for i in {1..500}; do /bin/true "$i"; done' },
  {
    name: "compiling this package's C, four times",
    target: 1.15,
    command: 'for level in 0 1 2 3; do cc -O$level -D_GNU_SOURCE -c native/*.c native/*/*.c || exit; done',
  },
  { name: '1 GB through a pipeline', target: 1.15, command: 'head -c 1000000000 /dev/zero | cat | wc -c' },
];

const scratch = scratchDir();
const workspace = join(scratch, 'work');
const env = { PATH: process.env.PATH, HOME: join(scratch, 'home'), AGINT_STATE_DIR: join(scratch, 'state') };
mkdirSync(env.HOME);
cpSync(join(packageRoot, 'src/native'), join(workspace, 'native'), { recursive: true });

function succeed([program, ...args]: string[], variables = {}): void {
  const { status, stderr } = spawnSync(program, args, { cwd: workspace, env: { ...env, ...variables } });
  if (status !== 0) throw new Error(`${program} failed: ${stderr}`);
}

async function main(): Promise<void> {
  for (const { name, target, command } of WORK) {
    const { bare, program, library } = await interleave(
      {
        bare: () => succeed([...bareBubblewrap(workspace), 'bash', '-c', command], { TMPDIR: workspace }),
        program: () => succeed([join(packageRoot, 'bin/agint-bash'), '-c', command]),
        async library() {
          const { exitCode, stderr } = await run(command, { cwd: workspace, env });
          if (exitCode !== 0) throw new Error(`the library failed: ${stderr}`);
        },
      },
      ROUNDS,
    );
    const ratio = (time: number): string => `${(time / bare).toFixed(2)}×`;
    console.log(
      `${name}: bubblewrap ${bare.toFixed(0)} ms, agint-bash ${ratio(program)}, library ${ratio(library)} (target ${target}×)`,
    );
  }
}

main();
