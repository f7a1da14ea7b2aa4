// File access. In a tree that commands can write, anything may be missing, unreadable, a link or a FIFO.
import {
  chmodSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  readSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import { UNREACHABLE, unless, unlessUnreachable } from './errors.js';
import { fromBytes, fsPath } from './names.js';
import { type Resolved, resolveSymlinks } from './paths.js';

export const O_PATH = 0o10000000;
const MEBIBYTE = 2 ** 20;

/** What each path was when it was first looked at, and whether its content or entries were read. */
export type Accesses = Map<string, { stats: Stats | undefined; isRead: boolean }>;

let accesses: Accesses | undefined;

/** Runs `compute`, and says what it looked at. An enclosing call sees that too, and `seen` with it. */
export function trackAccesses<T>(compute: () => T, seen: Accesses = new Map()): { value: T; seen: Accesses } {
  const outer = accesses;
  accesses = seen;
  try {
    return { value: compute(), seen };
  } finally {
    accesses = outer;
    if (outer) for (const [path, { stats, isRead }] of seen) record(path, stats, isRead);
  }
}

/** For a look at files that the result does not depend on, or whose real path has been noted already. */
export function untracked<T>(action: () => T): T {
  const outer = accesses;
  accesses = undefined;
  try {
    return action();
  } finally {
    accesses = outer;
  }
}

function record(path: string, stats: Stats | undefined, isRead: boolean): void {
  const first = accesses?.get(path);
  accesses?.set(path, first ? { stats: first.stats, isRead: first.isRead || isRead } : { stats, isRead });
}

/** For `trackAccesses`: call it before using an absolute path in any other way than by this module. */
export function noteAccess(path: string, isRead = false): void {
  if (!accesses) return;
  const { real, stats } = trace(path);
  record(real, stats, isRead);
}

export function exists(path: string): boolean {
  if (!accesses) return existsSync(path);
  return tryLstat(path) !== undefined && trace(path).stats !== undefined;
}

export function withDescriptor<T>(path: string, flags: number, use: (descriptor: number) => T): T {
  noteAccess(path, true);
  const descriptor = openSync(fsPath(path), flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** What the path itself is, without following a last symlink. */
export function tryLstat(path: string): Stats | undefined {
  const stats = unlessUnreachable(() => lstatSync(fsPath(path), { throwIfNoEntry: false }));
  record(path, stats, false);
  return stats;
}

export function fileKind(stats: Stats): 'file' | 'directory' | 'symlink' | 'other' {
  return stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : stats.isSymbolicLink() ? 'symlink' : 'other';
}

export function linkTarget(path: string): string | undefined {
  if (accesses && !accesses.has(path)) tryLstat(path);
  return unless([...UNREACHABLE, 'EINVAL'], () => fromBytes(readlinkSync(fsPath(path), 'buffer')));
}

/** Throws if the directory cannot be listed. */
export function listOrThrow(directory: string): Dirent[] {
  noteAccess(directory, true);
  // Reading names as bytes takes half as long again, and ASCII does not need it.
  const entries = readdirSync(fsPath(directory), { withFileTypes: true });
  if (entries.every(({ name }) => /^[ -~]*$/.test(name))) return entries;
  const exact = readdirSync(fsPath(directory), { withFileTypes: true, encoding: 'buffer' as BufferEncoding });
  return exact.map((entry) => Object.assign(entry, { name: fromBytes(entry.name as unknown as Buffer) }));
}

export function list(directory: string): Dirent[] {
  return (tryLstat(directory) && unlessUnreachable(() => listOrThrow(directory))) ?? [];
}

/** Everything but directories, at any depth. */
export function filesBeneath(directory: string): string[] {
  return list(directory).flatMap((entry) => {
    const path = `${directory}/${entry.name}`;
    return entry.isDirectory() ? filesBeneath(path) : path;
  });
}

/** The content of a regular file of at most `limit` bytes. */
export function readRegular(path: string, limit: number = MEBIBYTE): Buffer | undefined {
  if (accesses && tryLstat(path)) noteAccess(path);
  const fits = (stats: Stats | undefined): boolean => stats?.isFile() === true && stats.size <= limit;
  const read = (descriptor: number): Buffer | undefined =>
    fits(fstatSync(descriptor)) ? readFileSync(descriptor) : undefined;
  return unlessUnreachable(() =>
    fits(statSync(fsPath(path), { throwIfNoEntry: false }))
      ? withDescriptor(path, constants.O_RDONLY | constants.O_NONBLOCK, read)
      : undefined,
  );
}

/** Shorter than `length` only at the end of the file. */
export function readAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(length, fstatSync(descriptor).size - position)));
  let filled = 0;
  for (let count = 1; count > 0 && filled < bytes.length; filled += count) {
    count = readSync(descriptor, bytes, filled, bytes.length - filled, position + filled);
  }
  return bytes.subarray(0, filled);
}

export function readText(path: string): string | undefined {
  const bytes = readRegular(path);
  return bytes && fromBytes(bytes);
}

export interface Trace extends Resolved {
  stats: Stats | undefined;
}

/** Follows an absolute path on the host. `known` is a leading part of it that holds no symlink. */
export function trace(path: string, known = ''): Trace {
  let last: { path: string; stats: Stats | undefined } | undefined;
  const targetOf = (each: string): string | undefined => {
    last = { path: each, stats: tryLstat(each) };
    return last.stats?.isSymbolicLink() ? linkTarget(each) : undefined;
  };
  const resolved = resolveSymlinks(path, targetOf, known);
  return { ...resolved, stats: last?.path === resolved.real ? last.stats : tryLstat(resolved.real) };
}

/** Writes a private file whole or not at all, so that a concurrent reader never sees half of it. */
export function writePrivateFile(path: string, content: string | Uint8Array, { flush = false } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = `${path}.${process.pid}.tmp`;
  writeFileSync(temporary, content, { mode: 0o600, flush });
  renameSync(temporary, path);
}

/** Some tools, such as Go's module cache, leave directories that even their owner may not write. No link is followed. */
export function removeTree(path: string): void {
  const stats = tryLstat(path);
  if (!stats?.isDirectory()) return void rmSync(fsPath(path), { force: true });
  if ((stats.mode & 0o700) !== 0o700) chmodSync(fsPath(path), 0o700);
  for (const { name } of list(path)) removeTree(`${path}/${name}`);
  rmdirSync(fsPath(path));
}

export function closeAll(descriptors: readonly number[]): void {
  for (const descriptor of descriptors) closeSync(descriptor);
}
