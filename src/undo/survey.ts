// Finds what differs from the manifest. It follows no link, and reads no content yet.

import { chmodSync, constants, fstatSync, lstatSync, readlinkSync, type Stats } from 'node:fs';
import { unless, unlessUnreachable } from '../base/expected.js';
import { linkTarget, listOrThrow, look, O_PATH, withDescriptor } from '../base/look.js';
import { fromBytes, fsPath, toBytes } from '../base/names.js';
import { addon } from '../base/native.js';
import { COARSE_TICK_MS, FINE_TICK_MS } from '../base/time.js';
import { gitDirectoryOf, isGitObject } from './git-files.js';
import { type Entry, STAMP_BYTES } from './manifest.js';
import type { Settings } from './settings.js';
import { absoluteIn, byPath, childIn, type Kind, kindOf, parentIn, stateOf } from './state.js';
import type { Store } from './store.js';

/** Where undo writes a file before it takes its name. */
export const DRAFT_NAME = '.agint-undo.tmp';

const GONE = ['ENOTDIR', 'ELOOP', 'ENAMETOOLONG'];
const OWN = `${process.getuid?.()}:${process.getgid?.()}`;

type FileStats = Pick<Stats, 'ino' | 'size' | 'mtimeMs' | 'mode' | 'uid' | 'gid'>;

export interface FoundFile {
  path: string;
  /** A whole Stats for each of a million files would take a gigabyte. */
  stats: FileStats;
  stamp: Buffer;
  old: Entry | undefined;
}

export class Survey {
  /** The new entry of each path that was looked at, but for the `files`, whose content has yet to be saved. */
  readonly entries: Map<string, Entry | null> = new Map();
  readonly files: FoundFile[] = [];
  readonly #seen = new Set<string>();
  readonly #directories = new Set<string>();
  /** What `chmod 000` had closed to its owner, and is open until `close`. */
  readonly #opened: [path: string, mode: number][] = [];
  readonly #distrustsStamps: boolean;
  #hasNewLink = false;

  constructor(
    private readonly store: Store,
    private readonly settings: Settings,
    private readonly root: number,
    private readonly onProgress: (paths: number) => void,
  ) {
    this.#distrustsStamps = store.manifest.settings !== settings.key;
  }

  async run(): Promise<void> {
    const { staleness, manifest } = this.store;
    if (this.#distrustsStamps) staleness.forget();
    await this.#visit([...new Set(staleness.suspects(this.root))].sort(byPath));
    if (this.#hasNewLink) await this.#visit(manifest.suspects(this.root).sort(byPath));
  }

  /** Puts the modes back. That changes the stamps, which are then trusted, or it would be done again every time. */
  close(): void {
    for (const [path, mode] of this.#opened.reverse()) {
      this.#chmod(path, mode);
      const entry = this.entries.get(path);
      if (entry) entry.stamp = this.#stamps([path]);
    }
  }

  #stamps(paths: string[]): Buffer {
    return addon().stampPaths(this.root, toBytes(`${paths.join('\0')}\0`));
  }

  async #visit(paths: string[]): Promise<void> {
    if (paths.length === 0) return;
    const { manifest, staleness, pace } = this.store;
    const takenAt = Date.now();
    const stamps = this.#stamps(paths);
    for (const [index, path] of paths.entries()) {
      if (this.#seen.has(path) || !this.#isDirectory(parentIn(path))) continue;
      const [old, stamp] = [manifest.get(path), stamps.subarray(index * STAMP_BYTES, (index + 1) * STAMP_BYTES)];
      const needsWatch = /^(?:directory|rebuildable) /.test(old?.state ?? '') && staleness.isUnwatched(path);
      if (old?.stamp.equals(stamp) && !needsWatch && !this.#distrustsStamps) continue;
      this.#seen.add(path);
      const children = this.#examine(path, old, settled(stamp, takenAt));
      if (children) await this.#visit(children);
      const pause = pace();
      if (pause) await pause.then(() => this.onProgress(this.#seen.size));
    }
  }

  /** Beneath anything else, such as a link, a path is not part of the tree. */
  #isDirectory(path: string): boolean {
    if (path === '' || this.#directories.has(path)) return true;
    const isDirectory = !this.#seen.has(path) && kindOf(this.store.manifest.get(path)?.state) === 'directory';
    if (isDirectory) this.#directories.add(path);
    return isDirectory;
  }

  /** Returns the paths in a directory that have to be looked at next. */
  #examine(path: string, old: Entry | undefined, stamp: Buffer): string[] | undefined {
    const absolute = absoluteIn(this.store.workspace, path);
    const stats = unless(
      ['EACCES'],
      () => unless(GONE, () => lstatSync(fsPath(absolute), { throwIfNoEntry: false })) ?? null,
    );
    if (stats === undefined) return undefined; // within a closed directory, so it is taken to be as it was
    if (stats === null || stats.isSocket() || absolute === this.settings.stateDir || path.endsWith(DRAFT_NAME)) {
      if (old) this.#remove(path, old);
      return undefined;
    }
    const set = (kind: Kind, data: string = fingerprintOf(stats)): undefined => {
      if (kind !== 'directory' && old) this.#removeBeneath(path, old);
      this.entries.set(path, { state: stateOf({ kind, mode: stats.mode, owner: ownerOf(stats), data }), stamp });
    };
    if (stats.isSymbolicLink()) return set('link', linkTarget(absolute) ?? '');
    if (stats.isDirectory()) {
      if (this.#isRebuildable(path, absolute, old)) {
        this.store.staleness.watch(path);
        return set('rebuildable');
      }
      const children = this.#list(path, stats);
      set(children ? 'directory' : 'unreadable', children && '');
      if (children) this.#directories.add(path);
      return children;
    }
    if (!stats.isFile()) return set('special', '');
    // A lost pack would take with it everything that an undo of `git gc` removes.
    if (stats.size > this.settings.largestFile && !isGitObject(path)) return set('large');
    this.#open(path, stats, 0o400);
    if (old) this.#removeBeneath(path, old);
    if (this.store.staleness.learn(path, { state: 'file ', stamp })) this.#hasNewLink = true;
    const { ino, size, mtimeMs, mode, uid, gid } = stats;
    this.files.push({ path, stats: { ino, size, mtimeMs, mode, uid, gid }, stamp, old });
    return undefined;
  }

  /** A marker does not count in a directory that is already saved, or planting one would hide the work there. */
  #isRebuildable(path: string, absolute: string, old: Entry | undefined): boolean {
    if (path === '.' || gitDirectoryOf(path)) return false;
    if (this.settings.isRebuildable(absolute)) return true;
    if (kindOf(old?.state) === 'directory' && this.store.manifest.children(path).size > 0) return false;
    return this.settings.markers.some((marker) => look(`${absolute}/${marker}`)?.isFile());
  }

  #list(directory: string, stats: Stats): string[] | undefined {
    const { manifest, staleness, workspace } = this.store;
    this.#open(directory, stats, 0o500);
    const isWholly = this.#distrustsStamps || staleness.isUnwatched(directory);
    staleness.watch(directory);
    const listed = withVerified(absoluteIn(workspace, directory), constants.O_DIRECTORY, (held) =>
      listOrThrow(`/proc/self/fd/${held}`),
    );
    if (!listed) return undefined;
    const known = manifest.children(directory);
    const paths = listed.map(({ name }) => childIn(directory, name)).filter((path) => !known.delete(path) || isWholly);
    return [...paths, ...known];
  }

  #remove(path: string, old: Entry): void {
    this.#seen.add(path);
    this.entries.set(path, null);
    this.#removeBeneath(path, old);
  }

