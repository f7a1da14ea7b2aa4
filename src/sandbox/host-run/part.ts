// Keeps a sandbox from planting what the host would run: by answering its calls, by watching the files whose content
// decides, and by a sweep at the end. docs/host-run.md describes the whole.
import { closeSync } from 'node:fs';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look } from '../../base/look.js';
import { addon } from '../../base/native.js';
import type { Scope, Trees } from '../../protect/trees.js';
import type { Part, Quarantined } from '../part.js';
import { type Survey, workTreesIn } from '../scan/survey.js';
import { Sweep } from '../sweep.js';
import { hasNoWriter, untouchedFiles } from './authorship.js';
import { Drafts } from './drafts.js';
import { Journal } from './journal.js';
import { Listing } from './listing.js';
import { HostRunWrites } from './writes.js';

/** How often a file that the sandbox is writing is looked at, and how long its writer is given to finish. */
const WATCH_MS = 25;
const WRITER_GRACE_MS = 100;
/** A name is watched for at least this long after a call, which has not even run when we hear of it. */
const SHORTEST_WATCH_MS = 2000;
/** Looking for untouched files rests this many times as long as it took. */
const REST_FACTOR = 10;

export function hostRunPart(scope: Scope, trees: Trees, found: Survey, startedAt: number): Part & { journal: number } {
  const { boundary, places } = scope;
  // `git init` must work. What it writes is judged by its content.
  const absent = found.absent.filter((path) => !/\/(?:\.git\/(?:config|hooks)|config\.worktree)$/.test(path));
  const baseline = { boundary, places, startedAt, trees: trees.shown, frozen: found.frozen, absent };
  const journal = new Journal(addon().openJournal(), baseline);
  const sweep = new Sweep(journal, new Listing(baseline, found.protection.inventory));
  const drafts = new Drafts(journal);
  const { listed, hazards } = sweep.begin(found.indexes.values());

  /** The last word on each path, until it is told. */
  const untold = new Map<string, Quarantined>();
  const told: Quarantined[] = [];
  const report = (find: () => Quarantined[]): void => {
    const held = unless(UNWRITABLE, find) ?? [{ path: places.workspace, keptAt: null }];
    for (const item of held) untold.set(item.path, item);
  };

  const watched = new Map<string, { path: string; since: number; stamp?: string }>();
  let [watching, resting]: (NodeJS.Timeout | undefined)[] = [];
  const watch = (name: string, path: string): void => {
    watched.set(name, { path, since: watched.get(name)?.since ?? Date.now() });
    watching ??= setInterval(inspect, WATCH_MS).unref();
  };
  function inspect(): void {
    for (const [name, state] of watched) {
      const { path, since } = state;
      const stats = look(path);
      const isAtRest = !stats?.isFile() || hasNoWriter(path);
      const stamp = `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`;
      if (!isAtRest && Date.now() - since < WRITER_GRACE_MS) continue;
      if (stamp !== state.stamp || !stats?.isFile()) report(() => sweep.check(sweep.listing.at(name, path)));
      else if (isAtRest && Date.now() - since > SHORTEST_WATCH_MS) watched.delete(name);
      if (!stats?.isFile() && Date.now() - since > SHORTEST_WATCH_MS) watched.delete(name);
      state.stamp = stamp;
      // Whatever more is written goes to a draft, so that the file cannot be planted over and over.
      const keptAt = stats?.isFile() && !journal.drafts.has(path) && untold.get(path)?.keptAt;
      if (stats && keptAt) unless(UNWRITABLE, () => drafts.begin(path, stats.mode, keptAt));
    }
    if (watched.size > 0) return;
    clearInterval(watching);
    watching = undefined;
  }

  const gitFiles = [
    ...hazards.map(({ path }) => path),
    ...workTreesIn(found.indexes.values()).map((top) => `${top}/.git/config`),
  ];
  let [lastUntouched, isOverdue] = ['', false];
  function onQuiet(): void {
    isOverdue = resting !== undefined;
    if (isOverdue) return;
    journal.update();
    // Just after the last period. If another has begun, its end will bring us here again.
    const [untouchedAt, began] = [(journal.periods.at(-1)?.end ?? Infinity) + 0.001, performance.now()];
    if (untouchedAt === Infinity) return;
    const untouched = untouchedFiles(journal, [...journal.versions.keys(), ...gitFiles, ...absent]);
    const isSame = lastUntouched === JSON.stringify(untouched);
    lastUntouched = JSON.stringify(untouched);
    journal.append({ untouchedAt, untouched: isSame ? undefined : untouched });
    const wake = (): void => {
      resting = undefined;
      if (isOverdue) onQuiet();
    };
    resting = setTimeout(wake, REST_FACTOR * (performance.now() - began)).unref();
    report(() => drafts.store(hasNoWriter));
  }

  return {
    journal: journal.descriptor,
    writes: new HostRunWrites(sweep, drafts, listed, watch),
    beforeExec: inspect,
    onQuiet,
    settle() {
      report(() => sweep.run(found.search, found.indexes));
      report(() => drafts.store());
      const quarantined = [...untold.values()];
      told.push(...quarantined);
      untold.clear();
      return { quarantined };
    },
    close() {
      clearInterval(watching);
      clearTimeout(resting);
      drafts.close(told);
      closeSync(journal.descriptor);
    },
  };
}
