import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { openGuard } from '../../src/engine/guard.js';
import { snapshotBefore } from '../../src/engine/snapshots.js';
import { showChanges, undo } from '../../src/engine/undo.js';
import { hold } from '../../src/held/store.js';
import { Store } from '../../src/undo/store.js';
import { makeWorld } from '../support/world.js';
import { succeeds, treeOf } from './support.js';

/** Snapshots around changes that the test makes itself. */
async function history(boundary = '', env = {}, world = makeWorld({ empty: true, boundary })) {
  const guard = await openGuard({ cwd: world.workspace, env: { ...world.env, ...env } });
  const { directory } = Store.of(guard.places);
  const notes = [];
  let count = 0;
  const begin = (id = `c${++count}`) => snapshotBefore(guard, id, (note) => notes.push(note));
  return {
    world,
    guard,
    directory,
    notes,
    begin,
    async command(change) {
      const after = await begin();
      change();
      return after();
    },
    size: () => readdirSync(directory).reduce((sum, name) => sum + statSync(join(directory, name)).size, 0),
    undo: (selection = {}, options = {}) => undo(guard, selection, options),
  };
}

/** Bytes that neither compress nor resemble those of another seed. */
function noise(seed, length) {
  return createHash('shake256', { outputLength: length }).update(`${seed}`).digest();
}

afterEach(() => vi.useRealTimers());

test('content is held once, and a small edit of a large file costs little', async () => {
  const { world, command, size, undo } = await history();
  const content = noise(1, 5 * 2 ** 20);
  for (const name of ['a', 'b']) world.write(name, content);
  await command(() => cpSync(join(world.workspace, 'a'), join(world.workspace, 'c')));
  const first = size();
  expect(first).toBeLessThan(content.length * 1.01);
  const before = treeOf(world.workspace);
  for (let line = 0; line < 5; line++)
    await command(() => writeFileSync(join(world.workspace, 'a'), `${line}\n`, { flag: 'a' }));
  expect(size() - first).toBeLessThan(content.length * 0.01);
  for (let line = 0; line < 5; line++) await undo();
  expect(treeOf(world.workspace)).toEqual(before);
});

test('the store keeps within its size by dropping the oldest changes, and says so', async () => {
  const { world, guard, command, size, undo, notes } = await history('undo: {store_size: 1MB}');
  for (let seed = 0; seed < 30; seed++) {
    await command(() => world.write('a', noise(seed, 100_000)));
    expect(size()).toBeLessThan(2 ** 20 + 4096);
  }
  expect(notes).toEqual([]);
  expect((await showChanges(guard, { since: 0 }, 'text')).remarks).toContain('no longer kept');
  await undo();
  expect(readFileSync(join(world.workspace, 'a'))).toEqual(noise(28, 100_000));
});

test('old changes go, and so does the store of a workspace that is no longer used', async () => {
  const used = await history('undo: {keep_for: 1h}');
  const unused = await history('undo: {keep_for: 1h}', { AGINT_STATE_DIR: used.world.stateDir });
  for (const { world, command } of [used, unused]) {
    world.write('a', 'FORGOTTEN');
    await command(() => world.write('a', 'current'));
  }
  const stored = () =>
    used.world.host('grep', ['-rl', 'FORGOTTEN', join(used.directory, '..')]).stdout.match(/pack/g) ?? [];
  expect(stored()).toHaveLength(2);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 2 * 86_400_000 });
  await used.command(() => used.world.write('a', 'new'));
  expect(stored()).toEqual([]);
  await used.undo({ since: 0 });
  expect(used.world.read('a')).toBe('current');
});

test('a command is told before it runs that it cannot be undone, or is refused', () => {
  const world = makeWorld({ empty: true, boundary: 'undo: {store_size: 16KB}' });
  world.write('large', noise(1, 50_000));
  expect(world.bash('echo ran >&2')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^agint-bash: .*large.*store_size.*\nran\n$/),
  });
  world.setBoundary('undo: {store_size: 16KB, snapshots: required}');
  expect(world.bash('echo ran')).toMatchObject({
    status: 125,
    stdout: '',
    stderr: expect.stringContaining('no room for large'),
  });
  world.setBoundary('undo: {snapshots: required}');
  expect(world.bash('echo ran')).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });

  succeeds(world.host('sh', ['-c', 'cd "$AGINT_STATE_DIR" && rm -r history && touch history']));
  expect(world.bash('echo ran')).toMatchObject({ status: 125, stdout: '' });
  world.setBoundary('');
  expect(world.bash('echo ran')).toMatchObject({ status: 0, stderr: expect.stringContaining('cannot be undone') });
  world.setBoundary('undo: {snapshots: off}');
  expect(world.bash('echo ran')).toMatchObject({ status: 0, stderr: '' });
});

