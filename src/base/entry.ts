// Reading and replacing one name in a tree that commands can write, without following any link that they planted.
import {
  chmodSync,
  constants,
  fchmodSync,
  fstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename } from 'node:path';
import { UNREACHABLE, unless, unlessMissing } from './expected.js';
import { sha256 } from './hash.js';
import { linkTarget, look, O_PATH, withDescriptor } from './look.js';
import { fromBytes, fsPath, parentOf } from './names.js';

export const LARGEST_ENTRY: number = 16 * 2 ** 20;
const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDONLY, O_WRONLY } = constants;

export type Entry =
  { kind: 'file'; content: Buffer; mode: number } | { kind: 'symlink'; target: string } | { kind: 'absent' };

export const ABSENT: Entry = { kind: 'absent' };

export function digestOf(entry: Entry): string {
  return entry.kind === 'file' ? sha256(entry.content) : entry.kind === 'symlink' ? `-> ${entry.target}` : 'absent';
}

/** Undefined for anything else, and for a file that is too large or unreadable. */
export function readEntry(path: string): Entry | undefined {
  const stats = look(path);
  if (!stats) return ABSENT;
  const read = (name: string): Entry | undefined => {
    const target = linkTarget(name);
    if (target !== undefined) return { kind: 'symlink', target };
    if (!stats.isFile()) return undefined;
    return withDescriptor(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, (descriptor) => {
      const opened = fstatSync(descriptor);
      if (!opened.isFile() || opened.size > LARGEST_ENTRY) return undefined;
      return { kind: 'file', content: readFileSync(descriptor), mode: opened.mode & 0o777 };
    });
  };
  // A command can hold a lease on the file, or swap it for a socket.
  return unless([...UNREACHABLE, 'EAGAIN', 'ENXIO'], () =>
    inDirectory(parentOf(path), (parent) => read(`${parent}/${basename(path)}`)),
  );
}

/** Replaces what is at a real path in one step, and makes its directories if need be. */
export function writeEntry(path: string, entry: Entry): void {
  if (entry.kind !== 'absent') makeDirectories(parentOf(path));
  else if (!look(path)) return;
  changeName(path, (name) => {
    if (entry.kind === 'absent') return unlessMissing(() => unlinkSync(fsPath(name)));
    const draft = `${parentOf(name)}/.agint-${Math.random().toString(36).slice(2)}`;
    try {
      if (entry.kind === 'symlink') symlinkSync(fsPath(entry.target), draft);
      else {
        withDescriptor(draft, O_WRONLY | O_CREAT | O_EXCL, (descriptor) => {
          fchmodSync(descriptor, entry.mode);
          writeFileSync(descriptor, entry.content);
        });
      }
      renameSync(draft, fsPath(name));
    } finally {
      unlessMissing(() => unlinkSync(draft));
    }
  });
}

/** Gives `change` a name for the path. Taking away a directory's write permission does not stand in its way. */
export function changeName(path: string, change: (name: string) => void): void {
  inDirectory(parentOf(path), (parent) => {
    const { mode } = statSync(parent);
    const setMode = (wanted: number): void => {
      if ((mode & 0o300) !== 0o300) unless(['EPERM', 'EROFS'], () => chmodSync(parent, wanted));
    };
    setMode(mode | 0o300);
    try {
      change(`${parent}/${basename(path)}`);
    } finally {
      setMode(mode);
    }
  });
}

/** A command may be swapping directories for links, so this one is held open and checked. `act` gets a name for it. */
export function inDirectory<T>(directory: string, act: (name: string) => T): T {
  return withDescriptor(directory, O_PATH | O_DIRECTORY, (descriptor) => {
    const name = process.platform === 'linux' ? `/proc/self/fd/${descriptor}` : directory;
    if (name === directory || fromBytes(readlinkSync(name, 'buffer')) === directory) return act(name);
    throw Object.assign(new Error(`${directory} leads elsewhere through a symlink`), { code: 'ELOOP' });
  });
}

function makeDirectories(directory: string): void {
  if (look(directory)) return;
  makeDirectories(parentOf(directory));
  changeName(directory, (name) => unless(['EEXIST'], () => mkdirSync(fsPath(name))));
}
