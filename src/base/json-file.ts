// Small private files of JSON that several commands read and change at once.
import { appendFileSync, constants, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { Failure, unlessMalformed, unlessMissing } from './errors.js';
import { tryLstat, withDescriptor, writePrivateFile } from './files.js';
import { LineReader, toLine } from './json-lines.js';
import { lockFile } from './lock.js';
import { ResultCache } from './result-cache.js';

/** Its file has an object on each line. A later line overrides the earlier ones, and null removes an entry. */
export type Table<Entry> = Readonly<Record<string, Entry>>;

interface LoadedTable {
  entries: Record<string, unknown>;
  firstLineBytes: number;
}

/** A table is written anew once its later lines are this much longer than its first. */
const SLACK_BYTES = 2 ** 16;

const readers = new ResultCache<LineReader<LoadedTable, object>>(64);

function load(file: string): LoadedTable | undefined {
  const start = (bytes: Buffer): LoadedTable => {
    const firstLineBytes = bytes.includes(10) ? bytes.indexOf(10) : bytes.length;
    parseObject(file, bytes.toString('utf8', 0, firstLineBytes));
    return { entries: Object.create(null), firstLineBytes };
  };
  const add = ({ entries }: LoadedTable, line: object): void => {
    for (const [key, entry] of Object.entries(line)) {
      if (entry === null) delete entries[key];
      else entries[key] = entry;
    }
  };
  return readers.get(file, () => new LineReader(file, start, add)).read();
}

export function readTable<Entry>(file: string): Table<Entry> {
  return (load(file)?.entries ?? Object.create(null)) as Table<Entry>;
}

/** Sets these entries, or removes those that are undefined, and leaves the others as another process left them. */
export function updateTable<Entry>(file: string, changes: Map<string, Entry | undefined>): void {
  if (changes.size === 0) return;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  withDescriptor(`${file}.lock`, constants.O_RDWR | constants.O_CREAT, (lock) => {
    lockFile(lock);
    const table = load(file);
    if (table && (tryLstat(file)?.size ?? 0) < 2 * table.firstLineBytes + SLACK_BYTES)
      appendFileSync(file, toLine(Object.fromEntries(Array.from(changes, ([key, entry]) => [key, entry ?? null]))));
    else writePrivateFile(file, JSON.stringify({ ...table?.entries, ...Object.fromEntries(changes) }));
  });
}

/** Undefined if the file is missing. */
export function readJson<Value>(file: string): Value | undefined {
  const text = tryLstat(file) && unlessMissing(() => readFileSync(file, 'utf8'));
  return text === undefined ? undefined : parseObject(file, text);
}

function parseObject<Value>(file: string, text: string): Value {
  const value = unlessMalformed(() => JSON.parse(text));
  if (value instanceof Object) return value;
  throw new Failure(
    `${file} is damaged, as after a power cut`,
    'restore it from a backup, or remove it and lose what it recorded',
  );
}
