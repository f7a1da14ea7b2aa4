import { once } from 'node:events';
import {
  appendFileSync,
  chmodSync,
  closeSync,
  openSync,
  readdirSync,
  statSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agintBash, agintGuard, makeWorld, users } from '../support/world.js';
import { changesIn, lastId, onHost, paused, run, succeeds, treeOf, undo, worldWith } from './support.js';

describe.each(users)('as $name', (user) => {
  test('a command is shown, logged, undone and redone, without git', () => {
    const world = worldWith({ 'src/a': 'one\n', b: 'two\n' }, { user });
    const before = treeOf(world.workspace);
    run(world, 'rm -r src; echo three >> b; echo new > c');
    const [id, after] = [lastId(world), treeOf(world.workspace)];
    run(world, 'cat b; touch b');
    expect(changesIn(world)).toEqual(['modified b', 'added c', 'removed src', 'removed src/a']);
    expect(JSON.parse(world.guard(['changes', '--json']).stdout.split('\n')[0])).toEqual({
      path: 'b',
      change: 'modified',
      of: id,
    });
    expect(world.guard(['changes', '--patch']).stdout).toContain('--- a/b\n+++ b/b\n@@ -1,1 +1,2 @@\n two\n+three\n');
    expect(world.records().find(({ of }) => of === id).changes).toEqual({
      added: 1,
      modified: 1,
      removed: 2,
      paths: ['b', 'c', 'src', 'src/a'],
      files: { added: ['c'], modified: ['b'], removed: ['src', 'src/a'] },
    });
    expect(world.guard(['log', 'show', id]).stdout).toContain('removed: src, src/a');

    expect(undo(world, '--dry-run')).toMatch(/^Would undo .* rm -r src/);
    expect(treeOf(world.workspace)).toEqual(after);
    undo(world);
    expect(treeOf(world.workspace)).toEqual(before);
    expect(world.records().at(-1)).toMatchObject({ type: 'undo', undoes: [id] });
    undo(world, lastId(world, 'undo'));
    expect(treeOf(world.workspace)).toEqual(after);
  });

  test('no link leads an undo outside the workspace', () => {
    const world = worldWith({ 'd/f': 'inside\n', '../outside/f': 'OUTSIDE\n' }, { user });
    const outside = treeOf(join(world.root, 'outside'));
    run(world, 'rm d/f');
    const id = lastId(world);
    run(world, 'rmdir d; ln -s ../outside d');
    expect(world.guard(['undo', id])).toMatchObject({ status: 1, stderr: expect.stringContaining('  d\n') });
    undo(world, id, '--force');
    expect(world.read('d/f')).toBe('inside\n');
    expect(treeOf(join(world.root, 'outside'))).toEqual(outside);
    expect(world.host('grep', ['-rl', '-e', 'OUTSIDE', join(world.stateDir, 'history')]).stdout).toBe('');
    expect(world.host('grep', ['-rl', '-e', 'inside', join(world.stateDir, 'history')]).stdout).toBe('');
  });

  test('writable paths, virtualenvs, hard links and drafts are covered', () => {
    const world = worldWith(
      { '../shared/s': '1', '.venv/pyvenv.cfg': '', 'node_modules/m/patched.js': 'mine', h: '1' },
      { user },
    );
    world.setBoundary(`workspace_permissions: {writable_paths: [${world.root}/shared]}`);
    onHost(world, 'ln h h2; git init -q');
    const trees = () => [treeOf(world.workspace), treeOf(`${world.root}/shared`)];
    const before = trees();
    world.write(
      '../shared/script',
      'rm -r ../shared/s node_modules; echo > .venv/x.py; echo 2 >> h; git config user.name Other; echo K=1 > .env; rm $0',
    );
    run(world, 'sh ../shared/script');
    expect(changesIn(world)).toEqual(
      expect.arrayContaining([
        `removed ${world.root}/shared/s`,
        'added .venv/x.py',
        'modified h2',
        'modified .git/config',
        'added .env',
      ]),
    );
    undo(world);
    onHost(world, 'rm ../shared/script');
    expect(trees()).toEqual(before);
  });

  test('a removed file that is still open has no name left, and writing to it does not reach what was kept', () => {
    const world = worldWith({ a: 'old\n' }, { user });
    expect(run(world, 'exec 3<a; rm a; echo new > /dev/fd/3; cat <&3')).toBe('new\n');
    undo(world);
    expect(world.read('a')).toBe('old\n');
  });

  test('a file that O_TMPFILE made is undone although it was written after it got its name', () => {
    const world = worldWith({}, { user });
    const text = `import os; f = os.open('.', os.O_TMPFILE | os.O_WRONLY); here = os.open('.', 0)
os.link(f'/proc/self/fd/{f}', 'a', src_dir_fd=here, follow_symlinks=True); os.write(f, b'later')`;
    run(world, `python3 -c "${text}"`);
    expect(world.read('a')).toBe('later');
    undo(world);
    expect(Object.keys(treeOf(world.workspace))).toEqual(['']);
  });
});

