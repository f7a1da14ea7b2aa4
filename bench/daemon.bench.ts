// The daemon under load: pipes, a session's jobs, a busy neighbour, and ten agents at once.
// BENCH_COMMANDS sets how many that last part runs, such as 10000.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellLine } from '../src/base/quote.js';
import { bareBubblewrap, interleave, percentile } from './measure.js';
import { agintBash, agintGuard, makeHost, makeWorkspace, runner, stopDaemon } from './startup-host.js';

const COMMANDS = Number(process.env.BENCH_COMMANDS ?? 500);
const [AGENTS, JOBS] = [10, 100];
const SESSION = { AGINT_SESSION: 'benchmark' };

const host = makeHost();
const cwd = makeWorkspace(0);
const command = (text: string, env = {}, directory = cwd) => runner(host, directory, [agintBash, '-c', text], { env });
const ratio = (time: number, base: number): string => `${(time / base).toFixed(2)}×`;

async function timed(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function pipes(): Promise<void> {
  const producer = ['-c', 'head -c 1000000000 /dev/zero'];
  const piped = (argv: string[], env = {}) => runner(host, cwd, ['sh', '-c', `${shellLine(argv)} | wc -c`], { env });
  const { bare, alone, session } = await interleave(
    {
      bare: piped([...bareBubblewrap(cwd), 'bash', ...producer]),
      alone: piped([agintBash, ...producer]),
      session: piped([agintBash, ...producer], SESSION),
    },
    9,
  );
  console.log(
    `1 GB to the caller's pipe: bubblewrap ${bare.toFixed(0)} ms, agint-bash ${ratio(alone, bare)}, in a session ${ratio(session, bare)}`,
  );
}

async function jobs(): Promise<void> {
  const cost = async (): Promise<number> => (await interleave({ one: command('true', SESSION) }, 20)).one;
  const without = await cost();
  // Each waits a moment for its job to end by itself, so they start side by side.
  for (let started = 0; started < JOBS; started += 10)
    await Promise.all(Array.from({ length: 10 }, command('sleep 600 &', SESSION)));
  console.log(
    `A session's command: ${without.toFixed(1)} ms with no jobs, ${(await cost()).toFixed(1)} ms with ${JOBS}`,
  );
  await runner(host, cwd, [agintGuard, 'session', 'stop', '--all'])();
}

/** The slowest of one workspace's execs, while a command of another renames a large folder again and again. */
async function neighbour(): Promise<void> {
  const large = makeWorkspace(150_000);
  execFileSync('sh', ['-c', 'mkdir one; mv p* one'], { cwd: large });
  const moves = command('for i in 1 2 3; do mv one two; mv two one; done; grep -r absent .; true', {}, large);
  await moves();
  const timing = 'until [ -e stop ]; do t=$EPOCHREALTIME; /bin/true; echo $t $EPOCHREALTIME; done > times';
  await Promise.all([command(timing)(), moves().then(() => writeFileSync(join(cwd, 'stop'), ''))]);
  const lines = readFileSync(join(cwd, 'times'), 'utf8').trim().split('\n');
  const seconds = lines.map((line) => Number(line.split(' ')[1]) - Number(line.split(' ')[0]));
  console.log(
    `Beside renames of 150,000 files in another workspace, the slowest exec took ${(1000 * percentile(seconds, 1)).toFixed(0)} ms`,
  );
}

async function agents(): Promise<void> {
  await stopDaemon(host);
  const main = makeWorkspace(1000);
  const setUp = `git add p*; git -c user.name=Bench -c user.email=bench@example.com commit -qm Start
    for i in $(seq ${AGENTS}); do git worktree add -q ../tree-$i; done`;
  execFileSync('sh', ['-ec', setUp], { cwd: main });
  const work = async (agent: number, count: number): Promise<void> => {
    for (let i = 0; i < count; i++)
      await command(`echo ${i} >last; cat last`, {}, join(main, `../tree-${agent + 1}`))();
  };
  for (const count of [5, 20, COMMANDS / AGENTS]) {
    const ms = await timed(
      async () => void (await Promise.all(Array.from({ length: AGENTS }, (_, i) => work(i, count)))),
    );
    const status = execFileSync(agintGuard, ['daemon', 'status', '--json'], { env: host.env, encoding: 'utf8' });
    const pids: number[] = JSON.parse(status).daemons.map(({ pid }) => pid);
    const total = (measure: (pid: number) => number): number => pids.reduce((sum, pid) => sum + measure(pid), 0);
    const kilobytes = total((pid) =>
      Number(/^Pss: *(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]),
    );
    console.log(
      `${AGENTS} agents in worktrees, ${count} commands each: ${((1000 * AGENTS * count) / ms).toFixed(0)} a second; ` +
        `the daemons have ${Math.round(kilobytes / 1024)} MB and ${total((pid) => readdirSync(`/proc/${pid}/fd`).length)} descriptors`,
    );
  }
}

async function main(): Promise<void> {
  await interleave({ warmUp: command('true') }, 20);
  for (const part of [pipes, jobs, neighbour, agents]) await part();
  await stopDaemon(host);
}

main();
