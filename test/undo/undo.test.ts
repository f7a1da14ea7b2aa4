import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { agintBash, agintGuard, makeWorld, users } from '../support/world.js';
import { changesIn, lastId, succeeds, treeOf } from './support.js';

function worldWith(files, options = {}) {
  const world = makeWorld({ empty: true, ...options });
  for (const [path, text] of Object.entries(files)) world.write(path, text);
  return world;
}
const run = (world, command, given = {}) => succeeds(world.bash(command, given));
const undo = (world, ...args) => succeeds(world.guard(['undo', ...args]));
const onHost = (world, script) => succeeds(world.host('bash', ['-ec', script]));
/** A command that does its first part, and waits with the rest until it is released. */
async function paused(world, first, rest = ':') {
  const child = world.start(agintBash, ['-c', `${first}; echo ready; read -r; ${rest}`]);
  await once(child.stdout, 'data');
  return { child, release: () => child.stdin.end('\n') && once(child, 'exit') };
}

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
    });
    expect(world.guard(['log', 'show', id]).stdout).toContain('b, c, src, src/a');

    expect(undo(world, '--dry-run')).toMatch(/^Would undo .* rm -r src/);
    expect(treeOf(world.workspace)).toEqual(after);
    undo(world);
    expect(treeOf(world.workspace)).toEqual(before);
    expect(world.records().at(-1)).toMatchObject({ type: 'undo', undoes: [id] });
    undo(world, lastId(world, 'undo'));
    expect(treeOf(world.workspace)).toEqual(after);
  });

  test('no link leads a snapshot or an undo outside the workspace', () => {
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
    expect(world.host('grep', ['-rl', '-e', 'inside', join(world.stateDir, 'history')]).stdout).toContain('pack-');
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
  expect(changesIn(world, '--outside', '--since', '1h', '--path', 'd/mine')).toEqual(['added d/mine']);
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

  test('objects that a later branch needs stay, and no filter alters or runs on a snapshot', () => {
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

test('what is left out is named, never destroyed, and gets its name back', () => {
  const big = 'x'.repeat(3000);
  const files = {
    'app/node_modules/m/i.js': '1',
    'app/big': big,
    'app/a': '1',
    'env/pyvenv.cfg': '',
    'src/target/a': '1',
  };
  const world = worldWith(files, { boundary: 'undo: {largest_file: 2KB}' });
  const before = treeOf(world.workspace);
  run(world, 'mv app moved; touch src/CACHEDIR.TAG; rm -r src/target');
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);

  run(world, 'rm -r env app/node_modules app/a; cp app/big copy; rm app/big');
  expect(world.guard(['changes']).stdout).toMatch(
    /removed +app\/big .*largest_file.*node_modules\/ .*rebuildable.*env\/ .*rebuildable/s,
  );
  expect(
    undo(world)
      .match(/Left as it is: [^:]*/g)
      .map((line) => line.slice(15)),
  ).toEqual(['app/big', 'app/node_modules', 'copy', 'env']);
  expect([world.read('app/a'), world.read('copy')]).toEqual(['1', big]);
});

test('a patch shows no hidden content, wherever it has moved, and the shell writes no protected path', () => {
  const world = worldWith(
    { '.env': 'K=CANARY\n', 'conf/prod.json': 'CANARY2\n', plain: 'seen\n' },
    { boundary: 'hard_constraints: {secrets: {paths: [./conf/prod.json]}}' },
  );
  run(world, 'true');
  onHost(world, 'mv conf moved');
  run(world, 'true');
  onHost(world, 'rm -r .env moved plain');
  const patch = succeeds(world.guard(['changes', '--outside', '--since', '1h', '--patch']));
  expect(patch).toContain('-seen\n');
  expect(patch).not.toContain('CANARY');

  const { of } = JSON.parse(world.guard(['changes', '--outside', '--json']).stdout.split('\n')[0]);
  const { stdout, stderr } = world.host(agintBash, ['-i'], {
    input: `:changes ${of} --patch\n:undo --force\n:undo ${of}\n`,
  });
  expect(stdout + stderr).toMatch(/-seen.*usage: :undo.*restored plain.*\.env: it is protected/s);
  expect(stdout + stderr).not.toContain('CANARY');
  expect(['.env', 'moved/prod.json', 'plain'].map(world.exists)).toEqual([false, false, true]);
  expect(undo(world, of)).toContain('moved/prod.json: it is a secret that was moved');
  expect(world.read('.env')).toBe('K=CANARY\n');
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
});

test("a command keeps its changes when another's snapshot sees them first, or when it is killed", async () => {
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