test('later work is never overwritten unasked, and --force saves it first', () => {
  const world = worldWith({ a: '1', b: '1' });
  run(world, 'echo 2 > a; echo 2 > b; mkdir d');
  world.write('a', 'mine');
  world.write('d/mine', 'mine');
  const edited = treeOf(world.workspace);
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringMatching(/later work:\n {2}a\n/) });
  expect(treeOf(world.workspace)).toEqual(edited);
  undo(world, '--path', 'b');
  expect([world.read('a'), world.read('b')]).toEqual(['mine', '1']);
  expect(undo(world, '--force')).toContain('Left as it is: d: it holds later work');
  expect([world.read('a'), world.read('d/mine')]).toEqual(['1', 'mine']);
  undo(world, lastId(world, 'undo'));
  expect(world.read('a')).toBe('mine');
  expect(changesIn(world, '--outside', '--since', '1h', '--path', 'd/mine')).toEqual([]);
});

test("repeated undos go further back, and a period stops at the operator's edit between two commands", () => {
  const world = worldWith({ a: '0' });
  for (const text of ['1', '2']) run(world, `printf ${text} > a`);
  expect([1, 2].map(() => undo(world) && world.read('a'))).toEqual(['1', '0']);
  expect(world.guard(['undo'])).toMatchObject({ status: 0, stderr: 'There is nothing to undo.\n' });
  run(world, 'printf 3 > a');
  world.write('a', 'mine');
  run(world, 'printf 4 > a');
  expect(world.guard(['undo', '--since', '1h']).status).toBe(1);
  expect(world.guard(['undo', 'nonsense'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no command has'),
  });
  expect(world.guard(['undo', '--path', '..'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('outside'),
  });
});

test('a session is undone alone', () => {
  const world = worldWith({});
  const env = { AGINT_SESSION: 'one' };
  run(world, 'echo > a', { env });
  run(world, 'echo > b');
  run(world, 'echo > c', { env });
  world.guard(['session', 'stop', 'one']);
  undo(world, '--session', 'one');
  expect(readdirSync(world.workspace)).toEqual(['b']);
});

describe('git', () => {
  test.each([2, 4])(
    'an index of version %i that was only refreshed is not work, and one that stages more is',
    (version) => {
      const world = worldWith({ a: '1\n', b: '1\n' });
      onHost(
        world,
        `git init -q; git add -A; git commit -qm one; git update-index --index-version ${version}; echo 2 > a; git add a; echo 3 > a`,
      );
      run(world, 'git reset -q --hard');
      const index = world.read('.git/index');
      run(world, 'touch -d 2001-01-01 b; git status');
      expect(world.read('.git/index')).not.toBe(index);
      undo(world);
      expect(onHost(world, 'git status -s; git show :a; cat a')).toBe('MM a\n2\n3\n');
      run(world, 'git reset -q --hard');
      onHost(world, 'echo 2 > b; git add b');
      expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('.git/index') });
    },
  );

  test('objects that a later branch needs stay, and no filter alters or runs on a kept file', () => {
    const world = worldWith({ a: 'one\r\n', '.gitattributes': 'a text\nz filter=spy\n' });
    onHost(
      world,
      'git init -q; git add -A; git commit -qm one; git config filter.spy.clean "touch ../ran; cat"; echo z > z',
    );
    run(world, 'rm a; git commit -qam two');
    const id = lastId(world);
    onHost(world, 'git branch later');
    undo(world, id);
    expect([world.read('a'), world.exists('../ran')]).toEqual(['one\r\n', false]);
    expect(onHost(world, 'git fsck 2>&1; git log --format=%s; git log -1 --format=%s later')).toBe('one\ntwo\n');
  });
});

