// Which paths may have changed since the last snapshot. A process that runs one command stamps them all. One that comes
// back watches the directories.
import { ChangeFeed } from '../base/watch.js';
import { isGitObject } from './git-files.js';
import type { Entry, Manifest } from './manifest.js';
import { absoluteIn, kindOf, parentIn } from './state.js';

const WATCHED_FOR_MS = 30 * 60_000;

export class Staleness {
  #feed: ChangeFeed | undefined;
  #expiry: NodeJS.Timeout | undefined;
  #commands = 0;
  /** No watch tells of a write through another hard link, nor of room in the store. */
  readonly #unwatchable = new Set<string>();

  constructor(
    private readonly workspace: string,
    private readonly manifest: Manifest,
  ) {}

  noteCommand(): void {
    this.#commands++;
  }

  /** `root` is the workspace, open. */
  suspects(root: number): string[] {
    const changes = this.manifest.size > 0 ? this.#feed?.take() : undefined;
    this.#expiry?.refresh();
    if (!changes) {
      if (this.#commands > 1 && !this.#feed?.isUnwatchable) this.#watchAll();
      return ['.', ...this.manifest.suspects(root)];
    }
    const paths = Array.from(changes.keys(), (absolute) => absolute.slice(this.workspace.length + 1) || '.');
    // Only the top of a rebuildable tree is watched.
    const isInTree = (path: string): boolean => kindOf(this.manifest.get(parentIn(path))?.state) === 'rebuildable';
    return [...paths.map((path) => (isInTree(path) ? parentIn(path) : path)), ...this.#unwatchable];
  }

  /** Whether all that lies in this directory must be looked at, because nothing would have told of a change. */
  isUnwatched(directory: string): boolean {
    return this.#feed?.isUnwatchable === false && !this.#feed.watches(absoluteIn(this.workspace, directory));
  }

  /** Before a directory is listed. */
  watch(directory: string): void {
    this.#feed?.add(absoluteIn(this.workspace, directory));
  }

  /** Says whether a file has gained a hard link, whose other names only a scan can find. */
  learn(path: string, entry: Entry | null): boolean {
    if (!this.#feed || this.#feed.isUnwatchable) return false;
    const kind = kindOf(entry?.state);
    const isLinked =
      (kind === 'file' || kind === 'large') && (entry as Entry).stamp.readDoubleLE(32) > 1 && !isGitObject(path);
    const isNew = isLinked && !this.#unwatchable.has(path);
    this.#unwatchable[isLinked || kind === 'full' ? 'add' : 'delete'](path);
    return isNew;
  }

  /** The next snapshot scans. */
  forget(): void {
    this.#feed?.close();
    clearTimeout(this.#expiry);
    this.#unwatchable.clear();
    this.#feed = undefined;
  }

  /** The watches come before the scan, so that a change shows in one or the other. */
  #watchAll(): void {
    this.forget();
    this.#feed = new ChangeFeed(this.workspace, { contents: true });
    this.#expiry = setTimeout(() => this.forget(), WATCHED_FOR_MS).unref();
    const directories: string[] = [];
    for (const [path, entry] of this.manifest.entries()) {
      if (/^(?:directory|rebuildable) /.test(entry.state)) directories.push(path);
      else this.learn(path, entry);
    }
    for (const directory of ['.', ...directories.sort()]) this.watch(directory);
  }
}
