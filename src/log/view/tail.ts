// Reads the last records that match a filter, without reading the whole log.
import type { LogRecord } from '../entries.js';
import { follower, type Line } from '../lines.js';
import { recordsOf } from '../read.js';
import { seekFromEnd } from '../seek.js';
import { commandOf, WINDOW } from './rows.js';
import { type Filter, lastOf, later, selector, startOf } from './select.js';

const USUAL_ITEM_BYTES = 4096;
const GROWTH = 8;

/** Each call gives the chosen records that no earlier call did. */
export type Reader = () => Iterable<LogRecord>;

/**
 * The last `count` items that `toItems` makes of the chosen records, and a reader for what is written later.
 * It reads ever more of the log's end, until that holds enough items and the commands that they belong to.
 */
export function readLast<T extends { record: LogRecord }>(
  stateDir: string,
  filter: Filter,
  {
    count,
    toItems,
    onDamage,
  }: { count: number; toItems(records: Iterable<LogRecord>): Iterable<T>; onDamage(line: Line): void },
): { items: T[]; more: Reader } {
  const start = startOf(stateDir, filter);
  for (let bytes = (count + 16) * USUAL_ITEM_BYTES; ; bytes *= GROWTH) {
    const from = later(seekFromEnd(stateDir, bytes), start);
    const [newLines, choose] = [follower(stateDir, from), selector(filter)];
    const damaged = new Map<string, Line>();
    const seen = { ids: new Set<string>(), lastOrphan: 0 };
    // An orphan is a record whose command lies before what was read. Far enough in, none would be paired anyway.
    const noticingOrphans = function* (): Generator<LogRecord> {
      for (const record of recordsOf(newLines(), { onDamage: (line) => damaged.set(line.day, line) })) {
        if (seen.ids.size < 4 * WINDOW) {
          const command = commandOf(record);
          if (command !== undefined && !seen.ids.has(command)) seen.lastOrphan = record.seq;
          seen.ids.add(record.id);
        }
        yield record;
      }
    };
    const { kept } = lastOf(toItems(choose(noticingOrphans())), count);
    const isEnough = kept.length === count && kept.every(({ record }) => record.seq > seen.lastOrphan);
    if (!isEnough && from !== undefined && from !== start) continue;
    for (const line of damaged.values()) onDamage(line);
    return { items: kept, more: () => choose(recordsOf(newLines(), { onDamage })) };
  }
}
