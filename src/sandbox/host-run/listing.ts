// Finds the files that the host would run, of those that no mount protects, and keeps a copy of each version.
import { rmSync } from 'node:fs';
import { type Entry, LARGEST_ENTRY, readEntry } from '../../base/entry.js';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { writePrivateFile } from '../../base/files.js';
import { sha256 } from '../../base/hash.js';
import { linkTarget, list, look, readRegular, trace } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import { PathSet } from '../../boundary/path-set.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import type { Inventory, Kind } from '../../paths/host-run/inventory.js';
import { namedScripts } from '../../paths/host-run/named-scripts.js';
import { treeOf } from '../../paths/trees.js';
import { Memo } from '../scan/memo.js';
import type { Baseline, Version } from './journal.js';

/** Ends the name of what could not be stored, and was renamed where it lay. Nothing loads such a name. */
export const SET_ASIDE = '.agint-held';
const COPIES_LAST_MS = 7 * 86_400_000;

export interface Listed {
  path: string;
  /** The name by which the host finds it, which may lead through `via`: a symlink, or the settings that name it. */
  name: string;
  via?: string;
  /** Any one of these, if it is trusted, says that the host ran the same before. */
  marks: string[];
  isHarmless: boolean;
  version?: Version;
  /** Where a symlink leads. */
  target?: string;
  /** For a script, the marks which say that it was named before. Until then, whoever wrote it was free to. */
  naming?: string[];
}

export class Listing {
  readonly absent: PathSet;
  /** The scripts that hooks named when `among` last looked, each with the folder in which they run. */
  readonly scripts: Map<string, string> = new Map();
  readonly #directory: string;
  #memo: Memo | undefined;
  #hasNewCopies = false;

  constructor(
    readonly baseline: Baseline,
    readonly inventory: Inventory | undefined,
  ) {
    this.absent = PathSet.of([], baseline.places, baseline.absent);
    this.#directory = `${workspaceStateDir(baseline.places)}/host-run`;
  }

  isWritable(path: string): boolean {
    return treeOf(this.baseline.trees, path)?.writable === true;
  }

  kindOf(name: string): Kind | undefined {
    return this.absent.covers(name, () => true) || this.scripts.has(name) ? 'whole' : this.inventory?.kindOf(name);
  }

  mayLeadToListed(name: string): boolean {
    const isAbove = [...this.baseline.absent, ...this.scripts.keys()].some((path) => isWithin(path, name));
    return isAbove || this.absent.covers(name, () => true) || this.inventory?.mayLeadToListed(name) === true;
  }

  /** What is listed among the paths that a scan found, which include all that lies in those that are directories. */
  among(found: string[]): Listed[] {
    const { frozen } = this.baseline;
    const isFrozen = (path: string): boolean => frozen.some((tree) => isWithin(path, tree));
    const isCandidate = (path: string): boolean => this.isWritable(path) && !isFrozen(path);
    const candidates = found.filter((path) => isCandidate(path) && this.inventory?.mayLeadToListed(path));
    this.#memo = undefined; // it judges by the time of its making whether a file has settled
    const listed = candidates.flatMap((path) => (look(path)?.isDirectory() ? [] : this.at(path)));
    return [...listed, ...this.#namedScripts(found)].filter(({ path }) => !isFrozen(path));
  }

  #namedScripts(found: string[]): Listed[] {
    const { inventory, baseline } = this;
    const remember = (file: string, read: () => string[]): string[] => this.#memory().about(file, '', read, 'scripts ');
    const named = inventory ? namedScripts(inventory, baseline.places, found, remember) : [];
    this.scripts.clear();
    return named.flatMap(({ path, by, folder, word }) => {
      if (!this.isWritable(path)) return [];
      this.scripts.set(path, folder);
      const naming = [folder, identityOf(folder)].map((place) => `${place} names ${word}`);
      const listed = this.at(path, path, by).map((each) => ({ ...each, naming }));
      return [{ path, name: path, via: by, marks: naming, isHarmless: true }, ...listed];
    });
  }

