// A command cannot rename a masked file, but it can rename a folder above it. So the folders of masked secrets are
// remembered by their inodes, and a secret stays one wherever its folder goes.
import type { Stats } from 'node:fs';
import { unlessUnreachable } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { readTable, type Table, updateTable } from '../base/json-file.js';
import { listOrThrow, look } from '../base/look.js';
import { parentOf } from '../base/names.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';

const MOST_PASSES = 50;

interface Folder {
  path: string;
  /** The tree that it lies in. No rename can take it out of that. */
  tree: string;
  /** For each secret in it, the path that first made it one. */
  origins: Record<string, string>;
}

const identityOf = ({ ino, birthtimeMs }: Stats): string => `${ino} ${birthtimeMs}`;

export class KnownSecrets {
  /** The origin of each secret, by the path that it has now. */
  readonly origins = new Map<string, string>();
  readonly #file: string;
  readonly #stored: Table<Folder>;
  /** Folders that may lie in a directory that cannot be listed. */
  readonly #unseen = new Set<string>();

  constructor(places: Places) {
    this.#file = `${workspaceStateDir(places)}/known-secrets.json`;
    this.#stored = readTable(this.#file);
    const searches = new Map<string, FolderSearch>();
    for (const [identity, { path, tree, origins }] of Object.entries(this.#stored)) {
      const stats = look(path);
      let now: string | undefined = path;
      if (!stats || identityOf(stats) !== identity || !isFreeOfLinks(path, tree)) {
        const search = searches.get(tree) ?? findFolders(tree, path);
        searches.set(tree, search);
        now = search.paths.get(identity);
        if (now === undefined && !search.isComplete) this.#unseen.add(identity);
      }
      if (now) for (const [name, origin] of Object.entries(origins)) this.origins.set(`${now}/${name}`, origin);
    }
  }

  /** The path that a known secret, or something in one, had at first. */
  originOf(path: string): string | undefined {
    for (let secret = path; secret !== '/' && this.origins.size > 0; secret = parentOf(secret)) {
      const origin = this.origins.get(secret);
      if (origin) return origin + path.slice(secret.length);
    }
    return undefined;
  }

  /** Takes the secrets that are about to be masked, each with its folder and its tree, in place of those known so far. */
  remember(secrets: { path: string; folder: Stats; tree: string }[], wasScanned: (tree: string) => boolean): void {
    const folders: Table<Folder> = {};
    for (const { path, folder, tree } of secrets) {
      const entry = folders[identityOf(folder)] ?? { path: parentOf(path), tree, origins: {} };
      entry.origins[path.slice(entry.path.length + 1)] = this.originOf(path) ?? path;
      folders[identityOf(folder)] = entry;
    }
    const changed = Object.keys({ ...this.#stored, ...folders }).filter(
      (key) =>
        !this.#unseen.has(key) &&
        wasScanned((folders[key] ?? this.#stored[key])?.tree ?? '') &&
        JSON.stringify(folders[key]) !== JSON.stringify(this.#stored[key]),
    );
    updateTable(this.#file, new Map(changed.map((key) => [key, folders[key]])));
  }
}

function isFreeOfLinks(path: string, tree: string): boolean {
  return path.length <= tree.length || (look(path)?.isDirectory() === true && isFreeOfLinks(parentOf(path), tree));
}

interface FolderSearch {
  paths: Map<string, string>;
  isComplete: boolean;
}

/** Every directory of a tree. A job that keeps renaming could hide one from a walk, so it ends on a pass with no change. */
function findFolders(tree: string, wanted: string): FolderSearch {
  const seen = new Map<string, Stats>();
  let isComplete = true;
  const visit = (directory: string): boolean => {
    const [stats, before] = [look(directory), seen.get(directory)];
    if (!stats?.isDirectory()) return seen.delete(directory);
    if (before?.ctimeMs === stats.ctimeMs && before.ino === stats.ino) return false;
    seen.set(directory, stats);
    const entries = (stats.mode & 0o500) === 0o500 ? unlessUnreachable(() => listOrThrow(directory)) : undefined;
    if (stats.uid === process.getuid?.() && (!entries || directory.length > 3700)) isComplete = false;
    for (const entry of entries ?? []) if (entry.isDirectory()) visit(`${directory}/${entry.name}`);
    return true;
  };
  visit(tree);
  for (let pass = 0; [...seen.keys()].filter(visit).length > 0; pass++) {
    if (pass === MOST_PASSES) {
      throw new Failure(`${wanted} held a secret and has moved, and the files change too fast to find it`, 'try again');
    }
  }
  return { paths: new Map([...seen].map(([path, stats]) => [identityOf(stats), path])), isComplete };
}
