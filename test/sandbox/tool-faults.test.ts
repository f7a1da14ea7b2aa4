// Where a tool would have failed, or gone on with something stale, and not known why.
import { utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { EVENTUALLY, onHost, script } from './support.js';

describe.each(users)('as $name', (user) => {
  test("a cache shows a command's file, or its removal, only until the host writes a newer one", async () => {
    const world = makeWorld({ user, empty: true });
    const [changed, removed, kept] = ['changed', 'removed', 'kept'].map(
      (name) => `${world.home}/.m2/repository/a/${name}`,
    );
    for (const path of [changed, removed, kept]) world.write(path, 'first\n');
    script(world, `echo agent | tee ${changed} > ${kept}; rm ${removed}`);
    const shown = () => script(world, `cat ${changed} ${removed} ${kept}`).stdout;
    expect([shown(), shown()]).toEqual(['agent\nagent\n', 'agent\nagent\n']);
    for (const path of [changed, removed]) world.write(path, 'operator\n');
    utimesSync(kept, 1, 1);
    expect(shown()).toBe('operator\noperator\nagent\n');
  });
});

test.runIf(process.arch === 'x64')('a 32-bit program that is killed gets a note, even if the command goes on', () => {
  const world = makeWorld({ empty: true });
  world.write('old.s', '.globl _start\n_start: movl $1, %eax; xorl %ebx, %ebx; int $0x80\n');
  onHost(world, 'cc -m32 -nostdlib -static -o old old.s');
  expect(world.bash('./old; true').stderr).toMatch(/note: \S+old is a 32-bit program/);
  expect(world.bash('/bin/true').stderr).toBe('');
});

test("a session's job that listens after its command has returned gets its note with a later command", async () => {
  const world = makeWorld({ empty: true });
  const env = { AGINT_SESSION: 'web' };
  world.bash('(until [ -e go ]; do sleep 0.05; done; exec /usr/bin/python3 -m http.server 8123) >/dev/null 2>&1 &', {
    env,
  });
  world.write('go', '');
  await expect.poll(() => world.bash('true', { env }).stderr, EVENTUALLY).toContain('agint-guard allow serve 8123');
  world.guard(['session', 'stop', 'web']);
});

test("a suspended holder of the log's lock is named, and nothing runs", async () => {
  const world = makeWorld({ empty: true });
  world.bash('true');
  const program = `import fcntl, os, signal; file = open('${world.stateDir}/log.head'); fcntl.flock(file, fcntl.LOCK_EX)
print(flush=True); os.kill(os.getpid(), signal.SIGSTOP)`;
  const holder = world.start('/usr/bin/python3', ['-c', program]);
  await new Promise((resolve) => holder.stdout.once('data', resolve));
  const { status, stderr } = world.bash('touch ran');
  holder.kill('SIGKILL');
  expect([status, world.exists('ran')]).toEqual([125, false]);
  expect(stderr).toContain(`continue or kill process ${holder.pid}`);
  expect(world.bash('touch ran').status).toBe(0);
});
