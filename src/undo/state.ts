// What a path is at one moment.
import { type BigIntStats, constants, lstatSync } from 'node:fs';
import { unlessUnreachable } from '../base/errors.js';
import { linkTarget, readAt } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { fsPath } from '../base/names.js';
import { stagedDigest } from '../paths/git/index-file.js';
import { withSource } from './files.js';
import { isGitIndex } from './git-files.js';

const { S_IFDIR, S_IFLNK, S_IFMT, S_IFREG, S_IFSOCK } = constants;
const CHUNK_BYTES = 4 * 2 ** 20;

export interface State {
  /** With the bits of its kind. */
  mode: number;
  /** "UID:GID". */
  owner: string;
  /** What it takes on disk. */
  bytes: number;
  /** "INODE-SIZE-MTIME". A file's content is kept under this name. */
  version: string;
  /** A symlink's text. For a file that an undo restored, the version that it restored. */
  text: string;
  digest?: string;
  /** Its content was not kept, since it is the start of this later version's. */
  prefixOf?: string | undefined;
}

/** One file or directory, from where and what it was to where and what it is. Paths are absolute. */
export interface Change {
  from?: string;
  before?: State;
  to?: string;
  after?: State;
  /** It was itself renamed, and not only a directory above it. */
  isMoved?: boolean;
  /** Someone else changed it too, or may have. */
  isMixed?: boolean;
}

const isOfKind = (state: State | undefined, kind: number): boolean => ((state?.mode ?? 0) & S_IFMT) === kind;
export const isFile = (state: State | undefined): boolean => isOfKind(state, S_IFREG);
export const isDirectory = (state: State | undefined): boolean => isOfKind(state, S_IFDIR);
export const isSymlink = (state: State | undefined): boolean => isOfKind(state, S_IFLNK);
export const isSocket = (state: State | undefined): boolean => isOfKind(state, S_IFSOCK);
export const inodeOf = ({ version }: Pick<State, 'version'>): string => version.slice(0, version.indexOf('-'));
export const sizeOf = ({ version }: State): number => Number(version.split('-')[1]);
export const keptVersionOf = ({ prefixOf, version }: State): string => prefixOf ?? version;
export const pathOf = ({ from, to }: Change): string => (to ?? from) as string;

export function statsAt(path: string): BigIntStats | undefined {
  return unlessUnreachable(() => lstatSync(fsPath(path), { bigint: true, throwIfNoEntry: false }));
}

export function stateAt(path: string, stats: BigIntStats | undefined = statsAt(path)): State | undefined {
  if (!stats) return undefined;
  return {
    mode: Number(stats.mode),
    owner: `${stats.uid}:${stats.gid}`,
    bytes: Number(stats.blocks) * 512,
    version: `${stats.ino}-${stats.size}-${BigInt.asUintN(64, stats.mtimeNs)}`,
    text: stats.isSymbolicLink() ? (linkTarget(path) ?? '') : '',
  };
}

export function hasSameContent(one: State | undefined, other: State | undefined): boolean {
  if (!one || !other) return one === other;
  if ((one.mode ^ other.mode) & S_IFMT) return false;
  if (!isFile(one) && !isSocket(one)) return one.text === other.text;
  if (one.digest && other.digest) return one.digest === other.digest;
  return (one.text || one.version) === (other.text || other.version) || one.version === other.version;
}

export function isSame(one: State | undefined, other: State | undefined): boolean {
  return one?.mode === other?.mode && hasSameContent(one, other);
}

export function digestOfBytes(bytes: Buffer): string {
  const chunks: string[] = [];
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) chunks.push(chunkId(bytes.subarray(at, at + CHUNK_BYTES)));
  return chunks.join('+') || 'empty';
}

export const chunkId = (chunk: Buffer): string => sha256(chunk).slice(0, 40);

/** Of what `file` holds for `path`. It is the same for two indexes that differ only in what `git status` refreshes. */
export function digestAt(file: string, path: string): string | undefined {
  const read = (descriptor: number): string => {
    const chunks: string[] = [];
    const index: Buffer[] = [];
    for (let chunk = readAt(descriptor, 0, CHUNK_BYTES); chunk.length > 0; ) {
      chunks.push(chunkId(chunk));
      if (isGitIndex(path)) index.push(chunk);
      chunk = readAt(descriptor, chunks.length * CHUNK_BYTES, CHUNK_BYTES);
    }
    return stagedDigest(Buffer.concat(index)) ?? (chunks.join('+') || 'empty');
  };
  return isFile(stateAt(file)) ? unlessUnreachable(() => withSource(file, read)) : undefined;
}