  #removeBeneath(path: string, { state }: Entry): void {
    if (kindOf(state) !== 'directory') return;
    const { manifest } = this.store;
    this.#directories.delete(path);
    for (const child of manifest.children(path)) this.#remove(child, manifest.get(child) as Entry);
  }

  #open(path: string, { mode, uid }: Stats, needed: number): void {
    if ((mode & needed) === needed || uid !== process.getuid?.() || uid === 0) return;
    if (this.#chmod(path, mode | needed)) this.#opened.push([path, mode]);
  }

  #chmod(path: string, mode: number): boolean | undefined {
    return withVerified(absoluteIn(this.store.workspace, path), O_PATH, (held) => {
      if (!fstatSync(held).isSymbolicLink()) unless(['EROFS'], () => chmodSync(`/proc/self/fd/${held}`, mode & 0o7777));
      return true;
    });
  }
}

/** Opens a path only if no link lies on the way. A running command may swap a directory for one at any moment. */
export function withVerified<T>(path: string, flags: number, use: (descriptor: number) => T): T | undefined {
  const verified = (descriptor: number): T | undefined => (isOpenAt(descriptor, path) ? use(descriptor) : undefined);
  return unlessUnreachable(() => withDescriptor(path, flags | constants.O_NOFOLLOW, verified));
}

export function isOpenAt(descriptor: number, path: string): boolean {
  return fromBytes(readlinkSync(`/proc/self/fd/${descriptor}`, 'buffer')) === path;
}

export function ownerOf({ uid, gid }: FileStats): string {
  return `${uid}:${gid}` === OWN ? '' : `${uid}:${gid}`;
}

export function fingerprintOf({ ino, size, mtimeMs }: FileStats): string {
  return `${ino} ${size} ${mtimeMs}`;
}

/** A stamp that no path will have again. */
export function spoilt(stamp: Buffer): Buffer {
  return Buffer.from(stamp).fill(0xff, 16, 32);
}

/** A stamp is kept only if any later change is sure to give another. */
function settled(stamp: Buffer, takenAt: number): Buffer {
  const [seconds, nanoseconds] = [stamp.readDoubleLE(16), stamp.readDoubleLE(24)];
  const age = Math.abs(takenAt - (seconds * 1000 + nanoseconds / 1e6));
  return seconds > 0 && age > (nanoseconds % 1e6 === 0 ? COARSE_TICK_MS : FINE_TICK_MS) ? stamp : spoilt(stamp);
}
