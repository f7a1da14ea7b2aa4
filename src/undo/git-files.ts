// The little that undo knows of git. It runs no git, and treats its files like any others.
import { sha256 } from '../base/hash.js';

const GIT_DIRECTORY = /^(.*?\.git)(?:\/|$)/s;
const STAT_BYTES = 40;
const [MODE_AT, EXTENDED_FLAGS, NAME_LENGTH, ASSUME_UNCHANGED] = [24, 0x4000, 0xfff, 0x8000];

/** The `.git`, or bare `NAME.git`, that a path lies in. */
export function gitDirectoryOf(path: string): string | undefined {
  return GIT_DIRECTORY.exec(path)?.[1];
}

/** An object or a pack. Any number of refs may rest on one. */
export function isGitObject(path: string): boolean {
  return /\.git\/(?:.*\/)?objects(?:\/(?:[\da-f]{2}|pack|info)(?:\/|$)|$)/s.test(path);
}

export function isGitIndex(path: string): boolean {
  return path.endsWith('/index') && gitDirectoryOf(path) !== undefined;
}

/** A digest of an index's entries and trees, without what `git status` refreshes or we mark. See gitformat-index(5). */
export function stagedDigest(index: Buffer): string | undefined {
  if (index.length < 12 || index.toString('latin1', 0, 4) !== 'DIRC') return undefined;
  const entries = withoutTimes(index, 20) ?? withoutTimes(index, 32);
  return entries && sha256(entries).slice(0, 24);
}

/** Undefined if the entries do not fit this length of hash. */
function withoutTimes(index: Buffer, hashLength: number): Buffer | undefined {
  const copy = Buffer.from(index);
  const sharesPrefixes = index.readUInt32BE(4) === 4;
  let at = 12;
  for (let [left, previous] = [index.readUInt32BE(8), 0]; left > 0; left--) {
    if (at + STAT_BYTES + hashLength + 2 > index.length) return undefined;
    const flags = index.readUInt16BE(at + STAT_BYTES + hashLength);
    let start = at + STAT_BYTES + hashLength + (flags & EXTENDED_FLAGS ? 4 : 2);
    let dropped = sharesPrefixes ? -1 : previous;
    for (let more = sharesPrefixes; more; start++) {
      const byte = index[start] ?? 0;
      [dropped, more] = [(dropped + 1) * 128 + (byte & 127), byte > 127];
    }
    const end = index.indexOf(0, start);
    previous += end - start - dropped;
    if (end === -1 || previous === 0 || Math.min(previous, NAME_LENGTH) !== (flags & NAME_LENGTH)) return undefined;
    copy.fill(0, at, at + MODE_AT).fill(0, at + MODE_AT + 4, at + STAT_BYTES);
    copy.writeUInt16BE(flags & ~ASSUME_UNCHANGED, at + STAT_BYTES + hashLength);
    at = sharesPrefixes ? end + 1 : at + ((end - at + 8) & ~7);
  }
  // The cached trees name objects too, so they must go back with those.
  const entries = copy.subarray(0, at);
  for (; at + 8 + hashLength <= index.length; at += 8 + index.readUInt32BE(at + 4)) {
    if (index.toString('latin1', at, at + 4) === 'TREE')
      return Buffer.concat([entries, index.subarray(at, at + 8 + index.readUInt32BE(at + 4))]);
  }
  return entries;
}
