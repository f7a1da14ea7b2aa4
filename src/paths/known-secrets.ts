// A command cannot rename a masked file, but it can rename a folder above it. So the folders of masked secrets are
// remembered by their inodes, and a secret stays one wherever its folder goes.
import { fstatSync, type Stats } from 'node:fs';
import { unlessUnreachable } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { readTable, type Table, updateTable } from '../base/json-file.js';
import { listOrThrow, look, O_PATH, trace, withDescriptor } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { FINE_TICK_MS, pause } from '../base/time.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';

const MOST_PASSES = 100;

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
  /** Their folders, as they were found. */
  readonly folders = new Map<string, Stats>();
  readonly #loadedAt = Date.now();
  readonly #file: string;
  readonly #stored: Table<Folder>;
  /** Folders that may lie in a directory that cannot be listed. */
  readonly #unseen = new Set<string>();

  constructor(places: Places) {
    this.#file = `${workspaceStateDir(places)}/known-secrets.json`;
    this.#stored = readTable(this.#file);
    const moved = new Map<string, Folder>();
    for (const [identity, folder] of Object.entries(this.#stored)) {
      const { real, stats } = trace(folder.path, folder.tree);
      if (stats && real === folder.path && identityOf(stats) === identity) this.#place(folder, real, stats);
      else moved.set(identity, folder);
    }
    for (const tree of new Set([...moved.values()].map((folder) => folder.tree))) {
      const wanted = [...moved].filter(([, folder]) => folder.tree === tree);
      const { found, isComplete } = findFolders(tree, new Map(wanted));
      for (const [identity, folder] of wanted) {
        const place = found.get(identity);
        if (place) this.#place(folder, ...place);
        else if (!isComplete) this.#unseen.add(identity);
      }
    }
  }

  #place({ origins }: Folder, path: string, stats: Stats): void {
    this.folders.set(path, stats);
    for (const [name, origin] of Object.entries(origins)) this.origins.set(`${path}/${name}`, origin);
  }

  /**
   * For a known secret that has just been judged harmless or missing: what it is, if a folder above it may have been
   * renamed meanwhile, so that another file was judged in its place.
   */
  ifDisturbed(path: string): Stats | undefined {
    const folder = parentOf(path);
    const expected = this.folders.get(folder);
    const lookThrough = (descriptor: number): { stats: Stats | undefined } | undefined =>
      expected && identityOf(fstatSync(descriptor)) === identityOf(expected)
        ? { stats: look(`/proc/self/fd/${descriptor}${path.slice(folder.length)}`) }
        : undefined;
    const seen = unlessUnreachable(() => withDescriptor(folder, O_PATH, lookThrough));
    if (!seen) throw movingFailure(folder);
    const tree = (expected && this.#stored[identityOf(expected)]?.tree) ?? '/';
    const isCalm = (each: string): boolean =>
      each.length <= tree.length || (isOlder(look(each), this.#loadedAt) && isCalm(parentOf(each)));
    return isCalm(folder) || seen.stats?.isSymbolicLink() ? undefined : seen.stats;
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
      // A folder that moves during the scan is met under two paths.
      entry.origins[path.slice(parentOf(path).length + 1)] = this.originOf(path) ?? path;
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

/** A rename sets the change time of what it moves, but two changes within one tick of the clock look like one. */
function isOlder(stats: Stats | undefined, time: number): boolean {
  return (
    stats !== undefined &&
    Math.abs(stats.ctimeMs - time) > FINE_TICK_MS &&
    !(stats.ctimeMs > time && stats.ctimeMs <= Date.now())
  );
}

function movingFailure(folder: string | undefined): Failure {
  return new Failure(`${folder} holds a secret, and is being moved too fast to be masked`, 'try again');
}

/** A job that keeps renaming could hide a folder from a walk, so one counts as gone only after a pass with no change. */
function findFolders(
  tree: string,
  wanted: Map<string, Folder>,
): { found: Map<string, [string, Stats]>; isComplete: boolean } {
  const found = new Map<string, [string, Stats]>();
  const listed = new Map<string, Stats | undefined>();
  let isComplete = true;
  const visit = (directory: string): boolean => {
    const [stats, before] = [look(directory), listed.get(directory)];
    if (!stats?.isDirectory()) return listed.delete(directory);
    if (before?.ctimeMs === stats.ctimeMs && before.ino === stats.ino) return false;
    listed.set(directory, isOlder(stats, Date.now()) ? stats : undefined);
    if (wanted.has(identityOf(stats))) found.set(identityOf(stats), [directory, stats]);
    const entries = (stats.mode & 0o500) === 0o500 ? unlessUnreachable(() => listOrThrow(directory)) : undefined;
    if (stats.uid === process.getuid?.() && !entries) isComplete = false;
    for (const entry of entries ?? []) {
      if (entry.isDirectory() && found.size < wanted.size) visit(`${directory}/${entry.name}`);
    }
    return true;
  };
  visit(tree);
  for (let pass = 0; found.size < wanted.size && [...listed.keys()].filter(visit).length > 0; pass++) {
    if (pass === MOST_PASSES) throw movingFailure([...wanted].find(([identity]) => !found.has(identity))?.[1].path);
    pause(5);
  }
  return { found, isComplete };
}
