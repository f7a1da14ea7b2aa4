import type { Line } from '../../log/lines.js';

const CLEAR_LINE = '\r\x1b[K';

/** Passes the lines on, and shows on a terminal how much of `totalBytes` they have come to. */
export function* withProgress(lines: Iterable<Line>, totalBytes: number): Generator<Line> {
  let [bytes, shown] = [0, -1];
  try {
    for (const line of lines) {
      const percent = Math.min(100, Math.floor((100 * bytes) / totalBytes));
      if (percent !== shown) process.stderr.write(`${CLEAR_LINE}Replaying ${line.day}: ${percent}%`);
      shown = percent;
      bytes += line.bytes.length + 1;
      yield line;
    }
  } finally {
    process.stderr.write(CLEAR_LINE);
  }
}
