import { basename } from 'node:path';
import table from '../../rules/undo.yaml';
import { tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { bytes, milliseconds } from '../boundary/units.js';
import { type Change, isSocket, pathOf } from './state.js';

const { caches, outputs } = table as { caches: string[]; outputs: string[] };

/** The boundary's `undo` section, ready for use. */
export interface UndoSettings {
  isRequired: boolean;
  keepForMs: number;
  storeSize: number;
  largestFile: number;
  isRebuildable(path: string): boolean;
  /** False for what programs do to their caches in passing. */
  matters(change: Change): boolean;
}

export function settingsOf({ undo }: Boundary, places: Places): UndoSettings {
  /** Tests whether a directory, or one above it, is of some kind. Where the workspace itself lies says nothing. */
  const anyAbove = (isOfKind: (directory: string, name: string) => boolean): ((directory: string) => boolean) => {
    const known = new Map<string, boolean>();
    return function test(directory: string): boolean {
      if (directory === '/' || isWithin(places.workspace, directory)) return false;
      const name = directory.slice(directory.lastIndexOf('/') + 1);
      if (!known.has(directory)) known.set(directory, test(parentOf(directory)) || isOfKind(directory, name));
      return known.get(directory) as boolean;
    };
  };
  const holds = (directory: string, name: string): boolean => tryLstat(`${directory}/${name}`) !== undefined;
  const inRebuildable = anyAbove(
    (directory) =>
      PathSet.of(undo.rebuildable, places).matches(directory, () => true) ||
      undo.rebuildable_markers.some((name) => holds(directory, name)),
  );
  const inCache = anyAbove(
    (directory, name) => caches.includes(name) || (holds(directory, 'CACHEDIR.TAG') && !holds(directory, 'pyvenv.cfg')),
  );
  const inOutput = anyAbove((_, name) => outputs.includes(name));
  return {
    isRequired: undo.snapshots === 'required',
    keepForMs: milliseconds(undo.keep_for),
    storeSize: bytes(undo.store_size),
    largestFile: bytes(undo.largest_file),
    isRebuildable: (path) => inRebuildable(parentOf(path)),
    matters(change) {
      const path = pathOf(change);
      if (change.before) return !inCache(parentOf(change.from as string)) && !caches.includes(basename(path));
      return !isSocket(change.after) && !inCache(path) && !(inOutput(path) && inRebuildable(path));
    },
  };
}
