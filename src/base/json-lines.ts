// Files of JSON Lines that several processes append to, and now and then replace whole.
import { constants, fstatSync } from 'node:fs';
import { unlessMalformed, unlessMissing } from './errors.js';
import { readAt, tryLstat, withDescriptor } from './files.js';

/** It starts with the line break, which closes whatever a writer that died has left. */
export function toLine(value: unknown): string {
  return `\n${JSON.stringify(value)}`;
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

/** What a file's lines add up to. Each read parses only what has been appended since the last. */
export class LineReader<State, Line> {
  /** The last line is read again, since it may not have been whole. */
  #known: { state: State; inode: number; changed: number; lastAt: number; last: Buffer } | undefined;

  /** `start` gets the whole file, before `add` gets its lines. Adding a line twice must do no harm. */
  constructor(
    private readonly file: string,
    private readonly start: (bytes: Buffer) => State,
    private readonly add: (state: State, line: Line) => void,
  ) {}

  /** Undefined if the file is missing. Later reads go on changing the same state. */
  read(): State | undefined {
    const [stats, known] = [tryLstat(this.file), this.#known];
    const isSame = known && stats?.ino === known.inode && stats.ctimeMs === known.changed;
    if (isSame && stats.size === known.lastAt + known.last.length) return known.state;
    return stats && unlessMissing(() => withDescriptor(this.file, constants.O_RDONLY, (file) => this.#readFrom(file)));
  }

  #readFrom(descriptor: number): State {
    const { ino, ctimeMs, size } = fstatSync(descriptor);
    const known = this.#known?.inode === ino && this.#known.lastAt > 0 ? this.#known : undefined;
    const from = known?.lastAt ?? 0;
    const bytes = readAt(descriptor, from, size - from);
    this.#known = undefined;
    if (known && !known.last.equals(bytes.subarray(0, known.last.length))) return this.#readFrom(descriptor);
    const state = known?.state ?? this.start(bytes);
    for (const line of fromLines<Line>(bytes)) this.add(state, line);
    const end = Math.max(0, bytes.lastIndexOf(10));
    this.#known = { state, inode: ino, changed: ctimeMs, lastAt: from + end, last: Buffer.from(bytes.subarray(end)) };
    return state;
  }
}
