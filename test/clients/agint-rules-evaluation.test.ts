import { join } from 'node:path';
import { expect, test } from 'vitest';
import { routeDirectory, routeFiles } from '../../src/clients/route.js';
import { makeWorld, users } from '../support/world.js';

const NOTE = 'sandbox_permissions.max_open_files';

const runs = users.flatMap((user) => ['on', 'off'].map((daemon) => ({ user, daemon })));

test.each(runs)(
  'what a plugin confines runs in eval, as $user.name with the daemon $daemon',
  async ({ user, daemon }) => {
    const world = makeWorld({ empty: true, user });
    world.env.AGINT_DAEMON = daemon;
    const smoke = world.write(
      join(world.home, '.dsh/profiles/web/plugins/checker/smoke.cjs'),
      "try { require('fs').writeFileSync('made', '') } catch ({ code }) { console.log(code, process.argv[2]) }",
    );
    expect(world.guard(['setup', 'dsh', '--session']).status).toBe(0);
    const { shell } = routeFiles(routeDirectory('dsh', world.env));
    const flags = ['--ro-bind', '/', '/', '--bind', world.workspace, world.workspace];
    // The first command starts the daemon, and this one waits for it.
    world.bash('true');
    if (daemon === 'on') await expect.poll(() => world.guard(['daemon', 'status']).status, { timeout: 30_000 }).toBe(0);
    const result = world.host(shell, ['--dsh-runner', ...flags, '--', 'node', smoke, "it's $HOME"]);
    expect(result).toMatchObject({ status: 0, stdout: "EROFS it's $HOME\n" });
    expect(world.records().findLast(({ type }) => type === 'decision')).toMatchObject({
      profile: 'eval',
      client: 'dsh',
    });
    expect(world.host(shell, ['--dsh-runner', ...flags, '--', 'cat', '/etc/passwd']).status).toBe(126);
  },
);

test("eval's limit on open files is named when it is reached, and only then", () => {
  const world = makeWorld({ empty: true });
  const stderrOf = (command) => world.bash(command, { env: { AGINT_PROFILE: 'eval' } }).stderr;
  const opening = (count) => `files = [open('/dev/null') for _ in range(${count})]`;
  expect(stderrOf(`python3 -c "${opening(64)}"`)).toContain(NOTE);
  expect(stderrOf(`node -e "for (;;) fs.openSync('/dev/null')"`)).toContain(NOTE);
  expect(stderrOf(`python3 -c "${opening(40)}; exit(1)"`)).toBe('');
  expect(stderrOf(`bash ${world.write('script.sh', 'exit 1\n')}`)).toBe('');
});
