import { isUtf8 } from 'node:buffer';
import { closeSync, constants, fstatSync, openSync, readFileSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, Failure, messageOf } from '../base/failure.js';
import { packageRoot } from '../base/package.js';

export interface Source {
  path: string;
  text: string;
}

export const SHIPPED_BOUNDARY: string = join(packageRoot, 'install', 'dsh-security-boundary.yaml');

const LARGEST_FILE = 1024 * 1024;

/**
 * Reads a boundary file, refusing one that others can change. A workspace's file may belong to anyone, since it
 * can only tighten, but may not be a symlink: an error message could then quote any file of the host.
 */
export function readSource(path: string, role: 'operator' | 'workspace' = 'operator'): Source {
  let descriptor: number;
  try {
    descriptor = openSync(
      path,
      constants.O_RDONLY | constants.O_NONBLOCK | (role === 'workspace' ? constants.O_NOFOLLOW : 0),
    );
  } catch (error) {
    if (errorCode(error) === 'ENOENT') {
      throw new Failure(
        `the boundary ${path} does not exist`,
        'correct the path, or write one with `agint-guard init`',
      );
    }
    throw new Failure(
      `cannot read the boundary ${path}: ${errorCode(error) === 'ELOOP' ? 'it is a symlink' : messageOf(error)}`,
    );
  }
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new Failure(`the boundary ${path} is not a regular file`);
    if (stats.size > LARGEST_FILE) throw new Failure(`the boundary ${path} is larger than the limit of 1 MiB`);
    if (process.platform !== 'win32') requireProtected(path, stats, role === 'operator' && path !== SHIPPED_BOUNDARY);
    return { path, text: decode(path, readFileSync(descriptor)) };
  } finally {
    closeSync(descriptor);
  }
}

function decode(path: string, bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  throw new Failure(`the boundary ${path} is not UTF-8 text`, 'save it as UTF-8');
}

function requireProtected(path: string, file: Stats, isOperators: boolean): void {
  const user = process.getuid?.();
  // Many systems give each user a group of their own, and make every new file writable by it.
  const hasOwnGroup = file.uid !== 0 && file.uid === file.gid && file.uid < 65534;
  if (file.mode & 0o002 || (isOperators && file.mode & 0o020 && !hasOwnGroup)) {
    throw new Failure(`others can write the boundary ${path}`, `run: chmod go-w ${path}`);
  }
  if (!isOperators) return;
  if (file.uid !== 0 && file.uid !== user) {
    throw new Failure(`the boundary ${path} belongs to another user, who can write it`, "make it yours or root's");
  }
  const { mode } = statSync(dirname(path));
  if (mode & 0o002 && !(mode & 0o1000)) {
    throw new Failure(
      `others can replace the boundary ${path}: they can write its directory`,
      `run: chmod o-w ${dirname(path)}`,
    );
  }
}
