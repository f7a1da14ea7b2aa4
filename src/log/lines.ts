// Reads the log's lines, from plain and archived days alike.

import { closeSync, existsSync, openSync, statSync } from 'node:fs';
import { unlessMissing } from '../base/errors.js';
import { readAt } from '../base/files.js';
import { DamagedArchive, readSeal, readUnpacked, type Seal, sealOf } from './archive-file.js';
import { archiveFile, dayFile, listDays, type Position } from './layout.js';

export interface Line {
  /** Without the line break. */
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

/** The lines of one day between two offsets. The plain file comes first: it is removed only once the archive is whole. */
export function dayLines(stateDir: string, day: string, start?: number, end?: number): Iterable<Line> {
  const plain = unlessMissing(() => openSync(dayFile(stateDir, day), 'r'));
  const descriptor = plain ?? unlessMissing(() => openSync(archiveFile(stateDir, day), 'r'));
  return descriptor === undefined ? [] : fileLines(descriptor, plain === undefined, day, start, end);
}

/** Memory is bounded by the longest line. The descriptor is closed at the end. */
export function* fileLines(
  descriptor: number,
  isArchive: boolean,
  day: string,
  start = 0,
  end = Infinity,
): Generator<Line> {
  const unfinished: Buffer[] = [];
  let [number, offset] = [0, start];
  try {
    const seal = isArchive ? readSeal(descriptor) : undefined;
    while (offset < end) {
      const read = seal ? readUnpacked(descriptor, seal, offset) : readAt(descriptor, offset, CHUNK_BYTES);
      if (read.length === 0) break;
      const chunk = read.subarray(0, end - offset);
      let from = 0;
      for (let to = chunk.indexOf(LINE_BREAK); to >= 0; to = chunk.indexOf(LINE_BREAK, from)) {
        const rest = chunk.subarray(from, to);
        const bytes = unfinished.length > 0 ? Buffer.concat([...unfinished.splice(0), rest]) : rest;
        from = to + 1;
        yield { bytes, day, number: ++number, next: offset + from, complete: true };
      }
      if (from < chunk.length) unfinished.push(chunk.subarray(from));
      offset += chunk.length;
    }
    if (unfinished[0])
      yield { bytes: Buffer.concat(unfinished), day, number: number + 1, next: offset, complete: false };
  } catch (error) {
    if (!(error instanceof DamagedArchive)) throw error;
    yield { bytes: Buffer.alloc(0), day, number: number + 1, next: offset, complete: true, damage: error.message };
  } finally {
    closeSync(descriptor);
  }
}

/** An archived day's seal. Reading its lines reports a damaged one. */
export function sealOfDay(stateDir: string, day: string): Seal | undefined {
  const seal = existsSync(dayFile(stateDir, day)) ? undefined : unlessMissing(() => sealOf(archiveFile(stateDir, day)));
  return typeof seal === 'string' ? undefined : seal;
}

/** Unpacked. Undefined if it has no file that can be read. */
export function sizeOfDay(stateDir: string, day: string): number | undefined {
  return statSync(dayFile(stateDir, day), { throwIfNoEntry: false })?.size ?? sealOfDay(stateDir, day)?.bytes;
}

/** The lines of the whole log, or of the part between two positions. */
export function* logLines(stateDir: string, from?: Position, to?: Position): Generator<Line> {
  for (const day of listDays(stateDir)) {
    if ((from && day < from.day) || (to && day > to.day)) continue;
    yield* dayLines(stateDir, day, day === from?.day ? from.size : 0, day === to?.day ? to.size : undefined);
  }
}

/** The unpacked size of the log, from a position. */
export function logBytes(stateDir: string, from?: Position): number {
  const days = listDays(stateDir).filter((day) => !from || day >= from.day);
  return days.reduce((sum, day) => sum + (sizeOfDay(stateDir, day) ?? 0), -(from?.size ?? 0));
}
