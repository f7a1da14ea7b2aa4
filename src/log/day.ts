// Reads one day's log file, whether it is plain or archived.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { unlessMissing } from '../base/expected.js';
import { BLOCK_BYTES, DamagedArchive, readBlock, readSeal, type Seal } from './archive-file.js';
import { archiveFile, dayFile } from './layout.js';

export interface OpenDay {
  /** When it was opened. */
  size: number;
  seal?: Seal;
  /** Fills some of `into` from an offset, and says how much: 0 at the end. It may throw DamagedArchive. */
  read(into: Buffer, offset: number): number;
  close(): void;
}

/** The plain file comes first: archiving removes it only once the archive is whole. It may throw DamagedArchive. */
export function openDay(stateDir: string, day: string): OpenDay | undefined {
  const descriptor = unlessMissing(() => openSync(dayFile(stateDir, day), 'r'));
  if (descriptor === undefined) return unlessMissing(() => openArchive(archiveFile(stateDir, day)));
  return {
    size: fstatSync(descriptor).size,
    read: (into, offset) => readSync(descriptor, into, 0, into.length, offset),
    close: () => closeSync(descriptor),
  };
}

export function openArchive(file: string): OpenDay & { seal: Seal } {
  const descriptor = openSync(file, 'r');
  try {
    const seal = readSeal(descriptor);
    let held: { index: number; bytes: Buffer } | undefined;
    const read: OpenDay['read'] = (into, offset) => {
      if (offset >= seal.bytes) return 0;
      const index = Math.floor(offset / BLOCK_BYTES);
      if (held?.index !== index) held = { index, bytes: readBlock(descriptor, seal, index) };
      return held.bytes.copy(into, 0, offset % BLOCK_BYTES);
    };
    return { size: seal.bytes, seal, read, close: () => closeSync(descriptor) };
  } catch (error) {
    closeSync(descriptor);
    throw error;
  }
}

/** A day's unpacked size and its seal, if it can be opened. Reading its lines reports a damaged one. */
export function aboutDay(stateDir: string, day: string): Pick<OpenDay, 'size' | 'seal'> | undefined {
  try {
    const opened = openDay(stateDir, day);
    opened?.close();
    return opened;
  } catch (error) {
    if (error instanceof DamagedArchive) return undefined;
    throw error;
  }
}
