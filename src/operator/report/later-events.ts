// Approvals, rejections and undos of the things that a report shows. A filter may have left out their records.
import { Asks } from '../../log/asks.js';
import type { LogRecord } from '../../log/entries.js';
import type { Line } from '../../log/lines.js';
import { recordsOf } from '../../log/read.js';
import type { PendingAsk } from '../asks/waiting.js';

type Sequel = LogRecord<{
  type: string;
  of?: string;
  event?: string;
  by?: string;
  undoes?: string[];
  paths?: string[];
}>;

export class LaterEvents {
  readonly asks: Asks = new Asks();
  readonly waiting: Map<string, PendingAsk>;
  /** By the id of a command or an undo: the undo that still stands against it. */
  readonly undone: Map<string, { id: string; isPartial: boolean }> = new Map();
  readonly #answers = new Map<string, string>();

  constructor(lines: Iterable<Line>, waiting: PendingAsk[]) {
    this.waiting = new Map(waiting.map((each) => [each.id, each]));
    const undos: Sequel[] = [];
    for (const line of lines) {
      this.asks.read([line]);
      for (const record of recordsOf<Sequel>([line], { types: ['undo', 'held-change'] })) {
        const { type, of = '', event, by } = record;
        if (type === 'undo') undos.push(record);
        else if (event === 'fail') this.#answers.delete(of);
        else this.#answers.set(of, `${event === 'apply' ? 'applied' : 'discarded'} by ${by}`);
      }
    }
    // An undo that was itself undone no longer counts, so the newest comes first.
    for (const { id, undoes, paths } of undos.reverse()) {
      if (this.undone.get(id)?.isPartial === false) continue;
      for (const target of undoes ?? [])
        if (this.undone.get(target)?.isPartial !== false) this.undone.set(target, { id, isPartial: Boolean(paths) });
    }
  }

  /** The first release gave a held change no id, so its file stands for it. */
  held(change: string | undefined, keptAt: string | null): { waiting?: PendingAsk; answer: string } {
    const waiting = change
      ? this.waiting.get(change)
      : [...this.waiting.values()].find(({ more }) => more?.keptAt === keptAt);
    if (waiting) return { waiting, answer: `it waits as ${waiting.id}` };
    return { answer: keptAt ? (this.#answers.get(change ?? '') ?? 'it no longer waits') : 'it could not be taken out' };
  }
}
