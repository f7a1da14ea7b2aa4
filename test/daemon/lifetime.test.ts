import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { EVENTUALLY, isRunning } from '../sandbox/support.js';
import { sleeper } from '../session/support.js';
import { copyPackage } from '../support/package.js';
import { agintBash, makeWorld } from '../support/world.js';
import { daemonWorld, ending } from './support.js';

function running(...given) {
  const world = daemonWorld(...given);
  onTestFinished(world.stop);
  return world;
}

/** Found without asking them, which would count as use. */
function daemonsOf({ stateDir }) {
  const isIt = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(`daemon.cjs\0${stateDir}\0`);
    } catch {
      return false;
    }
  };
  return readdirSync('/proc').filter(isIt).map(Number);
}

test('commands that race start one daemon, which status, doctor and uninstall know of', async () => {
  const world = makeWorld({ empty: true, daemon: 'off' });
  Object.assign(world.env, { AGINT_DAEMON: '', AGINT_DAEMON_IDLE: '' });
  expect(world.guard(['daemon', 'status'])).toMatchObject({ status: 1, stdout: 'The daemon is not running.\n' });
  const results = await Promise.all(
    Array.from({ length: 50 }, (_, i) => ending(world.start(agintBash, ['-c', `echo ${i}`]))),
  );
  expect(results).toEqual(results.map((_, i) => ({ status: 0, signal: null, stdout: `${i}\n`, stderr: '' })));
  const [pid, ...others] = daemonsOf(world);
  expect(others).toEqual([]);
  expect(statSync(join(world.stateDir, 'daemon')).mode & 0o777).toBe(0o700);
  expect(world.guard(['daemon', 'status'])).toMatchObject({ status: 0, stdout: expect.stringContaining(`pid ${pid}`) });
  expect(world.guard(['doctor']).stdout).toContain(`daemon: running: pid ${pid}`);
  expect(world.guard(['uninstall']).stdout).toContain('The daemon is stopped.');
  await expect.poll(() => isRunning(pid), EVENTUALLY).toBe(false);
});

test('with AGINT_DAEMON=off, or where it cannot start, commands run without it', () => {
  const world = makeWorld({ empty: true, daemon: 'off' });
  expect(world.bash('echo off', { env: { AGINT_DAEMON: 'off' } }).stdout).toBe('off\n');
  writeFileSync(join(world.stateDir, 'daemon'), 'in the way');
  expect(world.bash('echo on', { env: { AGINT_DAEMON: 'on' } })).toMatchObject({ stdout: 'on\n', stderr: '' });
  expect(daemonsOf(world)).toEqual([]);
});

test('it ends when idle, but not while a command runs', async () => {
  const world = makeWorld({ empty: true });
  Object.assign(world.env, { AGINT_DAEMON: 'on', AGINT_DAEMON_IDLE: '1s' });
  expect(world.host('sh', ['-c', '"$0" -c true; "$0" -c "sleep 2.5; echo whole"', agintBash]).stdout).toBe('whole\n');
  await expect.poll(() => daemonsOf(world), EVENTUALLY).toEqual([]);
  expect(readdirSync(join(world.stateDir, 'daemon'))).toEqual(['errors']);
});

test('it ends when its state directory goes', async () => {
  const world = running();
  const { pid } = world.daemon();
  rmSync(world.stateDir, { recursive: true });
  await expect.poll(() => isRunning(pid), EVENTUALLY).toBe(false);
  expect(world.exists(world.stateDir)).toBe(false);
});

test('stop lets a running command finish, and SIGTERM ends it with an outcome', async () => {
  const world = running();
  const { pid } = world.daemon();
  const child = world.start(agintBash, ['-c', 'echo; cat']);
  const result = ending(child);
  await once(child.stdout, 'data');
  expect(world.guard(['daemon', 'stop']).stdout).toContain('ends after those that it is running: 1');
  child.stdin.write('still here');
  await once(child.stdout, 'data');
  process.kill(pid, 'SIGTERM');
  expect(await result).toMatchObject({ signal: 'SIGTERM', stdout: '\nstill here' });
  expect(world.logged('outcome').at(-1).signal).toBe('SIGTERM');
  await expect.poll(() => isRunning(pid), EVENTUALLY).toBe(false);
});

test('an upgrade takes effect with the next command', async () => {
  const copy = copyPackage();
  const program = join(copy, 'bin/agint-bash');
  const world = running({}, program);
  const job = sleeper();
  const inSession = (command) => world.host(program, ['-c', command], { env: { AGINT_SESSION: 'a' } });
  inSession(`${job.command} &`);
  const old = world.daemon();
  const manifest = JSON.parse(readFileSync(join(copy, 'package.json'), 'utf8'));
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, version: '99.0.0' }));
  expect(inSession('echo new')).toMatchObject({ stdout: 'new\n', stderr: expect.stringContaining('release') });
  expect(world.daemons()).toMatchObject([{ version: '99.0.0' }]);
  await expect.poll(() => [isRunning(old.pid), job.lives()], EVENTUALLY).toEqual([false, false]);
});

