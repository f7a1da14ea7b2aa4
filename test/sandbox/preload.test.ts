import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeWorld } from '../support/world.js';
import { onHost } from './support.js';

const world = makeWorld({ empty: true });

test('a signal interrupts no held call, but still ends the wait for a named pipe', () => {
  world.write('hail.c', readFileSync(join(import.meta.dirname, '../fixtures/sandbox/interrupted.c')));
  onHost(world, 'cc -w -o hail hail.c');
  expect(world.bash('./hail').stdout).toBe('the bare system call\na pipe with no reader\n');
});

test("dash's execs and redirections survive its children's ends", () => {
  const { stdout, stderr } = world.bash(`for i in {1..300}; do sh -c ': & : & exec /bin/true >out' || echo $i; done`);
  expect(stdout + stderr).toBe('');
});

test('execl and its like pass on their arguments and variables', () => {
  world.write(
    'exec.c',
    `#include <unistd.h>
    int main(int count) {
      if (count == 1) execlp("./a.out", "a.out", "again", (char *)0);
      execle("/bin/sh", "sh", "-c", "echo $0 $A", "zero", (char *)0, (char *[]){"A=b", 0});
    }`,
  );
  expect(world.bash('cc -w exec.c && ./a.out').stdout).toBe('zero b\n');
});

test.each(['address', 'address -static-libasan', 'thread'])('a program built with -fsanitize=%s runs', (flags) => {
  world.write('hello.c', '#include <stdio.h>\nint main(void) { return fputs("ran", fopen("/dev/stdout", "w")) < 0; }');
  onHost(world, `cc -fsanitize=${flags} -o hello hello.c`);
  // LeakSanitizer needs ptrace, and ThreadSanitizer a layout that newer kernels do not give at random.
  const { stdout, stderr } = world.bash('ASAN_OPTIONS=detect_leaks=0 setarch -R ./hello | cat');
  expect(stdout + stderr).toBe('ran');
});
