// Looking at trees that commands can write. Anything may be missing, unreadable, a link or a FIFO.

import {
  closeSync,
  constants,
  type Dirent,
  fstatSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  type Stats,
  statSync,
} from 'node:fs';
import { UNREACHABLE, unless, unlessUnreachable } from './expected.js';
import { fromBytes, fsPath, parentOf } from './names.js';

export const O_PATH = 0o10000000;
const MOST_SYMLINKS = 40;
const MEBIBYTE = 2 ** 20;

export function withDescriptor<T>(path: string, flags: number, use: (descriptor: number) => T): T {
  const descriptor = openSync(fsPath(path), flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** What the path itself is, without following a last symlink. */
export function look(path: string): Stats | undefined {
  return unlessUnreachable(() => lstatSync(fsPath(path), { throwIfNoEntry: false }));
}

export function linkTarget(path: string): string | undefined {
  return unless([...UNREACHABLE, 'EINVAL'], () => fromBytes(readlinkSync(fsPath(path), 'buffer')));
}

/** Throws if the directory cannot be listed. */
export function listOrThrow(directory: string): Dirent[] {
  const entries = readdirSync(fsPath(directory), { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes('\ufffd'))) return entries;
  const exact = readdirSync(fsPath(directory), { withFileTypes: true, encoding: 'buffer' as BufferEncoding });
  return exact.map((entry) => Object.assign(entry, { name: fromBytes(entry.name as unknown as Buffer) }));
}

export function list(directory: string): Dirent[] {
  return (look(directory) && unlessUnreachable(() => listOrThrow(directory))) ?? [];
}

/** The content of a regular file of at most `limit` bytes. */
export function readRegular(path: string, limit: number = MEBIBYTE): Buffer | undefined {
  const fits = (stats: Stats | undefined): boolean => stats?.isFile() === true && stats.size <= limit;
  const read = (descriptor: number): Buffer | undefined =>
    fits(fstatSync(descriptor)) ? readFileSync(descriptor) : undefined;
  return unlessUnreachable(() =>
    fits(statSync(fsPath(path), { throwIfNoEntry: false }))
      ? withDescriptor(path, constants.O_RDONLY | constants.O_NONBLOCK, read)
      : undefined,
  );
}

export function readText(path: string): string | undefined {
  const bytes = readRegular(path);
  return bytes && fromBytes(bytes);
}

export interface Trace {
  /** The path with every symlink resolved; the part that does not exist is kept as written. */
  real: string;
  stats: Stats | undefined;
  /** The symlinks on the way. */
  links: string[];
}

/** Follows an absolute path. `known` is a leading part of it that holds no symlink. */
export function trace(path: string, known = ''): Trace {
  const pending = path.slice(known.length).split('/').reverse();
  const links: string[] = [];
  let real = known;
  let stats: Stats | undefined;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    real = name === '..' ? real.slice(0, Math.max(0, real.lastIndexOf('/'))) : `${real}/${name}`;
    stats = look(real || '/');
    const target = stats?.isSymbolicLink() && links.length < MOST_SYMLINKS ? linkTarget(real) : undefined;
    if (target === undefined) continue;
    links.push(real);
    pending.push(...target.split('/').reverse());
    real = target.startsWith('/') || parentOf(real) === '/' ? '' : parentOf(real);
    stats = look(real || '/');
  }
  return { real: real || '/', stats: real === known ? look(real || '/') : stats, links };
}