test('a patch shows no hidden content under any name, and the shell writes no protected path', () => {
  const world = worldWith({ plain: 'seen\n', copy: 'K=CANARY\n', 'conf/a': '1', '.env.example': 'K=\n' });
  world.write('real', 'K=CANARY\n');
  onHost(world, 'ln -s real .env');
  run(world, 'rm plain copy; echo L= >> .env.example');
  const first = lastId(world);
  run(world, 'echo 2 > conf/a');
  onHost(world, 'echo K=CANARY2 > conf/a; ln -s conf/a .env.local');
  undo(world, '--force');
  const forced = lastId(world, 'undo');
  onHost(world, 'rm .env.local');
  const patch = [first, forced].map((id) => succeeds(world.guard(['changes', id, '--patch']))).join('');
  expect(patch).toMatch(/\+L=\n.*Not shown: copy.*-seen\n.*Not shown: conf\/a/s);
  expect(patch).not.toContain('CANARY');

  run(world, 'mkdir -p .vscode; mv .vscode aside; rm -f conf/a');
  const moved = lastId(world);
  world.write('aside/tasks.json', '{}');
  onHost(world, 'git init -q inner');
  run(world, 'mv inner renamed; rm .env.example');
  const { stdout, stderr } = world.host(agintBash, ['-i'], { input: `:undo --force\n:undo\n:undo ${moved}\n` });
  expect(stdout + stderr).toMatch(/usage: :undo.*restored .env.example.*inner: it is protected.*restored conf\/a/s);
  expect(['inner', '.vscode'].map(world.exists)).toEqual([false, false]);
});

test("in the interactive shell, a job's changes are those of the command that started it", () => {
  const world = worldWith({ a: '1', b: '1', c: '1' });
  const job = '(until [ -e go ]; do sleep 0.05; done; rm a) &';
  succeeds(world.host(agintBash, ['-i'], { input: `${job}\nrm b\necho > go; wait; : > c\nexit\n` }));
  const ids = world
    .records()
    .filter(({ type }) => type === 'decision')
    .map(({ id }) => id);
  expect(ids.slice(0, 3).map((id) => changesIn(world, id))).toEqual([
    ['removed a'],
    ['removed b'],
    ['modified c', 'added go'],
  ]);
});

test("in a session, a job's changes are those of the command that started it", () => {
  const world = worldWith({ a: '1', b: '1' });
  const env = { AGINT_SESSION: 'jobs' };
  run(world, '(until [ -e go ]; do sleep 0.05; done; rm a) >/dev/null 2>&1 &', { env });
  const starter = lastId(world);
  run(world, 'rm b; touch go; while [ -e a ]; do sleep 0.05; done', { env });
  expect(changesIn(world, lastId(world))).toEqual(['removed b', 'added go']);
  expect(changesIn(world, starter)).toEqual(['removed a']);
  undo(world, starter);
  expect(world.read('a')).toBe('1');
  world.guard(['session', 'stop', 'jobs']);
});

