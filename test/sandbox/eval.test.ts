import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agintBash, makeWorld, users } from '../support/world.js';
import { lastOutcome, makeCalls, onHost, python, script } from './support.js';

function evalWorld(options) {
  const world = makeWorld(options);
  onHost(world, 'mkdir ../tmp');
  Object.assign(world.env, { AGINT_PROFILE: 'eval', TMPDIR: join(world.root, 'tmp') });
  return world;
}

describe.each(users)('as $name', (user) => {
  test('builtins, or one program: bash, Python or Node, with threads', () => {
    const world = evalWorld({ user });
    world.write('job.py', '#!/usr/bin/env python3\nprint("script")', 0o755);
    world.write('job.sh', 'cd src\n/bin/echo last\n\n');
    const node = `const { Worker } = require("worker_threads");
      fs.promises.readFile("data.json").then(() => new Worker("console.log(1)", { eval: true }))`;
    const threads = `
import asyncio, concurrent.futures, hashlib, json, tempfile, time
print(concurrent.futures.ThreadPoolExecutor().submit(lambda: time.sleep(0.001) or 2).result())
print(asyncio.run(asyncio.sleep(0, 3)))`;
    const results = [
      world.bash('x=1; read -r y < README.md; cat <<< "$x $y"'),
      world.bash(`node -e '${node}'`),
      python(world, threads),
      world.bash('./job.py'),
      world.host(agintBash, ['job.sh']),
      world.bash('/bin/echo kept . eval > eval/scenarios/_runs/out'),
    ];
    expect(results.map(({ stdout, stderr }) => stdout + stderr)).toEqual([
      '1 # demo\n',
      '1\n',
      '2\n3\n',
      'script\n',
      'last\n',
      '',
    ]);
    expect(world.read('eval/scenarios/_runs/out')).toBe('kept . eval\n');
  });

  test('two writable paths, 64 descriptors, one core, its own users, and no secret, child or second program', () => {
    const world = evalWorld({ user });
    const { stdout, stderr } = python(
      world,
      `
import json, os, resource, subprocess
def works(action):
    try: action(); return True
    except (OSError, ValueError): return False
places = ['eval/scenarios/_runs', os.environ['TMPDIR'] + '/agint-sandbox', '.', 'eval', '/tmp', '/dev', '/dev/shm',
          os.environ['TMPDIR'], os.environ['HOME']]
print(json.dumps({
    'writable': [works(lambda: open(place + '/new', 'w').close()) for place in places],
    'secret': works(lambda: open('.env').read()),
    'cores': len(os.sched_getaffinity(0)), 'widens': works(lambda: os.sched_setaffinity(0, range(64))),
    'users': open('/proc/self/uid_map').read().split()[2],
    'fork': works(lambda: os.fork() or os._exit(0)), 'child': works(lambda: subprocess.run('/bin/true')),
    'exec': works(lambda: os.execv('/bin/true', ['true'])),
    'raises': works(lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (65, 65))),
    'highest': max(iter(lambda: os.dup(0) if works(lambda: os.close(os.dup(0))) else None, None)),
}))`,
    );
    expect(JSON.parse(stdout)).toEqual({
      writable: [true, true, ...Array(7).fill(false)],
      ...{ secret: false, cores: 1, widens: false, users: '1', fork: false, child: false, exec: false },
      ...{ raises: false, highest: 63 },
    });
    expect(stderr).toContain('eval-no-fork');
    expect(world.exists('../tmp/agint-sandbox/new')).toBe(true);
  });

  test('calls are denied by default, the network among them', () => {
    const denied = { socket: ['socket', 2, 1], personality: ['personality'], ptrace: ['ptrace'], setns: ['setns', -1] };
    expect(makeCalls(evalWorld({ user }), { ...denied, getpid: ['getpid'] })).toEqual({
      ...{ socket: 'EPERM', personality: 'EPERM', ptrace: 'EPERM', setns: 'EPERM' },
      getpid: 'ok',
    });
  });

  test('512 MB is the limit, and is named', () => {
    const world = evalWorld({ user });
    const use = (megabytes, then) => python(world, `import time; a = b'x' * (${megabytes} << 20); ${then}`);
    expect(use(300, 'print("fits")').stdout).toBe('fits\n');
    expect(use(600, 'time.sleep(60)')).toMatchObject({
      signal: null,
      status: 137,
      stderr: expect.stringContaining('512MB'),
    });
    expect(lastOutcome(world).limit).toEqual({ name: 'memory', value: '512MB' });
  });

  test('the time limit ends even a loop of builtins that traps signals', () => {
    const world = evalWorld({ user, boundary: 'sandbox_permissions: {max_execution_time: 300ms}' });
    expect(world.bash('trap "" TERM; while :; do :; done').status).toBe(124);
    expect(lastOutcome(world).limit).toEqual({ name: 'time', value: '300ms' });
  });
});

test('a pipeline is refused before it starts, and a fork that the verdict cannot see when it happens', () => {
  const world = evalWorld();
  const refusal = { stdout: '', stderr: expect.stringContaining('eval-no-fork') };
  expect(world.bash('echo first; echo a | cat')).toMatchObject({ ...refusal, status: 126 });
  expect(script(world, '(echo child)')).toMatchObject(refusal);
  world.write('sourced', '(echo child)');
  expect(world.bash('source sourced')).toMatchObject(refusal);
  expect(world.records().at(-2)).toMatchObject({ decision: 'deny', forks: 'a child process' });
});

test('a link at the name in the shared temporary directory makes nothing writable', () => {
  const world = evalWorld();
  mkdirSync(join(world.root, 'victim'));
  symlinkSync('../victim', join(world.root, 'tmp/agint-sandbox'));
  expect(world.bash('echo x > $TMPDIR/agint-sandbox/new').status).toBe(0);
  expect(world.exists('../victim/new')).toBe(false);
});
