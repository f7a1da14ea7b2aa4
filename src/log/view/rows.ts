// Pairing each command with what happened in it and how it ended.
import {
  type ConnectionEntry,
  type DecisionEntry,
  isConnection,
  isDecision,
  isOutcome,
  isPermitted,
  type LogRecord,
  type OutcomeEntry,
} from '../entries.js';
import { aboutSubject } from './describe.js';
import { DURING } from './sessions.js';

export interface Row {
  record: LogRecord;
  outcome?: LogRecord<OutcomeEntry>;
  connections: LogRecord<ConnectionEntry>[];
  /** What the session logged of its background jobs. These have rows of their own too. */
  jobs: LogRecord[];
  /** By what they would have run. These have rows of their own too. */
  refusedExecs: Map<string, LogRecord<DecisionEntry>>;
}

/** How many rows may come between a command and its outcome for the two to be paired. */
export const WINDOW = 2000;

/** The id of the command that a record belongs to. */
export function commandOf(record: LogRecord): string | undefined {
  if (isDecision(record)) return record.parent;
  const { of, [DURING]: during } = record as { of?: string; [DURING]?: string };
  return ['outcome', 'connection', 'session'].includes(record.type) ? (of ?? during) : undefined;
}

/** Removes the oldest entry of a map that has outgrown the window. */
export function trim(map: Map<string, unknown>): void {
  if (map.size > WINDOW) map.delete(map.keys().next().value as string);
}

export function rowOf(record: LogRecord): Row {
  return { record, connections: [], jobs: [], refusedExecs: new Map() };
}

/** Adds a record to its command's row, and says whether that leaves it in no need of a row of its own. */
export function fold(row: Row, record: LogRecord): boolean {
  if (isConnection(record)) return row.connections.push(record) > 0;
  if (record.type === 'session') row.jobs.push(record);
  if (isDecision(record)) {
    // A search of PATH tries one exec several times, and one that waited is judged again once it is approved.
    row.refusedExecs.delete(aboutSubject(record));
    if (!isPermitted(record)) row.refusedExecs.set(aboutSubject(record), record);
  }
  if (!isOutcome(record) || row.outcome) return false;
  row.outcome = record;
  return true;
}

/**
 * The records in order, with outcomes and connections folded into their commands. One that comes too late for that
 * gets a row of its own; it is still added to its command's, for a reader who has kept that. The last `window` rows are
 * always whole.
 */
export function* rowsOf(records: Iterable<LogRecord>, window: number = WINDOW): Generator<Row> {
  const held = new Map<string, Row>();
  const running = new Map<string, Row>();
  for (const record of records) {
    const id = commandOf(record) ?? '';
    const command = held.get(id) ?? running.get(id);
    if (isOutcome(record)) running.delete(id);
    if (command && fold(command, record) && held.has(id)) continue;
    held.set(held.has(record.id) ? `${record.id} ${record.seq} ${held.size}` : record.id, rowOf(record));
    if (held.size < 2 * window) continue;
    for (const [key, row] of held) {
      yield row;
      if (lacksOutcome(row)) trim(running.set(key, row));
      if (held.delete(key) && held.size === window) break;
    }
  }
  yield* held.values();
}

/** A command that was let through, with no record of its end: it still runs, or was killed, or a hook only judged it. */
export function lacksOutcome({ record, outcome }: Row): boolean {
  return !outcome && isDecision(record) && 'command' in record && isPermitted(record);
}
