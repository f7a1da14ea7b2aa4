// A command among 10,000 scattered secrets, beside one among none and bare bubblewrap.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { bareBubblewrap, interleave, scratchDir } from './measure.js';

const [FOLDERS, FILES_EACH, ROUNDS, PAUSE_MS] = [1000, 10, 41, 50];

const scratch = scratchDir();
const env = { PATH: process.env.PATH, HOME: join(scratch, 'home'), AGINT_STATE_DIR: join(scratch, 'state') };
const run = (cwd: string, program: string, ...words: string[]): unknown =>
  execFileSync(program, words, { cwd, env, stdio: 'ignore' });

function workspaceOf(extension: string): string {
  const workspace = join(scratch, extension);
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(workspace, `d${folder}`), { recursive: true });
    for (let file = 0; file < FILES_EACH; file++)
      writeFileSync(join(workspace, `d${folder}/${file}.${extension}`), 'a');
  }
  run(workspace, 'git', 'init', '-q');
  return workspace;
}

async function main(): Promise<void> {
  mkdirSync(env.HOME);
  const [none, many, shell] = [workspaceOf('txt'), workspaceOf('key'), join(packageRoot, 'bin/agint-bash')];
  const [bubblewrap = '', ...confinement] = bareBubblewrap(many);
  for (const command of ['/bin/true', 'touch d0/new; rm d0/new']) {
    const times = await interleave(
      {
        bubblewrap: () => run(many, bubblewrap, ...confinement, 'bash', '-c', command),
        'no secrets': () => run(none, shell, '-c', command),
        '10,000 secrets': () => run(many, shell, '-c', command),
      },
      ROUNDS,
      PAUSE_MS,
    );
    for (const [name, time] of Object.entries(times))
      console.log(`${command}, ${name}: ${time.toFixed(1)} ms, ${(time / times.bubblewrap).toFixed(2)}×`);
  }
  run(many, join(packageRoot, 'bin/agint-guard'), 'daemon', 'stop');
}

main();
