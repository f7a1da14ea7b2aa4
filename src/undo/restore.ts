// Carries out a plan. Each path goes from one state to the other in one step, so an undo that is killed can be run again.
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  lchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { unless, unlessMissing } from '../base/expected.js';
import { O_PATH } from '../base/look.js';
import { fsPath, toBytes } from '../base/names.js';
import type { Plan } from './plan.js';
import { byPath, chunksOf, describe, isLeftOut, kindOf, parentIn, type State, stateOf } from './state.js';
import type { Store } from './store.js';
import { DRAFT_NAME } from './survey.js';

const { O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_WRONLY } = constants;

/** Reaches paths one name at a time from the workspace, so that no link leads out of it, even one made meanwhile. */
class Tree {
  /** The modes that directories get at the end. Until then they are open to their owner. */
  readonly modes = new Map<string, number>();
  readonly #held: { path: string; descriptor: number }[] = [];

  constructor(private readonly workspace: string) {}

  /** A name for the path that is valid until the next call. `name` replaces its last part. */
  locate(path: string, name: string = path.slice(path.lastIndexOf('/') + 1)): string | Buffer {
    return fsPath(path === '.' ? this.workspace : `/proc/self/fd/${this.#hold(parentIn(path))}/${name}`);
  }

  chmod(path: string, mode: number): void {
    const descriptor = openSync(this.locate(path), O_PATH | O_NOFOLLOW);
    try {
      if (!fstatSync(descriptor).isSymbolicLink()) chmodSync(`/proc/self/fd/${descriptor}`, mode);
    } finally {
      closeSync(descriptor);
    }
  }

  close(): void {
    try {
      // Reaching a directory may open those above it, which then join the list.
      for (const path of this.modes.keys()) this.locate(path);
      for (const [path, mode] of [...this.modes].sort(([a], [b]) => byPath(b, a))) this.chmod(path, mode);
    } finally {
      for (const { descriptor } of this.#held) closeSync(descriptor);
    }
  }

  #hold(directory: string): number {
    const depth = directory === '.' ? 0 : directory.split('/').length;
    const known = this.#held[depth];
    if (known?.path === directory) return known.descriptor;
    const descriptor = openSync(this.locate(directory), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    for (const old of this.#held.splice(depth, this.#held.length, { path: directory, descriptor }))
      closeSync(old.descriptor);
    const { mode, uid } = fstatSync(descriptor);
    if ((mode & 0o700) !== 0o700 && uid === process.getuid?.()) {
      if (!this.modes.has(directory)) this.modes.set(directory, mode & 0o7777);
      chmodSync(`/proc/self/fd/${descriptor}`, (mode | 0o700) & 0o7777);
    }
    return descriptor;
  }
}

/** `isHidden` files are written in place: a draft that a kill left behind would have a name that is not hidden. */
export async function restore(
  store: Store,
  { writes, moves }: Plan,
  isHidden: (path: string) => boolean,
): Promise<void> {
  const tree = new Tree(store.workspace);
  const sources = new Set(moves.values());
  const remove = (path: string, isDirectory: boolean): void => {
    unlessMissing(() => unlinkSync(tree.locate(isDirectory ? `${path}/${DRAFT_NAME}` : path)));
    if (!isDirectory) return;
    // A socket or a moved file may still be in it.
    if (unless(['ENOTEMPTY'], () => rmdirSync(tree.locate(path)) ?? true)) tree.modes.delete(path);
  };
  const isGoing = ([path, current, target]: Plan['writes'][number]): boolean =>
    current !== null &&
    !sources.has(path) &&
    (target === null || (kindOf(current) === 'directory') !== (kindOf(target) === 'directory'));
  try {
    for (const [path, current] of writes.filter(isGoing).reverse()) remove(path, kindOf(current) === 'directory');
    for (const [path, current, target] of writes) {
      if (target === null) continue;
      const { kind, mode, owner, data } = describe(target);
      const source = moves.get(path);
      if (source !== undefined) move(store.workspace, source, tree.locate(path));
      if (kind === 'directory') {
        if (kindOf(current) !== 'directory') mkdirSync(tree.locate(path), 0o700);
        chown(tree.locate(path), owner);
        tree.modes.set(path, mode);
      } else if (isLeftOut(target) || differsInModeOnly(current, target)) {
        tree.chmod(path, mode);
      } else {
        const draft = tree.locate(path, isHidden(path) ? undefined : DRAFT_NAME);
        unlessMissing(() => unlinkSync(draft));
        if (kind === 'link') symlinkSync(toBytes(data), draft);
        if (kind === 'link') chown(draft, owner);
        else writeFile(store, draft, target);
        renameSync(draft, tree.locate(path));
      }
      await store.pace();
    }
    const emptied =
      sources.size > 0
        ? writes.filter(([, current, target]) => kindOf(current) === 'directory' && target === null)
        : [];
    for (const [path] of emptied.reverse()) unlessMissing(() => remove(path, true));
  } finally {
    tree.close();
  }
}

function differsInModeOnly(current: State, target: string): boolean {
  return (
    kindOf(current) === 'file' && stateOf({ ...describe(current as string), mode: describe(target).mode }) === target
  );
}

function move(workspace: string, source: string, destination: string | Buffer): void {
  const from = new Tree(workspace);
  try {
    renameSync(from.locate(source), destination);
  } finally {
    from.close();
  }
}

/** The file gets the time of now, so that a build notices it. */
function writeFile({ objects }: Store, path: string | Buffer, state: string): void {
  const { mode, owner } = describe(state);
  const descriptor = openSync(path, O_WRONLY | O_CREAT | O_EXCL, 0o600);
  try {
    for (const id of chunksOf(state)) writeFileSync(descriptor, objects.get(id));
    chown(path, owner);
    fchmodSync(descriptor, mode);
  } finally {
    closeSync(descriptor);
  }
}

/** Only root can give a file away. For anyone else it becomes their own, as it would in a copy. */
function chown(path: string | Buffer, owner: string): void {
  const [uid = process.getuid?.(), gid = process.getgid?.()] = owner ? owner.split(':').map(Number) : [];
  unless(['EPERM', 'EINVAL', 'ENOTSUP'], () => lchownSync(path, uid ?? -1, gid ?? -1));
}
