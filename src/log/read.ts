import { unlessMalformed } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { type Entry, isDecision, isOutcome, type LogRecord } from './entries.js';
import { FORMAT, isMarkedTorn, linkOf } from './format.js';
import { listDays } from './layout.js';
import { dayLines, type Line, logLines } from './lines.js';
import { describeFault, provenLines } from './verify.js';

export interface ReadOptions {
  /** Only records of these types. The others are not even parsed. */
  types?: string[];
  /** Throw unless the whole log verifies. A cut tail shows only at the end, so read to the end before acting. */
  verified?: boolean;
  /** Called for a line that is neither a record nor torn. */
  onDamage?: (line: Line) => void;
}

/** The records, oldest first, in bounded memory. `E` is the caller's claim about the types that it asked for. */
export function readRecords<E extends Entry = Entry>(
  stateDir: string,
  options: ReadOptions = {},
): Generator<LogRecord<E>> {
  return recordsOf(options.verified ? linesOrFailure(stateDir) : logLines(stateDir), options);
}

export function* recordsOf<E extends Entry = Entry>(
  lines: Iterable<Line>,
  { types, onDamage }: ReadOptions = {},
): Generator<LogRecord<E>> {
  const openings = types?.map((type) => `{"type":${JSON.stringify(type)},`);
  for (const line of lines) {
    const opening = line.bytes.toString('latin1', 0, 48);
    const isOtherType = opening.startsWith('{"type":"') && openings?.every((wanted) => !opening.startsWith(wanted));
    if (!line.complete || isOtherType) continue;
    const record = parseRecord(line.bytes);
    if (record) yield record as LogRecord<E>;
    else if (!isMarkedTorn(line.bytes)) onDamage?.(line);
  }
}

/** The record with this id, and those that refer to it: its outcome, execs and approvals. */
export function* recordsMentioning(lines: Iterable<Line>, id: string): Generator<LogRecord> {
  const value = Buffer.from(`:${JSON.stringify(id)}`);
  for (const line of lines) if (line.bytes.includes(value)) yield* recordsOf([line]);
}

/** The record with this id, if it matches its own hash. The newest day is searched first. */
export function findRecord(stateDir: string, id: string): LogRecord | undefined {
  for (const day of listDays(stateDir).reverse()) {
    for (const line of dayLines(stateDir, day)) {
      const [record] = recordsMentioning([line], id);
      if (record?.id === id && linkOf(line.bytes)?.intact) return record;
    }
  }
  return undefined;
}

function parseRecord(bytes: Buffer): LogRecord | undefined {
  const record: Partial<LogRecord> | null | undefined = unlessMalformed(() => JSON.parse(bytes.toString()));
  if (Number(record?.format) > FORMAT) {
    throw new Failure(`the log holds records of format ${Number(record?.format)}`, 'read it with a newer agint-bash');
  }
  const isRecord = [record?.type, record?.id, record?.time].every((member) => typeof member === 'string');
  return isRecord && hasKeysOfType(record as LogRecord) ? (record as LogRecord) : undefined;
}

/** Readers rely on these, and an edited log may lack them. */
function hasKeysOfType(record: LogRecord): boolean {
  if (isOutcome(record)) return Array.isArray(record.programs);
  if (!isDecision(record)) return true;
  const subject = 'tool' in record ? record.tool : 'executable' in record ? record.executable : record.command;
  const texts = [subject, record.decision, record.cwd, record.boundary];
  return Array.isArray(record.rules) && texts.every((text) => typeof text === 'string');
}

function* linesOrFailure(stateDir: string): Generator<Line> {
  const { fault } = yield* provenLines(stateDir);
  if (fault)
    throw new Failure(`the log does not verify: ${describeFault(fault)}`, 'see "A log that fails" in docs/log.md');
}
