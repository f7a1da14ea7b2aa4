// Stores a sandbox's held changes, and logs each.
import { UNWRITABLE, unless } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import type { Places } from '../boundary/places.js';
import { appendRecord } from '../log/append.js';
import type { Holder } from '../sandbox/monitor/drafts.js';
import { dropHeld, hold } from './store.js';

export function holderFor({ stateDir, workspace }: Places): Holder {
  return {
    hold(path, proposed) {
      const { id, keptAt } = hold(stateDir, { path, workspace, proposed });
      const held = { path, keptAt, change: id };
      try {
        unless(UNWRITABLE, () => appendRecord(stateDir, { type: 'held-back', workspace, quarantined: [held] }));
      } catch (error) {
        // The outcome's record then fails too, and says so.
        if (!(error instanceof Failure)) throw error;
      }
      return held;
    },
    drop: ({ change }) => dropHeld(stateDir, change),
  };
}
