// Real processes meeting kills, full disks and the append-only attribute.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, renameSync, statSync, truncateSync, unlinkSync } from 'node:fs';
import { createInterface } from 'node:readline';
import fc from 'fast-check';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { logDirectory } from '../../src/log/layout.js';
import { readRecords } from '../../src/log/read.js';
import { verifyLog } from '../../src/log/verify.js';
import { agintBash, makeWorld, packageDir, users } from '../support/world.js';
import { logDecisions, logFiles, logText } from './support.js';

afterEach(() => vi.useRealTimers());

const decisionsOf = (world) => [...readRecords(world.stateDir, { types: ['decision'], verified: true })];

// Each writer runs commands without end, and prints the id of every record that was acknowledged to it.
const WRITER = `
  const { run } = require(${JSON.stringify(`${packageDir}/dist/bundle/index.cjs`)});
  (async () => {
    for (let count = 0; ; count++) {
      const name = process.argv[1] + '-' + count;
      const { record } = await run(count % 4 === 1 ? 'touch ' + name : 'cat .env # ' + name.repeat(5000));
      console.log(record);
    }
  })();`;

test('50 writers at once, killed at random, leave a log that verifies and has every command that started', async () => {
  const world = makeWorld();
  const acknowledged = [];
  const fates = fc.sample(fc.record({ records: fc.integer({ min: 1, max: 4 }), ms: fc.nat(40) }), {
    seed: 5,
    numRuns: 50,
  });
  const lives = fates.map(async ({ records, ms }, index) => {
    const writer = world.start(process.execPath, ['-e', WRITER, `started-${index}`], {
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const ended = once(writer, 'close');
    let count = 0;
    for await (const id of createInterface(writer.stdout)) {
      acknowledged.push(id);
      if (++count === records) setTimeout(() => writer.kill('SIGKILL'), ms);
    }
    return (await ended)[1];
  });
  expect(await Promise.all(lives)).toEqual(Array(50).fill('SIGKILL'));

  expect(world.guard(['log', 'verify']).status).toBe(0);
  expect(world.bash('echo later')).toMatchObject({ status: 0, stdout: 'later\n' });
  const decisions = decisionsOf(world);
  const started = readdirSync(world.workspace).filter((name) => name.startsWith('started-'));
  expect(started.length).toBeGreaterThan(25);
  expect(decisions.map(({ command }) => command)).toEqual(
    expect.arrayContaining(started.map((name) => `touch ${name}`)),
  );
  expect(decisions.map(({ id }) => id)).toEqual(expect.arrayContaining(acknowledged));
}, 300_000);

describe.each(users)('as $name', (user) => {
  test('a write that runs out of room runs nothing, loses nothing and does not stop later commands', () => {
    const world = makeWorld({ user, empty: true, daemon: 'off' }); // the limit is this caller's
    expect(world.bash('touch first').status).toBe(0);
    const before = logText(world.stateDir);
    const limit = `--fsize=${Buffer.byteLength(before) + 100}`;
    const cramped = world.host('prlimit', [limit, agintBash, '-c', 'touch second']);
    expect(cramped).toMatchObject({ status: 125, stderr: expect.stringContaining('cannot write the log') });
    expect(verifyLog(world.stateDir)).toMatchObject({ records: 2, tornLines: 1, fault: undefined });

    expect(world.bash('touch third').status).toBe(0);
    expect(['first', 'second', 'third'].map(world.exists)).toEqual([true, false, true]);
    expect(decisionsOf(world).map(({ command }) => command)).toEqual(['touch first', 'touch third']);
    expect(logText(world.stateDir).startsWith(before)).toBe(true);
  });
});

describe('log protect', () => {
  test('is refused to an ordinary user', () => {
    const world = makeWorld({ user: users.at(-1), empty: true });
    expect(world.guard(['log', 'protect'])).toMatchObject({ status: 2, stderr: expect.stringContaining('only root') });
  });

  test.runIf(process.getuid() === 0)('keeps even root from cutting the log, or says why it cannot', async () => {
    const world = makeWorld({ empty: true });
    vi.setSystemTime('2025-01-01');
    await logDecisions(world, ['echo 1']);
    onTestFinished(() => spawnSync('chattr', ['-R', '-a', logDirectory(world.stateDir)]));
    const { status, stderr } = world.guard(['log', 'protect']);
    if (spawnSync('chattr', ['+a', logFiles(world.stateDir)[0]]).status !== 0) {
      // Containers and some file systems withhold the attribute from root too.
      expect([status, stderr]).toEqual([2, expect.stringContaining('CAP_LINUX_IMMUTABLE')]);
      return;
    }
    expect(status).toBe(0);
    vi.setSystemTime('2025-01-02');
    await logDecisions(world, ['echo 2']);
    for (const file of logFiles(world.stateDir)) {
      for (const harm of [truncateSync, unlinkSync, (path) => renameSync(path, `${path}.old`)]) {
        expect(() => harm(file)).toThrow('EPERM');
      }
    }
    expect(decisionsOf(world)).toHaveLength(2);

    expect(world.guard(['log', 'protect', '--off']).status).toBe(0);
    truncateSync(logFiles(world.stateDir)[1]);
    expect(statSync(logFiles(world.stateDir)[1]).size).toBe(0);
  });
});
