// Holds each chunk of content once. Chunks are appended to one pack, since a file for each would cost a disk block.
//
// `index` is a 32-byte header that names the pack, then 32 bytes for each chunk: its id, offset, length and form.
import { closeSync, constants, fdatasyncSync, fstatSync, openSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { unless } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { newGeneration, readAt, writeAt } from './files.js';

export const CHUNK_BYTES: number = 4 * 2 ** 20;

const [ROW, ID] = [32, 20];
const [PLAIN, DEFLATED, DELTA] = [0, 1, 2];
/** A delta is its base's id; the lengths of the start and end that it shares with that; its rank; and the middle. */
const DELTA_HEADER = ID + 12;
const SMALLEST_TO_SHRINK = 256;
/** A search of the rows is quicker than a table of them, for the few chunks of an ordinary command. */
const MOST_SEARCHES = 200;
const OPEN = constants.O_RDWR | constants.O_CREAT;

interface Place {
  offset: number;
  length: number;
  form: number;
}

const zlib = (): typeof import('node:zlib') => require('node:zlib');
export const idOf = (bytes: Buffer): string => sha256(bytes).slice(0, 2 * ID);

export class Objects {
  #generation = '';
  #rows: Buffer = Buffer.alloc(0);
  /** What has been added since `#rows` was read. */
  #places = new Map<string, Place>();
  #unwritten: Buffer[] = [];
  #searches = 0;
  #indexSize = 0;
  #packSize = 0;
  #open: { index: number; pack: number } | undefined;

  constructor(private readonly directory: string) {}

  get size(): number {
    this.#files();
    return this.#packSize + this.#indexSize + this.#unwritten.length * ROW;
  }

  /** Undefined if the chunk is new and takes more than `room`. `earlier` is what stood in its place before. */
  put(bytes: Buffer, room: number, earlier: string | undefined, compresses: boolean): string | undefined {
    const id = idOf(bytes);
    if (this.#find(id)) return id;
    const isWorthIt = bytes.length >= SMALLEST_TO_SHRINK;
    const delta = isWorthIt && earlier ? this.#deltaOf(bytes, earlier) : undefined;
    const deflated = isWorthIt && !delta && compresses ? deflate(bytes) : undefined;
    const stored = delta ?? deflated ?? bytes;
    if (stored.length + ROW > room) return undefined;
    this.#append(id, stored, delta ? DELTA : deflated ? DEFLATED : PLAIN);
    return id;
  }

  get(id: string): Buffer {
    const bytes = this.#decode(id);
    if (bytes && idOf(bytes) === id) return bytes;
    throw new Failure(
      `the saved content ${id.slice(0, 12)} is missing or damaged`,
      `to start afresh, remove ${this.directory}`,
    );
  }

  /** The chunk and the one that it rests on, with the bytes that each takes. */
  footprint(id: string): [id: string, bytes: number][] {
    const place = this.#find(id);
    if (!place) return [];
    const base = place.form === DELTA ? this.footprint(this.#read({ ...place, length: ID }).toString('hex')) : [];
    return [[id, place.length + ROW], ...base];
  }

  /** Writes a new pack of these chunks alone. Renaming the index makes it the one in use. */
  async keepOnly(ids: Iterable<string>, pace: () => Promise<void> | undefined): Promise<void> {
    const next = new Objects(this.directory);
    rmSync(`${this.directory}/index.new`, { force: true });
    try {
      next.#files('index.new');
      for (const id of ids) {
        const place = this.#find(id) as Place;
        next.#append(id, this.#read(place), place.form);
        await pace();
      }
      next.flush(true);
    } finally {
      next.close();
    }
    this.close();
    renameSync(`${this.directory}/index.new`, `${this.directory}/index`);
    const packs = readdirSync(this.directory).filter((name) => name.startsWith('pack-'));
    for (const name of packs) if (name !== `pack-${next.#generation}`) rmSync(`${this.directory}/${name}`);
  }

  /** Call it before anything that names the new chunks is written. */
  flush(isDurable: boolean): void {
    if (!this.#open) return;
    const rows = Buffer.concat(this.#unwritten);
    if (isDurable) fdatasyncSync(this.#open.pack);
    writeAt(this.#open.index, this.#indexSize, rows);
    if (isDurable) fdatasyncSync(this.#open.index);
    this.#indexSize += rows.length;
    this.#unwritten = [];
  }

  /** At the end of each turn at the store. What has been read stays for the next. */
  close(): void {
    for (const descriptor of Object.values(this.#open ?? {})) closeSync(descriptor);
    if (this.#unwritten.length > 0 || this.#places.size > 10 * MOST_SEARCHES) this.#forget();
    [this.#open, this.#searches] = [undefined, 0];
  }

  #forget(): void {
    [this.#generation, this.#rows, this.#places, this.#unwritten] = ['', Buffer.alloc(0), new Map(), []];
  }

  /** Opens the files, and reads what other processes have added. */
  #files(name = 'index'): { index: number; pack: number } {
    if (this.#open) return this.#open;
    const index = openSync(`${this.directory}/${name}`, OPEN, 0o600);
    try {
      if (fstatSync(index).size < ROW) writeAt(index, 0, Buffer.from(newGeneration().padEnd(ROW)));
      const generation = readAt(index, 0, 16).toString();
      const size = Math.floor(fstatSync(index).size / ROW) * ROW;
      if (generation === this.#generation) this.#learn(readAt(index, this.#indexSize, size - this.#indexSize));
      else [this.#rows, this.#places] = [readAt(index, ROW, size - ROW), new Map()];
      [this.#generation, this.#indexSize] = [generation, size];
      this.#open = { index, pack: openSync(`${this.directory}/pack-${generation}`, OPEN, 0o600) };
    } catch (error) {
      closeSync(index);
      throw error;
    }
    this.#packSize = fstatSync(this.#open.pack).size;
    return this.#open;
  }

  #learn(rows: Buffer): void {
    for (let at = 0; at < rows.length; at += ROW)
      this.#places.set(rows.toString('hex', at, at + ID), placeAt(rows, at));
  }

  #find(id: string): Place | undefined {
    this.#files();
    if (++this.#searches === MOST_SEARCHES) {
      this.#learn(this.#rows);
      this.#rows = Buffer.alloc(0);
    }
    const at = this.#places.has(id) ? -1 : this.#rows.lastIndexOf(id, undefined, 'hex');
    const place = at >= 0 ? placeAt(this.#rows, at) : this.#places.get(id);
    // A power cut can leave a row without its bytes.
    return place && place.offset + place.length <= this.#packSize ? place : undefined;
  }

  #read({ offset, length }: Place): Buffer {
    return readAt(this.#files().pack, offset, length);
  }

  #append(id: string, stored: Buffer, form: number): void {
    const row = Buffer.alloc(ROW, id, 'hex').fill(0, ID);
    row.writeUIntLE(this.#packSize, ID, 6);
    row.writeUInt32LE(stored.length, ID + 6);
    row.writeUInt8(form, ID + 10);
    writeAt(this.#files().pack, this.#packSize, stored);
    this.#packSize += stored.length;
    this.#places.set(id, placeAt(row, 0));
    this.#unwritten.push(row);
  }

  #decode(id: string): Buffer | undefined {
    const place = this.#find(id);
    const stored = place && this.#read(place);
    if (!stored || place.form === PLAIN) return stored;
    if (place.form === DEFLATED) return unless(['Z_DATA_ERROR', 'Z_BUF_ERROR'], () => zlib().inflateRawSync(stored));
    const base = this.#decode(stored.toString('hex', 0, ID));
    const [start, end] = [stored.readUInt32LE(ID), stored.readUInt32LE(ID + 4)];
    return (
      base && Buffer.concat([base.subarray(0, start), stored.subarray(DELTA_HEADER), base.subarray(base.length - end)])
    );
  }

  /** A base is never itself a delta. Once its deltas have cost about as much as a copy, the next chunk is a new base. */
  #deltaOf(bytes: Buffer, earlier: string): Buffer | undefined {
    const place = this.#find(earlier);
    const previous = place?.form === DELTA ? this.#read({ ...place, length: DELTA_HEADER }) : undefined;
    const [baseId, rank] = previous
      ? [previous.toString('hex', 0, ID), previous.readUInt32LE(ID + 8) + 1]
      : [earlier, 1];
    const base = this.#decode(baseId);
    if (!base || idOf(base) !== baseId) return undefined;
    const shortest = Math.min(base.length, bytes.length);
    let [start, end] = [0, 0];
    while (start < shortest && base[start] === bytes[start]) start++;
    while (start + end < shortest && base[base.length - 1 - end] === bytes[bytes.length - 1 - end]) end++;
    const middle = bytes.subarray(start, bytes.length - end);
    if (middle.length * Math.max(rank / 2, 3) > bytes.length) return undefined;
    const header = Buffer.alloc(DELTA_HEADER, baseId, 'hex');
    for (const [index, value] of [start, end, rank].entries()) header.writeUInt32LE(value, ID + 4 * index);
    return Buffer.concat([header, middle]);
  }
}

function placeAt(rows: Buffer, at: number): Place {
  return {
    offset: rows.readUIntLE(at + ID, 6),
    length: rows.readUInt32LE(at + ID + 6),
    form: rows.readUInt8(at + ID + 10),
  };
}

/** Undefined unless it pays. A sample shows that of a large chunk, which is often compressed already. */
function deflate(bytes: Buffer): Buffer | undefined {
  if (bytes.length < 1024 || (bytes.length > 2 ** 17 && !deflate(bytes.subarray(2 ** 16, 2 ** 16 + 2 ** 14))))
    return undefined;
  const deflated = zlib().deflateRawSync(bytes, { level: 1 });
  return deflated.length < 0.9 * bytes.length ? deflated : undefined;
}
