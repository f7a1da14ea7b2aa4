// Takes changes out of a tree. Each is stored and logged first, so that nothing is moved without a record.
import { renameSync } from 'node:fs';
import { basename } from 'node:path';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { Failure } from '../../base/failure.js';
import { look } from '../../base/look.js';
import { fsPath, parentOf } from '../../base/names.js';
import type { Places } from '../../boundary/places.js';
import { appendRecord } from '../../log/append.js';
import { ABSENT, changeName, type Entry, readEntry, writeEntry } from '../../protect/held/entry.js';
import { hold } from '../../protect/held/store.js';
import type { Quarantined } from '../part.js';
import { SET_ASIDE } from './listing.js';

const UNCHANGEABLE = [...UNWRITABLE, 'EBUSY', 'ENOTEMPTY'];

export interface Suspect {
  path: string;
  /** Those that are not trusted. */
  marks: string[];
  /** What is to be left at the path. */
  replacement: Entry;
  inDoubt: boolean;
}

export function holdBack(places: Places, suspects: Suspect[]): Quarantined[] {
  const { stateDir, workspace } = places;
  const held = suspects.map(({ path, marks, replacement, inDoubt }): Quarantined & { keptAt: string } => {
    const proposed = readEntry(path);
    const change =
      proposed && unless(UNWRITABLE, () => hold(stateDir, { path, workspace, proposed, marks, inDoubt }, replacement));
    // What is too large, is no file or finds the disk full stays beside its place, which takes no room.
    const aside = `${parentOf(path)}/${basename(path).slice(0, 60)}.${Date.now().toString(36)}${SET_ASIDE}`;
    return { path, keptAt: change?.keptAt ?? aside, change: change?.id, ...(inDoubt && { inDoubt }) };
  });
  logHeld(places, held);

  return held.map((item, index) => {
    const { path, keptAt, change } = item;
    const { replacement } = suspects[index] as Suspect;
    const put = (entry: Entry): boolean => unless(UNCHANGEABLE, () => writeEntry(path, entry) ?? true) ?? false;
    if (change && put(replacement)) return item;
    const setAside = (name: string): void => renameSync(fsPath(name), fsPath(`${parentOf(name)}/${basename(keptAt)}`));
    const isOut = change ? put(ABSENT) : unless(UNCHANGEABLE, () => changeName(path, setAside) ?? true) || !look(path);
    if (isOut) put(replacement);
    return isOut ? item : { path, keptAt: null };
  });
}

/** A log that cannot be written must not leave a planted file in place. The outcome's record then fails too, and says so. */
export function logHeld({ stateDir, workspace }: Places, quarantined: Quarantined[]): void {
  try {
    if (quarantined.length > 0)
      unless(UNWRITABLE, () => appendRecord(stateDir, { type: 'held-back', workspace, quarantined }));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
  }
}
