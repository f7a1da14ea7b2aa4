// Reading the text to judge. It is read once, and those bytes are what runs.
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { errorCode } from '../../base/failure.js';
import { pause } from '../../base/time.js';

/** Far past what can be judged: reading stops here, and the verdict refuses the text. */
const MOST_BYTES = 8 * 1024 * 1024;

/** The last `count` arguments begin with this one. Node's own argv has lost any byte that is not UTF-8. */
export function rawArgument(count: number): Buffer {
  const words = readFileSync('/proc/self/cmdline', 'latin1').split('\0');
  return Buffer.from(words.at(-1 - count) ?? '', 'latin1');
}

export function readScript(path: string): Buffer {
  const descriptor = openSync(path, 'r');
  try {
    return readToEnd(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function readToEnd(descriptor: number): Buffer {
  const buffer = Buffer.allocUnsafe(MOST_BYTES);
  let size = 0;
  while (size < MOST_BYTES) {
    const read = readWaiting(descriptor, buffer.subarray(size));
    if (read === 0) break;
    size += read;
  }
  return buffer.subarray(0, size);
}

/** A blocking read, even of a descriptor that another Node process left non-blocking. */
export function readWaiting(descriptor: number, buffer: Buffer): number {
  for (;;) {
    try {
      return readSync(descriptor, buffer);
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') throw error;
      pause(5);
    }
  }
}
