// Appending, verifying and replaying at 100,000 and 1,000,000 records. LOG_RECORDS sets the larger size.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageRoot } from '../src/base/package.js';
import { openGuard } from '../src/engine/guard.js';
import { judge } from '../src/engine/judge.js';
import { appendRecord } from '../src/log/append.js';
import { encodeRecord } from '../src/log/format.js';
import { readKey, writeHead } from '../src/log/head.js';
import { dayFile } from '../src/log/layout.js';
import { logBytes } from '../src/log/lines.js';
import { withLogLock } from '../src/log/lock.js';
import { readRecords } from '../src/log/read.js';
import { verifyLog } from '../src/log/verify.js';
import { interleave, scratchDir } from './measure.js';

const LARGEST = Number(process.env.LOG_RECORDS ?? 1_000_000);
const SAMPLE = 2000;

const root = scratchDir();
const workspace = join(root, 'work');
const envFor = (stateDir: string) => ({ PATH: process.env.PATH, HOME: join(root, 'home'), AGINT_STATE_DIR: stateDir });

/** A sample of the corpus of agents' commands if it is given, else the table of verdicts. None is ever run. */
function commands(): string[] {
  const corpus = process.argv[2];
  const file = corpus ? join(corpus, 'agent-commands.jsonl') : join(packageRoot, 'test/cases/verdicts.jsonl');
  const all = readFileSync(file, 'utf8')
    .trim()
    .split('\n')
    .flatMap((line) => JSON.parse(line).command ?? []);
  return all.filter((_, index) => index % Math.ceil(all.length / SAMPLE) === 0);
}

/** Real decisions, each allowed one with an outcome, repeated to `count` records and chained without a sync for each. */
async function makeLog(count: number): Promise<{ stateDir: string; decisions: number }> {
  const stateDir = join(root, `state-${count}`);
  const guard = await openGuard({ cwd: workspace, env: envFor(stateDir) });
  const ending = { status: 0, signal: null, durationMs: 40, programs: ['bash'], execCount: 1 };
  for (const command of commands()) {
    const { permitted, record } = await judge(guard, { command });
    if (permitted) appendRecord(stateDir, { type: 'outcome', of: record, ...ending });
  }
  const entries = [...readRecords(stateDir)].map(({ format, id, time, seq, prev, hash, ...entry }) => entry);
  const head = verifyLog(stateDir).head;
  while (head.seq < count) {
    const lines = entries.slice(0, count - head.seq).map((entry) => {
      const { line, stamp } = encodeRecord(entry, head, new Date());
      Object.assign(head, { seq: stamp.seq, hash: stamp.hash, size: head.size + Buffer.byteLength(line) });
      return line;
    });
    appendFileSync(dayFile(stateDir, head.day), lines.join(''));
  }
  withLogLock(stateDir, (descriptor) => writeHead(descriptor, head, readKey(stateDir)));
  const share = entries.filter(({ type }) => type === 'decision').length / entries.length;
  return { stateDir, decisions: Math.round(count * share) };
}

function measure(stateDir: string, count: number, args: string[]): object {
  const probe = join(root, 'usage.cjs');
  writeFileSync(probe, "process.on('exit', () => require('fs').writeSync(3, JSON.stringify(process.resourceUsage())))");
  const start = performance.now();
  const { status, output } = spawnSync(process.execPath, ['-r', probe, join(packageRoot, 'bin/agint-guard'), ...args], {
    env: envFor(stateDir),
    stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
  });
  const seconds = (performance.now() - start) / 1000;
  if (status === 2) throw new Error(String(output[2]));
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(String(output[3]));
  return {
    command: args.slice(0, 2).join(' '),
    records: count,
    status,
    'per second': Math.round(count / seconds),
    'per CPU second': Math.round((count * 1e6) / (userCPUTime + systemCPUTime)),
    'peak MB': Math.round(maxRSS / 1024),
  };
}

async function main(): Promise<void> {
  mkdirSync(workspace);
  execFileSync('bash', [join(packageRoot, 'test/cases/make-workspace'), workspace]);
  const candidate = join(root, 'candidate.yaml');
  const rule = '{id: no-reading, action: deny, program: [cat, grep, sed], reason: A change to many verdicts.}';
  writeFileSync(candidate, `extends: default\nrules: [${rule}]`, { mode: 0o600 });

  const results: object[] = [];
  const appenders = { 'an empty log': () => appendRecord(join(root, 'empty'), { type: 'note' }) };
  for (const count of [LARGEST / 10, LARGEST]) {
    const { stateDir, decisions } = await makeLog(count);
    console.log(`${count} records, ${decisions} of them decisions, take ${Math.round(logBytes(stateDir) / 1e6)} MB`);
    for (const args of [['log', 'verify'], ['replay'], ['replay', '--boundary', candidate], ['log', 'show']]) {
      results.push(measure(stateDir, count, args));
    }
    appenders[`${count} records`] = () => appendRecord(stateDir, { type: 'note' });
  }
  console.table(results);
  for (const [log, time] of Object.entries(await interleave(appenders, 200))) {
    console.log(`append to ${log}: ${time.toFixed(2)} ms`);
  }
}

main();
