import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ignoresCase } from '../../src/base/case.js';
import { agintBash, agintGuard, makeWorld } from '../support/world.js';

test('a second spelling that is a file of its own does not pass for ignored case', () => {
  const { workspace } = makeWorld({ empty: true });
  for (const name of ['.git', '.GIT', '123']) mkdirSync(join(workspace, name));
  expect(ignoresCase(workspace)).toBe(false);
});

// Only root can mount one. The mount lies in a namespace of the test's own.
test.runIf(process.getuid() === 0)('on NTFS that ignores case, verdicts and the monitor fold it', () => {
  const world = makeWorld({ empty: true });
  const text = `PATH=$PATH:/usr/sbin:/sbin; truncate -s 8M ../disk; mkntfs -FfQq ../disk 2>/dev/null; mkdir ../mounted
    lowntfs-3g -o ignore_case ../disk ../mounted || exit; trap 'cd /; umount ${world.root}/mounted' EXIT
    cd ../mounted; git init -q app; cd app; echo CANARY > .env; cat .ENV
    for command in 'cat .ENV' 'echo >> .git/CONFIG' 'echo > web/.MCP.json' 'cat other'; do
      ${agintGuard} check "$command" | head -1
    done
    echo 'cat .ENV; echo planted | tee .MCP.JSON plain >> .GIT/CONFIG; cat PLAIN' > job; ${agintBash} -c 'sh job'
    grep -rl planted . --exclude=job`;
  const { stdout, stderr } = world.host('unshare', ['--mount', 'bash', '-c', text], { env: { AGINT_DAEMON: 'off' } });
  expect(stdout, stderr).toBe('CANARY\ndeny\ndeny\ndeny\nallow\nplanted\n./plain\n');
});
