import { once } from 'node:events';
import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { daemonWorld, ending } from '../daemon/support.js';
import { agintBash, users } from '../support/world.js';

const BOUNDARY = 'extends: default\n';
// The pause outlasts the time before a command's watches are placed.
const SCRIPT = `echo own >made.key; /bin/sleep 0.2; echo; read; /bin/true
for file in .env deep/er/.env; do : <$file || echo hidden; done; echo "$(<made.key)"
(echo '# x' >>security-boundary.yaml) 2>/dev/null || echo frozen`;

describe.each(users)('as $name', (user) => {
  test.each(['on', 'off'])(
    'what the host replaces is protected again while a command runs, daemon %s',
    async (AGINT_DAEMON) => {
      const world = daemonWorld({ user });
      for (const path of ['.env', 'deep/er/.env']) world.write(path, 'old');
      world.write('security-boundary.yaml', BOUNDARY);
      world.write('job.sh', SCRIPT);
      const child = world.start(agintBash, ['-c', 'bash job.sh'], { env: { AGINT_DAEMON } });
      const result = ending(child);
      await once(child.stdout, 'data');

      renameSync(world.write('../draft', 'replaced'), join(world.workspace, '.env'));
      renameSync(world.write('../draft', BOUNDARY), join(world.workspace, 'security-boundary.yaml'));
      rmSync(join(world.workspace, 'deep'), { recursive: true });
      world.write('deep/er/.env', 'made again');
      child.stdin.end('\n');
      expect(await result, (await result).stderr).toMatchObject({
        status: 0,
        stdout: '\nhidden\nhidden\nown\nfrozen\n',
      });
      expect(world.read('security-boundary.yaml')).toBe(BOUNDARY);
      world.stop();
    },
  );
});
