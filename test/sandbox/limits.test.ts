import { describe, expect, test } from 'vitest';
import { cgroupParents, planCgroup } from '../../src/sandbox/limits/cgroup.js';
import { makeWorld, users } from '../support/world.js';
import { lastOutcome, python, script } from './support.js';

const LIMITS = 'workspace_permissions: {max_memory: 100MB, max_processes: 20, max_cpu: 1}';
const GREEDY = {
  'one process': "a = b'x' * (200 << 20)",
  'several processes': "os.fork(); os.fork(); a = b'x' * (40 << 20)",
  'a shared mapping': 'm = mmap.mmap(-1, 200 << 20); [m.write(piece) for _ in range(200)]',
  'a file in /dev/shm': "f = open('/dev/shm/f', 'wb'); [f.write(piece) for _ in range(200)]",
  'a memory file': "f = os.memfd_create('f'); [os.write(f, piece) for _ in range(200)]",
  'detached segments': `c = ctypes.CDLL(None); c.shmat.restype = ctypes.c_void_p
for _ in range(10): a = ctypes.c_void_p(c.shmat(c.shmget(0, 20 << 20, 0o600), None, 0)); ctypes.memset(a, 1, 20 << 20); c.shmdt(a)`,
};
const PRELUDE = "import ctypes, mmap, os, time; piece = b'x' * (1 << 20)";

// Root here usually has a cgroup and an ordinary user none.
describe.each(users)('as $name', (user) => {
  const world = () => makeWorld({ user, empty: true, boundary: LIMITS });

  test.each(Object.entries(GREEDY))('memory in %s counts', (_, text) => {
    const own = world();
    expect(python(own, `${PRELUDE}\n${text}\ntime.sleep(60)`).stderr).toContain('memory limit of 100MB');
    expect(lastOutcome(own).limit).toEqual({ name: 'memory', value: '100MB' });
  });

  test('pages that processes share count once, and the affinity cannot be widened', () => {
    const text = `a = b'x' * (50 << 20); first = os.fork(); second = os.fork(); time.sleep(0.3)
if first and second: os.wait(); os.wait(); os.sched_setaffinity(0, range(64)); print(len(os.sched_getaffinity(0)))`;
    expect(python(world(), `${PRELUDE}\n${text}`)).toMatchObject({ status: 0, stdout: '1\n' });
  });

  test('too many processes end the command, and are named', () => {
    const own = world();
    expect(script(own, 'for i in {1..15}; do sleep 0.1 & done; wait').status).toBe(0);
    expect(script(own, 'for i in {1..50}; do sleep 90 & done; wait').stderr).toContain('processes limit of 20');
    expect(python(own, 'import os, time\nwhile os.fork(): pass\ntime.sleep(90)').stderr).toContain('processes limit');
  });
});

test('without a cgroup, root is held by the watchdog too', () => {
  const world = makeWorld({ empty: true, boundary: LIMITS });
  const { stderr } = script(world, 'for i in {1..50}; do sleep 90 & done; wait', { env: { AGINT_CGROUP: 'none' } });
  expect(stderr).toContain('processes limit of 20');
  expect(cgroupParents({ AGINT_CGROUP: 'none' }).directories).toEqual({});
});

test('the time limit keeps the output so far', () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {max_execution_time: 2s}' });
  const result = world.bash('echo early; sleep 90');
  expect(result).toMatchObject({ status: 124, stdout: 'early\n', stderr: expect.stringContaining('time limit of 2s') });
});

test('under cgroup v2, one new directory holds every limit', () => {
  const parents = { version: 2, directories: { memory: '/c', pids: '/c', cpu: '/c' } };
  const { steps, directories } = planCgroup(parents, { memoryBytes: 4096, processes: 10, cores: 0.5 });
  expect(steps.map((step) => step.join(' ').replace(directories[0], '.'))).toEqual([
    'cgroup .',
    'set ./memory.max 4096',
    'try-set ./memory.swap.max 0',
    'set ./pids.max 15',
    'set ./cpu.max 50000 100000',
    'set ./cgroup.procs 0',
  ]);
});
