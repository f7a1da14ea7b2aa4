import { DamagedArchive } from './archive-file.js';
import { aboutDay, type OpenDay, openDay } from './day.js';
import { listDays, type Position } from './layout.js';

export interface Line {
  /** Without the line break. Reading the next line overwrites them. */
  bytes: Buffer;
  day: string;
  /** Counted from 1, from where reading began in this file. */
  number: number;
  /** The offset of the next line. */
  next: number;
  /** False for a last line with no line break: it is torn, or still being written. */
  complete: boolean;
  /** Set on an empty line that stands for the rest of an archive, which cannot be read: why not. */
  damage?: string;
}

const CHUNK_BYTES = 64 * 1024;
const LINE_BREAK = 0x0a;

/** The lines of one day between two offsets, in memory bounded by the longest of them. */
export function dayLines(stateDir: string, day: string, start?: number, end?: number): Generator<Line> {
  return linesOf(() => openDay(stateDir, day), day, start, end);
}

export function* linesOf(
  open: () => OpenDay | undefined,
  day: string,
  start: number = 0,
  end: number = Number.POSITIVE_INFINITY,
): Generator<Line> {
  let file: OpenDay | undefined;
  let [held, number, offset] = [0, 0, start];
  try {
    file = open();
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    while (file) {
      if (held === buffer.length) buffer = Buffer.concat([buffer], 2 * held);
      const count = file.read(buffer.subarray(held, Math.min(buffer.length, held + Math.max(0, end - offset))), offset);
      const filled = buffer.subarray(0, held + count);
      offset += count;
      if (count === 0) {
        if (held > 0) yield { bytes: filled, day, number: number + 1, next: offset, complete: false };
        return;
      }
      let from = 0;
      for (let to = filled.indexOf(LINE_BREAK, held); to >= 0; to = filled.indexOf(LINE_BREAK, from)) {
        const next = offset - filled.length + to + 1;
        yield { bytes: filled.subarray(from, to), day, number: ++number, next, complete: true };
        from = to + 1;
      }
      held = filled.copy(buffer, 0, from);
    }
  } catch (error) {
    if (!(error instanceof DamagedArchive)) throw error;
    yield { bytes: Buffer.alloc(0), day, number: number + 1, next: offset, complete: true, damage: error.message };
  } finally {
    file?.close();
  }
}

/** The lines of the whole log, or of the part between two positions. */
export function* logLines(stateDir: string, from?: Position, to?: Position): Generator<Line> {
  for (const day of listDays(stateDir)) {
    if ((from && day < from.day) || (to && day > to.day)) continue;
    yield* dayLines(stateDir, day, day === from?.day ? from.size : 0, day === to?.day ? to.size : undefined);
  }
}

/** Each call of the result yields the whole lines that no earlier call did. */
export function follower(stateDir: string, from?: Position): () => Generator<Line> {
  let position = from;
  return function* () {
    for (const line of logLines(stateDir, position)) {
      if (!line.complete) continue;
      position = { day: line.day, size: line.next };
      yield line;
    }
  };
}

/** The unpacked size of the log, from a position. */
export function logBytes(stateDir: string, from?: Position): number {
  const days = listDays(stateDir).filter((day) => !from || day >= from.day);
  return days.reduce((sum, day) => sum + (aboutDay(stateDir, day)?.size ?? 0), -(from?.size ?? 0));
}
