// Reading and replacing one name in a tree that commands can write, without following any link that they planted.
import {
  chmodSync,
  constants,
  copyFileSync,
  fchmodSync,
  fstatSync,
  futimesSync,
  lutimesSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  type Stats,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename } from 'node:path';
import { errorCode, UNREACHABLE, unless, unlessMissing, unlessUnreachable } from './errors.js';
import { linkTarget, O_PATH, tryLstat, untracked, withDescriptor } from './files.js';
import { sha256 } from './hash.js';
import { fromBytes, fsPath, toBytes } from './names.js';
import { addon } from './native.js';
import { parentOf } from './paths.js';

export const LARGEST_ENTRY: number = 16 * 2 ** 20;
const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

export interface FileEntry {
  kind: 'file';
  content: Buffer;
  mode: number;
  /** Of access and of modification, in seconds. */
  times?: [number, number];
}

export type Entry = FileEntry | { kind: 'symlink'; target: string } | { kind: 'absent' };

export const ABSENT: Entry = { kind: 'absent' };
/** No path has this. */
const UNREADABLE: Entry = { kind: 'symlink', target: '' };
/** Starts the name of a file on its way in or out. No command may touch one. */
export const TEMPORARY = '.agint-new-';
export const NO_REPLACE = 1;
export const EXCHANGE = 2;

/** Runs `change`, which changes what `name` leads to. That is a name for `path`. The change gives false if it did not. */
export type EntryObserver = <T>(path: string, name: string, change: () => T) => T;

let observer: EntryObserver | undefined;

/** Each change that this module makes during `action` goes through the observer. */
export function observingEntries<T>(given: EntryObserver, action: () => T): T {
  const outer = observer;
  observer = given;
  try {
    return action();
  } finally {
    observer = outer;
  }
}

function changeObserved<T>(path: string, change: (name: string) => T): T {
  return changeName(path, (name) => (observer ? observer(path, name, () => change(name)) : change(name)));
}

export function digestOf(entry: Entry): string {
  return entry.kind === 'file' ? sha256(entry.content) : entry.kind === 'symlink' ? `-> ${entry.target}` : 'absent';
}

export function textOf(entry: Entry | undefined): string {
  return entry?.kind === 'file' ? fromBytes(entry.content) : '';
}

/** Whether both have the same content, and can be run alike. */
export function isSameEntry(one: Entry | undefined, other: Entry): boolean {
  if (one?.kind === 'file' && other.kind === 'file')
    return one.content.equals(other.content) && !((one.mode ^ other.mode) & 0o100);
  return one?.kind === other.kind && digestOf(one) === digestOf(other);
}

/** Undefined for anything else, and for a file that is too large or unreadable. */
export function readEntry(path: string, limit: number = LARGEST_ENTRY): Entry | undefined {
  if (!tryLstat(path)) return ABSENT;
  const read = (parent: string): Entry | undefined => readNamed(`${parent}/${basename(path)}`, limit);
  return untracked(() => unlessUnreachable(() => inDirectory(parentOf(path), read)));
}

function readNamed(name: string, limit: number): Entry | undefined {
  const target = linkTarget(name);
  if (target !== undefined) return { kind: 'symlink', target };
  const read = (handle: number): Entry | undefined => entryAt(`/proc/self/fd/${handle}`, fstatSync(handle), limit);
  return process.platform === 'linux'
    ? withDescriptor(name, O_PATH | O_NOFOLLOW, read)
    : entryAt(name, tryLstat(name), limit);
}

/** The regular file that `handle` is sure to lead to, or its absence. */
export function entryAt(handle: string, stats: Stats | undefined, limit: number): Entry | undefined {
  if (!stats) return ABSENT;
  if (!stats.isFile() || stats.size > limit) return undefined;
  // A command can hold a lease on the file.
  const content = unless([...UNREACHABLE, 'EAGAIN'], () =>
    withDescriptor(handle, O_RDONLY | O_NONBLOCK, (file) => readFileSync(file)),
  );
  return (
    content && { kind: 'file', content, mode: stats.mode & 0o777, times: [stats.atimeMs / 1000, stats.mtimeMs / 1000] }
  );
}

/** Replaces what is at a real path in one step, and makes its directories if need be. */
export function writeEntry(path: string, entry: Entry): void {
  if (entry.kind === 'absent') {
    if (tryLstat(path)) changeObserved(path, (name) => unlessMissing(() => unlinkSync(fsPath(name))));
    return;
  }
  makeDirectories(parentOf(path));
  beside(
    path,
    (fresh) => make(fresh, entry),
    (fresh, name) => renameSync(fresh, fsPath(name)),
  );
}

