// Reading and writing beside a running command, which may swap any name in its directories for a link.

import { randomBytes } from 'node:crypto';
import { closeSync, constants, fstatSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { UNREACHABLE, unless } from '../../base/expected.js';
import { sha256 } from '../../base/hash.js';
import { look, withDescriptor } from '../../base/look.js';
import { fromBytes, fsPath, parentOf, toBytes } from '../../base/names.js';
import { pause } from '../../base/time.js';
import type { Places } from '../../boundary/places.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';

const LARGEST_CONFIG = 2 ** 24;
const [LOCK_TRIES, LOCK_PAUSE_MS] = [50, 10];
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

function uniqueName(): string {
  return randomBytes(8).toString('hex');
}

/** The text of a regular file that the path itself is. */
export function readOwn(path: string): string | undefined {
  const read = (descriptor: number): string | undefined => {
    const stats = fstatSync(descriptor);
    return stats.isFile() && stats.size <= LARGEST_CONFIG ? fromBytes(readFileSync(descriptor)) : undefined;
  };
  return unless([...UNREACHABLE, 'ENXIO'], () => withDescriptor(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, read));
}

/** Replaces whatever has the name, whole or not at all. */
export function replaceFile(path: string, text: string, mode = 0o644): void {
  const temporary = fsPath(`${path}.${uniqueName()}`);
  try {
    writeFileSync(temporary, toBytes(text), { flag: 'wx', mode });
    renameSync(temporary, fsPath(path));
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Does the work under git's lock on a file. Undefined if another holds it for long. */
export function withGitLock<T>(path: string, work: () => T): T | undefined {
  const lockFile = fsPath(`${path}.lock`);
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    const lock = unless(['EEXIST'], () => openSync(lockFile, 'wx'));
    if (lock === undefined) {
      pause(LOCK_PAUSE_MS);
      continue;
    }
    try {
      return work();
    } finally {
      closeSync(lock);
      rmSync(lockFile, { force: true });
    }
  }
  return undefined;
}

export function identityOf(folder: string): string {
  const { ino, birthtimeMs } = look(folder) ?? {};
  return `${ino}-${birthtimeMs}-`;
}

/** Where the sandbox's own version of one of git's files is stored: see src/git/private-files.ts. */
export function privateFileOf(places: Places, path: string): string {
  return `${workspaceStateDir(places)}/git/private/${identityOf(parentOf(path))}${sha256(basename(path)).slice(0, 16)}.json`;
}
