// One table of invocations, run through agint-bash and through real bash.
import { describe, expect, test } from 'vitest';
import { agintBash, makeWorld, users } from '../support/world.js';

const commands = [
  '',
  'true',
  'false',
  'exit 3',
  'exit 126',
  'exit 143',
  'exit 300',
  'no-such-program',
  './data.json',
  'echo "it\'s on!"',
  'printf "%s|" a "b c" ""',
  "printf '\\x00\\xff\\n' | od -An -tx1",
  'echo 你好 é 🙂',
  'echo $0 $#',
  'echo $-',
  'echo a; echo b >&2; echo c',
  'echo a | tr a b | cat',
  'yes | head -2; echo ${PIPESTATUS[@]}',
  'cat <<E\n$((1 + 2)) $(echo in)\nE',
  'cat <<< here',
  'diff <(echo a) <(echo b)',
  'echo out > /dev/null; echo x | cat /dev/stdin',
  'for i in {1..3}; do echo $i; done',
  'case abc in a*) echo yes;; esac',
  'f() { local a=$1; return 4; }; f x',
  'a=(x "y z"); echo ${#a[@]} "${a[1]}"',
  'declare -A m=([k]=v); echo ${m[k]}',
  '[[ abc =~ ^a(b) ]] && echo ${BASH_REMATCH[1]}',
  'echo src/*.js *.none',
  'cd src && pwd',
  '(cd src; exit 2); echo $? $PWD',
  'sleep 0.01 & wait $!; echo $?',
  'trap "echo bye" EXIT; exit 5',
  'exec echo replaced',
  'exec 3>&1; echo via >&3',
  'echo one\necho $LINENO',
  'echo "$BASH_EXECUTION_STRING"',
  'kill -TERM $$',
  'kill -KILL $$',
  'kill -INT $$',
  'kill -PIPE $$',
  'sh -c "kill -TERM \\$\\$"; echo $?',
  'trap -p; umask',
  'echo ${unset:?}',
  'git log --format=%s',
  'head -c 300000 /dev/zero | tr "\\0" x',
];

const script =
  'echo "$0" "$#" "$@" "${BASH_SOURCE[0]}" "$(dirname "$0")" $LINENO\nread -r line; echo "got $line"\nexit 6\n';

const invocations = [
  ...commands.map((command) => [['-c', command]]),
  [['-c', 'echo "$0" "$#" "$@"', 'name', 'a b', '-x', '']],
  [['-c', 'cat'], 'from stdin\n'],
  [['-c', 'read -r a; echo "[$a]"; cat'], 'one\ntwo\n'],
  [['-c', '--', 'echo dashes']],
  [['-c', '-e', 'false; echo no']],
  [['-ec', 'false; echo no']],
  [['-ce', 'false; echo no']],
  [['-e', '+e', '-c', 'false; echo yes']],
  [['-uc', 'echo $nothing']],
  [['-fc', 'echo *']],
  [['-nc', 'echo not run']],
  [['-xc', 'echo traced']],
  [['-o', 'pipefail', '-c', 'false | true']],
  [['-euo', 'pipefail', '-c', 'echo $-; false | true']],
  [['-co', 'pipefail', 'false | true']],
  [['-O', 'nullglob', '-c', 'echo *.none']],
  [['-O', 'extglob', '-c', 'echo @(data).json']],
  [['+B', '-c', 'echo {a,b}']],
  [['-lc', 'shopt login_shell']],
  [['-c', '-l', 'echo hi']],
  [['--login', '-c', 'echo hi']],
  [['--norc', '--noprofile', '-c', 'echo hi']],
  [['--rcfile', 'README.md', '-c', 'echo hi']],
  [['--posix', '-c', 'echo $SHELLOPTS']],
  [['-c']],
  [['-Z']],
  [['--no-such-option']],
  [['-o', 'nonsense', '-c', 'echo hi']],
  [['tools/job.sh', 'a', 'b c'], 'typed\n'],
  [['-e', '--', './tools/job.sh', '-c'], 'typed\n'],
  [['linked/../job.sh'], 'typed\n'],
  [['missing.sh']],
  [['src']],
  [[], 'echo piped $0\nexit 4\n'],
  [[], 'read -r line\nthis_is_data\necho "$line"\n'],
  [['-'], 'echo dash'],
  [['-s', 'a', 'b'], 'echo $# $2\n'],
  [['-es', '--', '-x'], 'echo $1; false; echo no\n'],
  [[], ''],
];

// The ordinary user's go through the daemon, and root's do without.
describe.each(users)('as $name', (user) => {
  const world = makeWorld({ user, daemon: user.ids.uid ? 'on' : 'off' });
  world.write('tools/job.sh', script);
  world.write('job.sh', 'echo the wrong one');
  world.host('sh', ['-c', 'mkdir tools/deeper && ln -s tools/deeper linked']);

  test.each(invocations)('%j', (args, input = '') => {
    const behaviour = (program, given) => {
      const { stdout, status, signal } = world.host(program, args, { input, ...given });
      return { stdout, status, signal };
    };
    expect(behaviour(agintBash)).toEqual(behaviour('bash'));
  });
});
