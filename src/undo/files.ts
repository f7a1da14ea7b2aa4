// Writing, linking and copying the store's files.
import { constants, fchmodSync, fstatSync, ftruncateSync, linkSync, writeSync } from 'node:fs';
import { UNWRITABLE, unless } from '../base/errors.js';
import { readAt, tryLstat, withDescriptor } from '../base/files.js';
import { fsPath } from '../base/names.js';

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;
export const STRETCH: number = 2 ** 20;
export const PAGE = 4096;

export function writeAt(descriptor: number, position: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(descriptor, bytes, done, undefined, position + done);
}

/** Links a file that has only one name. False if it has more, or cannot be linked there. */
export function linkSole(source: string, destination: string): boolean {
  const link = (): boolean => linkSync(fsPath(source), destination) ?? true;
  return tryLstat(source)?.nlink === 1 && unless([...UNWRITABLE, 'EXDEV', 'ENOTSUP'], link) === true;
}

/** Makes a new file, of the source's first `length` bytes. A sparse one stays sparse. */
export function copyFile(source: string, destination: string, length?: number): void {
  const copy = (from: number, to: number): void => {
    const stats = fstatSync(from);
    const size = length ?? stats.size;
    const hole = stats.blocks * 512 < stats.size ? Buffer.alloc(PAGE) : undefined;
    for (let at = 0; at < size; at += STRETCH) {
      const bytes = readAt(from, at, STRETCH);
      if (!hole) writeAt(to, at, bytes);
      for (let start = 0; hole && start < bytes.length; start += PAGE) {
        const page = bytes.subarray(start, start + PAGE);
        if (!page.equals(hole)) writeAt(to, at + start, page);
      }
    }
    ftruncateSync(to, size);
  };
  withDescriptor(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (from) =>
    withDescriptor(destination, O_WRONLY | O_CREAT | O_EXCL, (to) => {
      fchmodSync(to, 0o600);
      copy(from, to);
    }),
  );
}
