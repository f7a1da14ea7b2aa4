// Lists the pending asks of every kind: commands, connections, held changes and deployments.
import { EXIT_USAGE } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { type AskRecord, Asks } from '../../log/asks.js';
import { isDecision, isPermitted } from '../../log/entries.js';
import { typeOf } from '../../log/format.js';
import { follower, type Line, logLines } from '../../log/lines.js';
import { findRecord } from '../../log/read.js';
import { seekTime } from '../../log/seek.js';
import { queuedDeployments } from './deployments.js';
import { heldFromCommands, heldReader } from './held.js';
import { loggedAsk } from './logged.js';
import { answerEach, type PendingAsk } from './waiting.js';

/** How far back asked-about commands are listed, unless the operator says. An older one can still be approved. */
export const ASKS_SINCE = '7d';

/** Listing held-back changes reads their contents, so it is not done at every call. */
const HELD_FRESH_MS = 1000;

/** Each call of the result lists what waits by then, oldest first, and reads only what is new in the log. */
export function inbox(stateDir: string, since: string, onProblem: (failure: Failure) => void): () => PendingAsk[] {
  const newLines = follower(stateDir, seekTime(stateDir, since));
  const [asks, listHeld] = [new Asks(), heldReader(stateDir)];
  let deployments: PendingAsk[] | undefined;
  let held: { at: number; changes: PendingAsk[] } | undefined;

  function* watchingTheGate(): Generator<Line> {
    for (const line of newLines()) {
      if (/^gate-deploy|^rejection$/.test(typeOf(line.bytes) ?? '')) deployments = undefined;
      yield line;
    }
  }
  // The gate refuses a log that does not verify, which must not keep the rest from being answered.
  const readQueue = (): PendingAsk[] => {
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
    if (!held || performance.now() - held.at > HELD_FRESH_MS) held = { at: performance.now(), changes: listHeld() };
    const all = [
      ...open.map(({ record, tries }) => loggedAsk(stateDir, record, tries)),
      ...held.changes,
      ...deployments,
    ];
    return all.sort((one, other) => one.time.localeCompare(other.time));
  };
}

/**
 * Does something with each thing that the ids name, once. An id that names nothing, or an answer that fails, is
 * reported and sets the exit status.
 */
export function forEachNamed(stateDir: string, ids: string[], use: (waiting: PendingAsk) => void): void {
  const held = heldReader(stateDir)();
  const named = new Map<string, PendingAsk>();
  const allFound = answerEach(ids, (id) => {
    for (const waiting of findWaiting(stateDir, id, held)) named.set(waiting.id, waiting);
  });
  if (!answerEach([...named.values()], use) || !allFound) process.exitCode = EXIT_USAGE;
}

/** A command that ran stands for the changes that were held from it. Answering an ask fails if it is settled. */
function findWaiting(stateDir: string, id: string, held: PendingAsk[]): PendingAsk[] {
  const change = held.find((each) => each.id === id);
  if (change) return [change];
  const { record, at } = findRecord(stateDir, id) ?? {};
  if (record && isDecision(record) && isPermitted(record)) {
    const own = new Map([...heldFromCommands(logLines(stateDir, at))].filter(([, command]) => command === id));
    const changes = held.filter((each) => own.has(each.id));
    if (changes.length > 0) return changes;
    if (own.size > 0) throw new Failure(`${id} is settled: none of the changes that were held from it still waits`);
  }
  if (record && isDecision(record) && record.decision !== 'ask') {
    throw new Failure(`decision ${id} is not waiting for approval`, 'only an ask can be answered, never a deny');
  }
  if (record && (isDecision(record) || record.type === 'connection-ask'))
    return [loggedAsk(stateDir, record as AskRecord)];
  const queued = record?.type === 'gate-deploy-queued' && queuedDeployments(stateDir).find((other) => other.id === id);
  if (queued) return [queued];
  throw new Failure(`nothing is waiting for approval under the id ${id}`, 'see what waits: agint-guard asks');
}
