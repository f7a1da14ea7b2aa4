// Finds the entries of a tree that matter. A process that runs one command scans the tree; one that comes back watches it.
import type { Search } from './search.js';
import { storedIndex } from './stamped-index.js';
import { type TreeIndex, WatchedIndex } from './watched-index.js';

export type { TreeIndex };

const MOST_TREES = 64;
const KEPT_FOR_MS = 30 * 60_000;

/** The least recently used first. A tree is watched from its second use. */
const kept = new Map<string, { index: WatchedIndex; expiry: NodeJS.Timeout }>();

/** The tree's index as of now. `file` keeps it from one process to the next. */
export function currentIndex(root: string, search: Search, file: string): TreeIndex {
  const key = `${root}\0${search.key}`;
  const known = kept.get(key);
  if (known) {
    kept.delete(key);
    kept.set(key, { ...known, expiry: known.expiry.refresh() });
    return known.index.current(search);
  }
  const stamped = storedIndex(root, search, file);
  const expiry = setTimeout(forget, KEPT_FOR_MS, key).unref();
  kept.set(key, { index: new WatchedIndex(root, stamped), expiry });
  if (kept.size > MOST_TREES) forget(kept.keys().next().value as string);
  return { ...stamped, stamped };
}

function forget(key: string): void {
  const known = kept.get(key);
  clearTimeout(known?.expiry);
  known?.index.close();
  kept.delete(key);
}
