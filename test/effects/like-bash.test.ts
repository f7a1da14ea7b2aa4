// Real bash is the oracle. Every command here is made of harmless pieces, and runs in a scratch directory.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readCases } from '../policy/support.js';
import { makeWorld } from '../support/world.js';
import { effectsIn } from './support.js';

const world = makeWorld({ empty: true });
for (const name of ['a', 'ab', 'b.c', 'a b', '.h', 'd/a', 'd/e/b.c', 'd/.h']) world.write(name, '');
const { effects } = effectsIn(world);
const scale = Number(process.env.FUZZ_SCALE ?? 1);
const seed = Number(process.env.FUZZ_SEED ?? 7);
const spaced = (text) => text.trim().split(/ {2,}|\n\s*/);

const PIECES = spaced(String.raw`
  a  b  .  c  /  d/  -  ,  :  =  \\  \*  \"  \$  '*'  'a b'  ''  ""  "x y"  $'\x61\t'  $'\''  ~/  "~"
  *  ?  [ab]  [!a]  [a-c]  [[:alpha:]]  [  ]  **  @(a|ab)  +(a|b)  {a,b}  {,x}  {1..3}  {08..10}  {c..a}  {a}  {  }
  {a,{b,"c d"}}  {$e,b}  {a\,b,c}  {5..1..2}  $s  "$s"  $e  "$e"  $u  $g  "$g"  $p  $c  $1  $2  "$@"  $@  "$*"  $*  $#
  @{s}  @{#s}  @{u:-x y}  "@{u:-x y}"  @{u:-"x y"}  @{e-x}  @{e:-*}  @{s:+$p}  "@{u+x}"  @{v:=z}  @{p#*/}  @{p##*/}
  @{p%.*}  @{p%%.*}  "@{p%"$g"}"  @{p/a/X}  @{p//[ab]/}  @{p/#d/}  @{p/%c/y}  @{p:2}  @{p:1:3}  @{p: -2}  @{p:1:-1}
  @{p^}  @{p^^}  @{!r}  @{l[@]}  "@{l[@]}"  "@{l[*]}"  @{l[1]}  @{l[-1]}  @{#l[@]}  "@{l[@]:1}"  "@{@:2}"  "@{l[@]%a}"
  "@{n[@]}"  @{!l[@]}  $((1+2*3))  $(echo a b)  "$(printf '%s\n' a b)"  $(dirname $p)  "$(basename $p .c)"  $(pwd)
`).map((piece) => piece.replaceAll('@{', '${'));
const SETTINGS = ['', '', '', "IFS=';'", "IFS=' ;'", 'IFS=', 'shopt -s dotglob', 'shopt -s nullglob', 'set -f'];
const VARIABLES = `s=' a  b '; e=; g='a*'; p=d/a.b.c; c=';a;;b ;'; r=p; l=(a 'b a' ''); n=(); set -- 'x y' '' z`;

/** What bash prints for each script, or null where it reports an error. */
function askBash(scripts) {
  const quoted = scripts.map((script) => `'${script.replaceAll("'", "'\\''")}'`);
  const input = quoted.map((script) => `(eval ${script}) </dev/null 2>/dev/null || printf '\\2'; printf '\\1'`);
  const { stdout } = world.host('bash', ['-O', 'extglob', world.write('../oracle.sh', input.join('\n'))]);
  return stdout.split('\x01').map((output) => (output === '\x02' ? null : output));
}

test('words expand as they do in bash', () => {
  const word = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
  const scripts = fc
    .sample(fc.tuple(fc.constantFrom(...SETTINGS), word), { seed, numRuns: 1500 * scale })
    .map(
      ([setting, text]) =>
        `${VARIABLES}\n${setting}\nprintf '%s\\0' first ./${text} ${text.replace(/^[^~]*\//s, 'x$&')}`,
    );
  const answers = askBash(scripts);
  const compared = scripts.flatMap((script, index) => {
    const ours = effects(script)
      .findLast((effect) => effect.argv?.[2] === 'first')
      ?.argv.slice(2);
    const theirs = answers[index]?.split('\0').slice(0, -1);
    return theirs ? [{ script: script.slice(VARIABLES.length), ours, theirs }] : [];
  });
  expect(answers[0]).toMatch(/^first/);
  expect(compared.filter(({ ours, theirs }) => JSON.stringify(ours) !== JSON.stringify(theirs))).toEqual([]);
});

