import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { unlessMissing } from '../base/expected.js';
import { dayFile, listDays } from './layout.js';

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
}

/** A place between two lines of the log. */
export interface Position {
  day: string;
  size: number;
}

const CHUNK_BYTES = 64 * 1024;
const LINE_BREAK = 0x0a;

/** The lines of one day's file between two offsets, in memory bounded by the longest of them. */
export function* dayLines(stateDir: string, day: string, start = 0, end = Number.POSITIVE_INFINITY): Generator<Line> {
  const descriptor = unlessMissing(() => openSync(dayFile(stateDir, day), 'r'));
  if (descriptor === undefined) return;
  try {
    let buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    let [held, number] = [0, 0];
    for (let offset = start; ; ) {
      if (held === buffer.length) buffer = Buffer.concat([buffer], 2 * held);
      const count = readSync(descriptor, buffer, held, Math.min(buffer.length - held, end - offset), offset);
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
  } finally {
    closeSync(descriptor);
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

/** The size of the log, from the start of a position's day. */
export function logBytes(stateDir: string, from?: Position): number {
  const days = listDays(stateDir).filter((day) => !from || day >= from.day);
  return days.reduce((sum, day) => sum + statSync(dayFile(stateDir, day)).size, 0);
}
