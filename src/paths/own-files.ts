// Files with a secret's name whose content an agent wrote. Each is no secret for as long as it has that content.

import type { Stats } from 'node:fs';
import { digestOf, type Entry, readEntry } from '../base/entry.js';
import { UNWRITABLE, unless } from '../base/errors.js';
import { filesBeneath, tryLstat } from '../base/files.js';
import { readTable, type Table, updateTable } from '../base/json-file.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';

const LARGEST_OWN_FILE = 64 * 2 ** 20;

interface Known {
  hash: string;
  /** The table has it under this too, so that it is known after its folder has moved. */
  inode?: number | undefined;
  /** Only git has written it, so it is a committed secret: open, but not to be named. */
  byGit: boolean;
}

export interface Written extends Pick<Known, 'byGit'> {
  path: string;
  /** A FIFO has none. */
  entry: Entry | undefined;
  stats?: Stats | undefined;
}

function hashOf(entry: Entry | undefined, stats: Stats | undefined): string | undefined {
  if (stats?.isFIFO()) return `FIFO ${stats.ino} ${stats.birthtimeMs}`;
  // The host may make the same link again.
  return entry?.kind === 'symlink'
    ? `${digestOf(entry)} ${stats?.ino} ${stats?.birthtimeMs}`
    : entry && digestOf(entry);
}

const migrated = new WeakSet<Table<Known>>();

export class OwnFiles {
  readonly #file: string;

  constructor(
    places: Places,
    private readonly countsGit = true,
  ) {
    this.#file = `${workspaceStateDir(places)}/own-files.json`;
  }

  /** A directory is the agent's own if every file in it is. `read` gives the very content that is to be judged. */
  has(
    path: string,
    stats: Stats | undefined = tryLstat(path),
    read = (): Entry | undefined => readEntry(path, LARGEST_OWN_FILE),
  ): boolean {
    if (stats?.isDirectory()) return filesBeneath(path).every((file) => this.has(file));
    if (!stats) return false;
    const table = this.#read();
    // Content alone would not do: writing many guesses would show which of them a secret holds.
    const hashes = [table[path], table[stats.ino]].flatMap((known) =>
      known && (this.countsGit || !known.byGit) ? known.hash : [],
    );
    return hashes.length > 0 && hashes.includes(hashOf(read(), stats) ?? '');
  }

  /** The caller must have evidence that the agent wrote, or is about to write, these very bytes. */
  add(files: Written[]): void {
    const [table, changes] = [this.#read(), new Map<string, Known | undefined>()];
    for (const { path, entry, stats, byGit } of files) {
      const [hash, earlier] = [hashOf(entry, stats), table[path]];
      const known = hash ? { hash, inode: stats?.ino, byGit: byGit && (earlier?.byGit ?? true) } : undefined;
      if (earlier?.inode && table[earlier.inode]?.hash === earlier.hash) changes.set(String(earlier.inode), undefined);
      if (stats) changes.set(String(stats.ino), known);
      changes.set(path, known);
    }
    updateTable(this.#file, changes);
  }

  /** Release 0.2.0 stored each by its path alone. */
  #read(): Table<Known> {
    const table = readTable<Known>(this.#file);
    const lacking = migrated.has(table) ? [] : Object.values(table).filter(({ inode }) => inode && !table[inode]);
    unless(UNWRITABLE, () => updateTable(this.#file, new Map(lacking.map((known) => [String(known.inode), known]))));
    migrated.add(table);
    return lacking.length > 0 ? readTable(this.#file) : table;
  }
}
