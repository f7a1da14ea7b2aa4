// Reading and appending to the store's own files.
import { readSync, writeSync } from 'node:fs';
import { unlessMalformed } from '../base/expected.js';

/** Shorter than `length` only at the end of the file. */
export function readAt(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let count = 1; count > 0 && filled < length; filled += count) {
    count = readSync(descriptor, bytes, filled, length - filled, position + filled);
  }
  return bytes.subarray(0, filled);
}

export function writeAt(descriptor: number, position: number, bytes: Buffer): void {
  for (let done = 0; done < bytes.length; ) done += writeSync(descriptor, bytes, done, undefined, position + done);
}

/** It starts with the line break, which closes whatever a writer that died has left. */
export function toLine(value: unknown): Buffer {
  return Buffer.from(`\n${JSON.stringify(value)}`);
}

/** Passes over torn lines. */
export function* fromLines<T>(bytes: Buffer): Generator<T> {
  for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
    end = bytes.indexOf(10, start);
    if (end === -1) end = bytes.length;
    const value = end > start ? unlessMalformed(() => JSON.parse(bytes.toString('utf8', start, end))) : undefined;
    if (value !== undefined) yield value;
  }
}

/** Tells one writing of a file from another. */
export function newGeneration(): string {
  return `${Date.now().toString(36)}${Math.random().toString(36).slice(2)}`.padEnd(16, '0').slice(0, 16);
}