test('plain undo passes over a command that runs, and over those that only touched caches', async () => {
  const world = worldWith({ a: '1', b: '1', 'target/CACHEDIR.TAG': '', 'target/out': '1' });
  run(world, 'rm a');
  run(world, 'mkdir __pycache__; echo > __pycache__/m.pyc; echo 2 > target/out');
  const { release } = await paused(world, 'rm b');
  expect(world.guard(['undo', lastId(world)])).toMatchObject({ status: 1, stderr: expect.stringContaining('running') });
  undo(world);
  await release();
  expect(['a', 'b', '__pycache__'].map(world.exists)).toEqual([true, false, true]);
});

test("an edit of a file that a running command has written is not taken for the command's", async () => {
  for (const rest of [':', 'echo again >> a']) {
    const world = worldWith({ a: 'old\n' });
    const { release } = await paused(world, 'echo agent >> a', rest);
    onHost(world, 'echo mine >> a');
    await release();
    expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('later work') });
    expect(world.read('a')).toContain('mine');
  }
});

test.each(users)("an edit of a file that a command has open is not taken for the command's, as $name", async (user) => {
  for (const rest of [':', 'echo again >&3', 'exec 3>&-; echo again >> a']) {
    for (const edit of ['', 'echo mine >> a']) {
      const world = worldWith({ a: 'old\n' }, { user });
      const { release } = await paused(world, 'exec 3>>a; echo agent >&3', rest);
      onHost(world, edit || 'cat a');
      await release();
      expect(world.guard(['undo']).status, rest).toBe(edit ? 1 : 0);
      expect(world.read('a')).toMatch(edit ? /mine/ : /^old\n$/);
    }
  }
});

test("what a server of the host's writes while a command has the file open is not taken for the command's", async () => {
  const world = worldWith({ log: 'old\n' });
  const server = openSync(`${world.workspace}/log`, 'a');
  const { release } = await paused(world, 'exec 3>>log', 'echo agent >&3');
  writeSync(server, 'mine\n');
  await release();
  closeSync(server);
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('later work') });
  expect(world.read('log')).toBe('old\nmine\nagent\n');
});

test.each(['changed', 'added'])('a %s file is not taken from a server that has it open, unless by force', (name) => {
  const world = worldWith({ a: 'old\n', changed: 'old\n' });
  const before = treeOf(world.workspace);
  run(world, 'echo agent | tee a changed added');
  const [after, path] = [treeOf(world.workspace), `${world.workspace}/${name}`];
  const server = openSync(path, 'r+');
  const { ino } = statSync(path);
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('open for writing') });
  expect([treeOf(world.workspace), statSync(path)]).toMatchObject([after, { ino, nlink: 1 }]);
  undo(world, '--force');
  closeSync(server);
  expect(treeOf(world.workspace)).toEqual(before);
});

test.each(users)("another user's file, of which the kernel does not tell the writers, is undone by $name", (user) => {
  const world = worldWith({}, { user });
  writeFileSync(`${world.workspace}/a`, 'old');
  chmodSync(`${world.workspace}/a`, 0o666);
  run(world, 'echo new > a');
  undo(world);
  expect(world.read('a')).toBe('old');
});

test("an edit in the instant after a command's close is not taken for the command's", async () => {
  const world = worldWith({ a: 'old\n' });
  // Bash makes no call that the monitor holds after the close.
  const child = world.start(agintBash, ['-c', 'exec 3>>a; echo agent >&3; sleep 0.3; exec 3>&-; echo ready; read -r']);
  await once(child.stdout, 'data');
  appendFileSync(`${world.workspace}/a`, 'mine\n');
  child.stdin.end('\n');
  await once(child, 'exit');
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('later work') });
  expect(world.read('a')).toBe('old\nagent\nmine\n');
});

