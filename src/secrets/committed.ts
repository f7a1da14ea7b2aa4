import { UNWRITABLE, unless } from '../base/errors.js';
import { FileCache } from '../base/file-cache.js';
import { list, trace } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import { nameOfObject, readObjects } from '../paths/git/objects.js';
import { type Repository, repositoryAt } from '../paths/git/repository.js';
import { type TrackedFile, trackedFiles } from '../paths/git/tracked.js';
import type { Survey } from '../paths/survey.js';
import { treeOf } from '../paths/trees.js';
import type { File } from '../sandbox/monitor/policy.js';
import type { KnownValues } from './known.js';

const [LARGEST_FILE, USUAL_KEY] = [16 * 2 ** 20, 2 ** 14];

const trackedLists = new FileCache<Map<string, Tracked>>();
const indexedNames = new FileCache<Map<string, string>>();

export interface Tracked extends TrackedFile {
  workTree: string;
  /** The directory that holds its repository's objects. */
  objects: string;
}

/** The tracked files at or beneath these paths, by their absolute paths. */
export function trackedAmong(paths: string[], workTrees: string[]): Map<string, Tracked> {
  const [groups, known] = [new Map<string, string[]>(), new Set(workTrees)];
  for (const path of paths) {
    let workTree = parentOf(path);
    while (workTree !== '/' && !known.has(workTree)) workTree = parentOf(workTree);
    if (!groups.has(workTree)) groups.set(workTree, []);
    groups.get(workTree)?.push(path.slice(workTree.length + 1));
  }
  const tracked = new Map<string, Tracked>();
  for (const [workTree, names] of groups) {
    const repository = known.has(workTree) && repositoryAt(workTree);
    if (!repository) continue;
    for (const file of trackedFiles(repository, names)) {
      tracked.set(`${workTree}/${file.path}`, { ...file, workTree, objects: `${repository.commonDir}/objects` });
    }
  }
  return tracked;
}

/** By absolute path. */
function objectNamesIn(repository: Repository): Map<string, string> {
  return indexedNames.get(
    [repository],
    () => new Map(trackedFiles(repository).map(({ path, oid }) => [`${repository.workTree}/${path}`, oid])),
  );
}

/** Knows the files whose raw bytes are those of the object that the index names, which a command can read anyway. */
export class Committed {
  /** A file that was open to a command stays so while the command changes the index. Each has its object's name. */
  readonly opened = new Map<string, string>();

  readonly #removed = new Map<string, Map<string, string>>();

  constructor(
    private readonly known: KnownValues,
    private readonly bubblewrap: () => string,
  ) {}

  /** The tracked files among those that have a secret's name. */
  tracked(survey: Survey): Map<string, Tracked> {
    const workTrees = survey.repositories.map(({ workTree }) => workTree);
    return trackedLists.get([survey], () => trackedAmong(survey.concealed, workTrees));
  }

  holds({ path, survey, read }: File): boolean {
    const tracked = this.opened.has(path) ? undefined : this.tracked(survey).get(path);
    const oid = this.opened.get(path) ?? tracked?.oid;
    const entry = oid ? read() : undefined;
    if (!oid || entry?.kind !== 'file' || entry.content.length > LARGEST_FILE) return false;
    if (nameOfObject('blob', entry.content, oid) !== oid) return false;
    if (!tracked) return true;
    // An index entry is no proof: in a partial clone, or a forged index, it names an object that is not there.
    // No key that a command makes known has a blank in it.
    if (!this.known.test()(`blob ${oid}`)) {
      if (!this.#stored(tracked, survey, () => [...this.tracked(survey).values()])) return false;
      unless(UNWRITABLE, () => this.known.add([`blob ${oid}`]));
    }
    this.opened.set(path, oid);
    return true;
  }

  /** Call it before a removal. A clone's index may go before its files do. */
  rememberIndex({ path, survey }: File): void {
    for (const repository of survey.repositories)
      if (path === `${repository.gitDir}/index`) this.#removed.set(repository.workTree, objectNamesIn(repository));
  }

  /** No proof that a command could read it, but enough to remove it: a clone's objects may go before its files do. */
  isIndexed({ path, survey, read }: File): boolean {
    const around = survey.repositories.filter(({ workTree }) => isWithin(path, workTree));
    const oids = [...around.map(objectNamesIn), ...this.#removed.values()].flatMap((names) => names.get(path) ?? []);
    const entry = read();
    return entry?.kind === 'file' && oids.some((oid) => nameOfObject('blob', entry.content, oid) === oid);
  }

  /** What git holds under a file's name. Empty if it holds nothing that a command could read. */
  textOf({ path, survey }: File): string {
    const workTrees = survey.repositories.map(({ workTree }) => workTree);
    // Test keys come by the folder.
    const names = (): string[] =>
      list(parentOf(path)).flatMap((entry) => (entry.isFile() ? `${parentOf(path)}/${entry.name}` : []));
    const near = trackedLists.get([survey, parentOf(path)], () => trackedAmong(names(), workTrees));
    const [tracked, beside] = [
      near.get(path),
      (): Tracked[] => [...near.values()].filter(({ size }) => size <= USUAL_KEY),
    ];
    return (tracked && this.#stored(tracked, survey, beside)?.toString('latin1')) ?? '';
  }

  #read: { objects: string; input: string[]; found: Map<string, Buffer> | undefined } | undefined;

  /** Those that are likely to be wanted `next` are read with it, since git is slow to start. */
  #stored({ objects: named, oid }: Tracked, survey: Survey, next: () => Tracked[]): Buffer | undefined {
    const objects = trace(named).real;
    if (!treeOf(survey.trees.shown, objects)) return undefined;
    if (this.#read?.objects !== objects || !this.#read.input.includes(oid)) {
      const others = next().filter((file) => file.objects === named && file.size <= LARGEST_FILE);
      const input = [...new Set([oid, ...others.map((file) => file.oid)])];
      this.#read = {
        objects,
        input,
        found: readObjects({ objects, sample: oid, script: 'cat', input }, this.bubblewrap()),
      };
    }
    return this.#read.found?.get(`blob ${oid}`);
  }
}
