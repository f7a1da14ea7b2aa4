// Stores a workspace's held changes, logs each, and keeps them in step with the tree.
import { Failure, UNWRITABLE, unless } from '../base/errors.js';
import { tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import type { Places } from '../boundary/places.js';
import { appendRecord } from '../log/append.js';
import type { Holder } from '../sandbox/monitor/drafts.js';
import type { Quarantined } from '../sandbox/part.js';
import { dropHeld, type HeldChange, hasLapsed, hold, idOfAll, type Proposal, storedChanges } from './store.js';

export type Wanted = Omit<Proposal, 'workspace'>;

export function holderFor(places: Places): Holder {
  return {
    hold: (path, proposed) => holdChange(places, { path, proposed }),
    drop: ({ change }) => dropHeld(places.stateDir, change),
  };
}

/** It takes the place of an earlier change to the same file or settings. */
export function holdChange(places: Places, wanted: Wanted): Quarantined {
  const [{ stateDir, workspace }, { path, group }] = [places, wanted];
  const { id, keptAt } = hold(stateDir, { workspace, folder: tryLstat(parentOf(path)) && parentOf(path), ...wanted });
  const namesIn = ({ settings }: Wanted): string => String(settings?.map(([name]) => name));
  dropChanges(places, path, (other) => other.id !== id && namesIn(other) === namesIn(wanted));
  const held = { path, keptAt, change: group ?? id };
  try {
    unless(UNWRITABLE, () => appendRecord(stateDir, { type: 'held-back', workspace, quarantined: [held] }));
  } catch (error) {
    // The outcome's record then fails too, and says so.
    if (!(error instanceof Failure)) throw error;
  }
  return held;
}

/** They wait as one ask. */
export function holdTogether(places: Places, all: Wanted[]): Quarantined[] {
  const group = all.length > 1 ? idOfAll(all) : undefined;
  return all.map((wanted) => holdChange(places, { ...wanted, group }));
}

export function dropLapsed(places: Places): void {
  dropChanges(places, undefined, hasLapsed);
}

/** Without a path, of any. What may be the operator's own work is left to them. */
export function dropChanges(
  { stateDir, workspace }: Places,
  path: string | undefined,
  isDone: (change: HeldChange) => boolean = () => true,
): void {
  for (const change of storedChanges(stateDir, path))
    if (change.workspace === workspace && !change.inDoubt && isDone(change)) dropHeld(stateDir, change.id);
}

/** After a folder has moved. */
export function moveChanges(places: Places, from: string, to: string): Quarantined[] {
  const moved = (path: string): string => (isWithin(path, from) ? to + path.slice(from.length) : path);
  const within = storedChanges(places.stateDir).filter(({ path }) => isWithin(parentOf(path), from));
  return within.map(({ id, path, proposed, folder, settings, isMarked }) => {
    const held = holdChange(places, {
      path: moved(path),
      proposed,
      folder: folder && moved(folder),
      settings,
      isMarked,
    });
    dropHeld(places.stateDir, id);
    return held;
  });
}