test('once a written file is closed, the monitor sleeps', async () => {
  const world = worldWith({});
  const { release } = await paused(world, 'echo 1 > a');
  const wakeUps = () => {
    const script = `for p in $(pgrep -x agint-monitor); do grep -qs ${world.workspace} /proc/$p/mountinfo && cat /proc/$p/task/*/status; done; true`;
    const counts = [...onHost(world, script).matchAll(/^voluntary_ctxt_switches:\s+(\d+)/gm)];
    expect(counts.length).toBeGreaterThan(1);
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  };
  await expect.poll(() => wakeUps() - wakeUps(), { timeout: 20_000 }).toBe(0);
  await release();
});

test('a command that may open few files can write nearly that many at once', () => {
  const world = worldWith({});
  const result = world.host('sh', [
    '-c',
    `ulimit -n 256; ${agintBash} -c 'for i in {1..200}; do exec {fd}> $i || exit; done'`,
  ]);
  expect([succeeds(result), changesIn(world).length]).toEqual(['', 200]);
});

test('a project that is renamed keeps its history, even if another takes its name', () => {
  const world = worldWith({ a: '1' });
  run(world, 'rm a');
  onHost(world, 'cd ..; mv work shop; mkdir work');
  run(world, 'echo > other');
  succeeds(world.guard(['undo'], { cwd: join(world.root, 'shop') }));
  expect(['../shop/a', 'a', 'other'].map(world.exists)).toEqual([true, false, true]);
});

test("a file tool's write is undone, and the operator's edit beside it is not", () => {
  const world = worldWith({ a: 'old', b: 'old' });
  for (const path of ['a', 'new/c']) {
    const call = {
      hook_event_name: 'PreToolUse',
      cwd: world.workspace,
      tool_name: 'Write',
      tool_input: { file_path: join(world.workspace, path), content: 'tool' },
    };
    expect(world.guard(['hook', 'claude-code'], { input: JSON.stringify(call) })).toMatchObject({
      status: 0,
      stdout: '',
    });
    world.write(path, 'tool');
  }
  world.write('b', 'mine');
  expect(changesIn(world)).toEqual(['added new', 'added new/c']);
  undo(world, '--since', '1h');
  expect([world.read('a'), world.read('b'), world.exists('new')]).toEqual(['old', 'mine', false]);

  const call = {
    hook_event_name: 'PreToolUse',
    cwd: world.workspace,
    tool_name: 'Write',
    tool_input: { file_path: 'a', content: 'tool' },
  };
  succeeds(world.guard(['hook', 'claude-code'], { input: JSON.stringify(call) }));
  world.write('a', 'tool, and then mine');
  expect(world.guard(['undo']).status).toBe(1);
});

test.each([
  ['nothing', 'one\n2\nthree\n', 0],
  ['a line', 'one\n2\nthree\nmine\n', 1],
  ['a removal', 'one\n2\n', 1],
  ['a blank line', 'one\n\n2\nthree\n', 1],
  ["a copy of the patch's line", 'one\n2\nthree\n2\n', 1],
])('a patch is undone only if the operator has not changed its file too: %s', (_, content, status) => {
  const world = worldWith({ a: 'one\ntwo\nthree\n' });
  const command = '*** Begin Patch\n*** Update File: a\n@@\n one\n-two\n+2\n three\n*** End Patch\n';
  const call = {
    hook_event_name: 'PreToolUse',
    cwd: world.workspace,
    tool_name: 'apply_patch',
    tool_input: { command },
  };
  succeeds(world.guard(['hook', 'codex'], { input: JSON.stringify(call) }));
  world.write('a', content);
  expect([world.guard(['undo']).status, world.read('a')]).toEqual([status, status ? content : 'one\ntwo\nthree\n']);
});

test('a file grows by ftruncate as far as its caller may make it', () => {
  const world = worldWith({ a: 'old' });
  const { stdout } = world.bash("trap '' XFSZ; ulimit -f 1; truncate -s 1K a; echo $?; truncate -s 2K a; echo $?");
  expect([stdout, world.read('a').length]).toEqual(['0\n1\n', 1024]);
  undo(world);
  expect(world.read('a')).toBe('old');
});

