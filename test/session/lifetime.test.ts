import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { descendants, EVENTUALLY, isRunning } from '../sandbox/support.js';
import { sessionWorld, sleeper } from './support.js';

const NETWORK = 'readlink /proc/self/ns/net';
const events = (world) => world.logged('session').map(({ event, reason }) => reason ?? event);

test('commands that race start one session', async () => {
  const world = sessionWorld();
  const results = await Promise.all([1, 2, 3, 4, 5].map(() => world.run('a', NETWORK)));
  expect(results).toEqual(Array(5).fill({ ...results[0], status: 0 }));
  expect(events(world)).toEqual(['start']);
});

test('when its process is killed its jobs die, and the next command cleans up and is told', async () => {
  const world = sessionWorld();
  const job = sleeper();
  world.in('a', `${job.command} &`);
  const running = await world.begin('a', 'echo; sleep 900');
  process.kill(world.sessions()[0].pid, 'SIGKILL');
  expect(await running.ended).toMatchObject({ status: 125, stderr: expect.stringContaining('the daemon died') });
  await expect.poll(job.lives, EVENTUALLY).toBe(false);
  expect(world.in('a', 'echo new')).toMatchObject({ stdout: 'new\n', stderr: expect.stringContaining('it died') });
  expect(world.in('a', 'true').stderr).toBe('');

  const [{ pid }] = world.sessions();
  process.kill(pid, 'SIGKILL');
  await expect.poll(() => world.sessions(), EVENTUALLY).toEqual([]);
  expect(readdirSync(join(world.stateDir, 'sessions'))).toEqual([]);
});

test("killing the first command's process tree spares the session", async () => {
  const world = sessionWorld();
  const job = sleeper();
  const { child, ended } = await world.begin('a', 'echo; sleep 900');
  world.in('a', `${job.command} &`);
  for (const pid of [...descendants(child.pid), child.pid]) process.kill(pid, 'SIGKILL');
  await ended;
  await expect.poll(() => world.sessions(), EVENTUALLY).toMatchObject([{ commands: 0, jobs: 1 }]);
  expect(job.lives()).toBe(true);
});

test('it ends when idle, but not while a command runs', async () => {
  const world = sessionWorld({ permissions: { session_idle_time: '1s' } });
  const job = sleeper();
  expect(world.in('a', `${job.command} & sleep 1.5`).status).toBe(0);
  await expect.poll(() => events(world), EVENTUALLY).toEqual(['start', 'jobs-ended', 'idle']);
  expect(job.lives()).toBe(false);
  expect(world.in('a', 'true').stderr).toContain('session_idle_time');
});

test('it ends at its own time limit, whatever runs', async () => {
  const world = sessionWorld({ permissions: { max_session_time: '2s' } });
  expect(world.in('a', 'sleep 900')).toMatchObject({
    status: 124,
    stderr: expect.stringContaining('max_session_time'),
  });
  await expect.poll(() => events(world), EVENTUALLY).toEqual(['start', 'session time']);
});

test('stop ends a running command too, and says so', async () => {
  const world = sessionWorld();
  const { ended } = await world.begin('a', 'echo; sleep 900');
  expect(world.guard(['session', 'stop', 'a']).status).toBe(0);
  expect(await ended).toMatchObject({ signal: 'SIGKILL', stderr: expect.stringContaining('it was stopped') });
  expect(world.guard(['session', 'stop', 'a'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('no session'),
  });
  expect(world.guard(['session', 'stop']).status).toBe(2);
});

test('new limits start a new session', () => {
  const world = sessionWorld();
  const job = sleeper();
  world.in('a', `${job.command} &`);
  world.permit({ max_memory: '1GB' });
  expect(world.in('a', 'echo new')).toMatchObject({ stdout: 'new\n', stderr: expect.stringContaining('limits') });
  expect(job.lives()).toBe(false);
});

test('it ends when its state directory is removed', async () => {
  const world = sessionWorld();
  world.in('a', 'sleep 900 &');
  const [{ pid }] = world.sessions();
  rmSync(world.stateDir, { recursive: true });
  await expect.poll(() => isRunning(pid), EVENTUALLY).toBe(false);
  expect(world.exists(world.stateDir)).toBe(false);
});

test('one name in two workspaces is two sessions', () => {
  const world = sessionWorld();
  const other = { cwd: join(world.root, 'other') };
  mkdirSync(other.cwd);
  expect(world.in('a', NETWORK).stdout).not.toBe(world.in('a', NETWORK, other).stdout);
  expect(world.guard(['session', 'stop', 'a'], { cwd: world.root }).status).toBe(2);
  expect(world.guard(['session', 'stop', 'a'], other).status).toBe(0);
  expect(world.sessions()).toMatchObject([{ workspace: world.workspace }]);
  expect(world.guard(['session', 'stop', 'a'], other).status).toBe(0);
  expect(world.sessions()).toEqual([]);
});

test('any name works, in a state directory of any length', () => {
  const world = sessionWorld();
  world.env.AGINT_STATE_DIR = join(world.root, 'long '.repeat(40), 'state');
  const name = `../../a b\n\x1b[2J${'é'.repeat(5000)}`;
  expect(world.in(name, 'sleep 900 &').status).toBe(0);
  expect(world.in(name, 'pgrep -cx sleep').stdout).toBe('1\n');
  expect(world.guard(['session', 'list']).stdout).toContain('../../a b\\n\\x1b[2J');
  expect(world.guard(['session', 'stop', name]).status).toBe(0);
});

test('a session that cannot start runs nothing, and says why', () => {
  const world = sessionWorld();
  const result = world.in('a', 'touch ran', { env: { AGINT_BWRAP: join(world.root, 'missing') } });
  expect(result).toMatchObject({ status: 125, stderr: expect.stringContaining('there is no bubblewrap') });
  expect(world.exists('ran')).toBe(false);
  expect(world.in('a', 'touch ran').status).toBe(0);
  const outside = { cwd: '/var/log', env: { AGINT_WORKSPACE: world.workspace } };
  expect(world.in('a', 'true', outside)).toMatchObject({ status: 125 });
  expect(world.sessions()).toMatchObject([{ commands: 0 }]);
});
