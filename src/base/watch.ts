// Which paths of a tree have changed since it was last asked, so that a resident process need not scan it again.
//
// Call `add` on each directory before listing it, parents first, and `take` before relying on what was learnt.
import { UNREACHABLE, unless } from './expected.js';
import { isOnLocalFileSystem, mountsAround } from './file-systems.js';
import { Inotify, type Subscriber } from './inotify.js';
import { look } from './look.js';
import { parentOf } from './names.js';

/**
 * `replaced`: the name was created, removed or renamed. Nothing at or beneath it is watched any more: if it is a
 * directory now, walk it anew. `modified`: it is the same directory, with another mode, owner or times.
 */
export type Change = 'replaced' | 'modified';

// From <sys/inotify.h>.
const [ATTRIB, MOVED, CREATE, DELETE] = [0x4, 0xc0, 0x100, 0x200];
const [IGNORED, IS_DIRECTORY] = [0x8000, 0x40000000];
const RENAMING = MOVED | CREATE | DELETE;
/** Past this, a scan is as quick as going through the list. */
const MOST_CHANGES = 200_000;

export class ChangeFeed {
  /** Set once a directory could not be watched: the user's watches are used up, or its file system is not local. */
  isUnwatchable = false;
  readonly #root: string;
  readonly #identity: string;
  readonly #directories = new Map<string, { watch: number; children?: Set<string> }>();
  /** A bind mount can give one directory several paths. */
  readonly #paths = new Map<number, string[]>();
  readonly #subscriber: Subscriber = {
    holds: (watch) => this.#paths.has(watch),
    onEvent: (watch, mask, name) => this.#record(watch, mask, name),
  };
  #inotify: Inotify | undefined;
  #changes = new Map<string, Change>();
  #isComplete = true;

  /** `root` is a real path. */
  constructor(root: string) {
    this.#root = root;
    this.#identity = identityOf(root);
    this.#inotify = Inotify.subscribe(this.#subscriber);
    this.isUnwatchable = !this.#inotify;
  }

  /** Watches the entries of a directory. One that is gone or unreadable is passed over: its parent tells of it. */
  add(directory: string): void {
    const inotify = this.#inotify;
    const parent = this.#directories.get(parentOf(directory));
    // Beneath something that is not watched, such as a symlink, nobody would tell that the path has changed its meaning.
    if (!inotify || this.#directories.has(directory) || !(parent || directory === this.#root)) return;
    const watch = unless(UNREACHABLE, () => inotify.add(directory, RENAMING | ATTRIB) ?? null);
    if (watch === undefined) return;
    if (watch !== null) {
      this.#directories.set(directory, { watch });
      this.#paths.set(watch, [...(this.#paths.get(watch) ?? []), directory]);
      if (parent) parent.children = (parent.children ?? new Set<string>()).add(directory);
    }
    if (watch === null || (!isOnLocalFileSystem(directory) && look(directory))) {
      this.isUnwatchable = true;
      this.close();
    }
  }

  /**
   * Every change since the last call, up to this moment. Undefined if some may have been missed, as after an overflow
   * or a mount. The feed is then closed: scan, with a new feed unless this one `isUnwatchable`.
   */
  take(): Map<string, Change> | undefined {
    this.#inotify?.drain();
    const isWhole = this.#isComplete && this.#directories.has(this.#root) && identityOf(this.#root) === this.#identity;
    if (!isWhole) this.close();
    const changes = this.#changes;
    this.#changes = new Map();
    return isWhole ? changes : undefined;
  }

  close(): void {
    const watches = [...this.#paths.keys()];
    for (const map of [this.#paths, this.#directories, this.#changes]) map.clear();
    for (const watch of watches) this.#inotify?.release(watch);
    this.#inotify?.unsubscribe(this.#subscriber);
    this.#inotify = undefined;
  }

  #record(watch: number, mask: number, name: string): void {
    if (watch === -1 || this.#changes.size > MOST_CHANGES) this.#isComplete = false;
    else if (!this.#paths.has(watch) || !this.#isComplete) return;
    else if (!(mask & (RENAMING | IGNORED | IS_DIRECTORY))) return;
    for (const directory of this.#paths.get(watch) ?? []) {
      const path = name ? `${directory}/${name}` : directory;
      if (mask & (RENAMING | IGNORED)) {
        this.#changes.set(path, 'replaced');
        this.#directories.get(parentOf(path))?.children?.delete(path);
        this.#forget(path);
      } else if (!this.#changes.has(path)) this.#changes.set(path, 'modified');
    }
  }

  /** A watch follows its directory when that moves, and would then report under a wrong path. */
  #forget(directory: string): void {
    const known = this.#directories.get(directory);
    if (!known) return;
    this.#directories.delete(directory);
    const others = this.#paths.get(known.watch)?.filter((path) => path !== directory) ?? [];
    if (others.length > 0) this.#paths.set(known.watch, others);
    else this.#paths.delete(known.watch);
    this.#inotify?.release(known.watch);
    for (const child of known.children ?? []) this.#forget(child);
  }
}

/** No watch tells of a new mount, or of the renaming of a directory above the root. */
function identityOf(root: string): string {
  const stats = look(root);
  return `${stats?.dev} ${stats?.ino} ${mountsAround(root)}`;
}
