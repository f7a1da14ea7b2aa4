// Choosing records, and pairing each command with how it ended.
import { Failure } from '../../base/failure.js';
import { DURATION, milliseconds } from '../../boundary/units.js';
import { type DecisionEntry, isDecision, isOutcome, type LogRecord, type OutcomeEntry } from '../entries.js';
import type { Position } from '../lines.js';
import { aboutRecord, shadowDiffers } from './describe.js';

export interface Filter {
  /** ISO 8601 in UTC, both inclusive. */
  since?: string;
  until?: string;
  session?: string;
  client?: string;
  rule?: string;
  verdict?: string;
  type?: string;
  text?: string;
  /** Only decisions on which the shadow boundary differs. */
  shadow?: boolean;
}

export interface Row {
  record: LogRecord;
  outcome?: LogRecord<OutcomeEntry>;
}

/** How many records may come between a command and its outcome for the two to be paired. */
const WINDOW = 2000;

/** A time ago (`90m`, `2d`), a UTC date, or an ISO 8601 time. A date means its first or its last moment. */
export function parseTime(given: string, edge: 'start' | 'end'): string {
  const isDate = /^\d{4}-\d\d-\d\d$/.test(given);
  const inFull = isDate ? `${given}T${edge === 'start' ? '00:00:00.000' : '23:59:59.999'}` : given;
  const iso = /^(\d{4}-\d\d-\d\d)[T ]([\d:.]+)(Z|[+-]\d\d:\d\d)?$/.exec(inFull);
  const time = new Date(
    DURATION.test(given) ? Date.now() - milliseconds(given) : `${iso?.[1]}T${iso?.[2]}${iso?.[3] ?? 'Z'}`,
  );
  if (Number.isNaN(time.getTime()) || (iso?.[1] && !isRealDay(iso[1]))) {
    throw new Failure(`"${given}" is not a time`, 'give one like 90m, 2d, 2025-01-31 or 2025-01-31T09:30');
  }
  return time.toISOString();
}

/** Date would take 31 February for a day in March. */
function isRealDay(day: string): boolean {
  return new Date(day).toISOString().startsWith(day);
}

/** Where reading can begin: no record lies in the file of a day before its own. */
export function startOf({ since }: Filter): Position | undefined {
  return since ? { day: since.slice(0, 10), size: 0 } : undefined;
}

export function matches(record: LogRecord, filter: Filter): boolean {
  // Records of other types have these keys too: a connection has a session and a decision.
  const { session, client, decision: verdict } = record as Partial<DecisionEntry>;
  const decision = isDecision(record) ? record : undefined;
  return (
    (!filter.since || record.time >= filter.since) &&
    (!filter.until || record.time <= filter.until) &&
    (!filter.type || record.type === filter.type) &&
    (!filter.session || session === filter.session) &&
    (!filter.client || client === filter.client) &&
    (!filter.verdict || verdict === filter.verdict) &&
    (!filter.rule || decision?.rules.some(({ id, code }) => id === filter.rule || code === filter.rule) === true) &&
    (!filter.shadow || (decision !== undefined && shadowDiffers(decision))) &&
    (!filter.text || aboutRecord(record).toLowerCase().includes(filter.text.toLowerCase()))
  );
}

/** A test that also passes the outcomes of the decisions that it passed, unless a type is asked for. */
export function selector(filter: Filter): (record: LogRecord) => boolean {
  const running = new Set<string>();
  return (record) => {
    if (isOutcome(record) && running.delete(record.of)) return true;
    if (!matches(record, filter)) return false;
    if (!filter.type && isDecision(record) && record.decision !== 'deny') {
      if (running.add(record.id).size > WINDOW) running.delete(running.values().next().value as string);
    }
    return true;
  };
}

/** The chosen records in order, each outcome folded into its decision if that is near enough. */
export function* rowsOf(records: Iterable<LogRecord>, isChosen: (record: LogRecord) => boolean): Generator<Row> {
  const waiting = new Map<string, Row>();
  for (const record of records) {
    if (!isChosen(record)) continue;
    const command = isOutcome(record) ? waiting.get(record.of) : undefined;
    if (command && !command.outcome) command.outcome = record as LogRecord<OutcomeEntry>;
    else waiting.set(waiting.has(record.id) ? `${record.id} ${waiting.size}` : record.id, { record });
    if (waiting.size < 2 * WINDOW) continue;
    for (const [id, row] of waiting) {
      yield row;
      if (waiting.delete(id) && waiting.size === WINDOW) break;
    }
  }
  yield* waiting.values();
}

/** The last `count` items, and how many there were in all. */
export function lastOf<T>(items: Iterable<T>, count: number): { kept: T[]; total: number } {
  const ring: T[] = [];
  let total = 0;
  for (const item of items) ring[total++ % count] = item;
  return { kept: [...ring.slice(total % count), ...ring.slice(0, total % count)], total };
}
