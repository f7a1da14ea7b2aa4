// What an undo would write, and what stands in its way. This touches nothing.
import { gitDirectoryOf, isGitObject } from './git-files.js';
import type { Manifest } from './manifest.js';
import { netChanges } from './record.js';
import type { Secrecy } from './secrecy.js';
import type { Act } from './select.js';
import {
  ancestorsOf,
  byPath,
  type Change,
  describe,
  isLeftOut,
  isWork,
  kindOf,
  type LeftOut,
  meaningOf,
  parentIn,
  type State,
} from './state.js';
import type { Step } from './store.js';

/** Why a path stays as it is. */
export type Reason = LeftOut | 'held back' | 'moved secret' | 'protected' | 'not empty';

export interface Plan {
  /** Each path from its state now to the one to put back, parents first. */
  writes: Change[];
  /** For what was left out but only renamed: where it is now, by where it was. */
  moves: Map<string, string>;
  /** The paths at which later work would be overwritten. */
  conflicts: string[];
  kept: Map<string, Reason>;
}

export interface PlanOptions {
  force?: boolean;
  /** Only some paths of the acts were chosen. */
  isPartial?: boolean;
  secrecy: Pick<Secrecy, 'wasHeldBack' | 'isMovedSecret'>;
  /** For a caller who may be the agent. */
  isProtected?(change: Change): boolean;
}

export function planUndo(manifest: Manifest, steps: Step[], acts: Act[], options: PlanOptions): Plan {
  const now = (path: string): State => manifest.get(path)?.state ?? null;
  const { targets, conflicts } = targetsOf(acts, now);
  keepNeededObjects(targets, steps, acts, options.isPartial);
  for (const [path, target] of targets) {
    for (const above of target === null ? [] : ancestorsOf(path)) {
      if (targets.has(above) || kindOf(now(above)) === 'directory') break;
      // It was removed later, or something else has its name.
      if (now(above) !== null) conflicts.add(above);
      targets.set(above, 'directory 755  ');
    }
  }
  for (const [path, target] of targets) {
    if (target === null || isLeftOut(target) || kindOf(target) === 'directory') continue;
    // A file cannot return while later work fills a directory of its name.
    for (const inner of beneath(manifest, path))
      if (!targets.has(inner) && conflicts.add(inner)) targets.set(inner, null);
  }

  const all = Array.from(targets, ([path, target]): Change => [path, now(path), target]).sort(([a], [b]) =>
    byPath(a, b),
  );
  const differing = all.filter(([, current, target]) => current !== target);
  const moves = movesIn(differing, options);
  const kept = keptIn(differing, moves, options);
  const isWritten = ([path]: Change): boolean => !kept.has(path) && !ancestorsOf(path).some((above) => kept.has(above));
  const writes = withoutFilledDirectories(differing.filter(isWritten), manifest, kept);
  return { writes, moves, kept, conflicts: writes.map(([path]) => path).filter((path) => conflicts.has(path)) };
}

/** A path holds later work if it has a state, between the acts or after them, that none of them gave it. */
function targetsOf(acts: Act[], now: (path: string) => State): { targets: Map<string, State>; conflicts: Set<string> } {
  const [targets, conflicts] = [new Map<string, State>(), new Set<string>()];
  const known = new Map<string, Set<State>>();
  // A directory's mode is no work, and an undo that was killed may have left it different.
  const gist = (state: State): State => (kindOf(state) === 'directory' ? 'directory' : meaningOf(state));
  const changed = new Set(acts.flatMap(({ changes }) => changes.filter(isWork).map(([path]) => path)));
  for (const { changes, unended } of acts) {
    for (const [path, before, after] of changes) {
      // A refreshed index goes back too, if that loses nothing.
      if (!changed.has(path) && gist(now(path)) !== gist(before)) continue;
      if (!targets.has(path)) targets.set(path, before);
      const states = known.get(path) ?? new Set([gist(before)]);
      if (unended || !states.has(gist(before))) conflicts.add(path);
      known.set(path, states.add(gist(after)));
      // A file and a directory cannot be swapped in one step.
      if ((gist(before) === 'directory') !== (gist(after) === 'directory')) states.add(null);
    }
  }
  for (const [path, states] of known) if (!states.has(gist(now(path))) && !isLeftOut(now(path))) conflicts.add(path);
  return { targets, conflicts };
}

