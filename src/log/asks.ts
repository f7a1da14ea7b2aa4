// Which asks are open. That is not stored: it follows from the asks and the answers in the log.
import {
  type ApprovalEntry,
  type ConnectionAskEntry,
  type DecisionEntry,
  isDecision,
  type LogRecord,
  type RejectionEntry,
} from './entries.js';
import { typeOf } from './format.js';
import { follower, type Line } from './lines.js';
import { recordsOf } from './read.js';
import { seekAfter } from './seek.js';

export type AskRecord = LogRecord<DecisionEntry | ConnectionAskEntry>;
export type AnswerRecord = LogRecord<ApprovalEntry | RejectionEntry>;

export interface Ask {
  record: AskRecord;
  /** How it was settled, as in "approved by ada". Undefined while it is open. */
  settled?: string;
  /** The id of the approval that settled it. */
  approval?: string;
}

const ANSWER_TYPES = ['approval', 'rejection'];
const ASKING = Buffer.from('"decision":"ask"');

/** Each call of the result gives the answer to an ask, if it has been written by then. */
export function answerReader(stateDir: string, id: string, seq: number): () => AnswerRecord | undefined {
  const newLines = follower(stateDir, seekAfter(stateDir, seq));
  return () => [...recordsOf<AnswerRecord>(newLines(), { types: ANSWER_TYPES })].find(({ of }) => of === id);
}

export const isWaiting = ({ waitsUntil }: AskRecord, at: string = new Date().toISOString()): boolean =>
  (waitsUntil ?? '') > at;

export class Asks {
  /** By id, oldest first. */
  readonly all: Map<string, Ask> = new Map();
  readonly #byRequest = new Map<string, Ask[]>();
  /** When each approval that no command has used runs out. */
  readonly #unused = new Map<string, string>();

  /** Takes in the next lines of the log. */
  read(lines: Iterable<Line>): this {
    for (const line of lines) {
      const type = typeOf(line.bytes) ?? '';
      const matters =
        type === 'decision' ? line.bytes.includes(ASKING) : type === 'connection-ask' || ANSWER_TYPES.includes(type);
      for (const record of matters ? recordsOf([line]) : []) this.#take(record);
    }
    return this;
  }

  /** The tries of one request count as one ask, the last. Those that wait stand apart, as each needs an answer. */
  open(): { record: AskRecord; tries: number }[] {
    const groups = new Map<string, { record: AskRecord; tries: number }>();
    for (const { record, settled } of this.all.values()) {
      if (settled || (record.type === 'connection-ask' && !isWaiting(record))) continue;
      const key = record.type === 'decision' && !isWaiting(record) ? String(record.request) : record.id;
      groups.set(key, { record, tries: (groups.get(key)?.tries ?? 0) + 1 });
    }
    return [...groups.values()];
  }

  /** When an approval ran out, if it did so unused. */
  expiryOf(approval: string | undefined): string | undefined {
    const expires = this.#unused.get(approval ?? '');
    return expires && expires < new Date().toISOString() ? expires : undefined;
  }

  #take(record: LogRecord): void {
    if (ANSWER_TYPES.includes(record.type)) {
      const { type, of, by, time } = record as AnswerRecord;
      const how =
        by === null ? 'given up, with no answer' : `${type === 'approval' ? 'approved' : 'rejected'} by ${by}`;
      const ask = this.all.get(of);
      const isGrant = type === 'approval' && ask?.record.type === 'decision';
      if (isGrant) this.#unused.set(record.id, (record as LogRecord<ApprovalEntry>).expires);
      this.#settle(ask, { settled: how, approval: isGrant ? record.id : undefined }, time);
    } else if (!isDecision(record)) {
      this.all.set(record.id, { record: record as AskRecord });
    } else if (record.decision === 'ask') {
      const [ask, request] = [{ record }, String(record.request)];
      this.all.set(record.id, ask);
      this.#unused.delete(record.approval ?? '');
      if (!this.#byRequest.get(request)?.push(ask)) this.#byRequest.set(request, [ask]);
      if (record.approval === 'terminal') this.#settle(ask, { settled: 'approved at the terminal' }, record.time);
      else if (record.approval) Object.assign(ask, { settled: `let through by approval ${record.approval}` });
    }
  }

  /** An answer holds for the other tries of the same request too. */
  #settle(ask: Ask | undefined, answer: Omit<Ask, 'record'>, time: string): void {
    if (!ask) return;
    if (!ask.settled) Object.assign(ask, answer);
    if (ask.record.type !== 'decision') return;
    const request = String(ask.record.request);
    const tries = this.#byRequest.get(request) ?? [];
    for (const other of tries) if (!other.settled && !isWaiting(other.record, time)) Object.assign(other, answer);
    this.#byRequest.set(
      request,
      tries.filter(({ settled }) => !settled),
    );
  }
}
