// The daemon under load: pipes, a session's jobs, a huge command beside small ones, and what many commands leave in it.
// BENCH_COMMANDS sets how many that last part runs, such as 10000.
import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellLine } from '../src/base/quote.js';
import { bareBubblewrap, interleave, percentile } from './measure.js';
import { agintBash, agintGuard, makeHost, makeWorkspace, runner, stopDaemon } from './startup-host.js';

const COMMANDS = Number(process.env.BENCH_COMMANDS ?? 500);
const [WORKSPACES, JOBS] = [10, 100];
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

async function hugeCommand(): Promise<void> {
  const script = join(cwd, 'huge.sh');
  writeFileSync(script, `exit 0\n${'echo some words "$PWD" >/dev/null\n'.repeat(29_000)}`);
  const small = command('true');
  const { usual } = await interleave({ usual: small }, 20);
  const runScript = runner(host, cwd, [agintBash, script]);
  const { alone } = await interleave({ alone: runScript }, 3);
  let huge: number | undefined;
  const running = timed(runScript).then((ms) => {
    huge = ms;
  });
  const beside: number[] = [];
  while (huge === undefined) beside.push(await timed(small));
  await running;
  const [median, most] = [0.5, 1].map((fraction) => percentile(beside, fraction).toFixed(0));
  console.log(
    `A 1 MB script: ${alone.toFixed(0)} ms, or ${huge.toFixed(0)} beside other commands. Those take ${median} ms, at most ${most}; otherwise ${usual.toFixed(0)}`,
  );
}

async function endurance(): Promise<void> {
  await stopDaemon(host);
  const workspaces = Array.from({ length: WORKSPACES }, () => makeWorkspace(1000));
  const runEach = async (count: number): Promise<void> => {
    const lane = async (first: number): Promise<void> => {
      for (let i = first; i < count; i += 2)
        await command(`echo ${i} >last; cat last`, {}, workspaces[i % WORKSPACES])();
    };
    await Promise.all([0, 1].map(lane));
  };
  const report = (count: number): void => {
    const status = execFileSync(agintGuard, ['daemon', 'status', '--json'], { env: host.env, encoding: 'utf8' });
    const [{ pid, memoryBytes }] = JSON.parse(status).daemons;
    const descriptors = readdirSync(`/proc/${pid}/fd`).length;
    console.log(
      `The daemon after ${count} commands in ${WORKSPACES} workspaces: ${Math.round(memoryBytes / 2 ** 20)} MB, ${descriptors} descriptors`,
    );
  };
  await runEach(100);
  report(100);
  await runEach(COMMANDS - 100);
  report(COMMANDS);
}

async function main(): Promise<void> {
  await interleave({ warmUp: command('true') }, 20);
  for (const part of [pipes, jobs, hugeCommand, endurance]) await part();
  await stopDaemon(host);
}

main();
