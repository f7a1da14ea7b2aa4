import { sha256 } from '../base/hash.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { bytes, milliseconds } from '../boundary/units.js';

/** The boundary's `undo` section, ready for use. */
export interface Settings {
  /** Differs whenever other paths would be left out. */
  key: string;
  keepForMs: number;
  storeSize: number;
  largestFile: number;
  markers: string[];
  isRebuildable(directory: string): boolean;
  /** Never saved, should it lie in the workspace. */
  stateDir: string;
}

export function settingsOf({ undo }: Boundary, places: Places): Settings {
  let trees: PathSet | undefined;
  return {
    key: sha256(JSON.stringify([undo.largest_file, undo.rebuildable, undo.rebuildable_markers])).slice(0, 16),
    keepForMs: milliseconds(undo.keep_for),
    storeSize: bytes(undo.store_size),
    largestFile: bytes(undo.largest_file),
    markers: undo.rebuildable_markers,
    isRebuildable(directory) {
      trees ??= PathSet.of(undo.rebuildable, places);
      return trees.matches(directory, () => true);
    },
    stateDir: places.stateDir,
  };
}
