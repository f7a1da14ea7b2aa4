// The files that a repository tracks.
import { readRegular, tryLstat } from '../../base/files.js';
import { fromBytes, toBytes } from '../../base/names.js';
import { parentOf } from '../../base/paths.js';
import { AT, LARGEST_INDEX, oidIn, parseIndex } from './index-file.js';
import type { Repository } from './repository.js';
import { joinedIndex } from './split-index.js';

/** What git remembers of a file, and compares to tell whether it has changed. */
export interface TrackedFile {
  /** From the top of the work tree. */
  path: string;
  mode: number;
  size: number;
  oid: string;
}

/** All tracked files, or those at or beneath these paths, which begin at the top of the work tree. */
export function trackedFiles({ gitDir }: Repository, paths?: string[]): TrackedFile[] {
  if (!tryLstat(`${gitDir}/index`)) return [];
  const wanted = new Set(paths?.map((path) => `/${toBytes(path).toString('latin1')}`));
  const isWanted = (name: string): boolean => name !== '/' && (wanted.has(name) || isWanted(parentOf(name)));
  const isPlain = (name: string): boolean => !/(?:^|\/)\.{0,2}(?:\/|$)/.test(name);
  const bytes = readRegular(`${gitDir}/index`, LARGEST_INDEX) ?? Buffer.of();
  const index = parseIndex(joinedIndex(bytes, gitDir), (name) => (!paths || isWanted(`/${name}`)) && isPlain(name));
  const files = (index?.entries ?? []).map(({ name, record }) => ({
    path: fromBytes(Buffer.from(name, 'latin1')),
    mode: record.readUInt32BE(AT.mode),
    size: record.readUInt32BE(AT.size),
    oid: oidIn(record),
  }));
  // A conflict has an entry for each side.
  return [...new Map(files.map((file) => [file.path, file])).values()];
}
