import { statSync } from 'node:fs';
import { EMPTY_CHAIN, FORMAT, isMarkedTorn, type Link, linkOf, TORN_MARK, tornEntry } from './format.js';
import { readHead, readKey, type SignedHead, signHead } from './head.js';
import { dayFile, headFile, keyFile, listDays } from './layout.js';
import { type Line, logLines, type Position } from './lines.js';
import { withReadLock } from './lock.js';

/** The first thing wrong with a log. */
export interface Fault {
  /** The number of the first record that cannot be trusted. */
  record: number;
  file: string;
  line?: number;
  problem: string;
}

export interface Verification {
  /** How many records are proven. */
  records: number;
  /** Lines that a dying writer left. They were never acknowledged, and are no fault. */
  tornLines: number;
  /** Records past the signed head, whose writer died too soon to sign; in a copy with no key, past the checkpoint. */
  unsigned: number;
  head?: SignedHead;
  fault?: Fault;
}

export function describeFault({ record, file, line, problem }: Fault): string {
  return `${file}${line ? `:${line}` : ''}: record ${record}: ${problem}`;
}

export function verifyLog(stateDir: string, checkpoint?: SignedHead): Verification {
  const lines = provenLines(stateDir, checkpoint);
  for (;;) {
    const step = lines.next();
    if (step.done) return step.value;
  }
}

/** Yields each record's line once it is seen to follow the last. Only the result says that none is missing. */
export function* provenLines(stateDir: string, checkpoint?: SignedHead): Generator<Line, Verification> {
  const { key, head, end } = snapshot(stateDir);
  const chain = new Chain();
  const result = (fault?: Omit<Fault, 'record'>): Verification => ({
    records: chain.last.seq,
    tornLines: chain.tornLines,
    unsigned: Math.max(0, chain.last.seq - ((head ?? checkpoint)?.seq ?? 0)),
    head,
    fault: fault && { record: chain.last.seq + 1, ...fault },
  });
  if (checkpoint && key && signHead(checkpoint, key).signature !== checkpoint.signature) {
    const problem = 'the key did not sign this checkpoint: one of them was altered, or it is of another log';
    return result({ file: keyFile(stateDir), problem });
  }
  const anchors = Object.entries({ 'the signed head': head, 'the checkpoint': checkpoint });

  let previous: Line | undefined;
  for (const line of end ? logLines(stateDir, undefined, end) : []) {
    const before = chain.last;
    const problem = chain.take(line) ?? (chain.last === before ? undefined : contradiction(chain.last, line, anchors));
    if (problem) {
      chain.last = before;
      const gap = previous && previous.day !== line.day ? ` (the file before it is ${previous.day}.jsonl)` : '';
      return result({ file: dayFile(stateDir, line.day), line: line.number, problem: problem + gap });
    }
    if (chain.last !== before) yield line;
    previous = line;
  }

  for (const [name, anchor] of anchors) {
    if (!anchor || anchor.seq <= chain.last.seq) continue;
    const file = dayFile(stateDir, anchor.day);
    const size = statSync(file, { throwIfNoEntry: false })?.size;
    const cause = size === undefined ? 'the file is missing' : size === 0 ? 'the file is empty' : 'the tail was cut';
    return result({ file, problem: `${cause}: ${name} vouches for ${anchor.seq} records` });
  }
  // With no key there is either no log yet, or a copy of one that the checkpoint answers for.
  if (head || (!key && (checkpoint || !end))) return result();
  if (!key) return result({ file: keyFile(stateDir), problem: 'the key is missing, so a cut tail would not show' });
  const problem = 'the signed head is missing, altered or signed by another key, so a cut tail would not show';
  return result({ file: headFile(stateDir), problem });
}

/** The head and the end of the log at one moment, so that writers can go on while the log is read. */
function snapshot(stateDir: string): { key?: string; head?: SignedHead; end?: Position } {
  return withReadLock(stateDir, (descriptor) => {
    const key = readKey(stateDir);
    const day = listDays(stateDir).at(-1);
    return {
      key,
      head: key && descriptor !== undefined ? readHead(descriptor, key) : undefined,
      end: day === undefined ? undefined : { day, size: statSync(dayFile(stateDir, day)).size },
    };
  });
}

function contradiction(link: Link, line: Line, anchors: [string, SignedHead | undefined][]): string | undefined {
  for (const [name, anchor] of anchors) {
    if (anchor?.seq !== link.seq) continue;
    if (anchor.hash !== link.hash) return `it is not the record that ${name} vouches for: the chain was rewritten`;
    if (anchor.size > 0 && anchor.day !== line.day) return `it was moved: ${name} has it in ${anchor.day}.jsonl`;
  }
  return undefined;
}

class Chain {
  last: Link = EMPTY_CHAIN;
  tornLines = 0;
  private torn: Buffer[] = [];

  /** Moves on by one line, or says what is wrong with it. */
  take({ bytes, complete }: Line): string | undefined {
    const link = complete ? linkOf(bytes) : undefined;
    if (!link) {
      if (complete && !isMarkedTorn(bytes)) return 'the line is not a record';
      this.torn.push(Buffer.from(bytes));
      this.tornLines++;
      return undefined;
    }
    const expected = this.last.seq + 1;
    if (!link.intact) return 'it was edited: its hash does not match';
    if (link.format > FORMAT) return `it has format ${link.format}, which needs a newer agint-bash`;
    if (link.seq === 1 && startsWith(bytes, '{"type":"head-lost"')) {
      return 'the signed head was lost here and a new chain began, so records may be missing';
    }
    if (link.seq > expected) return `it was removed or moved: record ${link.seq} stands in its place`;
    if (link.seq < expected) return `record ${link.seq} is repeated or out of order here`;
    if (link.prev !== this.last.hash) return 'it does not follow the record before it: one of the two was replaced';
    if (this.torn.length > 0 || startsWith(bytes, '{"type":"torn"')) {
      if (!startsWith(bytes, JSON.stringify(tornEntry(this.torn)).slice(0, -1))) {
        return `the lines marked${TORN_MARK} before it were added, changed or removed`;
      }
      this.torn = [];
    }
    this.last = link;
    return undefined;
  }
}

function startsWith(bytes: Buffer, text: string): boolean {
  return bytes.toString('latin1', 0, text.length) === text;
}
