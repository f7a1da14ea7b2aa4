// Whether any program has a file open for writing.
import { unlessUnreachable } from '../base/errors.js';
import { addon } from '../base/native.js';
import { pause } from '../base/time.js';
import { withSource } from './files.js';

const PAUSE_MS = 5;

/** The test waits for writers to finish, for this long in all. It is false where the kernel will not tell. */
export function writerTest(patienceMs: number): (file: string) => boolean {
  let left = patienceMs;
  const hasWriter = (file: string): boolean =>
    unlessUnreachable(() => withSource(file, (descriptor) => addon().hasNoWriter(descriptor))) === false;
  return (file) => {
    for (; hasWriter(file); left -= PAUSE_MS) {
      if (left <= 0) return true;
      pause(PAUSE_MS);
    }
    return false;
  };
}
