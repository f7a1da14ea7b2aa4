import { expect, test } from 'vitest';
import { nameGlob, wildcard } from '../../src/base/wildcard.js';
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
  ['{config/prod,deploy/keys}.json', '$W/deploy/keys.json', true],
  ['{~/a,./b}', '$W/b', true],
  ['id_[a-z]sa?', '$W/id_rsa2', true],
  ['app/[id]/*.ts', '$W/app/[id]/page.ts', true],
  ['caf\u00e9/', '$W/cafe\u0301/a', true],
  ['cafe\u0301/', '$W/caf\u00e9/a', true],
  ['./caf?.*', '$W/cafe\u0301.txt', true],
  ['caf\u00e9', '$W/cafe', false],
  ['.env', '$W/.ENV', false],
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
  ['-?', '-f', false],
  ['-?', '-?', true],
  ['*[::1]*', 'http://[::1]/', true],
  ['*[::1]*', 'http://a/', false],
])('the wildcard %s matches %s: %s', (pattern, word, matches) => expect(wildcard(pattern)(word)).toBe(matches));

test.each([
  ['python?', 'python3', true],
  ['python?', 'python', false],
  ['v[!0-9]', 'vx', true],
  ['v[!0-9]', 'v1', false],
  ['v[[:digit:]]', 'v1', true],
  ['v{1..3}', 'v2', true],
  ['[', '[', true],
  ['a\\*', 'a*', true],
  ['a\\*', 'ab', false],
  ['*(a|b)+', 'x(a|b)+', true],
  ['*a*1', 'xa1', true],
])('the name glob %s matches %s: %s', (pattern, word, matches) => expect(nameGlob(pattern)(word)).toBe(matches));

test('no pattern makes a long word slow', () => {
  expect(nameGlob('*a*a*a*a*a*a*a*a?b')('a'.repeat(2 ** 21))).toBe(false);
});

test('where the file system ignores case, so do the patterns', () => {
  const paths = new PathSet(['.env', '*.Key', './Vault/', '\u00c9t\u00e9'], { ...places, foldsCase: true }, ['/A/[b]']);
  const files = ['$W/.ENV', '$W/a.kEY', '/SRV/secrets/[APP]/vault/a', '$W/e\u0301TE\u0301', '/a/[B]', '/a/b', '$W/env'];
  const covered = files.filter((path) => paths.covers(path.replace('$W', places.workspace), () => false));
  expect(covered).toEqual(files.slice(0, 5));
  expect(paths.fixedPaths()).toEqual([`${places.workspace}/Vault`, '/A/[b]']);
});

test('a fixed path is listed with each of its names in both normal forms', () => {
  const [composed, decomposed] = ['\u00e9', 'e\u0301'];
  expect(new PathSet([`/${composed}/{a,${decomposed}}`, '/'], places).fixedPaths().sort()).toEqual(
    [composed, decomposed]
      .flatMap((first) => ['a', composed, decomposed].map((second) => `/${first}/${second}`))
      .concat('/')
      .sort(),
  );
});