test('the store is private, and out of reach even when the state directory lies in the workspace', () => {
  const world = makeWorld({ empty: true });
  world.env.AGINT_STATE_DIR = join(world.workspace, 'state');
  world.write('a', 'SAVED');
  world.write('look.sh', 'grep -rl SAVE[D] . 2>/dev/null; rm -rf state/history 2>/dev/null; rm a');
  expect(world.bash('sh look.sh').stdout).toBe('./a\n');
  expect(succeeds(world.guard(['changes']))).toMatch(/look.sh\n {2}removed {2}a\n$/);
  expect(world.host('find', ['state/history', '-perm', '/077']).stdout).toBe('');
  succeeds(world.guard(['undo']));
  expect(world.read('a')).toBe('SAVED');
});

test('a held-back file never returns, though another snapshot saw it', async () => {
  const { world, guard, begin, command, undo } = await history();
  const path = join(world.workspace, 'hook');
  const afterPlanter = await begin('planter');
  const afterOther = await begin('other');
  world.write('hook', 'planted');
  await afterOther();
  succeeds(world.host('rm', ['hook']));
  await afterPlanter([path]);
  expect(await undo({ id: 'planter' }, { force: true })).toMatchObject({
    status: 1,
    output: expect.stringContaining('held back'),
  });

  world.write('hook', 'waiting');
  await command(() => succeeds(world.host('rm', ['hook'])));
  hold(guard.places.stateDir, {
    path,
    workspace: world.workspace,
    proposed: { kind: 'file', content: Buffer.from('waiting'), mode: 0o644 },
  });
  expect((await undo({}, { force: true })).status).toBe(1);
  expect(world.exists('hook')).toBe(false);
});

test('damage is found before anything is written, and a torn line loses nothing else', async () => {
  const { world, directory, command, undo } = await history();
  for (const name of ['a', 'b']) world.write(name, `old ${name}`);
  await command(() => world.write('c', 'new'));
  for (const name of ['steps', 'manifest', 'index']) writeFileSync(join(directory, name), '\n[["torn', { flag: 'a' });
  await command(() => ['a', 'b'].map((name) => world.write(name, 'new')));
  const pack = join(
    directory,
    readdirSync(directory).find((name) => name.startsWith('pack-')),
  );
  const whole = readFileSync(pack, 'latin1');
  writeFileSync(pack, whole.replace('old b', 'bad b'), 'latin1');
  await expect(undo()).rejects.toThrow('damaged');
  expect(world.read('a')).toBe('new');
  writeFileSync(pack, whole, 'latin1');
  await undo({ since: 0 });
  expect([world.read('a'), world.read('b'), world.exists('c')]).toEqual(['old a', 'old b', false]);
});

test('a large first snapshot shows its progress', async () => {
  const { world, command, notes } = await history('undo: {largest_file: 1GB}');
  succeeds(world.host('truncate', ['-s', '200M', 'large']));
  await command(() => {});
  expect(notes[0]).toMatch(/^agint-bash: saving the workspace for undo: .* of 200 MB\n$/);
});

test('a long first snapshot that is killed goes on from where it was', async () => {
  const { world, guard, command, undo } = await history();
  const names = ['a', 'b', 'c', 'd'];
  for (const name of names) world.write(name, name);
  const { objects, manifest } = Store.of(guard.places);
  const put = objects.put.bind(objects);
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 60_000 });
  const slow = vi.spyOn(objects, 'put').mockImplementation((bytes, ...rest) => {
    if (`${bytes}` === 'c' && slow.mock.calls.length === 3) throw new Error('killed');
    vi.advanceTimersByTime(30_000);
    return put(bytes, ...rest);
  });
  await command(() => {});
  expect(names.map((name) => manifest.get(name).state.slice(0, 4))).toEqual(['file', 'file', 'full', 'full']);
  await command(() => succeeds(world.host('rm', names)));
  expect(slow.mock.calls.map(([bytes]) => `${bytes}`)).toEqual(['a', 'b', 'c', 'c', 'd']);
  expect((await showChanges(guard, { since: 0, outside: true }, 'json')).output).not.toContain('modified');
  await undo();
  expect(names.map(world.read)).toEqual(names);
});

test('a stored history of format 1 still opens', async () => {
  const { world, directory, undo } = await history();
  // In it, c1 added a line to d/a and c2 removed d.
  cpSync('test/fixtures/history/format-1', directory, { recursive: true });
  vi.useFakeTimers({
    toFake: ['Date'],
    now: JSON.parse(readFileSync(join(directory, 'head'), 'utf8').split('\n')[0]).oldest,
  });
  await undo({ id: 'c2' });
  expect(world.read('d/a')).toBe(`${'a line of text\n'.repeat(100)}more\n`);
  await undo({ id: 'c1' });
  expect(world.read('d/a')).toBe('a line of text\n'.repeat(100));
});