const NOISE = [
  ...'\'"`\\$(){}[]#;&|!\n\t -=',
  '\\\n',
  '$(',
  '${x:-',
  '$((',
  '))',
  '<<E\n',
  '\nE\n',
  "<<'E'\n",
  '<<-E',
  '$[',
  "$'",
  '\r',
];

const nestedCases = readCases('nested-commands').filter(
  ({ kind, command }) => kind !== 'runtime' && !/while|until|for \(|coproc|select|>/.test(command),
);

test('no small change to the syntax hides a command that bash runs', () => {
  const edit = fc.tuple(fc.nat(), fc.constantFrom(...NOISE, '', ''), fc.nat(1));
  const commands = fc
    .sample(fc.tuple(fc.constantFrom(...nestedCases), fc.array(edit, { minLength: 1, maxLength: 2 })), {
      seed,
      numRuns: 1500 * scale,
      unbiased: true,
    })
    .map(([{ command }, edits]) =>
      edits.reduce((text, [place, noise, removed]) => {
        const at = place % (text.length + 1);
        return text.slice(0, at) + noise + text.slice(at + removed);
      }, command),
    );
  expect(hiddenRuns(commands)).toEqual([]);
});

const TOKENS = spaced(`
  2>f MARK  12>>f MARK  {fd}>f MARK  2>&1 MARK  &>f MARK  <<<a MARK  0<a MARK  >|f MARK  x=1 MARK  x+=1 MARK
  a[1]=2 MARK  ! MARK  time -p MARK  :&&MARK  ! :||MARK  :|&MARK  xy=MARK;$xy  xy=MARK;"\${xy}"  \${u:-MARK}  $'MARK'
  $"MARK"  : <(MARK)  : >(MARK)  case a in a):;;&a)MARK;;esac  case a in a):;&b)MARK;;esac  f(){ MARK;};f
  function f { MARK;};f  if MARK;then :;fi  [[ a&&$(MARK) ]]  a=(MARK);$a  {MARK,a}  set MARK;$1  set MARK;"$@"
`);

const PLACES = spaced(`
  : @  : >&@  : 1>&@  : 2>&@  : <&@  : &>@  v=@; : >&$v  v=@; : >&"$v"  { :; } >&@  : \${u:-@}  : "\${u:-@}"  : "\${u-a@}"
  : "\${u:=@}"  : "\${PWD:+@}"  : "\${u:?@}"  : "\${PWD#@}"  : "\${PWD%%@}"  : "\${PWD/@}"  : "\${PWD/?/@}"  : "\${PWD^@}"
  : "\${PWD,,@}"  : "\${PWD:@}"  : "\${PWD:0:@}"  : "\${a[@]}"  : "\${u:-\${v:-@}}"  : \${u:-"\${v:-@}"}  : "\${PWD#\${u:-@}}"
  : "\${u:-\${PWD#@}}"  : "\${u:-"@"}"  : $"\${u:-@}"  : "$(: \${u:-@})"  : "$(: \${PWD#@})"  : "$(: @)"  : $((@))  : "$((@))"  : "$[@]"
  ((@))  a[@]=1  a=([@]=1)  v="\${u:-@}"  : <<<"\${u:-@}"  [[ "\${u:-@}" ]]  case "\${u:-@}" in esac  : "\${u:-$((@))}"
  : "\${!u:-@}"  : "\${*:-@}"  : "\${a[0]:-@}"  : "\${#:+@}"  : "\${?#@}"  : "\${-/@}"  : "\${PWD~@}"
  a=b; : "\${a[0]#@}"  set a; : "\${*%@}" "\${1/@}"  : <<E⏎\${u:-@}⏎E  : <<E⏎\${PWD#@}⏎E  : <<E⏎$(: \${u:-@})⏎E
`);
const DISGUISES = spaced(String.raw`
  '$(MARK)'  $'$(MARK)'  $'\x24(MARK)'  $'\x60MARK\x60'  $'$'(MARK)  $$'(MARK)'  $'$'$'(MARK)'  \$\(MARK\)  "\$(MARK)"
  '<(MARK)'  $'<(MARK)'  <$'(MARK)'  $'\\'\$(MARK)  $'\''$(MARK)$'\''  $'\'''$(MARK)'$'\''  $'}''$(MARK)'  $'"''$(MARK)'$'"'
  <(MARK)  $"\$(MARK)"  $'\'$(MARK)\''  $'}$(MARK)'  $'"$(MARK)"'
`);

test('no continuation hides a command that bash runs', () => {
  const forms = [...nestedCases.map(({ command }) => command), ...TOKENS];
  const commands = forms.flatMap((text) => [...text].map((_, at) => `${text.slice(0, at)}\\\n${text.slice(at)}`));
  const share = commands.filter(
    (_, index) => scale > 1 || index % 7 === 0 || index >= commands.length - TOKENS.join('').length,
  );
  expect(hiddenRuns(share)).toEqual([]);
});

test('no quoting that bash reads twice hides a command that it runs', () => {
  const commands = PLACES.flatMap((place) =>
    DISGUISES.map((word) => place.replaceAll('⏎', '\n').replaceAll('@', () => word)),
  );
  expect(hiddenRuns(commands)).toEqual([]);
});

test('no odd here-document hides a command that bash runs', () => {
  const opening = fc.constantFrom(
    '',
    '',
    'echo $(',
    'echo "$(',
    'echo `',
    'cat <(',
    '(',
    'a=($(',
    'echo ${x:-$(',
    'echo $(( $(',
  );
  const operator = fc.constantFrom('<<', '<<-', '<< ', '3<<');
  const delimiter = fc.constantFrom(
    'E',
    'E',
    "'E'",
    '"E"',
    '\\E',
    '$E',
    "$'E'",
    '$"E"',
    'E\\\n',
    '$(E)',
    '`E`',
    '"\\E"',
    "''",
    '${E}',
    "'\tE'",
    '"$(E)"',
    '$( E )',
  );
  const rest = fc.constantFrom(
    '',
    '',
    ')',
    ')"',
    '`',
    ' |',
    ' &&',
    ' <<F',
    ' "',
    ' $(',
    ' # c',
    ' \\',
    '; a=(',
    '; [[ a',
    '; case a in',
    '; ((1',
  );
  const line = fc.constantFrom(
    'E',
    'E',
    '\tE',
    'F',
    'E)',
    'E )',
    'E)"',
    'E`',
    'E\\',
    '\\',
    '\t\\',
    '$E',
    '$(E)',
    '`E`',
    '\\E',
    '${E}',
    '',
    ')',
    ')"',
    '`',
    "'",
    '"',
    '))',
    ')}',
    ']]',
    'esac',
    'MARK',
    'MARK',
    '$(MARK)',
    "'$(MARK)'",
    '# $(MARK)',
    'E); MARK',
    'E MARK)',
    '$(:',
  );
  const commands = fc
    .sample(fc.tuple(opening, operator, delimiter, rest, fc.array(line, { minLength: 2, maxLength: 5 })), {
      seed,
      numRuns: 3000 * scale,
      unbiased: true,
    })
    .map(([open, arrows, word, after, lines]) => [`${open}: ${arrows}${word}${after}`, ...lines].join('\n'))
    .filter((command) => command.includes('MARK'));
  expect(hiddenRuns(commands)).toEqual([]);
});

/** The commands in which bash runs MARK, though we neither find it nor refuse them. */
function hiddenRuns(commands) {
  const isSeen = ({ kind, argv }) => kind === 'unparseable' || argv?.[0] === 'MARK' || argv?.[0] === null;
  const passed = ['MARK', ...commands.filter((command) => !effects(command).some(isSeen))];
  const preamble = 'exec 9>&1 >/dev/null; MARK() { printf ran >&9; }; trap wait EXIT';
  const answers = askBash(passed.map((command) => `${preamble}\n${command}`));
  const [control, ...hidden] = passed.filter((_, index) => answers[index]?.includes('ran'));
  expect(control).toBe('MARK');
  return hidden;
}
