// Writing, linking and copying the store's files.
import { constants, fchmodSync, fstatSync, ftruncateSync, linkSync, statfsSync, writeSync } from 'node:fs';
import { UNWRITABLE, unless } from '../base/errors.js';
import { readAt, tryLstat, withDescriptor } from '../base/files.js';
import { fsPath } from '../base/names.js';
import { addon } from '../base/native.js';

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

export function withSource<T>(source: string, use: (descriptor: number) => T): T {
  return withDescriptor(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, use);
}

export function copyFile(source: string, destination: string): void {
  withSource(source, (from) => copyStart(from, fstatSync(from).size, destination));
}

/** Makes a new file, by a reflink if it can. A sparse one stays sparse. */
export function copyStart(from: number, length: number, destination: string): void {
  withDescriptor(destination, O_WRONLY | O_CREAT | O_EXCL, (to) => {
    fchmodSync(to, 0o600);
    if (!addon().tryReflink(from, to)) copyData(from, to, length);
    ftruncateSync(to, length);
  });
}

function copyData(from: number, to: number, length: number): void {
  const { size, blocks } = fstatSync(from);
  const disk = statfsSync(`/proc/self/fd/${to}`);
  // Trying would leave other programs with a full disk for a while. Some file systems tell no size.
  if (disk.blocks > 0 && Math.min(length, blocks * 512) > disk.bfree * disk.bsize)
    throw Object.assign(new Error('the disk has no room for a copy'), { code: 'ENOSPC' });
  const hole = blocks * 512 < size ? Buffer.alloc(PAGE) : undefined;
  for (let at = 0; at < length; at += STRETCH) {
    const bytes = readAt(from, at, STRETCH);
    if (!hole) writeAt(to, at, bytes);
    for (let start = 0; hole && start < bytes.length; start += PAGE) {
      const page = bytes.subarray(start, start + PAGE);
      if (!page.equals(hole)) writeAt(to, at + start, page);
    }
  }
}
