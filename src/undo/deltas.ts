// Keeps a file's content as the pages in which it differs from a later version. Each page follows its offset.
import { constants, fsyncSync, ftruncateSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { UNWRITABLE, unless } from '../base/errors.js';
import { readAt, withDescriptor } from '../base/files.js';
import { copyStart, PAGE, STRETCH, writeAt } from './files.js';

const { O_CREAT, O_RDONLY, O_TRUNC, O_WRONLY } = constants;
const OFFSET_BYTES = 6;
/** A delta is named by its version, this, and the version that it rests on. */
export const ON = '@';

/** Where content is. With `deltas`, the nearest to `file` first, it has to be built, and may be only the start of that. */
export interface Source {
  file: string;
  deltas?: string[];
  /** What `file` was found to be, if it lies in the tree and not in the store. */
  version?: string;
}

/** Replaces `file` by a delta on `base`, unless that takes more than `most` bytes. Gives the delta's size. */
export function shrink(file: string, base: string, baseVersion: string, most: number): number | undefined {
  const partial = `${file}.partial`;
  const compare = (old: number, later: number, delta: number): number | undefined => {
    let size = 0;
    for (let at = 0, bytes = readAt(old, 0, STRETCH); bytes.length > 0; bytes = readAt(old, at, STRETCH)) {
      const others = readAt(later, at, STRETCH);
      for (let start = bytes.equals(others) ? STRETCH : 0; start < bytes.length; start += PAGE) {
        const page = bytes.subarray(start, start + PAGE);
        if (page.equals(others.subarray(start, start + page.length))) continue;
        const entry = Buffer.concat([Buffer.alloc(OFFSET_BYTES), page]);
        entry.writeUIntLE(at + start, 0, OFFSET_BYTES);
        size += entry.length;
        if (size > most) return undefined;
        writeFileSync(delta, entry);
      }
      at += STRETCH;
    }
    // Nothing would show that a power cut had shortened it.
    fsyncSync(delta);
    return size;
  };
  const size = unless(UNWRITABLE, () =>
    withDescriptor(file, O_RDONLY, (old) =>
      withDescriptor(base, O_RDONLY, (later) =>
        withDescriptor(partial, O_WRONLY | O_CREAT | O_TRUNC, (delta) => compare(old, later, delta)),
      ),
    ),
  );
  if (size !== undefined) renameSync(partial, file + ON + baseVersion);
  rmSync(size === undefined ? partial : file, { force: true });
  return size;
}

/** Makes a new file of `size` bytes. */
export function rebuild(base: number, deltas: string[], size: number, destination: string): void {
  copyStart(base, size, destination);
  withDescriptor(destination, O_WRONLY, (whole) => {
    for (const delta of deltas)
      withDescriptor(delta, O_RDONLY, (pages) => {
        const entryAt = (at: number): Buffer => readAt(pages, at, OFFSET_BYTES + PAGE);
        for (let at = 0, entry = entryAt(0); entry.length > 0; at += entry.length, entry = entryAt(at))
          writeAt(whole, entry.readUIntLE(0, OFFSET_BYTES), entry.subarray(OFFSET_BYTES));
      });
    ftruncateSync(whole, size);
  });
}
