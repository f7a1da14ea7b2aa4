// Finds the entries of a tree that matter, and lists again only the directories whose stamps have changed.

import { accessSync, constants, type Dirent, readFileSync } from 'node:fs';
import { UNWRITABLE, unless, unlessMalformed, unlessUnreachable } from '../../base/expected.js';
import { errorCode } from '../../base/failure.js';
import { writePrivateFile } from '../../base/files.js';
import { listOrThrow, look, O_PATH, withDescriptor } from '../../base/look.js';
import { fromBytes, fsPath, parentOf, toBytes } from '../../base/names.js';
import { addon } from '../../base/native.js';
import type { Search } from './search.js';
import { STAMP_BYTES, stampAt, stampJudge, stampPaths } from './stamps.js';

const FORMAT = 3;
/** A longer path could not be named to the kernel beneath the launcher's staging directory. */
const LONGEST_PATH = 3700;
const UNTRUSTED_STAMP = Buffer.alloc(STAMP_BYTES, 0xff);

export interface StampedIndex {
  /** Paths from the root, each ended by NUL. A directory comes before those in it. */
  directories: Buffer;
  stamps: Buffer;
  found: string[];
  /** Those of them that are not regular files. */
  irregular: string[];
  /** The directories whose content could not be learnt. */
  closed: string[];
}

const UNSCANNED: StampedIndex = {
  directories: Buffer.from('.\0'),
  stamps: UNTRUSTED_STAMP,
  found: [],
  irregular: [],
  closed: [],
};

/** The tree's index, brought up to date and kept in `file`. */
export function storedIndex(root: string, search: Search, file: string): StampedIndex {
  const key = `${FORMAT} ${root} ${search.key}`;
  const stored = unlessMalformed(() => unlessUnreachable(() => decode(readFileSync(file), key))) ?? UNSCANNED;
  const index = rescan(root, search, stored);
  // A cache that cannot be written costs only time.
  if (index !== stored) unless(UNWRITABLE, () => writePrivateFile(file, encode(index, key)));
  return index;
}

/** The index's directories, each before those in it. */
export function directoriesOf(root: string, { directories }: StampedIndex): string[] {
  return namesIn(directories).map((name) => root + name.slice(1));
}

function namesIn(directories: Buffer): string[] {
  return fromBytes(directories).split('\0').slice(0, -1);
}

/** Returns `old` itself if nothing has changed. */
export function rescan(
  root: string,
  search: Search,
  old: StampedIndex = UNSCANNED,
  beforeListing?: (directory: string) => void,
): StampedIndex {
  return withDescriptor(root, O_PATH, (descriptor) => {
    const isReliable = stampJudge(Date.now());
    const stamps = addon().stampPaths(descriptor, old.directories);
    if (stamps.equals(old.stamps)) return old;

    const names = namesIn(old.directories);
    const known = new Set(names);
    const absolute = (name: string): string => root + name.slice(1);
    const found: string[] = [];
    const irregular: string[] = [];
    const closed: string[] = [];
    const [relisted, emptied, gone] = [new Set<string>(), new Set<string>(), new Set<string>()];
    let fresh: string[] = [];

    // The stamp was taken before the listing, so a change in between shows next time.
    const visit = (name: string, stamp: Buffer): void => {
      const directory = absolute(name);
      beforeListing?.(directory);
      const entries = entriesOf(directory);
      relisted.add(directory);
      if (entries === 'gone') gone.add(name);
      if (entries === 'closed') closed.push(directory);
      if (typeof entries === 'string') emptied.add(name);
      if (entries === 'gone' || !isReliable(stamp, directory)) UNTRUSTED_STAMP.copy(stamp);
      for (const entry of typeof entries === 'string' ? [] : entries) {
        const path = `${directory}/${entry.name}`;
        if (search.wants(path, entry)) {
          found.push(path);
          if (!entry.isFile()) irregular.push(path);
        }
        if (entry.isDirectory() && !known.has(`${name}/${entry.name}`) && !search.skips(path)) {
          fresh.push(`${name}/${entry.name}`);
        }
      }
    };

    const changed = changedPositions(stamps, old.stamps);
    names.forEach((name, position) => {
      if (emptied.size > 0 && emptied.has(parentOf(name))) {
        for (const set of [emptied, gone]) set.add(name);
        relisted.add(absolute(name));
      } else if (changed.has(position)) visit(name, stampAt(stamps, position));
    });
    const stampLists = [stamps];
    while (fresh.length > 0) {
      const level = fresh;
      const levelStamps = stampPaths(descriptor, level);
      fresh = [];
      stampLists.push(levelStamps);
      level.forEach((name, position) => {
        names.push(name);
        visit(name, stampAt(levelStamps, position));
      });
    }

    gone.delete('.');
    return {
      ...without(gone, names, Buffer.concat(stampLists)),
      found: old.found.filter((path) => !relisted.has(parentOf(path))).concat(found),
      irregular: old.irregular.filter((path) => !relisted.has(parentOf(path))).concat(irregular),
      closed: old.closed.filter((path) => !relisted.has(path)).concat(closed),
    };
  });
}

export function entriesOf(directory: string): Dirent[] | 'gone' | 'closed' {
  if (Buffer.byteLength(directory) > LONGEST_PATH) return 'closed';
  try {
    if (look(directory)?.isDirectory() !== true) return 'gone';
    accessSync(fsPath(directory), constants.R_OK | constants.X_OK);
    return listOrThrow(directory);
  } catch (error) {
    return errorCode(error) === 'ENOENT' ? 'gone' : 'closed';
  }
}

/** Halves the range until it finds the differences, since they are few. */
function changedPositions(now: Buffer, before: Buffer): Set<number> {
  const changed = new Set<number>();
  const search = (first: number, end: number): void => {
    const [from, to] = [first * STAMP_BYTES, end * STAMP_BYTES];
    if (now.compare(before, from, to, from, to) === 0) return;
    if (end - first === 1) changed.add(first);
    else {
      search(first, (first + end) >> 1);
      search((first + end) >> 1, end);
    }
  };
  search(0, now.length / STAMP_BYTES);
  return changed;
}

function without(gone: Set<string>, names: string[], stamps: Buffer): Pick<StampedIndex, 'directories' | 'stamps'> {
  if (gone.size === 0) return { directories: toBytes(`${names.join('\0')}\0`), stamps };
  const kept = names.flatMap((name, position) => (gone.has(name) ? [] : [stampAt(stamps, position)]));
  return without(
    new Set(),
    names.filter((name) => !gone.has(name)),
    Buffer.concat(kept),
  );
}

function encode({ directories, stamps, found, irregular, closed }: StampedIndex, key: string): Buffer {
  const header = JSON.stringify({ key, found, irregular, closed, sizes: [directories.length, stamps.length] });
  return Buffer.concat([Buffer.from(`${header}\n`), directories, stamps]);
}

function decode(bytes: Buffer, key: string): StampedIndex | undefined {
  const start = bytes.indexOf('\n') + 1;
  const { key: storedKey, found, irregular, closed, sizes } = JSON.parse(bytes.toString('utf8', 0, start));
  const middle = start + sizes[0];
  if (storedKey !== key || middle + sizes[1] !== bytes.length) return undefined;
  return { directories: bytes.subarray(start, middle), stamps: bytes.subarray(middle), found, irregular, closed };
}
