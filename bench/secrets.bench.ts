// `git status` in a repository of 50,000 files and 10,000 scattered secrets, on the host and through agint-bash.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { shellLine } from '../src/base/quote.js';
import { interleave, percentile, scratchDir } from './measure.js';

const [FOLDERS, FILES_EACH, SECRETS_EACH, ROUNDS] = [1000, 50, 10, 7];

const scratch = scratchDir();
const cwd = join(scratch, 'work');
const env = { PATH: process.env.PATH, HOME: join(scratch, 'home'), AGINT_STATE_DIR: join(scratch, 'state') };
const run = (shell: string, command: string): string =>
  execFileSync(shell, ['-c', command], { cwd, env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'ignore'] });
const fill = (count: number, extension: string): void => {
  for (let folder = 0; folder < FOLDERS; folder++) {
    mkdirSync(join(cwd, `d${folder}`), { recursive: true });
    for (let file = 0; file < count; file++) writeFileSync(join(cwd, `d${folder}/${file}.${extension}`), extension);
  }
};

mkdirSync(env.HOME);
fill(FILES_EACH, 'txt');
run('bash', 'git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm start');
fill(SECRETS_EACH, 'key');

const TIMED = 'TIMEFORMAT=%R; { time git status -s >/dev/null; } 2>&1';
const gitAlone: Record<string, number[]> = { host: [], 'agint-bash': [] };
const contender = (name: string, shell: string) => () => gitAlone[name].push(Number(run(shell, TIMED)) * 1000);
const shells = {
  host: contender('host', 'bash'),
  'agint-bash': contender('agint-bash', join(packageRoot, 'bin/agint-bash')),
};
interleave(shells, ROUNDS).then((whole) => {
  const row = (name: string, host: number, inside: number): void =>
    console.log(
      `${name}: ${host.toFixed(0)} ms on the host, ${inside.toFixed(0)} ms inside, ${(inside / host).toFixed(2)}×`,
    );
  row('git alone', percentile(gitAlone.host, 0.5), percentile(gitAlone['agint-bash'], 0.5));
  row('the whole command', whole.host, whole['agint-bash']);
  run('bash', `${shellLine([join(packageRoot, 'bin/agint-guard')])} daemon stop`);
});
