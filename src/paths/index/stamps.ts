// A stamp changes whenever a directory gains, loses or renames an entry, or a file is written. No program can set one.

import { isOnLocalFileSystem } from '../../base/file-systems.js';
import { toBytes } from '../../base/names.js';
import { addon } from '../../base/native.js';
import { COARSE_TICK_MS, FINE_TICK_MS } from '../../base/time.js';

export const STAMP_BYTES = 40;
export const CURRENT_DIRECTORY = -100;

export function stampPaths(directory: number, paths: readonly string[]): Buffer {
  return paths.length > 0 ? addon().stampPaths(directory, toBytes(`${paths.join('\0')}\0`)) : Buffer.alloc(0);
}

export function stampAt(stamps: Buffer, index: number): Buffer {
  return stamps.subarray(index * STAMP_BYTES, (index + 1) * STAMP_BYTES);
}

/** Zeros for a path that is missing. */
export function linkCounts(paths: readonly string[]): { path: string; inode: number; links: number }[] {
  const stamps = stampPaths(CURRENT_DIRECTORY, paths);
  return paths.map((path, i) => ({
    path,
    inode: stampAt(stamps, i).readDoubleLE(8),
    links: linkCount(stampAt(stamps, i)),
  }));
}

function linkCount(stamp: Buffer): number {
  return stamp.readDoubleLE(32);
}

/** Makes a test of whether a stamp, taken after `takenAfter`, is sure to differ after any later change. */
export function stampJudge(takenAfter: number): (stamp: Buffer, path: string) => boolean {
  const devices = new Map<number, boolean>();
  return (stamp, path) => {
    const [device, seconds, nanoseconds] = [stamp.readDoubleLE(0), stamp.readDoubleLE(16), stamp.readDoubleLE(24)];
    if (linkCount(stamp) === 0) return false; // it is missing
    if (!devices.has(device)) devices.set(device, isOnLocalFileSystem(path));
    const age = takenAfter - (seconds * 1000 + nanoseconds / 1e6);
    return devices.get(device) === true && age > (nanoseconds === 0 ? COARSE_TICK_MS : FINE_TICK_MS);
  };
}
