// The table by which the monitor knows which paths to ask about. It errs towards asking.
//
// A pattern is matched from any name of a path on, or from the root if it starts with a slash. One that ends in a
// slash covers what lies beneath. The monitor knows only stars and ASCII, and ignores case.
import { closeSync, openSync, writeSync } from 'node:fs';
import { toBytes } from '../../base/names.js';
import { addon } from '../../base/native.js';
import { ResultCache } from '../../base/result-cache.js';
import { nameGlob } from '../../base/wildcard.js';

export interface Names {
  /** Asked about when they are read or changed, and only when they are changed. */
  read: string[];
  change: string[];
  /** Whether to ask about every name that a file system which ignores case may take for another. */
  foldsCase: boolean;
  /** The inodes of the hidden files that had further names at this time. */
  links: { knownAt: number; inodes: number[] };
}

const simplified = (pattern: string): string =>
  pattern
    .normalize()
    .replace(/\[[^/]*\]|[?\\[]|[^ -~]+/g, '*')
    .toLowerCase();

const encoded = new ResultCache<string>(8);

export function encodeNames({ read, change, foldsCase, links }: Names): string {
  const words = (use: string, patterns: string[]): string[] =>
    [...new Set(patterns.map(simplified))].map((each) => use + each);
  const join = (): string => [...words('r', read), ...words('c', change)].join('\0');
  const patterns = encoded.get(`${read.join('\0')}\0\0${change.join('\0')}`, join);
  return [`1${Number(foldsCase)}${links.knownAt}`, ` ${links.inodes.join(' ')} `, patterns, ''].join('\0');
}

/** A test for the names that a pattern can end with. For a pattern of all that is in `remotes`, that is `remotes`. */
export function lastNamesOf(patterns: string[]): (name: string) => boolean {
  const lastNameOf = (pattern: string): string =>
    simplified(pattern)
      .split('/')
      .findLast((name) => /[^*]/.test(name)) ?? '*';
  const test = nameGlob([...new Set(patterns.map(lastNameOf))], true);
  return (name) => test(name) || /[^ -~]/.test(name);
}

/** The copy that one monitor has mapped. */
export class SharedTable {
  #descriptor: number | undefined;
  #text = '';
  #isCurrent = false;

  /** A descriptor to send, if the monitor does not have this text yet. */
  update(text: string): number | undefined {
    if (text === this.#text) return undefined;
    this.close();
    [this.#descriptor, this.#text, this.#isCurrent] = [addon().scratchFile(), text, true];
    writeSync(this.#descriptor, toBytes(text));
    return openSync(`/proc/self/fd/${this.#descriptor}`, 'r');
  }

  /** Unless it is current, the monitor asks for the table before it performs another call. */
  setCurrent(isCurrent: boolean): void {
    if (this.#descriptor !== undefined && isCurrent !== this.#isCurrent)
      writeSync(this.#descriptor, isCurrent ? '1' : '0', 0);
    this.#isCurrent = isCurrent;
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}
