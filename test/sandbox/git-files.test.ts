import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fullNameOf, parseGitConfig, setting } from '../../src/paths/git/config.js';
import { applyChanges, valuesIn } from '../../src/paths/git/config-changes.js';
import { scriptsNamedBy } from '../../src/paths/git/scripts.js';

const asGitReads = (text) =>
  execFileSync('git', ['config', '-z', '--list', '-f', '-'], { input: text, encoding: 'utf8' })
    .split('\0')
    .filter(Boolean)
    .map((entry) => (entry.includes('\n') ? entry : `${entry}\ntrue`));

test('an edited file says to git what was asked, however it was laid out', () => {
  const line = fc.constantFrom(
    ...['[core]\n', '[Remote "o.x"]\r\n', '[remote.old] url = a\n', '[core] # why\n', '\n', '; comment\n'],
    ...['\turl = b ; c\n', 'Bare\r\n', '  url="q \\" #"\n', 'pager = one \\\r\ntwo\n', 'bare =\r x\r\n'],
  );
  const name = fc.constantFrom('core.url', 'core.bare', 'remote.o.x.url', 'remote.old.url', 'new.a "\\b.key');
  const value = fc.stringMatching(/^[a-c #;"\\\n\t=]{0,6}$/);
  const changes = fc.array(fc.tuple(name, fc.array(value, { maxLength: 2 })), { maxLength: 3 });
  const property = fc.property(fc.array(line, { maxLength: 8 }), changes, (lines, pairs) => {
    const text = `[core]\n${lines.join('')}`;
    const edited = applyChanges(text, new Map(pairs));
    const read = parseGitConfig(edited).settings.map((entry) => `${fullNameOf(entry)}\n${entry.value}`);
    expect(read).toEqual(asGitReads(edited));
    const wanted = [...new Map([...valuesIn(text), ...pairs])].filter(([, values]) => values.length > 0);
    expect(Object.fromEntries(valuesIn(edited))).toEqual(Object.fromEntries(wanted));
  });
  fc.assert(property, { seed: 14, numRuns: 150 });
});

test('an edit keeps comments and order', () => {
  const text = '# mine\n[core]\n\tbare = false ; why\n[branch "a"]\n\tremote = o\n[user]\n\tname = A\n';
  const changes = [
    ['core.eol', ['lf']],
    ['branch.a.remote', []],
    ['user.name', ['B']],
  ];
  expect(applyChanges(text, new Map(changes))).toBe(
    '# mine\n[core]\n\tbare = false ; why\n\teol = lf\n[user]\n\tname = B\n',
  );
});

test.each([
  ['core.fsmonitor', '.git/watch', ['/w/.git/watch']],
  ['filter.x.clean', 'python3 -u tools/strip %f', ['/w/tools/strip']],
  ['filter.x.clean', 'uv run --quiet "my tools/strip.py"', ['/w/my tools/strip.py']],
  ['filter.x.clean', 'python -m a.b', ['/w/a/b.py', '/w/a/b/__init__.py', '/w/a/b/__main__.py']],
  ['filter.x.clean', 'sed -f rules | ~/bin/tidy > log', ['/w/rules', '/h/bin/tidy']],
  ['merge.x.driver', 'A=1 "$(git rev-parse --show-toplevel)/merge" %O %A', ['/w/merge']],
  ['diff.x.textconv', `bash -c 'sh -e show "$0"'`, ['/w/show']],
  ['alias.x', '!f() { cat README.md; git add src/ .; ./check; }; f', ['/w/check']],
  ['alias.x', 'log ./notes.py', []],
  ['filter.x.clean', "sed -e 's/a/b/'", []],
  ['user.name', './a.sh', []],
])('%s = %s names its scripts, and nothing else', (key, value, scripts) => {
  expect(scriptsNamedBy(setting(key, value), '/w', '/h')).toEqual(scripts);
});
