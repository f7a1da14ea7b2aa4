// The changes that were held back, because the host would act on them.

import { digestOf } from '../../base/entry.js';
import { Failure, messageOf } from '../../base/failure.js';
import { differenceOf } from '../../held/difference.js';
import { applyHeld, type HeldChange, heldChanges, rejectHeld } from '../../held/store.js';
import { appendRecord } from '../../log/append.js';
import { withLogLock } from '../../log/lock.js';
import type { Answer, Waiting } from './waiting.js';

export function heldBack(stateDir: string): Waiting[] {
  return heldChanges(stateDir).map((change) => {
    const { id, time, path, workspace, proposed, inDoubt, keptAt } = change;
    return {
      ...{ id, time, kind: 'change', workspace },
      text: `${proposed.kind === 'absent' ? 'remove' : 'write'} ${path}`,
      more: { path, keptAt, inDoubt },
      difference: () => differenceOf(change),
      details: () => [
        `The host would act on ${path}, so this change was held back${inDoubt ? '; it may be your own' : ''}:`,
        ...differenceOf(change).map((line) => `  │ ${line}`),
      ],
      approve(answer) {
        settle(stateDir, change, 'apply', answer);
        return `Applied the change to ${path}.`;
      },
      reject(answer) {
        settle(stateDir, change, 'discard', answer);
        return `Discarded the change to ${path}.`;
      },
    };
  });
}

/** The answer is logged before it is carried out, and so is a failure to carry it out. */
function settle(stateDir: string, change: HeldChange, event: 'apply' | 'discard', { by, reason }: Answer): void {
  const { id, path, workspace, proposed } = change;
  withLogLock(stateDir, () => {
    if (!heldChanges(stateDir).some((held) => held.id === id)) throw new Failure(`${id} is settled`);
    const entry = { type: 'held-change', event, of: id, path, workspace, content: digestOf(proposed), by, reason };
    appendRecord(stateDir, entry);
    try {
      (event === 'apply' ? applyHeld : rejectHeld)(stateDir, change);
    } catch (error) {
      appendRecord(stateDir, { ...entry, event: 'fail', reason: messageOf(error) });
      throw error instanceof Failure
        ? error
        : new Failure(`cannot ${event} the change to ${path}: ${messageOf(error)}`);
    }
  });
}
