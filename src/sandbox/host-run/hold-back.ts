// Takes changes out of a tree. Each is stored and logged first, so that nothing is moved without a record.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { ABSENT, changeName, type Entry, readEntry, writeEntry } from '../../base/entry.js';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { Failure } from '../../base/failure.js';
import { look } from '../../base/look.js';
import { fsPath, parentOf } from '../../base/names.js';
import type { Places } from '../../boundary/places.js';
import { hold } from '../../held/store.js';
import { appendRecord } from '../../log/append.js';
import type { Quarantined } from '../part.js';
import { SET_ASIDE } from './listing.js';

const UNCHANGEABLE = [...UNWRITABLE, 'EBUSY', 'ENOTEMPTY'];

const RESERVE_BYTES = 2 ** 18;

const reserveOf = (stateDir: string): string => `${stateDir}/held-reserve`;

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
      proposed && withRoom(stateDir, () => hold(stateDir, { path, workspace, proposed, marks, inDoubt }, replacement));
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

/** Sets room aside, so that on a full disk a change can still be stored and logged, and the earlier file put back. */
export function keepReserve(stateDir: string): void {
  const file = reserveOf(stateDir);
  const make = (): boolean => writeFileSync(file, Buffer.alloc(RESERVE_BYTES), { mode: 0o600 }) ?? true;
  if (!look(file) && !unless(UNWRITABLE, make)) unless(UNWRITABLE, () => rmSync(file, { force: true }));
}

/** Undefined if even the reserve does not help. */
export function withRoom<T>(stateDir: string, store: () => T): T | undefined {
  const again = (): T => {
    rmSync(reserveOf(stateDir), { force: true });
    return store();
  };
  return unless(UNWRITABLE, store) ?? unless(UNWRITABLE, again);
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
