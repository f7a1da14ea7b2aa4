// Files with a secret's name whose content an agent wrote. Each is no secret for as long as it has that content.
import type { Stats } from 'node:fs';
import { sha256 } from '../base/hash.js';
import { readTable, type Table, updateTable } from '../base/json-file.js';
import { filesBeneath, look, readRegular } from '../base/look.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';

export const LARGEST_OWN_FILE = 64 * 2 ** 20;

interface Entry {
  hash: string;
  /** By this it is known after its folder has moved. */
  inode?: number | undefined;
  /** Only git has written it, so it is a committed secret: open, but not to be named. */
  byGit: boolean;
}

export interface Draft extends Omit<Entry, 'hash'> {
  path: string;
  content: Uint8Array;
}

export class OwnFiles {
  readonly #file: string;
  #entries: Table<Entry> | undefined;
  #byInode: Map<number | undefined, Entry> | undefined;

  constructor(
    places: Places,
    private readonly countsGit = true,
  ) {
    this.#file = `${workspaceStateDir(places)}/own-files.json`;
  }

  /** A directory is the agent's own if every file in it is. */
  has(path: string, stats: Stats | undefined = look(path)): boolean {
    if (stats?.isDirectory()) return filesBeneath(path).every((file) => this.has(file));
    if (!stats?.isFile()) return false;
    this.#entries ??= readTable(this.#file);
    this.#byInode ??= new Map(Object.values(this.#entries).map((entry) => [entry.inode, entry]));
    // Content alone would not do: writing many guesses would show which of them a secret holds.
    const hashes = [this.#entries[path], this.#byInode.get(stats.ino)].flatMap((entry) =>
      entry && (this.countsGit || !entry.byGit) ? entry.hash : [],
    );
    const content = hashes.length > 0 && readRegular(path, LARGEST_OWN_FILE);
    return content ? hashes.includes(sha256(content)) : false;
  }

  /** The caller must have evidence that the agent wrote, or is about to write, these very bytes. */
  add(drafts: Draft[]): void {
    if (drafts.length === 0) return;
    const earlier = readTable<Entry>(this.#file);
    const entries = drafts.map(({ path, content, inode, byGit }): [string, Entry] => [
      path,
      { hash: sha256(content), inode, byGit: byGit && (earlier[path]?.byGit ?? true) },
    ]);
    updateTable(this.#file, new Map(entries));
    [this.#entries, this.#byInode] = [undefined, undefined];
  }
}
