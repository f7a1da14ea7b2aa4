// Keeps a tree's index current by watching its directories, at a cost that follows the changes and not the tree's size.
import { basename } from 'node:path';
import { look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import { type Change, ChangeFeed } from '../../base/watch.js';
import type { Search } from './search.js';
import { directoriesOf, entriesOf, rescan, type StampedIndex } from './stamped-index.js';

const FEW_CHANGES = 16;

export interface TreeIndex extends Pick<StampedIndex, 'found' | 'irregular' | 'closed'> {
  /** The latest scan, from which the next one starts. */
  stamped: StampedIndex;
}

export class WatchedIndex {
  readonly #root: string;
  #feed: ChangeFeed | undefined;
  #index: TreeIndex;

  constructor(root: string, stamped: StampedIndex) {
    this.#root = root;
    this.#index = { ...stamped, stamped };
  }

  /** The same object for as long as no directory has changed. */
  current(search: Search): TreeIndex {
    const changes = this.#feed?.take();
    try {
      this.#index = changes ? this.#apply(changes, search) : this.#scan(search);
      return this.#index;
    } catch (error) {
      this.close(); // the changes are taken, so only a scan can find them again
      throw error;
    }
  }

  close(): void {
    this.#feed?.close();
  }

  /** The watches come first, so that a change shows either in a stamp or in the feed. */
  #scan(search: Search): TreeIndex {
    const feed = this.#feed?.isUnwatchable ? this.#feed : new ChangeFeed(this.#root);
    const old = this.#index.stamped;
    this.#feed = feed;
    if (!feed.isUnwatchable) for (const directory of directoriesOf(this.#root, old)) feed.add(directory);
    const stamped = rescan(this.#root, search, old, (directory) => feed.add(directory));
    return { ...stamped, stamped };
  }

  #apply(changes: Map<string, Change>, search: Search): TreeIndex {
    const [root, feed, old] = [this.#root, this.#feed as ChangeFeed, this.#index];
    // A directory's mode decides whether it can be listed, and so whether anything is known of what lies beneath it.
    const hasOtherAccess = (path: string): boolean => old.closed.includes(path) !== (entriesOf(path) === 'closed');
    const replaced = new Set(
      [...changes].flatMap(([path, how]) => (how === 'replaced' || hasOtherAccess(path) ? path : [])),
    );
    // Most changes are to ordinary files, and must not cost a pass over all that was found.
    const isOrdinary = (path: string): boolean => {
      const stats = look(path);
      const wasListed = [old.found, old.closed].some((paths) => paths.some((each) => each.startsWith(path)));
      return (
        !wasListed && (!stats || (stats.isFile() && !search.wants(path, { name: basename(path), isFile: () => true })))
      );
    };
    if (replaced.size <= FEW_CHANGES && [...replaced].every(isOrdinary)) return old;
    const isReplaced = (path: string): boolean => replaced.has(path) || (path !== root && isReplaced(parentOf(path)));
    const parents = new Set([...replaced].map((path) => (path === root ? root : parentOf(path))));
    const isListed = (directory: string): boolean => !old.closed.some((tree) => isWithin(directory, tree));

    const stays = (path: string): boolean => !isReplaced(path) && !parents.has(parentOf(path));
    const [found, irregular] = [old.found.filter(stays), old.irregular.filter(stays)];
    const closed = old.closed.filter((path) => !isReplaced(path));
    const visit = (directory: string, isNew: boolean): void => {
      feed.add(directory);
      const entries = entriesOf(directory);
      if (entries === 'closed') closed.push(directory);
      for (const entry of typeof entries === 'string' ? [] : entries) {
        const path = `${directory}/${entry.name}`;
        if (search.wants(path, entry)) {
          found.push(path);
          if (!entry.isFile()) irregular.push(path);
        }
        if (entry.isDirectory() && (isNew || replaced.has(path)) && !search.skips(path)) visit(path, true);
      }
    };
    if (replaced.has(root)) visit(root, true);
    else for (const parent of parents) if (!isReplaced(parent) && isListed(parent)) visit(parent, false);
    return { found, irregular, closed, stamped: old.stamped };
  }
}
