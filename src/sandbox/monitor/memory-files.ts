// The files in memory that a command gets in place of the host's.

import {
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  futimesSync,
  openSync,
  readSync,
  type Stats,
  writeFileSync,
} from 'node:fs';
import { LRUCache } from 'lru-cache';
import type { FileEntry } from '../../base/entry.js';
import { sha256 } from '../../base/hash.js';
import { addon } from '../../base/native.js';

const MOST_VIEWS = 32;

/** A read-only descriptor of a new file that can be opened again for writing. */
export function writableCopy({ content, mode, times }: FileEntry): number {
  const made = addon().scratchFile();
  try {
    writeFileSync(made, content);
    const descriptor = openSync(`/proc/self/fd/${made}`, 'r');
    fchmodSync(made, mode);
    if (times) futimesSync(made, ...times);
    return descriptor;
  } finally {
    closeSync(made);
  }
}

/** A new descriptor of the same file, with a position of its own, whatever its mode allows. */
export function reopen(descriptor: number, flags: number = constants.O_RDONLY): number {
  const { mode } = fstatSync(descriptor);
  if ((mode & 0o600) === 0o600) return openSync(`/proc/self/fd/${descriptor}`, flags);
  fchmodSync(descriptor, mode | 0o600);
  try {
    return openSync(`/proc/self/fd/${descriptor}`, flags);
  } finally {
    fchmodSync(descriptor, mode);
  }
}

export function entryIn(descriptor: number): FileEntry {
  const { size, mode, atimeMs, mtimeMs } = fstatSync(descriptor);
  const content = Buffer.allocUnsafe(size);
  const length = readSync(descriptor, content, 0, size, 0);
  return {
    kind: 'file',
    content: content.subarray(0, length),
    mode: mode & 0o777,
    times: [atimeMs / 1000, mtimeMs / 1000],
  };
}

/** `cp` looks at a file and then opens it, and wants the same inode. So the latest views are kept. */
export class ViewFiles {
  readonly #kept = new LRUCache<string, number>({ max: MOST_VIEWS, dispose: (descriptor) => closeSync(descriptor) });

  /** `stats` are those of the host's file, if there is one. */
  open(path: string, { content, mode, times }: FileEntry, stats: Stats | undefined): number {
    const key = `${path}\0${mode} ${stats?.mtimeMs} ${sha256(content)}`;
    let descriptor = this.#kept.get(key);
    if (descriptor === undefined) {
      descriptor = addon().memoryFile(content);
      fchmodSync(descriptor, mode);
      if (times) futimesSync(descriptor, ...times);
      else if (stats) futimesSync(descriptor, stats.atime, stats.mtime);
      this.#kept.set(key, descriptor);
    }
    return reopen(descriptor);
  }

  close(): void {
    this.#kept.clear();
  }
}
