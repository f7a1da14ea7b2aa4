// With core.splitIndex, an index holds only its differences from a shared one. This joins the two, as git reads them.
import { list, readRegular, untracked } from '../../base/files.js';
import { EXTENDED_FLAGS, type IndexEntry, LARGEST_INDEX, NAME_LENGTH, parseIndex } from './index-file.js';

/** Anything else is returned as it is. The result's checksum is zero, which git takes for none. */
export function joinedIndex(bytes: Buffer, gitDir: string): Buffer {
  // The listing only saves parsing, and changes with each lock that git takes.
  const mayBeSplit = untracked(() => list(gitDir)).some(({ name }) => name.startsWith('sharedindex.'));
  const index = mayBeSplit ? parseIndex(bytes, () => true) : undefined;
  const link = index?.staged.find((part) => part.toString('latin1', 0, 4) === 'link');
  if (!index || !link) return bytes;
  const { hashLength, entries } = index;
  const file = `${gitDir}/sharedindex.${link.toString('hex', 8, 8 + hashLength)}`;
  const shared = parseIndex(readRegular(file, LARGEST_INDEX) ?? Buffer.of(), () => true)?.entries ?? [];
  const [deleted, rest] = readBitmap(link.subarray(8 + hashLength), shared.length);
  const [replaced] = readBitmap(rest, shared.length);
  // The replacements come first, and have no names.
  const own = entries.values();
  const kept = shared.flatMap((entry, position) => {
    const record = replaced.has(position) ? own.next().value?.record : entry.record;
    return record && !deleted.has(position) ? { name: entry.name, record } : [];
  });
  const byKey = new Map([...kept, ...own].map((entry) => [`${entry.name}\0${stageOf(entry)}`, entry]));
  const header = Buffer.from('DIRC\0\0\0\x03\0\0\0\0');
  header.writeUInt32BE(byKey.size, 8);
  const sorted = [...byKey.keys()].sort().map((key) => encode(byKey.get(key) as IndexEntry));
  return Buffer.concat([header, ...sorted, Buffer.alloc(hashLength)]);
}

const stageOf = ({ record }: IndexEntry): number => (record.readUInt16BE(record.length - 2) >> 12) & 3;

function encode({ name, record }: IndexEntry): Buffer {
  const flags = record.readUInt16BE(record.length - 2);
  const nameAt = record.length + (flags & EXTENDED_FLAGS ? 2 : 0);
  const bytes = Buffer.alloc((nameAt + name.length + 8) & ~7);
  Buffer.from(record.buffer, record.byteOffset, nameAt).copy(bytes);
  bytes.writeUInt16BE((flags & ~NAME_LENGTH) | Math.min(name.length, NAME_LENGTH), record.length - 2);
  bytes.write(name, nameAt, 'latin1');
  return bytes;
}

/** The bits below `count` that an EWAH bitmap sets, and the bytes after it. Each marker word has a run and counts literals. */
function readBitmap(bytes: Buffer, count: number): [Set<number>, Buffer] {
  const end = bytes.length < 8 ? 0 : Math.min(8 + 8 * bytes.readUInt32BE(4), bytes.length - 4);
  const set = new Set<number>();
  for (let [at, position, literals] = [8, 0, 0]; at + 8 <= end; at += 8) {
    const [word, isLiteral] = [bytes.readBigUInt64BE(at), literals > 0];
    const length = isLiteral ? 64 : 64 * Number((word >> 1n) & 0xffffffffn);
    for (let bit = 0; bit < length && position < count; bit++, position++)
      if ((isLiteral ? word >> BigInt(bit) : word) & 1n) set.add(position);
    literals = isLiteral ? literals - 1 : Number(word >> 33n);
  }
  return [set, bytes.subarray(end + 4)];
}
