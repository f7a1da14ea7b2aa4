// Keeps a sandbox from planting what the host would run.
import { closeSync } from 'node:fs';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { addon } from '../../base/native.js';
import type { Scope, Trees } from '../../protect/trees.js';
import type { Part } from '../part.js';
import type { Survey } from '../scan/survey.js';
import { sweep, takeBaseline } from '../sweep.js';
import { appendToJournal } from './journal.js';

export function hostRunPart(scope: Scope, trees: Trees, found: Survey, startedAt: number): Part & { journal: number } {
  const { boundary, places } = scope;
  const baseline = takeBaseline(scope, trees, found, startedAt);
  const journal = addon().openJournal();
  appendToJournal(journal, { boundary, places, baseline });
  return {
    journal,
    settle() {
      const swept = unless(UNWRITABLE, () => sweep(baseline, found.search, found.indexes));
      return { quarantined: swept ?? [{ path: places.workspace, keptAt: null }] };
    },
    close: () => closeSync(journal),
  };
}
