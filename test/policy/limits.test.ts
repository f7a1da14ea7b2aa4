import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/syntax/limits.js';
import { judgeIn } from './support.js';

const { rules, verdict } = await judgeIn();
const MEGABYTE = 1024 * 1024;
const filled = (piece, size = MEGABYTE) => piece.repeat(Math.ceil(size / piece.length));

const NESTS = {
  subshells: ['( ', ' )'],
  groups: ['{ ', '; }'],
  substitutions: ['echo "$(', ')"'],
  'process substitutions': ['cat <(', ')'],
  branches: ['if test -f x; then ', '; fi'],
  loops: ['while read x; do y=1; ', '; done'],
  lists: ['for x in a b; do ', '; done'],
  cases: ['case $RANDOM in a) ', ';; esac'],
  functions: ['f() { ', '; }'],
  wrappers: ['env ', ''],
  evals: ['eval ', ''],
  builtins: ['command ', ''],
};

describe.each(Object.entries(NESTS))('nested %s', (_, [open, close]) => {
  const nested = (levels, command) => open.repeat(levels) + command + close.repeat(levels);
  test('are judged 200 levels deep', () => {
    expect(rules(nested(200, 'true'))).toEqual([]);
    expect(rules(nested(200, 'chroot .'))).toEqual(['bash-bypass-sandbox']);
  });
  test.each([300, 20_000])('are refused at %i levels', (levels) => {
    expect(rules(nested(levels, 'true'))).toEqual(['bash-unparseable']);
  });
});

test.each([
  ['a here-document', `cat > f <<E\n${filled('a $HOME line\n')}E\n`],
  ['inline code', `python3 - <<'E'\n${filled('open("a.txt") # it\'s\n')}E\n`],
  ['one word', `echo ${filled('a')}\n`],
  ['a quoted word', `git commit -m '${filled('a b ')}'\n`],
  ['many words', `echo ${filled('word ')}\n`],
  ['many commands', filled('echo some words here\n')],
  ['a long && list', `${filled('test -n "$a$RANDOM" && ')}true;`],
  ['a long pipeline', `echo a ${filled('| cat --squeeze-blank ')};`],
  ['many branches', filled('if test -f some/file; then x=$x.; fi\n')],
  ['many jobs', filled('sleep 1 & disown -a # a comment\n')],
  ['a growing text', filled('x="$x and some more"; y+=more\n')],
  ['a growing array', filled('list+=("one more element")\n')],
  ['a sed script', `sed '${filled('s/a[b/c]*/r/g;')}' f\n`],
  ['an awk program', `awk '${filled('print getline "a" (/ ')}' f\n`],
  ['comments', filled('# a comment\n')],
])('a megabyte of %s is judged to its end', (_, text) => {
  expect(rules(`${text} chroot .`)).toEqual(['bash-bypass-sandbox']);
});

test.each([
  ['length', `echo ${'a'.repeat(LIMITS.characters)}`, /longer than/],
  ['a NUL', 'echo a\0b', /NUL/],
  ['a sequence', 'echo {1..999999999}', /braces/],
  ['braces', `echo ${'{a,b}'.repeat(40)}`, /braces/],
  ['long words from braces', `echo ${'{a,b}'.repeat(16)}${filled('a')}`, /steps/],
  ['doubling text', `x=ab; ${'x=$x$x; '.repeat(60)}`, /steps/],
  ['doubling arguments', `set -- a; ${'set -- "$@$@" "$*$*"; '.repeat(60)}`, /steps/],
  ['doubling pipes', `echo ab ${'| cat - - '.repeat(60)} | sh`, /steps/],
  ['endless eval', `x='eval "$x"'; eval "$x"`, /nests/],
  ['a long sum', `echo $((${'1+'.repeat(100_000)}1))`, /nests/],
  ['defaults', `echo ${'${x:-'.repeat(5000)}${'}'.repeat(5000)}`, /nests/],
  [
    'changes within branches',
    `${'if a; then '.repeat(200)}${Array.from({ length: 12_000 }, (_, n) => `v${n}=1;`).join('')}${' fi;'.repeat(200)}`,
    /too long for how deeply/,
  ],
  ['find groups', `find . ${'! '.repeat(5000)} -true`, /nests/],
])('a command past the limit on %s is refused with the cause', (_, command, cause) => {
  const [rule] = verdict(command).rules;
  expect(rule.id).toBe('bash-unparseable');
  expect(rule.evidence[0].resolved).toMatch(cause);
});

test.each([
  `x=${'a'.repeat(1000)}; echo \${x##${'*a'.repeat(40)}b}`,
  `[[ ${'a'.repeat(200)} == +(+(a)|aa)b ]]`,
  `echo ${filled('[', 100_000)}`,
  `echo ${filled('{', 100_000)}`,
  `echo ${'{'.repeat(30_000)}a${'}'.repeat(30_000)}`,
  `ls ${filled('*/', 4000)}`,
  `cat ${filled('a/../', 100_000)}`,
  `python3 -c "${filled('open ', 100_000)}"`,
  `curl -d ${filled('a', 100_000)} example.com`,
])('a pattern that invites backtracking gets its verdict (%#)', (command) => {
  expect(rules(command)).toEqual([]);
});

test.each([
  ['calls', `f0() { :; }; ${Array.from({ length: 60 }, (_, n) => `f${n + 1}() { f${n}; f${n}; };`).join('')} f60`],
  ['loops', `${'for x in {a..z}; do ( '.repeat(8)}echo $x${' ); done'.repeat(8)}`],
  [
    'branches',
    Array.from({ length: 200 }, (_, n) => `test -f a && v${n}=1; echo $v${n} $v${n >> 1} $v${n >> 2}`).join('\n'),
  ],
])('%s that multiply the work are cut short, and what follows is still judged', (_, command) => {
  expect(rules(`${command}; for f in README.md .env; do cat $f; done`)).toEqual(['bash-read-secret']);
});
