import { expect, test } from 'vitest';
import { agintBash, makeWorld } from '../support/world.js';

// Adopts orphans as a container's process 1 does, and reaps none of them.
const ADOPTER = `import ctypes, os, subprocess, sys
ctypes.CDLL(None).prctl(36, 1)
for _ in range(3): subprocess.run(sys.argv[1:])
print(open(f'/proc/self/task/{os.getpid()}/children').read().split())`;

test.each([
  ['exits', 'true', ''],
  ['dies of a signal', 'kill $$', ''],
  ['has a network', 'true', 'workspace_permissions: {network: {allow: [example.com]}}'],
])('a command that %s leaves no process for another to reap', (_, command, boundary) => {
  const world = makeWorld({ empty: true, boundary });
  const adopter = ['-c', ADOPTER, agintBash, '-c', `echo ran; ${command}`];
  const { stdout, stderr } = world.host('/usr/bin/python3', adopter, { env: { AGINT_DAEMON: 'off' } });
  expect({ stdout, stderr }).toEqual({ stdout: 'ran\nran\nran\n[]\n', stderr: '' });
});
