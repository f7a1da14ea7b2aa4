// The calls that would make a name or change a file's content, as the parts of a sandbox are shown them.
import type { Stats } from 'node:fs';
import { look } from '../base/look.js';
import { fromBytes, toBytes } from '../base/names.js';
import type { FileCall } from '../base/native.js';
import { Reuse } from '../base/reuse.js';
import type { PathSet } from '../boundary/path-set.js';

const RENAME_EXCHANGE = 2;

/** What a call says that it will do. It may still fail, and a hostile program can make it do something else. */
export interface Write {
  /** `node` makes a FIFO or an empty file. */
  kind: FileCall['kind'];
  /** As the sandbox names it, with the symlinks resolved that the call would follow. */
  path: string;
  /** The path that is renamed or linked, or a symlink's text. */
  source: string;
  /** Those of open(2), renameat2(2) or linkat(2). */
  flags: number;
  mode: number;
  /** The calling thread. */
  pid: number;
  /** What is at the path, and at a rename's or link's source, before the call. */
  before: Stats | undefined;
  sourceBefore: Stats | undefined;
  /** A name by which we reach what the sandbox has at a real path. */
  inside(path: string): string;
}

export interface Refusal {
  errno: number;
  /** For the caller's stderr. */
  message?: string;
}

/** Answers an open with another file. The descriptor is closed afterwards. */
export interface Diversion {
  descriptor: number;
}

export interface WriteWatcher {
  /** It is shown at least the calls whose path or source these cover, every symlink, and every rename of a directory. */
  paths: PathSet[];
  /** Runs while the kernel holds the call. Undefined lets it go on, to the next part and then to the kernel. */
  before(write: Write): Refusal | Diversion | undefined;
}

/** A call that exchanges two names is two renames. */
export function writesOf({ kind, flags, mode, ...call }: FileCall, pid: number, root: number): Write[] {
  const inside = (path: string): string => `/proc/self/fd/${root}${path}`;
  const write = (path: string, source: string): Write => ({
    ...{ kind, path, source, flags, mode, pid, inside },
    before: look(inside(path)),
    sourceBefore: kind === 'rename' || kind === 'link' ? look(inside(source)) : undefined,
  });
  const [path, source] = [fromBytes(call.path), fromBytes(call.source)];
  return [write(path, source), ...(kind === 'rename' && flags & RENAME_EXCHANGE ? [write(source, path)] : [])];
}

const nameLists = new Reuse<Buffer>();

/** The names that can matter, for listener.c. It knows only stars and ASCII, so a star stands for all else. */
export function watchedNames(watchers: WriteWatcher[]): Buffer {
  const sets = watchers.flatMap(({ paths }) => paths);
  return nameLists.get(sets, () => {
    const globs = sets.flatMap(({ lastNames }) => lastNames);
    const simple = globs.map((glob) => glob.normalize().replace(/\[.*\]|[?\\[]|[^ -~]+/gs, '*'));
    return toBytes([...new Set(simple), ''].join('\0'));
  });
}