/** The same, unless the path no longer has `expected`. What is saved there in the very same instant is not lost. */
export function replaceEntry(path: string, entry: Entry, expected: Entry): boolean {
  const limit = expected.kind === 'file' ? expected.content.length : 0;
  const isExpected = (name: string): boolean =>
    digestOf(unlessMissing(() => readNamed(name, limit)) ?? UNREADABLE) === digestOf(expected);
  return beside(
    path,
    (fresh) => make(fresh, entry),
    (fresh, name) => swapIn(fresh, name, expected.kind === 'absent' ? undefined : isExpected),
  );
}

/** Gives a file an inode of its own, unless the path no longer has the one that `handle` leads to. */
export function unshareFile(path: string, handle: string, { ino, atime, mtime }: Stats): boolean {
  const copy = (fresh: string): void => {
    copyFileSync(handle, fresh, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    lutimesSync(fresh, atime, mtime);
  };
  return beside(path, copy, (fresh, name) => swapIn(fresh, name, (other) => tryLstat(other)?.ino === ino));
}

/** Exchanges the names, and then looks at what came out. Without `isExpected`, the name must be free. */
function swapIn(fresh: string, name: string, isExpected?: (name: string) => boolean): boolean {
  if (isExpected ? !isExpected(name) : tryLstat(name)) return false;
  try {
    if (!renameWith(fresh, name, isExpected ? EXCHANGE : NO_REPLACE)) return true;
  } catch (error) {
    if (['EEXIST', 'ENOENT'].includes(errorCode(error) ?? '')) return false;
    throw error;
  }
  if (!isExpected || isExpected(fresh)) return true;
  renameWith(fresh, name, EXCHANGE);
  return false;
}

/** renameat2(2). Some file systems have only the plain call, which is then made instead, and gives false. */
export function renameWith(from: string, to: string, flags: number): boolean {
  const rename = (given: number): true => addon().renameWith(toBytes(`${from}\0`), toBytes(`${to}\0`), given) ?? true;
  return unless(['EINVAL'], () => rename(flags)) ?? !rename(0);
}

/** Makes a file under a fresh name beside the path, for `place` to rename. Whatever has that name afterwards goes. */
function beside<T>(path: string, create: (fresh: string) => void, place: (fresh: string, name: string) => T): T {
  return changeObserved(path, (name) => {
    const fresh = `${parentOf(name)}/${TEMPORARY}${Math.random().toString(36).slice(2)}`;
    try {
      create(fresh);
      return place(fresh, name);
    } finally {
      unlessMissing(() => unlinkSync(fresh));
    }
  });
}

function make(path: string, entry: Entry): void {
  if (entry.kind === 'symlink') symlinkSync(fsPath(entry.target), path);
  if (entry.kind !== 'file') return;
  withDescriptor(path, O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
    fchmodSync(descriptor, entry.mode);
    writeFileSync(descriptor, entry.content);
    if (entry.times) futimesSync(descriptor, ...entry.times);
  });
}

/** Gives `change` a name for the path. Taking away a directory's write permission does not stand in its way. */
export function changeName<T>(path: string, change: (name: string) => T): T {
  return inDirectory(parentOf(path), (parent) => {
    const { mode } = statSync(parent);
    const setMode = (wanted: number): void => {
      if ((mode & 0o300) !== 0o300) unless(['EPERM', 'EROFS'], () => chmodSync(parent, wanted));
    };
    setMode(mode | 0o300);
    try {
      return change(`${parent}/${basename(path)}`);
    } finally {
      setMode(mode);
    }
  });
}

/** A command may be swapping directories for links, so this one is held open and checked. `act` gets a name for it. */
export function inDirectory<T>(directory: string, act: (name: string) => T): T {
  return withDescriptor(directory, O_PATH | O_DIRECTORY, (descriptor) => {
    const name = process.platform === 'linux' ? `/proc/self/fd/${descriptor}` : directory;
    if (name === directory || fromBytes(readlinkSync(name, 'buffer')) === directory) return act(name);
    throw Object.assign(new Error(`${directory} leads elsewhere through a symlink`), { code: 'ELOOP' });
  });
}

function makeDirectories(directory: string): void {
  if (tryLstat(directory)) return;
  makeDirectories(parentOf(directory));
  changeObserved(directory, (name) => unless(['EEXIST'], () => mkdirSync(fsPath(name))));
}
