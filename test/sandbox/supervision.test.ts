import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import {
  descendants,
  EVENTUALLY,
  isRunning,
  lastOutcome,
  makeCalls,
  python,
  script,
  started,
  succeeding,
} from './support.js';

describe.each(users)('as $name', (user) => {
  test('programs inside a script meet the rules, on stderr and in the log', () => {
    const world = makeWorld({ user });
    world.write('x', '#!/bin/sh\necho escaped\n', 0o755);
    world.write('Makefile', 'all:\n\t@git push --force origin main\n');
    const { stdout, stderr } = script(
      world,
      `unshare -r ./x; ln -s /usr/bin/unshare harmless; ./harmless -r ./x; (exec -a ls unshare ./x)
      nohup ./x; make -s; nohup sleep 0 && echo slept`,
    );
    const rules = [...Array(3).fill('bash-bypass-sandbox'), 'bash-detach-process', 'bash-git-push-force-main'];
    expect(stdout).toBe('slept\n');
    expect(stderr.match(/(?<=^agint-bash: [a-z ]+ )bash-[a-z-]+/gm)).toEqual(rules);
    const refused = world.records().filter(({ type, decision }) => type === 'decision' && decision !== 'allow');
    expect(refused.map((record) => record.rules[0].id)).toEqual(rules);
  });

  test('a script cannot hand a secret to a program that sends it', () => {
    const world = makeWorld({ user, empty: true });
    const sending = (data) => script(world, `curl -s -d ${data} file:///dev/null`);
    expect(sending('name=value')).toMatchObject({ status: 0, stderr: '' });
    expect(sending('passwd=hunter2hunter2')).toMatchObject({
      status: 126,
      stderr: expect.stringContaining('web-leak-secret'),
    });
    expect(JSON.stringify(world.records())).not.toContain('hunter2');
  });

  test('an exec is judged by descriptor, from a thread, and from a process that hides its memory', () => {
    const { stdout, stderr } = python(
      makeWorld({ user, empty: true }),
      `
import ctypes, os, threading
def attempt(target):
    try: os.execve(target, ['unshare', '--version'], {})
    except PermissionError: print('refused', flush=True)
descriptor = os.open('/usr/bin/unshare', os.O_RDONLY)
attempt(descriptor); attempt(f'/proc/self/fd/{descriptor}')
thread = threading.Thread(target=attempt, args=['/usr/bin/unshare']); thread.start(); thread.join()
if os.fork() == 0: ctypes.CDLL(None).prctl(4, 0); attempt('/usr/bin/unshare'); os._exit(0)
os.wait()
os.execve(os.open('/bin/echo', os.O_RDONLY), ['echo', 'allowed'], {})`,
    );
    expect(stdout).toBe(`${'refused\n'.repeat(4)}allowed\n`);
    expect(stderr.match(/bash-bypass-sandbox/g)).toHaveLength(4);
  });

  test('the filter refuses calls that would otherwise work or fail differently', () => {
    const refused = {
      ptrace: ['ptrace', 0],
      kexec_load: ['kexec_load'],
      init_module: ['init_module'],
      setns: ['setns', -1],
      mount: ['mount'],
      keyctl: ['keyctl', 0],
      'new user namespace': ['unshare', 0x10000000],
      'clone into one': ['clone', 0x10000000 | 17],
      TIOCSTI: ['ioctl', -1, 0x5412],
      'TIOCSTI with high bits': ['ioctl', -1, 2 ** 32 + 0x5412],
    };
    const others = { clone3: ['clone3'], io_uring: ['io_uring_setup'], vsock: ['socket', 40, 1] };
    const controls = { fork: ['clone', 17], files: ['unshare', 0x400], socket: ['socket', 2, 1], ioctl: ['ioctl', -1] };
    expect(makeCalls(makeWorld({ user, empty: true }), { ...refused, ...others, ...controls })).toEqual({
      ...Object.fromEntries(Object.keys(refused).map((name) => [name, 'EPERM'])),
      ...{ clone3: 'ENOSYS', io_uring: 'ENOSYS', vsock: 'EAFNOSUPPORT' },
      ...{ fork: 'ok', files: 'ok', socket: 'ok', ioctl: 'EBADF' },
    });
  });

  test("commands hold no capability, and cannot get at init, the kernel's settings or the devices", () => {
    const controls = ['grep -q "CapBnd:.0*$" /proc/self/status', 'echo > /dev/null', 'kill -KILL 1; sleep 0'];
    const attempts = [
      'grep -E "^Cap.*:.0*[1-9a-f]" /proc/self/status',
      'ls /proc/1/fd/3 -L',
      'cat /proc/1/exe',
      'test -w /proc/sys/kernel/core_pattern',
      'chmod 666 /dev/null',
    ];
    expect(succeeding(makeWorld({ user, empty: true }), [...controls, ...attempts])).toEqual(controls);
  });
});

test.runIf(process.arch === 'x64')("another architecture's call kills the program", () => {
  const world = makeWorld({ empty: true });
  world.write('i386.c', 'int main(void) { int call = 20; __asm__ volatile("int $0x80" : "+a"(call)); return 0; }');
  expect(script(world, 'cc i386.c && echo built; ./a.out; kill -l $?').stdout).toMatch(/^built\n(SYS|SEGV)\n$/);
});

test('the outcome lists the programs that ran, within a bound, and no failed search of PATH', () => {
  const world = makeWorld({ empty: true });
  world.bash('/usr/bin/env PATH=/none:/usr/bin true');
  expect(lastOutcome(world)).toMatchObject({ programs: ['/usr/bin/env', '/usr/bin/true'], execCount: 2 });
  world.bash('cp /bin/true t; for i in {1..100}; do ln t t$i; ./t$i; done');
  expect(lastOutcome(world).programs).toHaveLength(64);
  expect(lastOutcome(world).execCount).toBe(201);
});

test('execs fail as they would without a supervisor', () => {
  const world = makeWorld({ empty: true });
  world.write('plain', 'echo no shebang', 0o755);
  world.write('data', '');
  const text = `for p in ./plain ./data ./missing /usr data/x /proc/self/exe; do $p </dev/null; echo $?; done
    /bin/true $(seq 100000); echo $?; /bin/true $(printf %0200000d 0); echo $?`;
  expect(world.bash(text).stdout).toBe(world.host('bash', ['-c', text]).stdout);
});

test.each(['keeper', 'bubblewrap'])('if the %s is killed, the sandbox dies and the status says so', async (who) => {
  const { child, ended } = await started(makeWorld({ empty: true, daemon: 'off' }), 'echo up; sleep 90');
  const processes = descendants(child.pid);
  process.kill(processes[who === 'keeper' ? 0 : 1], 'SIGKILL');
  expect((await ended).signal).toBe('SIGKILL');
  await expect.poll(() => processes.filter(isRunning), EVENTUALLY).toEqual([]);
});
