// Everything that waits for a person.
import { Failure } from '../../base/failure.js';
import { type AskRecord, Asks } from '../../log/asks.js';
import { isDecision } from '../../log/entries.js';
import { typeOf } from '../../log/format.js';
import { follower, type Line } from '../../log/lines.js';
import { findRecord } from '../../log/read.js';
import { seekTime } from '../../log/seek.js';
import { queuedDeployments } from './deployments.js';
import { heldBack } from './held.js';
import { loggedAsk } from './logged.js';
import type { Waiting } from './waiting.js';

/** How far back asked-about commands are listed, unless the operator says. An older one can still be approved. */
export const ASKS_SINCE = '7d';

/** Listing held-back changes reads their contents, so it is not done at every call. */
const HELD_FRESH_MS = 1000;

/** Each call of the result lists what waits by then, oldest first, and reads only what is new in the log. */
export function inbox(stateDir: string, since: string, onProblem: (failure: Failure) => void): () => Waiting[] {
  const newLines = follower(stateDir, seekTime(stateDir, since));
  const asks = new Asks();
  let deployments: Waiting[] | undefined;
  let held: { at: number; changes: Waiting[] } | undefined;

  function* watchingTheGate(): Generator<Line> {
    for (const line of newLines()) {
      if (/^gate-deploy|^rejection$/.test(typeOf(line.bytes) ?? '')) deployments = undefined;
      yield line;
    }
  }
  // The gate refuses a log that does not verify, which must not keep the rest from being answered.
  const readQueue = (): Waiting[] => {
    try {
      return queuedDeployments(stateDir);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      onProblem(new Failure(`deployments cannot be listed: ${error.message}`, error.fix));
      return [];
    }
  };
  return () => {
    const open = asks
      .read(watchingTheGate())
      .open()
      .filter(({ record }) => record.time >= since);
    deployments ??= readQueue();
    if (!held || performance.now() - held.at > HELD_FRESH_MS)
      held = { at: performance.now(), changes: heldBack(stateDir) };
    const all = [
      ...open.map(({ record, tries }) => loggedAsk(stateDir, record, tries)),
      ...held.changes,
      ...deployments,
    ];
    return all.sort((one, other) => one.time.localeCompare(other.time));
  };
}

/** What an id names. Answering it fails if it is settled. */
export function findWaiting(stateDir: string, id: string): Waiting {
  const change = heldBack(stateDir).find((held) => held.id === id);
  if (change) return change;
  const record = findRecord(stateDir, id)?.record;
  if (record && isDecision(record) && record.decision !== 'ask') {
    throw new Failure(`decision ${id} is not waiting for approval`, 'only an ask can be answered, never a deny');
  }
  if (record && (isDecision(record) || record.type === 'connection-ask'))
    return loggedAsk(stateDir, record as AskRecord);
  const queued = record?.type === 'gate-deploy-queued' && queuedDeployments(stateDir).find((other) => other.id === id);
  if (queued) return queued;
  throw new Failure(`nothing is waiting for approval under the id ${id}`, 'see what waits: agint-guard asks');
}
