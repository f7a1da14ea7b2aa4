import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ChangeFeed } from '../../src/base/watch.js';
import { scratchDir } from '../support/world.js';

function watched(root = join(scratchDir(), 'outer/root')) {
  mkdirSync(join(root, 'a/b'), { recursive: true });
  writeFileSync(join(root, 'a/file'), '');
  const feed = new ChangeFeed(root);
  onTestFinished(() => feed.close());
  for (const directory of ['', 'a', 'a/b']) feed.add(join(root, directory));
  const take = () => {
    const changes = feed.take();
    return changes && Object.fromEntries([...changes].map(([path, how]) => [path.slice(root.length + 1), how]));
  };
  return { root, feed, take };
}

test('a change is reported at once, and only once', () => {
  const { root, take } = watched();
  expect(take()).toEqual({});
  writeFileSync(join(root, 'a/b/.env'), 'x');
  writeFileSync(Buffer.from(`${root}/\xff`, 'latin1'), 'x');
  chmodSync(join(root, 'a'), 0o700);
  expect(take()).toEqual({ 'a/b/.env': 'replaced', '\udcff': 'replaced', a: 'modified' });
  expect(take()).toEqual({});
});

test('feeds share a watch, which lasts until both are closed', () => {
  const first = watched();
  const second = watched(first.root);
  writeFileSync(join(first.root, 'a/new'), '');
  expect([first.take(), second.take()]).toEqual([{ 'a/new': 'replaced' }, { 'a/new': 'replaced' }]);
  second.feed.close();
  rmSync(join(first.root, 'a/file'));
  expect(first.take()).toEqual({ 'a/file': 'replaced' });
});

test('a directory that moves is watched no more, until it is added by its new name', () => {
  const { root, feed, take } = watched();
  renameSync(join(root, 'a'), join(root, 'c'));
  writeFileSync(join(root, 'c/b/one'), '');
  expect(take()).toEqual({ a: 'replaced', c: 'replaced' });
  for (const directory of ['c', 'c/b']) feed.add(join(root, directory));
  writeFileSync(join(root, 'c/b/two'), '');
  expect(take()).toEqual({ 'c/b/two': 'replaced' });
});

test('an overflow is admitted', () => {
  const { root, feed, take } = watched();
  const queued = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let events = 0; events <= queued; events += 4) {
    renameSync(join(root, 'a/file'), join(root, 'a/other'));
    renameSync(join(root, 'a/other'), join(root, 'a/file'));
  }
  expect([take(), feed.isUnwatchable]).toEqual([undefined, false]);
});

test.each([
  ['removed', (root) => rmSync(root, { recursive: true })],
  ['moved with its parent', (root) => renameSync(join(root, '..'), join(root, '../../elsewhere'))],
])('a root that was %s and made again is not trusted', (_, takeAway) => {
  const { root, take } = watched();
  takeAway(root);
  mkdirSync(root, { recursive: true });
  expect(take()).toBeUndefined();
});

test('a file system that changes unseen cannot be watched', () => {
  const feed = new ChangeFeed('/proc');
  feed.add('/proc');
  expect([feed.take(), feed.isUnwatchable]).toEqual([undefined, true]);
});
