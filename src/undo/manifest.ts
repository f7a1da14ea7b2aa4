// The state of every path at the latest snapshot, with the stamp that tells whether it still holds.
//
// The file is a header line, a sorted table, and a line for each later snapshot. The table is used as it lies, so that
// a process need not parse 100,000 rows to learn that nothing has changed.
import { appendFileSync, constants, fstatSync, renameSync, writeFileSync } from 'node:fs';
import { unlessMalformed, unlessMissing } from '../base/expected.js';
import { withDescriptor } from '../base/look.js';
import { fromBytes, toBytes } from '../base/names.js';
import { addon } from '../base/native.js';
import { fromLines, newGeneration, readAt, toLine } from './files.js';
import { parentIn } from './state.js';

/** As the addon's `stampPaths` gives it: device, inode, change time in s and ns, and links. */
export const STAMP_BYTES = 40;

export interface Entry {
  state: string;
  stamp: Buffer;
}

interface Header {
  generation: string;
  /** The settings that decided what was left out. */
  settings: string;
  /** The byte lengths of the stamps, paths and states. */
  lengths: number[];
}

type Update = [path: string, state?: string, stamp?: string];

const HEADER_BYTES = 256;
const ROWS_AT_ONCE = 64;
const NO_HEADER: Header = { generation: '', settings: '', lengths: [0, 0, 0] };

/** NUL-ended texts, one after another. */
class Column {
  #starts: Uint32Array | undefined;

  constructor(
    readonly bytes: Buffer = Buffer.alloc(0),
    private readonly count = 0,
  ) {}

