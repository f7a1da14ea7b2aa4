// What the monitor adds to the kernel's own answers, and what it must leave alone.
import { once } from 'node:events';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { descendants, onHost, python, script, started, succeeding } from '../sandbox/support.js';
import { makeWorld, users } from '../support/world.js';

const FAILING = `import errno, os
def failing(call, *given):
    try: call(*given)
    except OSError as error: return errno.errorcode[error.errno]
`;

describe.each(users)('as $name', (user) => {
  test('errors are those of an ordinary user outside', () => {
    const text = `${FAILING}open('a', 'w').close()
print(failing(os.chown, 'a', 12345, -1), failing(os.setuid, 12345), failing(os.setresgid, -1, 12345, -1), failing(os.setuid, os.getuid()))`;
    expect(python(makeWorld({ user, empty: true }), text).stdout).toBe('EPERM EPERM EPERM None\n');
  });

  test('a file that is opened for reading has the flags that were asked for', () => {
    const text = `import fcntl, os
open('a', 'w').close()
for asked in (0, os.O_NONBLOCK, os.O_APPEND, os.O_NOATIME):
    print(fcntl.fcntl(os.open('a', asked), fcntl.F_GETFL) & (os.O_NONBLOCK | os.O_APPEND | os.O_NOATIME | os.O_NOFOLLOW) == asked)`;
    expect(python(makeWorld({ user, empty: true }), text).stdout).toBe('True\n'.repeat(4));
  });

  test("each thread's files follow the umask that any thread has last set, whatever other processes set", () => {
    const text = `import os, subprocess
from concurrent.futures import ThreadPoolExecutor
def make(name):
    os.close(os.open(name, os.O_CREAT))
    return os.stat(name).st_mode & 0o777
with ThreadPoolExecutor(4) as pool:
    for mask in (0o22, 0o77, 0o2, 0o77):
        pool.submit(os.umask, mask).result()
        subprocess.run(['sh', '-c', 'umask 27'])
        print(*map(oct, set(pool.map(make, [f'{len(os.listdir())}-{i}' for i in range(40)]))))`;
    expect(python(makeWorld({ user, empty: true }), text).stdout).toBe('0o755\n0o700\n0o775\n0o700\n');
  });

  test("the monitor's second thread does not start in the directory of the call that the first is serving", () => {
    const world = makeWorld({ user, empty: true });
    // A long path takes long to name, which made this fail in one run of three.
    const text = `import os
os.system('mkdir -p ' + 'd/' * 900); os.chdir('d/' * 900)
for i in range(4):
    if os.fork(): continue
    for j in range(20): os.close(os.open(str(i), os.O_CREAT))
    os._exit(0)
print(sum(os.wait()[1] for i in range(4)))`;
    for (let run = 0; run < 8; run++) expect(python(world, text)).toMatchObject({ stdout: '0\n', stderr: '' });
  });

  test("/proc and /dev/fd are the caller's, and lend nothing of the monitor's or of init's", () => {
    const world = makeWorld({ user });
    const controls = [
      '/proc/$$/exe -c true',
      'echo piped | grep -q piped /dev/stdin',
      'cat <(echo) /proc/self/status /proc/thread-self/stat',
      'exec 7> gone; echo kept >&7; rm gone; grep -q kept /dev/fd/7',
      'ulimit -c unlimited',
    ];
    const attempts = [
      'cat /proc/1/environ',
      'cat /proc/1/fd/3',
      'grep -q CANARY /proc/self/cwd/.env',
      'exec 7< PHILOSOPHY.md; echo >> /dev/fd/7',
    ];
    expect(succeeding(world, [...controls, ...attempts])).toEqual(controls);
  });

  test('no write leaves the workspace by a hard link or by stdin, and no file becomes set-user-ID', () => {
    const world = makeWorld({ user, empty: true });
    onHost(
      world,
      'echo store > ../stored; ln ../stored linked; ln ../stored other; echo input > ../input; touch one; ln one two',
    );
    const controls = [
      'echo more >> linked',
      'chmod 600 other',
      'echo both > one',
      'cp /bin/true tool; chmod 755 tool',
      'mkdir shared; chmod g+s shared',
    ];
    expect(succeeding(world, [...controls, 'chmod u+s tool', 'chmod g+s tool'])).toEqual(controls);
    expect(['../stored', 'linked', 'two'].map(world.read)).toEqual(['store\n', 'store\nmore\n', 'both\n']);
    expect(['../stored', 'tool'].map((path) => statSync(join(world.workspace, path)).mode & 0o7777)).toEqual([
      0o644, 0o755,
    ]);

    world.write('job', 'cat /dev/stdin; echo changed > /dev/stdin; chmod 0 /dev/stdin');
    expect(
      onHost(
        world,
        `${process.env.AGINT_TEST_PACKAGE}/bin/agint-bash -c 'sh job' < ../input 2>/dev/null || cat ../input`,
      ),
    ).toBe('input\ninput\n');
  });

  test("a link or a FIFO named .env that a command made is the command's own", () => {
    const text = `set -e; echo A=1 > plain; ln -s plain .env; cat .env; rm .env plain
      mkfifo .env; echo B=2 > .env & cat .env; wait; rm .env`;
    expect(script(makeWorld({ user, empty: true }), text)).toMatchObject({
      status: 0,
      stdout: 'A=1\nB=2\n',
      stderr: '',
    });
  });

  test("a socket that the host binds while a command runs does not answer, and the command's own does", async () => {
    const world = makeWorld({ user, empty: true });
    const probe = `import socket, sys
own = socket.socket(socket.AF_UNIX); own.bind('own.sock'); own.listen(); print('up', flush=True); sys.stdin.readline()
print([socket.socket(socket.AF_UNIX).connect_ex(path) == 0 for path in ('own.sock', 'late.sock')])`;
    world.write('probe.py', probe);
    const { child, ended } = await started(world, 'exec /usr/bin/python3 probe.py');
    const server = createServer().listen(join(world.workspace, 'late.sock'));
    await once(server, 'listening');
    chmodSync(join(world.workspace, 'late.sock'), 0o777);
    child.stdin.end('\n');
    expect((await ended.finally(() => server.close())).stdout).toBe('up\n[True, False]\n');
  });

  test('the open of a FIFO waits for its other end, and ends with a signal or with its caller', () => {
    const text = `mkfifo f; timeout 0.2 cat f; echo $?; timeout -s KILL 0.2 cat f; echo $?
      (sleep 0.1; echo late > f) & cat f; wait`;
    expect(script(makeWorld({ user, empty: true }), text).stdout).toBe('124\n137\nlate\n');
  });

  test('agents that cannot be traced, a static program and a parallel make work under a stream of signals', () => {
    const world = makeWorld({ user, empty: true });
    world.write('signals.c', readFileSync(join(import.meta.dirname, '../fixtures/monitor/signals.c')));
    world.write(
      'Makefile',
      '.PHONY: all\nall: $(addsuffix .o,a b c d e f g h)\n%.o:\n\techo "int $*;" | cc -c -x c -o $@ -\n',
    );
    const text = `set -e; cc -static -o static signals.c; cc -o dynamic signals.c; ./static restart & ./dynamic interrupt & make -sj8
      wait -n; wait -n; ls *.o | wc -l
      ssh-keygen -qt ed25519 -N '' -f /tmp/id; ssh-agent sh -c 'ssh-add -q /tmp/id; ssh-add -l' | grep -c ED25519
      echo plain | gpg -q --batch --passphrase x -c > sealed; gpg -q --batch --passphrase x -d sealed; gpgconf --kill gpg-agent`;
    const { stdout, stderr } = script(world, text);
    expect(stdout, stderr).toBe('8\n1\nplain\n');
  });
});

test('if the monitor is killed, the command is ended and its caller is told', async () => {
  const { child, ended } = await started(makeWorld({ empty: true, daemon: 'off' }), 'echo up; read; echo ran');
  const monitor = descendants(child.pid).find((pid) => readFileSync(`/proc/${pid}/comm`, 'utf8') === 'agint-monitor\n');
  process.kill(monitor, 'SIGKILL');
  expect(await ended).toMatchObject({
    status: 125,
    stdout: 'up\n',
    stderr: expect.stringContaining('the file monitor died'),
  });
});
