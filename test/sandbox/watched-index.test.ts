import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rescan } from '../../src/paths/index/stamped-index.js';
import { currentIndex } from '../../src/paths/index/tree-index.js';
import { scratchDir, users } from '../support/world.js';

const search = { key: 'k', wants: (path) => /\/(?:key|b\/a)$/.test(path), skips: (path) => path.endsWith('/c/c') };
const summary = ({ found, closed }) => ({ found: found.toSorted(), closed: closed.toSorted() });

const path = fc.array(fc.constantFrom('a', 'b', 'c', 'key'), { minLength: 1, maxLength: 3 });
const CHANGES = {
  mkdir: (at) => mkdirSync(at, { recursive: true }),
  write: (at) => writeFileSync(at, ''),
  remove: (at) => rmSync(at, { recursive: true }),
  rename: (at, to) => renameSync(at, to),
  link: (at, to) => symlinkSync(to, at),
  close: (at) => chmodSync(at, 0o300),
  open: (at) => chmodSync(at, 0o700),
};
const change = fc.tuple(fc.constantFrom('mkdir', 'mkdir', 'rename', ...Object.keys(CHANGES)), path, path);

describe.each(users)('as $name', ({ ids }) => {
  test('after any changes, the watched index is what a fresh scan finds', () => {
    const base = scratchDir();
    chmodSync(base, 0o777);
    let count = 0;
    const property = fc.property(fc.array(fc.array(change, { maxLength: 6 }), { minLength: 12 }), (rounds) => {
      const root = join(base, `tree${count++}`);
      mkdirSync(root);
      for (const round of rounds) {
        for (const [name, at, to] of round) {
          try {
            CHANGES[name](join(root, ...at), join(root, ...to));
          } catch (error) {
            if (!error.syscall) throw error; // many of the changes are impossible
          }
        }
        expect(summary(currentIndex(root, search, `${root}.index`))).toEqual(summary(rescan(root, search)));
      }
    });
    if (ids.uid) process.seteuid(ids.uid);
    try {
      fc.assert(property, { seed: 17, numRuns: 40 });
    } finally {
      if (ids.uid) process.seteuid(0);
    }
  });
});

test('what appears while the queue overflows is found, and the tree is watched again', () => {
  const root = scratchDir();
  const look = () => currentIndex(root, search, `${root}.index`);
  writeFileSync(join(root, 'x'), '');
  expect([look().found, look().found]).toEqual([[], []]);
  const queued = Number(readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
  for (let events = 0; events <= queued; events += 4) {
    renameSync(join(root, 'x'), join(root, 'y'));
    renameSync(join(root, 'y'), join(root, 'x'));
  }
  writeFileSync(join(root, 'key'), '');
  const index = look();
  expect(index.found).toEqual([join(root, 'key')]);
  expect(look()).toBe(index);
});