  at(row: number): string {
    if (!this.#starts) {
      this.#starts = new Uint32Array(this.count + 1);
      for (let next = 1, at = 0; next <= this.count; next++) this.#starts[next] = at = this.bytes.indexOf(0, at) + 1;
    }
    return fromBytes(this.bytes.subarray(this.#starts[row], (this.#starts[row + 1] as number) - 1));
  }
}

/** The rows are in this order, so that a directory's children stand together. */
const keyOf = (path: string): string => `${parentIn(path)}\0${path}`;

export class Manifest {
  #header = NO_HEADER;
  #stamps: Buffer = Buffer.alloc(0);
  #paths = new Column();
  #states = new Column();
  /** What has changed since the table was written, by directory. */
  #updates = new Map<string, Map<string, Entry | null>>();
  #updateCount = 0;
  #bytesRead = 0;

  constructor(private readonly file: string) {}

  get settings(): string {
    return this.#header.settings;
  }

  get size(): number {
    return this.#bytesRead;
  }

  get #count(): number {
    return this.#stamps.length / STAMP_BYTES;
  }

  /** Reads what other processes have written. A file that is missing or cut short counts as empty. */
  refresh(): void {
    const read = (descriptor: number): boolean => {
      const { size } = fstatSync(descriptor);
      const header: Header | undefined = unlessMalformed(() =>
        JSON.parse(readAt(descriptor, 0, HEADER_BYTES).toString()),
      );
      const tableEnd = header?.lengths.reduce((sum, length) => sum + length, HEADER_BYTES) ?? 0;
      if (!header || tableEnd > size) return false;
      if (header.generation !== this.#header.generation) this.#setTable(header, readAt(descriptor, 0, tableEnd));
      const lines = readAt(descriptor, this.#bytesRead, size - this.#bytesRead);
      for (const [path, state, stamp = ''] of [...fromLines<Update[]>(lines)].flat()) {
        this.#set(path, state === undefined ? null : { state, stamp: Buffer.from(stamp, 'base64') });
      }
      this.#bytesRead = size;
      return true;
    };
    if (!unlessMissing(() => withDescriptor(this.file, constants.O_RDONLY, read)))
      this.#setTable(NO_HEADER, Buffer.alloc(0));
  }

  get(path: string): Entry | undefined {
    const updated = this.#updates.get(parentIn(path))?.get(path);
    if (updated !== undefined) return updated ?? undefined;
    const row = this.#firstRowFrom(keyOf(path));
    return row < this.#count && this.#paths.at(row) === path ? this.#entryAt(row) : undefined;
  }

  children(directory: string): Set<string> {
    const found = new Set<string>();
    const end = this.#firstRowFrom(`${directory}\x01`);
    for (let row = this.#firstRowFrom(`${directory}\0`); row < end; row++) found.add(this.#paths.at(row));
    for (const [path, entry] of this.#updates.get(directory) ?? []) found[entry ? 'add' : 'delete'](path);
    return found;
  }

  *entries(): Generator<[string, Entry]> {
    for (let row = 0; row < this.#count; row++) {
      const path = this.#paths.at(row);
      if (!this.#updates.get(parentIn(path))?.has(path)) yield [path, this.#entryAt(row)];
    }
    for (const updates of this.#updates.values()) for (const [path, entry] of updates) if (entry) yield [path, entry];
  }

  /** Stamps every path beneath this open directory. Those that are not returned have not changed. */
  suspects(root: number): string[] {
    const found = [...this.#updates.values()].flatMap((updates) => [...updates.keys()]);
    const [old, now] = [this.#stamps, this.#count > 0 ? addon().stampPaths(root, this.#paths.bytes) : this.#stamps];
    const differ = (row: number, count: number): boolean => {
      const [start, end] = [row * STAMP_BYTES, Math.min(old.length, (row + count) * STAMP_BYTES)];
      return start < end && old.compare(now, start, end, start, end) !== 0;
    };
    for (let first = 0; first < this.#count; first += ROWS_AT_ONCE) {
      if (!differ(first, ROWS_AT_ONCE)) continue;
      for (let row = first; row < first + ROWS_AT_ONCE; row++) if (differ(row, 1)) found.push(this.#paths.at(row));
    }
    return found;
  }

  update(entries: Map<string, Entry | null>, settings: string): void {
    try {
      for (const [path, entry] of entries) this.#set(path, entry);
      if (settings !== this.settings || this.#updateCount > 100 + this.#count / 50) this.#rewrite(settings);
      else if (entries.size > 0) this.#append(entries);
    } catch (error) {
      this.#header = NO_HEADER; // so that the file is read anew
      throw error;
    }
  }

  #append(entries: Map<string, Entry | null>): void {
    const line = toLine(
      [...entries].map(([path, entry]) => (entry ? [path, entry.state, entry.stamp.toString('base64')] : [path])),
    );
    appendFileSync(this.file, line);
    this.#bytesRead += line.length;
  }

  #rewrite(settings: string): void {
    const rows = Array.from(this.entries(), ([path, entry]) => ({ key: keyOf(path), path, entry }));
    rows.sort((a, b) => (a.key < b.key ? -1 : 1));
    const columns = [
      Buffer.concat(rows.map(({ entry }) => entry.stamp)),
      toBytes(rows.map(({ path }) => `${path}\0`).join('')),
      toBytes(rows.map(({ entry }) => `${entry.state}\0`).join('')),
    ];
    const header = { generation: newGeneration(), settings, lengths: columns.map(({ length }) => length) };
    const whole = Buffer.concat([Buffer.from(JSON.stringify(header).padEnd(HEADER_BYTES)), ...columns]);
    writeFileSync(`${this.file}.new`, whole, { mode: 0o600 });
    renameSync(`${this.file}.new`, this.file);
    this.#setTable(header, whole);
  }

  #setTable(header: Header, whole: Buffer): void {
    const [stamps = 0, paths = 0] = header.lengths;
    const table = whole.subarray(HEADER_BYTES);
    [this.#header, this.#bytesRead, this.#updates, this.#updateCount] = [header, whole.length, new Map(), 0];
    this.#stamps = table.subarray(0, stamps);
    this.#paths = new Column(table.subarray(stamps, stamps + paths), this.#count);
    this.#states = new Column(table.subarray(stamps + paths), this.#count);
  }

  #set(path: string, entry: Entry | null): void {
    const directory = parentIn(path);
    this.#updates.set(directory, (this.#updates.get(directory) ?? new Map()).set(path, entry));
    this.#updateCount++;
  }

  #entryAt(row: number): Entry {
    return { state: this.#states.at(row), stamp: this.#stamps.subarray(row * STAMP_BYTES, (row + 1) * STAMP_BYTES) };
  }

  #firstRowFrom(key: string): number {
    let [low, high] = [0, this.#count];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (keyOf(this.#paths.at(middle)) < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
