// Files in a directory that commands can write, reached from outside the sandbox. A command can plant a link at any
// step and at any moment, so each step is opened from the one before, and no link is followed.
import {
  closeSync,
  constants,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { UNREACHABLE, unless } from '../base/expected.js';
import { withDescriptor } from '../base/look.js';

export const LARGEST_COPY: number = 64 * 2 ** 20;

const { O_RDONLY, O_WRONLY, O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const NOT_A_FILE = [...UNREACHABLE, 'EISDIR', 'ENXIO'];

/** Gives `use` a name for `root + path` in which only the last part can still be a link. */
function beneath<T>(root: string, path: string, makesFolders: boolean, use: (file: string) => T): T | undefined {
  const names = path.split('/').filter(Boolean);
  const descend = (place: string, [name, ...rest]: string[]): T => {
    if (name === undefined) return use(place);
    if (makesFolders) unless(['EEXIST'], () => mkdirSync(place, { recursive: place === root, mode: 0o700 }));
    const flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW;
    return withDescriptor(place, flags, (folder) => descend(`/proc/self/fd/${folder}/${name}`, rest));
  };
  return unless(NOT_A_FILE, () => descend(root, names));
}

export function readBeneath(root: string, path: string): Buffer | undefined {
  return beneath(root, path, false, (file) =>
    withDescriptor(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (descriptor) => {
      const stats = fstatSync(descriptor);
      return stats.isFile() && stats.size <= LARGEST_COPY ? readFileSync(descriptor) : undefined;
    }),
  );
}

/** Writes in place, so the file keeps its mode. False if something else than a file is in the way. */
export function writeBeneath(root: string, path: string, content: Buffer): boolean {
  const write = (file: string): boolean => {
    const descriptor = openSync(file, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o644);
    try {
      if (!fstatSync(descriptor).isFile()) return false;
      ftruncateSync(descriptor);
      writeFileSync(descriptor, content);
      return true;
    } finally {
      closeSync(descriptor);
    }
  };
  return beneath(root, path, true, write) ?? false;
}

export function removeBeneath(root: string, path: string): void {
  beneath(root, path, false, unlinkSync);
}
