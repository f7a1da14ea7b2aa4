import { expect, test } from 'vitest';
import { linesOf } from '../log/support.js';
import { makeWorld } from '../support/world.js';

const CANDIDATE = `extends: default
disabled_rules: [bash-read-secret]
rules: [{id: keep-sql, action: deny, paths: ["*.sql"], access: [remove], reason: No.}]`;

test('a shadow boundary is judged and logged, enforces nothing, and leaves the facts that replay needs', () => {
  const world = makeWorld({ boundary: 'shadow: candidate.yaml' });
  const candidate = world.write('../candidate.yaml', CANDIDATE);
  world.write('old/dump.sql', '');
  expect(['rm -r old', 'cat .env', 'true'].map((command) => world.bash(command).status)).toEqual([0, 126, 0]);
  expect(world.exists('old')).toBe(false);

  expect(linesOf(world.guard(['log', 'show', '--shadow']).stdout)).toEqual([
    expect.stringMatching(/allow .*shadow would deny \(keep-sql\)\] rm -r old$/),
    expect.stringMatching(/deny .*shadow would allow\] cat \.env$/),
  ]);
  expect(world.guard(['log', 'summary']).stdout).toMatch(
    /judged 3 and differed on 2.*allow → deny +keep-sql.*deny → allow +bash-read-secret/s,
  );
  expect(world.guard(['replay', '--boundary', candidate]).stderr).toContain('2 changed, 0 undecidable');
});

test('a broken shadow boundary is logged and stops nothing', () => {
  const world = makeWorld({ empty: true });
  const env = { AGINT_SHADOW_BOUNDARY: world.write('../candidate.yaml', 'extends: default\nrulez: []') };
  expect(world.bash('echo hi', { env })).toMatchObject({ status: 0, stdout: 'hi\n', stderr: '' });
  expect(world.guard(['log', 'show', '--shadow']).stdout).toMatch(/shadow failed: .*candidate\.yaml:2/);
});
