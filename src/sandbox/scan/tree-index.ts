// Finds the entries of a tree that matter. A process that runs one command scans the tree; one that comes back watches it.
import type { Search } from '../../paths/search.js';
import { rescan, storedIndex } from './stamped-index.js';
import { type TreeIndex, WatchedIndex } from './watched-index.js';

export type { TreeIndex };

const MOST_TREES = 64;
const KEPT_FOR_MS = 30 * 60_000;

/** The least recently used first. A tree is watched from its second use. */
const kept = new Map<string, { index: WatchedIndex; isWatched: boolean; expiry: NodeJS.Timeout }>();

/** The tree's index as of now. `file` keeps it from one process to the next. */
export function currentIndex(root: string, search: Search, file: string): TreeIndex {
  const key = `${root}\0${search.key}`;
  const known = kept.get(key);
  if (known) {
    kept.delete(key);
    kept.set(key, { ...known, isWatched: true, expiry: known.expiry.refresh() });
    return known.index.current(search);
  }
  const stamped = storedIndex(root, search, file);
  const expiry = setTimeout(forget, KEPT_FOR_MS, key).unref();
  kept.set(key, { index: new WatchedIndex(root, stamped), isWatched: false, expiry });
  if (kept.size > MOST_TREES) forget(kept.keys().next().value as string);
  return { found: stamped.found, closed: stamped.closed, stamped };
}

/** The same, for a second look during one command. `old` only saves time. */
export function refreshIndex(root: string, search: Search, old?: TreeIndex): TreeIndex {
  const known = kept.get(`${root}\0${search.key}`);
  if (known?.isWatched) return known.index.current(search);
  const stamped = rescan(root, search, old?.stamped);
  return old && stamped === old.stamped && stamped.found === old.found
    ? old
    : { found: stamped.found, closed: stamped.closed, stamped };
}

function forget(key: string): void {
  const known = kept.get(key);
  clearTimeout(known?.expiry);
  known?.index.close();
  kept.delete(key);
}
