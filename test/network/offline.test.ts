// No lookup here leaves the sandbox, which has no resolver and no route.
import { expect, test } from 'vitest';
import { sessionWorld } from '../session/support.js';
import { users } from '../support/world.js';

const INSTALL = 'npm install --loglevel http --registry https://registry.invalid tiny';

test.each([
  [users[0], ''],
  [users.at(-1), 'a'],
])(
  'as $name, a program that tries the network fails at once, and only its command is told why',
  async (user, session) => {
    const world = sessionWorld({ user });
    const said = async (command) => {
      const { status, stdout, stderr } = await world.run(session, command);
      return { status, text: stdout + stderr };
    };
    const { status, text } = await said(INSTALL);
    expect([status, text.match(/attempt \d|has no network/g)]).toEqual([1, ['attempt 1', 'has no network']]);
    expect(text).toContain('ENOTFOUND');
    expect(await said('curl -s host.invalid | cat')).toEqual({
      status: 0,
      text: expect.stringContaining('has no network'),
    });
    for (const command of ['git ls-remote ./missing.git', 'curl -s localhost:1', 'getent hosts host.invalid || true']) {
      expect((await said(command)).text).not.toContain('agint-bash');
    }
  },
);

test('with an allowlist, a program that ignores the proxy is told so', () => {
  const world = sessionWorld({ permissions: { network: { allow: ['host.invalid'] } } });
  expect(world.bash('getent hosts host.invalid').stderr).toContain('only through $https_proxy');
});