  #memory(): Memo {
    this.#memo ??= new Memo(`${this.#directory}/memo.json`);
    return this.#memo;
  }

  /** What the host would find at `name` and beneath it, were that what `path` is. */
  at(name: string, path: string = name, via?: string, seen: Set<string> = new Set()): Listed[] {
    const stats = this.isWritable(path) && !path.endsWith(SET_ASIDE) && !seen.has(path) && look(path);
    if (!stats) return [];
    if (stats.isSymbolicLink()) return this.atLink(name, path, linkTarget(path) ?? '', seen.add(path));
    if (stats.isDirectory()) {
      seen.add(path);
      const inner = list(path).filter((entry) => this.mayLeadToListed(`${name}/${entry.name}`));
      return inner.flatMap((entry) => this.at(`${name}/${entry.name}`, `${path}/${entry.name}`, via, seen));
    }
    const kind = this.kindOf(name);
    if (!kind) return [];
    const { runs, version } = this.#memory().about(path, kind === 'whole' ? kind : 'part', () =>
      this.#read(path, kind),
    );
    // A folder keeps its own files when it is renamed, but the same text elsewhere would run other scripts.
    const folder = this.inventory?.folderOf(name) ?? this.scripts.get(name);
    const moved = folder && look(folder) ? [`${identityOf(folder)} ${name.slice(folder.length)} ${runs}`] : [];
    return [{ path, name, via, marks: [`${name} ${runs}`, ...moved], isHarmless: runs === '', version }];
  }

  /** As `at`, for a symlink at `path` that has this text. It comes first, then what it leads to. */
  atLink(name: string, path: string, text: string, seen: Set<string> = new Set()): Listed[] {
    const { real, links } = trace(text.startsWith('/') ? text : `${parentOf(path)}/${text}`);
    // What lies elsewhere, in /tmp or by way of /proc/self, is not what we would see there.
    const leadsOut = !this.isWritable(real) || links.some((link) => isWithin(link, '/proc'));
    const beyond = leadsOut ? [] : this.at(name, real, path, seen);
    const isHarmless = !leadsOut && this.kindOf(name) !== 'whole' && beyond.every((each) => each.isHarmless);
    return [{ path, name, marks: [`${name} -> ${text}`], isHarmless, target: leadsOut ? undefined : real }, ...beyond];
  }

  entryOf({ copy, mode }: Version): Entry | undefined {
    const content = readRegular(`${this.#directory}/copies/${copy}`, LARGEST_ENTRY);
    return content && sha256(content) === copy ? { kind: 'file', content, mode } : undefined;
  }

  /** Remembers for the next command what `among` learnt, and drops old copies of other versions. */
  save(listed: Listed[]): void {
    this.#memo?.save();
    if (!this.#hasNewCopies) return;
    const current = new Set(listed.map(({ version }) => version?.copy));
    for (const { name } of list(`${this.#directory}/copies`)) {
      const copy = `${this.#directory}/copies/${name}`;
      if (!current.has(name) && (look(copy)?.ctimeMs ?? 0) < Date.now() - COPIES_LAST_MS) rmSync(copy, { force: true });
    }
  }

  #read(path: string, kind: Kind): { runs: string; version?: Version } {
    const entry = readEntry(path);
    if (entry?.kind !== 'file') return { runs: `unread ${look(path)?.ctimeMs}` };
    const copy = sha256(entry.content);
    const file = `${this.#directory}/copies/${copy}`;
    // Without a copy, a changed file is taken out rather than put back.
    if (!look(file))
      this.#hasNewCopies = unless(UNWRITABLE, () => writePrivateFile(file, entry.content) ?? true) ?? false;
    const part = kind === 'whole' ? copy : kind(entry.content.toString());
    return { runs: part && sha256(part), version: { copy, mode: entry.mode } };
  }
}

function identityOf(folder: string): string {
  const { ino, birthtimeMs } = look(folder) ?? {};
  return `${ino} ${birthtimeMs}`;
}
