// Of what has a secret's name, what is to be masked: only content that a command could not otherwise read.
import type { Stats } from 'node:fs';
import { filesBeneath, look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import type { OwnFiles } from '../../paths/own-files.js';
import type { Secrets } from '../../paths/secrets.js';
import { heldByGit, type ObjectReader, type Tracked, trackedAmong } from './committed.js';
import type { Memo } from './memo.js';

export interface SecretMasks {
  masked: Map<string, Stats>;
  /** The files that git tracks at or beneath a mask. */
  tracked: Map<string, Tracked>;
  /** Those that are left open because git holds their content. */
  committed: Set<string>;
}

export interface Evidence {
  secrets: Secrets;
  own: OwnFiles;
  workTrees: string[];
  objects: ObjectReader;
  memo: Memo;
}

export function chooseMasks(
  named: Map<string, Stats>,
  { secrets, own, workTrees, objects, memo }: Evidence,
): SecretMasks {
  const tracked = trackedAmong([...named.keys()], workTrees, memo);
  const committed = secrets.exceptsCommitted ? heldByGit(tracked, objects, memo) : new Set<string>();
  const isOpen = (path: string, stats?: Stats): boolean =>
    committed.has(path) || (secrets.exceptsOwn && own.has(path, stats));

  const masked = new Map<string, Stats>();
  for (const [path, stats] of named) {
    if (!stats.isDirectory()) {
      if (!isOpen(path, stats)) masked.set(path, stats);
      continue;
    }
    const files = filesBeneath(path);
    const closed = files.filter((file) => !isOpen(file));
    // An empty one is left open for the command that will fill it.
    if (closed.length === files.length && (files.length > 0 || !secrets.exceptsOwn)) masked.set(path, stats);
    else {
      for (const file of closed) {
        const found = look(file);
        if (found && !found.isSymbolicLink()) masked.set(file, found);
      }
    }
  }
  const isMasked = (path: string): boolean => path !== '/' && (masked.has(path) || isMasked(parentOf(path)));
  return { masked, committed, tracked: new Map([...tracked].filter(([path]) => isMasked(path))) };
}
