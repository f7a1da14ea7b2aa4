// Reads git's index, as gitformat-index(5) describes it.
import { list, look, readRegular } from '../../base/look.js';
import { fromBytes, parentOf, toBytes } from '../../base/names.js';
import { keyOf } from './config.js';
import { type Repository, settingsIn } from './repository.js';

const LARGEST_INDEX = 2 ** 30;
const EXTENDED_FLAGS = 0x4000;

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
  const isSha256 = settingsIn(`${commonDir}/config`).some(
    (entry) => keyOf(entry) === 'extensions.objectformat' && entry.value === 'sha256',
  );
  const wanted = new Set(paths.map((path) => `/${toBytes(path).toString('latin1')}`));
  const isWanted = (name: string): boolean => name !== '/' && (wanted.has(name) || isWanted(parentOf(name)));
  const shared = list(gitDir).filter(({ name }) => name.startsWith('sharedindex.'));
  const found = new Map<string, TrackedFile>();
  for (const file of [...shared.map(({ name }) => name), 'index']) {
    const index = readRegular(`${gitDir}/${file}`, LARGEST_INDEX);
    if (!index) continue;
    forEachEntry(index, isSha256 ? 32 : 20, (name, at) => {
      if (!isWanted(`/${name}`) || /(?:^|\/)\.{0,2}(?:\/|$)/.test(name)) return;
      const field = (offset: number): number => index.readUInt32BE(at + offset);
      const path = fromBytes(Buffer.from(name, 'latin1'));
      found.set(path, {
        path,
        mode: field(24),
        size: field(36),
        oid: index.toString('hex', at + 40, at + (isSha256 ? 72 : 60)),
      });
    });
  }
  return [...found.values()];
}

function forEachEntry(index: Buffer, hashLength: number, visit: (name: string, at: number) => void): void {
  if (index.length < 12 || index.toString('latin1', 0, 4) !== 'DIRC') return;
  const sharesPrefixes = index.readUInt32BE(4) === 4;
  let name = '';
  for (let [left, at] = [index.readUInt32BE(8), 12]; left > 0 && at + 44 + hashLength <= index.length; left--) {
    let start = at + 42 + hashLength + (index.readUInt16BE(at + 40 + hashLength) & EXTENDED_FLAGS ? 2 : 0);
    let dropped = sharesPrefixes ? -1 : name.length;
    for (let more = sharesPrefixes; more; start++) {
      const byte = index[start] ?? 0;
      [dropped, more] = [(dropped + 1) * 128 + (byte & 127), byte > 127];
    }
    const end = index.indexOf(0, start);
    if (end === -1 || end - start + name.length - dropped > 4096) return;
    name = name.slice(0, Math.max(0, name.length - dropped)) + index.toString('latin1', start, end);
    visit(name, at);
    at = sharesPrefixes ? end + 1 : at + ((end - at + 8) & ~7);
  }
}
