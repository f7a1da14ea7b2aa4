// Reads and marks git's index, as gitformat-index(5) describes it.
import { createHash } from 'node:crypto';
import { list, look, readRegular } from '../../base/look.js';
import { fromBytes, parentOf, toBytes } from '../../base/names.js';
import { keyOf, type Setting } from './config.js';
import { readVarint } from './refs.js';
import { type Repository, settingsIn } from './repository.js';

export const LARGEST_INDEX: number = 2 ** 30;
const [ASSUME_UNCHANGED, EXTENDED_FLAGS] = [0x8000, 0x4000];

/** What git remembers of a file, and compares to tell whether it has changed. */
export interface TrackedFile {
  /** From the top of the work tree. */
  path: string;
  mode: number;
  size: number;
  oid: string;
}

/** The tracked files at or beneath these paths, which begin at the top of the work tree. */
export function trackedFiles({ gitDir, commonDir }: Repository, paths: string[]): TrackedFile[] {
  if (!look(`${gitDir}/index`)) return [];
  const hashLength = hashLengthOf(commonDir);
  const wanted = new Set(paths.map((path) => `/${toBytes(path).toString('latin1')}`));
  const isWanted = (name: string): boolean => name !== '/' && (wanted.has(name) || isWanted(parentOf(name)));
  const shared = list(gitDir).filter(({ name }) => name.startsWith('sharedindex.'));
  const found = new Map<string, TrackedFile>();
  for (const file of [...shared.map(({ name }) => name), 'index']) {
    const index = readRegular(`${gitDir}/${file}`, LARGEST_INDEX);
    if (!index) continue;
    forEachEntry(index, hashLength, (name, at) => {
      if (!isWanted(`/${name}`) || /(?:^|\/)\.{0,2}(?:\/|$)/.test(name)) return;
      const field = (offset: number): number => index.readUInt32BE(at + offset);
      const path = fromBytes(Buffer.from(name, 'latin1'));
      found.set(path, {
        path,
        mode: field(24),
        size: field(36),
        oid: index.toString('hex', at + 40, at + 40 + hashLength),
      });
    });
  }
  return [...found.values()];
}

/** Sets or clears "assume unchanged" for these absolute paths in the bytes of an index. Gives those that it changed. */
export function markUnchanged(
  index: Buffer,
  { workTree, commonDir }: Repository,
  paths: string[],
  isOn: boolean,
): string[] {
  const hashLength = hashLengthOf(commonDir);
  const byName = new Map(paths.map((path) => [toBytes(path.slice(workTree.length + 1)).toString('latin1'), path]));
  const changed: string[] = [];
  forEachEntry(index, hashLength, (name, at) => {
    const [path, flags] = [byName.get(name), index.readUInt16BE(at + 40 + hashLength)];
    const isInConflict = (flags & 0x3000) !== 0;
    if (!path || isInConflict || isOn === ((flags & ASSUME_UNCHANGED) !== 0)) return;
    index.writeUInt16BE(flags ^ ASSUME_UNCHANGED, at + 40 + hashLength);
    changed.push(path);
  });
  if (changed.length === 0) return [];
  const checksum = createHash(hashLength === 32 ? 'sha256' : 'sha1').update(index.subarray(0, -hashLength));
  checksum.digest().copy(index, index.length - hashLength);
  return changed;
}

function hashLengthOf(commonDir: string): number {
  const isSha256 = (entry: Setting): boolean => keyOf(entry) === 'extensions.objectformat' && entry.value === 'sha256';
  return settingsIn(`${commonDir}/config`).some(isSha256) ? 32 : 20;
}

function forEachEntry(index: Buffer, hashLength: number, visit: (name: string, at: number) => void): void {
  if (index.length < 12 || index.toString('latin1', 0, 4) !== 'DIRC') return;
  const sharesPrefixes = index.readUInt32BE(4) === 4;
  let name = '';
  for (let [left, at] = [index.readUInt32BE(8), 12]; left > 0 && at + 44 + hashLength <= index.length; left--) {
    const flagsEnd = at + 42 + hashLength + (index.readUInt16BE(at + 40 + hashLength) & EXTENDED_FLAGS ? 2 : 0);
    const [dropped, start] = sharesPrefixes ? readVarint(index, flagsEnd) : [name.length, flagsEnd];
    const end = index.indexOf(0, start);
    if (end === -1 || end - start + name.length - dropped > 4096) return;
    name = name.slice(0, Math.max(0, name.length - dropped)) + index.toString('latin1', start, end);
    visit(name, at);
    at = sharesPrefixes ? end + 1 : at + ((end - at + 8) & ~7);
  }
}