test('a command keeps its changes beside another, or when it is killed', async () => {
  const world = worldWith({ a: '1', b: '1', c: '1' });
  const first = await paused(world, 'rm a', 'rm b');
  const id = lastId(world);
  run(world, 'echo > other');
  await first.release();
  expect(changesIn(world, id)).toEqual(['removed a', 'removed b']);
  const { child } = await paused(world, 'rm c');
  child.kill('SIGKILL');
  await once(child, 'exit');
  undo(world);
  expect(readdirSync(world.workspace).sort()).toEqual(['c', 'other']);
});

test('beside a suspended undo, commands run, and another undo fails with the reason', async () => {
  const world = worldWith({ a: '1' });
  run(world, 'echo 2 > a');
  const [store] = readdirSync(join(world.stateDir, 'history'));
  const holder = world.start('flock', [
    '-F',
    join(world.stateDir, 'history', store, 'turn'),
    'sh',
    '-c',
    'echo ready; kill -STOP $$',
  ]);
  await once(holder.stdout, 'data');
  run(world, 'echo 3 > a');
  expect(world.guard(['undo'])).toMatchObject({
    stderr: expect.stringContaining(`process ${holder.pid}, which is suspended`),
  });
  holder.kill('SIGCONT');
  await once(holder, 'exit');
  undo(world);
  expect(world.read('a')).toBe('2\n');
});

test('an undo that is killed half-way is finished by the next', async () => {
  const world = worldWith({});
  onHost(world, 'for d in {10..39}; do mkdir -p t/$d; for f in {1..50}; do echo $d $f > t/$d/$f; done; done');
  const before = treeOf(world.workspace);
  run(world, 'rm -r t');
  const child = world.start(agintGuard, ['undo'], { stdio: 'ignore' });
  for (const deadline = Date.now() + 60_000; !world.exists('t/11/1') && Date.now() < deadline; );
  child.kill('SIGKILL');
  await once(child, 'exit');
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
});

test('an edit that is saved while an undo runs survives, and the undo takes itself back', async () => {
  const world = worldWith({ 'deep/er/than/the/rest': 'old\n' });
  onHost(world, 'mkdir t; cd t; seq 2000 | xargs touch');
  run(world, 'rm -r t; echo agent > deep/er/than/the/rest');
  const child = world.start(agintGuard, ['undo'], { stdio: 'ignore' });
  for (const deadline = Date.now() + 60_000; !world.exists('t') && Date.now() < deadline; );
  child.kill('SIGSTOP');
  world.write('deep/er/than/the/rest', 'mine\n');
  child.kill('SIGCONT');
  const [status] = await once(child, 'exit');
  expect(world.read('deep/er/than/the/rest')).toBe('mine\n');
  expect(world.exists('t')).toBe(status === 0);
});

test('a reset is undone although git had to pass over frozen files, which marks them in the index for a moment', () => {
  const world = makeWorld();
  world.write('src/app.js', 'work');
  expect(world.bash('git reset -q --hard').status).toBe(0);
  expect([world.guard(['undo']).status, world.read('src/app.js')]).toEqual([0, 'work']);
});

test("a command's socket goes and the host's stays, and a socket alone is not worth an undo", () => {
  const bind = (path) => `node -e 'net.createServer().listen("${path}", process.abort)' 2>/dev/null || test -S ${path}`;
  const world = worldWith({ a: 'work' });
  onHost(world, `ulimit -c 0; ${bind('old')}`);
  run(world, `rm a old; echo > old; mkdir d e; ${bind('d/s')}; ${bind('s')}`);
  onHost(world, `ulimit -c 0; ${bind('e/mine')}`);
  run(world, bind('later'));
  undo(world);
  expect(Object.keys(treeOf(world.workspace)).sort()).toEqual(['', '/a', '/e', '/e/mine', '/later']);
});