/** A later commit, branch or stash may rest on an object that the acts added. Spare objects do no harm. */
function keepNeededObjects(targets: Map<string, State>, steps: Step[], acts: Act[], isPartial = false): void {
  const first = steps.findIndex((step) => acts.some(({ id }) => id === step.id));
  const staying = netChanges(steps.slice(first)).filter(
    (change) => isWork(change) && !isGitObject(change[0]) && targets.get(change[0]) !== change[1],
  );
  const inUse = new Set(staying.map(([path]) => gitDirectoryOf(path)));
  for (const [path, target] of targets) {
    if (target === null && isGitObject(path) && (isPartial || inUse.has(gitDirectoryOf(path)))) targets.delete(path);
  }
}

function* beneath(manifest: Manifest, directory: string): Generator<string> {
  if (kindOf(manifest.get(directory)?.state) !== 'directory') return;
  for (const child of manifest.children(directory)) {
    yield child;
    yield* beneath(manifest, child);
  }
}

function fingerprint(state: State): string {
  return isLeftOut(state) ? describe(state as string).data : '';
}

function movesIn(changes: Change[], { isProtected }: PlanOptions): Plan['moves'] {
  const sources = new Map(
    changes.filter(([, , target]) => target === null).map(([path, current]) => [fingerprint(current), path]),
  );
  const moves: Plan['moves'] = new Map();
  // Nothing is known of what lies in a moved tree, so it may hold something protected.
  for (const [path, current, target] of isProtected ? [] : changes) {
    const source = current === null && fingerprint(target) && sources.get(fingerprint(target));
    if (source && sources.delete(fingerprint(target))) moves.set(path, source);
  }
  return moves;
}

function keptIn(changes: Change[], moves: Plan['moves'], { force, isProtected, secrecy }: PlanOptions): Plan['kept'] {
  const sources = new Set(moves.values());
  const reasonFor = (change: Change): Reason | undefined => {
    const [path, current, target] = change;
    if (target !== null && secrecy.wasHeldBack(path, target)) return 'held back';
    if (isProtected?.(change)) return 'protected';
    if (current === null && !force && secrecy.isMovedSecret(path)) return 'moved secret';
    const differsInModeOnly = fingerprint(target) !== '' && fingerprint(target) === fingerprint(current);
    if (moves.has(path) || sources.has(path) || differsInModeOnly) return undefined;
    if (isLeftOut(target)) return kindOf(target) as LeftOut;
    // It may be the only copy of something, as after `gzip`, and could not be brought back.
    const kind = kindOf(current) as LeftOut;
    const mayGo = kind === 'special' || (force && (kind === 'large' || kind === 'full'));
    return isLeftOut(current) && !mayGo ? kind : undefined;
  };
  const kept: Plan['kept'] = new Map();
  for (const change of changes) {
    const reason = ancestorsOf(change[0]).some((above) => kept.has(above)) ? undefined : reasonFor(change);
    if (reason) kept.set(change[0], reason);
  }
  return kept;
}

/** A directory stays while anything in it does. */
function withoutFilledDirectories(writes: Change[], manifest: Manifest, kept: Plan['kept']): Change[] {
  const [going, explained] = [new Set<string>(), new Set([...kept.keys()].map(parentIn))];
  const mayBeWritten = ([path, current, target]: Change): boolean => {
    const isRemoved = kindOf(current) === 'directory' && kindOf(target) !== 'directory';
    if (isRemoved && [...manifest.children(path)].some((child) => !going.has(child))) {
      if (target !== null || !(explained.has(path) || gitDirectoryOf(path))) kept.set(path, 'not empty');
      explained.add(parentIn(path));
      return false;
    }
    if (target === null) going.add(path);
    return true;
  };
  return writes.toReversed().filter(mayBeWritten).reverse();
}