test('a daemon that does not answer is done without, and never runs the command later', () => {
  const world = running();
  const { pid } = world.daemon();
  process.kill(pid, 'SIGSTOP');
  try {
    expect(world.bash('echo once | tee -a runs')).toMatchObject({ status: 0, stdout: 'once\n' });
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  expect(world.daemon()).toMatchObject({ pid, served: 0 });
  expect(world.read('runs')).toBe('once\n');
});

test('a command cannot reach the daemon, even if the state directory lies in what it may write', () => {
  const world = makeWorld({ empty: true });
  const shared = join(world.root, 'shared');
  mkdirSync(shared);
  world.setBoundary(`workspace_permissions: {writable_paths: [${shared}]}`);
  Object.assign(world.env, { AGINT_DAEMON: 'on', AGINT_STATE_DIR: join(shared, 'state') });
  onTestFinished(() => void world.guard(['daemon', 'stop']));
  world.bash('true');
  const socket = readdirSync(join(shared, 'state/daemon')).find((name) => name.endsWith('.socket'));
  const connect = `import socket\nprint(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET).connect_ex('${socket}') == 0)`;
  world.write('connect.py', `import os\ntry: os.chdir('${shared}/state/daemon')\nexcept OSError: pass\n${connect}`);
  expect(world.host('/usr/bin/python3', ['connect.py']).stdout).toBe('True\n');
  expect(world.bash('/usr/bin/python3 connect.py').stdout).toBe('False\n');
});

test('with 50 callers and random kills of them and the daemon, nothing runs unlogged or twice', async () => {
  const world = running();
  world.write('runs', '');
  const pauses = fc.sample(fc.integer({ min: 0, max: 400 }), { seed: 17, numRuns: 200 });
  const kill = (pid) => isRunning(pid) && world.host('sh', ['-c', `kill -9 ${pid}`]);
  const results = new Map();
  for (let round = 0; round < 3; round++) {
    world.bash('true');
    const { pid } = world.daemon();
    const callers = Array.from({ length: 50 }, async (_, i) => {
      const name = `${round}-${i}`;
      const child = world.start(agintBash, ['-c', `echo ${name} >>runs; echo; sleep 0.2`]);
      const result = ending(child);
      if (i % 4 === 0) sleep(pauses.pop()).then(() => child.kill('SIGKILL'));
      // The daemon dies in the midst of its work, however loaded the machine is.
      if (i === [1, 21, 45][round]) once(child.stdout, 'data').then(() => kill(pid));
      results.set(name, await result);
    });
    await Promise.all(callers);
  }
  const runs = world.read('runs').split('\n').filter(Boolean);
  const judged = world.logged('decision').flatMap(({ command }) => /^echo (\S+)/.exec(command)?.[1] ?? []);
  const outcomes = new Set(world.logged('outcome').map(({ of }) => of));
  const hasOutcome = (name) =>
    world.logged('decision').some(({ id, command }) => command.startsWith(`echo ${name} `) && outcomes.has(id));
  expect(runs.filter((name, i) => runs.indexOf(name) !== i || !judged.includes(name))).toEqual([]);
  expect(judged.filter((name, i) => judged.indexOf(name) !== i)).toEqual([]);
  const succeeded = [...results].flatMap(([name, { status }]) => (status === 0 ? [name] : []));
  expect(succeeded.filter((name) => !runs.includes(name) || !hasOutcome(name))).toEqual([]);
  const endings = new Set(
    [...results.values()].map(
      ({ status, signal, stderr }) => signal ?? `${status} ${stderr.includes('the daemon died')}`,
    ),
  );
  expect([...endings].sort()).toEqual(['0 false', '125 true', 'SIGKILL']);
  expect(world.guard(['log', 'verify']).status).toBe(0);
});

test('its descriptors stay flat', async () => {
  const world = running();
  const { pid } = world.daemon();
  const work =
    'for i in {1..10}; do "$0" -c "/bin/echo a"; "$0" -c "cat .env"; AGINT_SESSION=a "$0" -c "echo b"; done | cat';
  const count = () => readdirSync(`/proc/${pid}/fd`).length;
  world.sh(work);
  const before = count();
  world.sh(`${work}; ${work}`);
  await expect.poll(count, EVENTUALLY).toBeLessThanOrEqual(before + 4);
});
