import { lstatSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { findPlaces } from '../../src/boundary/places.js';
import { clientRoute } from '../../src/clients/shell-route.js';
import { agintBash, makeWorld, users } from '../support/world.js';
import { claudeCommand, claudeProbe, claudeSnapshotScript, decisionsOf, geminiCommand, routeFile } from './shapes.js';

const recorded = readFileSync(join(import.meta.dirname, '../cases/client-invocations.jsonl'), 'utf8')
  .split('\n')
  .filter(Boolean)
  .map((line) => JSON.parse(line));

function clientWorld(user, client) {
  const world = makeWorld({ user, empty: true });
  world.write('.env', 'TOKEN=fake\n');
  world.write('sub/a.txt', 'hello\n');
  world.env.TMPDIR = dirname(world.write('../tmp/gemini-shell-Ab1/.keep', '')).replace(/\/gemini.*/, '');
  if (client) expect(world.guard(['setup', client]).status).toBe(0);
  const shell = client ? routeFile(world, client, 'agint-bash') : agintBash;
  return Object.assign(world, { shell: (args, given) => world.host(shell, args, given) });
}

describe.each(users)('as $name', (user) => {
  describe('Claude Code', () => {
    const claudeWorld = () => {
      const world = clientWorld(user, 'claude-code');
      world.write('../home/.claude/shell-snapshots/.keep', '');
      const snapshot = join(world.home, '.claude/shell-snapshots/snapshot-bash-1.sh');
      return Object.assign(world, { files: { snapshot, cwdFile: join(world.env.TMPDIR, 'claude-18e5-cwd') } });
    };

    it('passes the start-up calls, and leaves the host an empty snapshot', () => {
      const { shell, home, files, read } = claudeWorld();
      expect(shell(['-c', claudeProbe]).stdout).toMatch(/^PATH=/m);
      expect(shell(['-c', '-l', claudeSnapshotScript(home, files.snapshot)])).toMatchObject({ status: 0, stderr: '' });
      expect(read(files.snapshot)).toBe('');
    });

    it("gives a command the snapshot, hands back its directory, and logs the model's own text", () => {
      const world = claudeWorld();
      world.write(world.files.snapshot, 'greet() { echo "it\'s $1"; }\n');
      const rmGuard = join(world.home, '.claude/rm-guard/0a1b');
      const command = `cd sub; greet 'me'`;
      const result = world.shell(['-c', claudeCommand(command, { ...world.files, rmGuard })]);
      expect(result).toMatchObject({ status: 0, stdout: "it's me\n", stderr: '' });
      expect(world.read(world.files.cwdFile)).toBe(`${world.workspace}/sub\n`);
      expect(decisionsOf(world)).toMatchObject([{ client: 'claude-code', shown: command }]);
    });

    it('keeps the status, also with no snapshot and a here-document', () => {
      const { shell, files } = claudeWorld();
      const text = claudeCommand('cat <<E\nhi\nE\nexit 3', { cwdFile: files.cwdFile, stdin: '' });
      expect(shell(['-c', '-l', text])).toMatchObject({ status: 3, stdout: 'hi\n' });
    });

    it("shows the model's command in a denial, and lets an approved one through under a new preamble", () => {
      const world = claudeWorld();
      const { status, stderr } = world.shell(['-c', claudeCommand('cat .env', world.files)]);
      expect([status, stderr]).toEqual([126, expect.stringMatching(/bash-read-secret.*Command: cat \.env/s)]);
      expect(stderr).not.toMatch(/LD_LIBRARY_PATH|pwd -P/);

      world.setBoundary('rules: [{id: ask-uname, action: ask, program: uname, reason: Ask.}]');
      const attempt = (id) => world.shell(['-c', claudeCommand('uname', { cwdFile: `/tmp/claude-${id}-cwd` })]);
      world.guard(['approve', /agint-guard approve (\w+)/.exec(attempt('00').stderr)[1]]);
      expect(world.shell(['-c', claudeCommand('uname', world.files)]).stdout).toBe('Linux\n');
    });

    it('opens nothing to an imitated preamble or a planted link', () => {
      const world = claudeWorld();
      const { cwdFile, snapshot } = world.files;
      const hidden = world.write('../home/private.sh', 'echo private\n');
      const run = (command, files) => world.shell(['-c', claudeCommand(command, files)]).stdout;

      expect(run('echo ran', { snapshot: hidden, cwdFile: hidden })).toBe('ran\n');
      expect(run('echo ran', { cwdFile: join(world.home, 'claude-18e5-cwd') })).toBe('ran\n');
      expect(world.exists('../home/claude-18e5-cwd')).toBe(false);

      symlinkSync(hidden, snapshot);
      world.write('../home/path', '/a/path\n');
      expect(run(`ln -s ${world.home}/path /tmp/claude-18e5-cwd; echo ran; exit`, world.files)).toBe('ran\n');
      expect(run('mkfifo /tmp/claude-18e5-cwd; echo ran; exit', world.files)).toBe('ran\n');
      expect(world.exists(cwdFile)).toBe(false);

      symlinkSync(hidden, cwdFile);
      expect(run('echo ran', world.files)).toBe('ran\n');
      expect([world.read(hidden), lstatSync(cwdFile).isSymbolicLink()]).toEqual(['echo private\n', true]);
    });
  });

  it("runs Gemini's wrapper through the shim, and gives it no process ids of the sandbox's", () => {
    const world = clientWorld(user, 'gemini');
    const shim = routeFile(world, 'gemini', 'bin/bash');
    const pidFile = join(world.env.TMPDIR, 'gemini-shell-Ab1/bgpids.tmp');
    const env = { PATH: `${dirname(shim)}:${world.env.PATH}`, GEMINI_CLI: '1', GEMINI_PROJECT_DIR: world.workspace };
    const command = 'sleep 9 & bash -c \'echo "$PATH"\'; exit 3';
    const result = world.host('bash', ['-c', geminiCommand(command, pidFile)], { env });
    expect(result).toMatchObject({ status: 3, stdout: `${world.env.PATH}\n` });
    expect(world.read(pidFile)).toBe('');
    expect(decisionsOf(world)).toMatchObject([{ client: 'gemini', shown: command }]);

    const hook = world.host('bash', ['-c', 'cat .env'], { env: { ...env, GEMINI_CLI: undefined } });
    expect(hook.stdout).toBe('TOKEN=fake\n');
  });

  it("takes bubblewrap's place for dsh, in both of its confined modes", () => {
    const world = clientWorld(user, 'dsh');
    const [, ...args] = recorded.find(({ argv }) => argv[0] === '$SHIM/runner').argv;
    const writable = args.map((word) => word.replace('$WORK', world.workspace));
    expect(world.shell(['--dsh-runner', ...writable])).toMatchObject({ status: 0, stdout: 'hi\n' });
    const touch = (flags, file) => world.shell(['--dsh-runner', ...flags, '--', 'bash', '-c', `touch ${file}`]).status;
    expect([touch(writable.slice(0, -4), 'a'), touch(['--ro-bind', '/', '/'], 'b')]).toEqual([0, 1]);
    expect(world.shell(['--dsh-runner', '--']).status).toBe(125);
  });

  it('keeps to the pinned workspace wherever a command starts', () => {
    const world = clientWorld(user, 'opencode');
    const other = dirname(world.write('../other/file', ''));
    const where = (cwd) => world.shell(['-c', 'echo $AGINT_WORKSPACE'], { cwd, env: { AGINT_WORKSPACE: cwd } }).stdout;
    expect(where(join(world.workspace, 'sub'))).toBe(`${world.workspace}\n`);
    world.shell(['-c', `touch ${other}/made`], { cwd: other });
    expect(world.exists('../other/made')).toBe(false);
    world.guard(['setup', 'opencode'], { cwd: other });
    expect([where(other), where(world.workspace)]).toEqual([`${other}\n`, `${world.workspace}\n`]);
  });

  it('keeps settings that link into the workspace from being rewritten', () => {
    const world = clientWorld(user, undefined);
    world.write('../home/.claude/.keep', '');
    symlinkSync(world.write('dotfiles/claude.json', '{}\n'), join(world.home, '.claude/settings.json'));
    world.guard(['setup', 'claude-code']);
    world.write('job.sh', 'echo x > dotfiles/claude.json; echo x > dotfiles/other\n');
    world.host(routeFile(world, 'claude-code', 'agint-bash'), ['-c', 'sh job.sh']);
    expect(world.read('dotfiles/other')).toBe('x\n');
    expect(world.read('dotfiles/claude.json')).toContain('PreToolUse');
  });
});

it('keeps a read-only command read-only in a session that is otherwise writable', () => {
  const world = clientWorld(undefined, 'codex');
  world.guard(['setup', 'codex', '--session']);
  onTestFinished(() => void world.guard(['session', 'stop', '--all']));
  world.shell(['--conversation=c', '-c', 'touch a']);
  world.shell(['--read-only', '--conversation=c', '-c', 'touch b']);
  expect([world.exists('a'), world.exists('b')]).toEqual([true, false]);
});

it('runs each recorded invocation that is given whole as bash would', () => {
  const world = clientWorld(undefined, undefined);
  const whole = recorded.filter(({ argv }) => /bash$|wrapsh$/.test(argv[0]) && /^-l?c$/.test(argv[1]));
  const shapes = new Set(whole.map(({ argv }) => JSON.stringify(argv.slice(1))));
  const runnable = [...shapes].filter((shape) => !/<omitted|<hook|sleep|shell_snapshots|gemini-shell/.test(shape));
  expect(runnable.length).toBeGreaterThan(3);
  for (const args of runnable.map((shape) => JSON.parse(shape))) {
    const { status, stdout } = world.host('bash', args);
    expect(world.shell(args), args.join(' ')).toMatchObject({ status, stdout });
  }
});

describe('recognising a preamble', () => {
  const routeOf = (text, env) => clientRoute(text, env, findPlaces({ HOME: '/root', ...env }, '/srv/project'));

  it("moves root's files out of /root, where they would cross a red line", () => {
    const files = { snapshot: '/root/.claude/shell-snapshots/snapshot-bash-1.sh', cwdFile: '/tmp/claude-1-cwd' };
    const env = { HOME: '/root', CLAUDECODE: '1' };
    expect(routeOf(claudeCommand('ls', files), env).command).not.toContain('/root');
    expect(routeOf(claudeSnapshotScript('/root', files.snapshot), env).command).not.toContain('/root');
    expect(routeOf(claudeCommand(`cat ${files.snapshot}`, files), env).command).toContain(`cat ${files.snapshot}`);
  });

  it("finds the model's command in the recorded shapes", () => {
    const wrapped = recorded.filter(({ argv }) => /pwd -P|_bgpids_file/.test(argv.at(-1)));
    const shown = wrapped.map(({ client, argv }) => {
      const env = client.includes('gemini') ? { GEMINI_CLI: '1' } : { CLAUDECODE: '1' };
      return routeOf(argv.at(-1).replace('$TMPDIR', '/tmp'), env).shown;
    });
    const usual = 'cd sub; export FOO=1; echo "it\'s $0" | cat';
    expect(shown).toEqual([usual, 'cat <<EOF\nhi\nEOF', 'echo bg', 'cd sub', usual, 'echo hi', usual, 'tty; echo hi']);
  });

  it('gives a client that adds no preamble nothing for imitating one', () => {
    const text = claudeCommand('ls', { cwdFile: '/tmp/claude-1-cwd' });
    for (const env of [{}, { AGINT_CLIENT: 'opencode', CLAUDECODE: '1' }]) {
      expect(routeOf(text, env)).toMatchObject({ command: text, shown: undefined });
    }
  });
});
