// The check after a command. The supervisor's refusals can be raced, and some files are dangerous only by their
// content, so whatever the host would now run that it did not before is held back, unless it is the operator's.
import { chmodSync, rmdirSync } from 'node:fs';
import { ABSENT, changeName, digestOf, type Entry, inDirectory, readEntry } from '../base/entry.js';
import { UNWRITABLE, unless } from '../base/expected.js';
import { look, trace } from '../base/look.js';
import { fsPath } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { COARSE_TICK_MS } from '../base/time.js';
import { takenOutSince, wasAppliedSince } from '../held/store.js';
import type { Search } from '../paths/search.js';
import { treeOf } from '../paths/trees.js';
import { GitSweep } from './git/sweep.js';
import { mayBeTheSandboxs } from './host-run/authorship.js';
import { holdBack, type Suspect } from './host-run/hold-back.js';
import type { Journal } from './host-run/journal.js';
import { type Listed, Listing } from './host-run/listing.js';
import type { Quarantined } from './part.js';
import { refreshIndex, type TreeIndex } from './scan/tree-index.js';

export class Sweep {
  readonly git: GitSweep;

  constructor(
    readonly journal: Journal,
    readonly listing: Listing,
  ) {
    this.git = new GitSweep(journal, (path, directories) => this.#isOperators(path, directories));
  }

  /** Trusts what is there before the command. Returns that, for those who watch it. */
  begin(indexes: Iterable<TreeIndex>): Listed[] {
    const found = [...indexes].flatMap((index) => index.found);
    const listed = this.listing.among(found);
    this.listing.save(listed);
    this.#accept(listed);
    this.git.begin(found);
    return listed;
  }

  /** `indexes` only save time. */
  run(search: Search, indexes: Map<string, TreeIndex> = new Map()): Quarantined[] {
    const { trees, frozen, absent, startedAt, places } = this.journal.baseline;
    const writable = trees.filter((tree) => tree.writable && look(tree.path)?.isDirectory());
    const found = writable.flatMap(({ path }) => searchAgain(path, search, indexes.get(path), startedAt).found);

    // What another command planted before this one began was frozen as the operator's. Taking it out undid the mount.
    const takenOut = takenOutSince(places.stateDir, startedAt);
    const disowned = new Map(takenOut.flatMap(({ path, marks = [] }) => marks.map((mark) => [mark, path] as const)));
    const again = takenOut.flatMap(({ path, base }) =>
      frozen.some((tree) => isWithin(path, tree)) && digestOf(readEntry(path) ?? ABSENT) !== base ? path : [],
    );
    const thawed = frozen.filter((tree) => again.some((path) => isWithin(path, tree)));
    const appeared = absent.flatMap((path) => {
      const { stats, links } = trace(path, treeOf(trees, path)?.path);
      return links[0] ?? (stats ? path : []);
    });
    const replanted = again.flatMap((path) =>
      path.includes('/.git/') ? [] : new Listing({ ...this.journal.baseline, absent: [path] }, undefined).at(path),
    );
    const listed = [...this.listing.among(found), ...appeared.flatMap((path) => this.listing.at(path)), ...replanted];
    const held = [...this.check(listed, disowned), ...this.git.run(found, thawed, disowned.keys())];
    // Making a directory is no held call, and one in a file's place would stop whoever reads that file.
    for (const path of appeared.filter((each) => /\.(?:jsonc?|yaml)$/.test(each) && look(each)?.isDirectory())) {
      unless([...UNWRITABLE, 'ENOTEMPTY', 'EBUSY'], () => changeName(path, (name) => rmdirSync(fsPath(name))));
    }
    return held;
  }

  isTrusted({ marks, isHarmless, naming }: Listed, disowned: Map<string, string> = new Map()): boolean {
    const { trusted } = this.journal;
    if (isHarmless || naming?.every((mark) => !trusted.has(mark))) return true;
    return marks.some((mark) => trusted.has(mark)) && !marks.some((mark) => disowned.has(mark));
  }

  /** Holds back those of these that are neither trusted nor the operator's, and trusts the others from now on. */
  check(listed: Listed[], disowned: Map<string, string> = new Map()): Quarantined[] {
    const { journal, listing } = this;
    const suspects = new Map<string, Suspect>();
    const suspect = (path: string, marks: string[], replacement: Entry): void => {
      if (!suspects.has(path)) suspects.set(path, { path, marks, replacement, inDoubt: !journal.written.has(path) });
    };
    const isBeyondSuspect = (path: string): boolean => [...suspects.keys()].some((link) => isWithin(path, link));

    const accepted = listed.filter((item) => {
      const { path, via, marks } = item;
      if (via && isBeyondSuspect(via)) return false;
      if (this.isTrusted(item, disowned) || this.#isOperators(path)) return true;
      const last = journal.versions.get(path);
      const wasPlanted = [...disowned].some(([mark, held]) => held === path && journal.trusted.has(mark));
      suspect(path, marks, (last && !wasPlanted && listing.entryOf(last)) || ABSENT);
      return false;
    });
    this.#accept(accepted);
    return holdBack(journal.baseline.places, [...suspects.values()]);
  }

  #isOperators(path: string, directories?: string[]): boolean {
    if (!mayBeTheSandboxs(this.journal, path, directories)) return true;
    const { places, startedAt } = this.journal.baseline;
    const entry = readEntry(path);
    return entry !== undefined && wasAppliedSince(places.stateDir, path, entry, startedAt);
  }

  #accept(listed: Listed[]): void {
    const { journal } = this;
    const trusted = listed.flatMap(({ marks }) => marks).filter((mark) => !journal.trusted.has(mark));
    const versions = listed.flatMap(({ path, version }) =>
      version && version.copy !== journal.versions.get(path)?.copy ? [[path, version] as const] : [],
    );
    if (trusted.length + versions.length > 0) journal.append({ trusted, versions: Object.fromEntries(versions) });
  }
}

/** A program can pass through a directory that cannot be listed. Those that a command has made so are opened again. */
function searchAgain(root: string, search: Search, old: TreeIndex | undefined, startedAt: number): TreeIndex {
  const index = refreshIndex(root, search, old);
  const opened = index.closed.filter((directory) => {
    const { mode = 0, ctimeMs = 0 } = look(directory) ?? {};
    const isNew = ctimeMs >= startedAt - COARSE_TICK_MS && !old?.closed.includes(directory);
    const open = (): boolean => inDirectory(directory, (name) => chmodSync(name, mode | 0o400) ?? true);
    return isNew && (mode & 0o500) === 0o100 && unless(UNWRITABLE, open);
  });
  return opened.length > 0 ? searchAgain(root, search, index, startedAt) : index;
}
