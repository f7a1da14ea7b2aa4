import { expect, test } from 'vitest';
import { wildcard } from '../../src/base/wildcard.js';
import { PathSet } from '../../src/boundary/path-set.js';

const places = {
  workspace: '/srv/secrets/[app]',
  hostHome: '/root',
  dshHome: '/root/.dsh',
  sandboxHome: '/home/agint',
  links: { '/root/.ssh': '/mnt/keys' },
};

test.each([
  ['.env', '$W/a/b/.env', true],
  ['.env', '$W/a.env', false],
  ['.env', '$W/line\nbreak/.env', true],
  ['*.key', '$W/.hidden.key', true],
  ['*.key', '$W/line\nbreak.key', true],
  ['*.{p12,pfx}', '$W/a.pfx', true],
  ['secrets/', '$W/secrets/a/b', true],
  ['secrets/', '$W/secrets', false],
  ['secrets/', '$W/src/app.js', false],
  ['a/b', '$W/x/a/b/c', true],
  ['a/b', '$W/a/x/b', false],
  ['a/**/b', '$W/a/b', true],
  ['a/**/b', '$W/a/a/x/b', true],
  ['./build', '$W/build/x', true],
  ['./build', '$W/sub/build', false],
  ['./build/**', '$W/build/x/y', true],
  ['./../beside/*.txt', '/srv/secrets/beside/a.txt', true],
  ['./a/./b//c', '$W/a/b/c', true],
  ['$DSH_HOME/storages', '/home/agint/.dsh/storages/a', true],
  ['/etc', '/etcetera', false],
  ['~/.ssh', '/home/agint/.ssh/config', true],
  ['~/.ssh', '/mnt/keys/id', true],
])('%s covers the file %j: %s', (pattern, path, covered) => {
  expect(new PathSet([pattern], places).covers(path.replace('$W', places.workspace), () => false)).toBe(covered);
});

test.each([
  ['main', 'main', true],
  ['main', 'domain', false],
  ['*:{main,master}', 'HEAD:master', true],
  ['a*a', 'a', false],
  ['*a*b*', 'b/a/b', true],
  ['{}', '{}', true],
])('the wildcard %s matches %s: %s', (pattern, word, matches) => expect(wildcard(pattern)(word)).toBe(matches));
