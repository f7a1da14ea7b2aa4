// Whatever a caller can tell, it is the same with the daemon as without.
import { once } from 'node:events';
import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { hookMessage } from '../clients/shapes.js';
import { EVENTUALLY } from '../sandbox/support.js';
import { sleeper } from '../session/support.js';
import { agintBash, agintGuard, users } from '../support/world.js';
import { daemonWorld, ending, OFF } from './support.js';

const ASKING = 'rules: [{id: careful, action: ask, program: basename, reason: Careful.}]';
const seen = ({ status, signal, stdout, stderr }) => ({ status, signal, stdout, stderr });

describe.each(users)('as $name', (user) => {
  let world: ReturnType<typeof daemonWorld>;
  beforeAll(() => {
    world = daemonWorld({ user, boundary: ASKING });
    // Without a repository, each folder would be a workspace with a daemon of its own.
    world.host('git', ['init', '-q']);
    return world.stop;
  });

  test('the daemon serves these, and nothing shows it', () => {
    const onTerminal = (line, input = '') => `printf '${input}' | script -qec ${JSON.stringify(line)} /dev/null`;
    const cases = [
      ['"$0" -c \'cat; echo "$0 $1" >&2; exit 3\' name one <<<input', 'input\n'],
      ['umask 027; "$0" -c umask', '0027\n'],
      ['ulimit -n 77 -s 4000; "$0" -c "ulimit -n; ulimit -s"', '77\n4000\n'],
      ['ulimit -n 88; AGINT_SESSION=a "$0" -c "ulimit -n"', '88\n'],
      ['nice -n 19 taskset -c 0 "$0" -c "nice; nproc"', '19\n1\n'],
      ['LANG=C.utf8 "$0" -c \'echo $LANG\'', 'C.utf8\n'],
      ['AGINT_CGROUP=none "$0" -c "echo measured"', 'measured\n'],
      ['mkdir -p in; cd in; "$0" -c pwd', `${world.workspace}/in\n`],
      ['"$0" -c "printf $(printf \'\\377\') | od -An -tx1"', ' ff\n'],
      ['exec "$0" -c \'kill -USR1 $$\'', ''],
      ['"$0" -c "cat .env"; echo $?', '126\n'],
      ['echo \'echo "$0 $1"; cat\' >s.sh; "$0" s.sh one <<<input', 's.sh one\ninput\n'],
      ['ln -sf s.sh link.sh; "$0" link.sh two <&-', 'link.sh two\n'],
      ['"$0" -c "echo echo inside >/tmp/s.sh" 2>&-; "$0" /tmp/s.sh', 'inside\n', 2],
      ['echo A=secret >.env; "$0" .env; echo $?; rm .env', '126\n'],
      ['printf \'read a\\nline\\necho "$a $1"\' | "$0" -s one', 'line one\n'],
      ['echo "cat .env" | "$0"; echo $?', '126\n'],
      ['"$0" -c "echo a >&2; echo b" 2>&- <&-', 'b\n'],
      ['"$0" -c yes | head -1; echo ${PIPESTATUS[0]}', 'y\n141\n'],
      [onTerminal(`${agintBash} -c 'echo own >/dev/tty'`), 'own\r\n'],
      [`${onTerminal(`${agintBash} -c 'basename /x/approved'`, 'y\\n')} | grep -o approved. | tail -1`, 'approved\r\n'],
    ];
    for (const [line, stdout] of cases) {
      const resident = seen(world.sh(line));
      expect(resident, line).toMatchObject({ stdout });
      expect(seen(world.sh(line, OFF)), line).toEqual(resident);
    }
    const commands = cases.reduce((sum, [, , count = 1]) => sum + count, 0);
    // A session is served with the daemon off too.
    expect(world.daemon()).toMatchObject({ served: commands + 1, declined: {} });
  });

  test('a caller that it cannot serve as its own process would is left to that', () => {
    world.write('strict.yaml', 'extends: default\nrules: [{id: no-ls, action: deny, program: ls, reason: No.}]\n');
    const { served } = world.daemon();
    const long = `echo long #${'x'.repeat(40_000)}`;
    const cases = [
      ['AGINT_BOUNDARY=strict.yaml "$0" -c ls 2>&-; echo $?', '126\n'],
      ['setpriv --no-new-privs "$0" -c "echo confined"', 'confined\n'],
      ['"$0" <(echo echo piped)', 'piped\n'],
      ['"$0" /dev/stdin <<<"echo own"', 'own\n'],
      ['mkfifo fifo; echo echo slow >fifo & "$0" fifo; rm fifo', 'slow\n'],
      ['"$0" missing.sh 2>&-; echo $?', '127\n'],
      ['"$0" --help | head -c 5', 'Usage'],
      [`"$0" -c "${long}"`, 'long\n'],
      [`echo "${long}" | "$0"`, 'long\n'],
      [`echo "${long}" >long.sh; "$0" long.sh`, 'long\n'],
      ['"$0" --no-such-option 2>&-; echo $?', '2\n'],
    ];
    for (const [line, stdout] of cases) expect(world.sh(line).stdout, line).toBe(stdout);
    expect(world.daemons()).toMatchObject([{ served }]);
    expect(Object.keys(world.daemon().declined)).toEqual([
      'a setting holds a relative path',
      'other confinement',
      'not a plain file',
      'not a command',
      'long text',
      'a mistake to report',
    ]);
  });

  test('signals reach the command, and a caller that is killed takes it along', async () => {
    const trapped = world.start(agintBash, ['-c', "trap 'echo caught; exit 7' USR2; echo; sleep 900 & wait"]);
    const result = ending(trapped);
    await once(trapped.stdout, 'data');
    trapped.kill('SIGUSR2');
    expect(await result).toMatchObject({ status: 7, stdout: '\ncaught\n' });

    const job = sleeper();
    const killed = world.start(agintBash, ['-c', job.command]);
    await expect.poll(job.lives, EVENTUALLY).toBe(true);
    killed.kill('SIGKILL');
    await expect.poll(job.lives, EVENTUALLY).toBe(false);
    await expect.poll(() => world.logged('outcome').at(-1).signal, EVENTUALLY).toBe('SIGKILL');
  });

  test('a caller that gives up waiting for an approval leaves that to its next try', async () => {
    const AGINT_BOUNDARY = world.write(
      '../waits.yaml',
      `extends: default\n${ASKING}\nworkspace_permissions: {ask_wait: 1h}`,
    );
    const given = { env: { AGINT_BOUNDARY } };
    const waiting = world.start(agintBash, ['-c', 'basename /x/later'], given);
    const [, id] = /approve (\w+)/.exec(String(await once(waiting.stderr, 'data')));
    waiting.kill('SIGKILL');
    await expect.poll(() => world.daemon().commands, EVENTUALLY).toBe(0);
    expect(world.guard(['approve', id]).status).toBe(0);
    expect(world.bash('basename /x/later', given).stdout).toBe('later\n');
  });

  test('a secret made a moment before a command is masked', () => {
    world.write('look.sh', 'test -e "$1/.env" && ! : <"$1/.env" && echo hidden');
    const line = `for i in {1..15}; do mkdir -p new/$i/a; echo secret >new/$i/a/.env; mv new/$i new/moved$i
      "$0" -c "bash look.sh new/moved$i/a" 2>&-; done`;
    expect(world.sh(line).stdout).toBe('hidden\n'.repeat(15));
  });

  test('a hook answers as it does in its own process, and each call is logged once', () => {
    const { served } = world.daemon();
    const before = world.logged('decision').length;
    const inputs = [
      hookMessage(world, 'Read', { file_path: '.env' }),
      hookMessage(world, 'Read', { file_path: 'plain' }),
      hookMessage(world, 'Write', { file_path: 'large', content: 'x'.repeat(200_000) }),
      'no JSON',
    ];
    const answers = (given) =>
      inputs.map((input) => seen(world.host(agintGuard, ['hook', 'claude-code'], { ...given, input })));
    const resident = answers({});
    expect(resident.map(({ status, stdout }) => [status, stdout.includes('"deny"')])).toEqual([
      [0, true],
      [0, false],
      [0, false],
      [2, false],
    ]);
    expect([world.logged('decision').length - before, world.daemon().served - served]).toEqual([3, 3]);
    expect(answers(OFF)).toEqual(resident);
  });

  test('it is found through a link of any name, and a changed boundary applies at once', () => {
    const { served } = world.daemon();
    symlinkSync(agintBash, join(world.root, 'my shell'));
    expect(world.host(join(world.root, 'my shell'), ['-c', 'ls']).status).toBe(0);
    const draft = world.write(
      '../draft',
      'extends: default\nrules: [{id: no-ls, action: deny, program: ls, reason: No.}]\n',
    );
    renameSync(draft, world.env.AGINT_BOUNDARY);
    expect([world.bash('ls').status, world.daemon().served - served]).toEqual([126, 2]);
    expect(world.host(process.execPath, [agintBash, '-c', 'echo node']).stdout).toBe('node\n');
  });
});
