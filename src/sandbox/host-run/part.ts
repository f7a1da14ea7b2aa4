// Keeps a sandbox from planting what the host would run: by answering its calls, by watching the files whose content
// decides, and by a sweep at the end. docs/host-run.md describes the whole.
import { closeSync, constants } from 'node:fs';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look } from '../../base/look.js';
import { addon } from '../../base/native.js';
import { gitEnvironment } from '../../paths/git/config-files.js';
import type { Scope, Trees } from '../../paths/trees.js';
import { NestedWrites } from '../git/nested-writes.js';
import type { Part, Quarantined } from '../part.js';
import type { Survey } from '../scan/survey.js';
import { Sweep } from '../sweep.js';
import { hasNoWriter, untouchedFiles } from './authorship.js';
import { Drafts } from './drafts.js';
import { keepReserve } from './hold-back.js';
import { Journal } from './journal.js';
import { Listing } from './listing.js';
import { Watch } from './watch.js';
import { HostRunWrites } from './writes.js';

const { S_IFMT, S_IFREG } = constants;
/** Looking for untouched files rests this many times as long as it took. */
const REST_FACTOR = 10;

export function hostRunPart(
  scope: Scope,
  trees: Trees,
  found: Survey,
  startedAt: number,
): Part & { journal: number; nested: Part } {
  const { boundary, places } = scope;
  // `git init` must work. What it writes is judged by its content.
  const absent = found.absent.filter((path) => !/\/(?:\.git\/(?:config|hooks)|config\.worktree)$/.test(path));
  const baseline = {
    boundary,
    places,
    startedAt,
    trees: trees.shown,
    frozen: found.frozen,
    absent,
    gitEnv: gitEnvironment(scope.hostEnv ?? {}),
  };
  const journal = new Journal(addon().openJournal(), baseline);
  const sweep = new Sweep(journal, new Listing(baseline, found.protection.inventory));
  const drafts = new Drafts(journal);
  keepReserve(places.stateDir);
  const listed = sweep.begin(found.indexes.values());

  /** The last word on each path, until it is told. */
  const untold = new Map<string, Quarantined>();
  const report = (find: () => Quarantined[]): void => {
    const held = unless(UNWRITABLE, find) ?? [{ path: places.workspace, keptAt: null }];
    for (const item of held) untold.set(item.path, item);
  };

  const watch = new Watch((name, path) =>
    report(() => {
      const mode = look(path)?.mode ?? 0;
      const held = sweep.check(sweep.listing.at(name, path));
      const own = held.find((item) => item.path === path);
      if (own && (mode & S_IFMT) === S_IFREG) unless(UNWRITABLE, () => drafts.continue(own, mode));
      return held;
    }),
  );

  let [lastUntouched, isOverdue] = ['', false];
  let resting: NodeJS.Timeout | undefined;
  function onQuiet(): void {
    isOverdue = resting !== undefined;
    if (isOverdue) return;
    journal.update();
    // Just after the last period. If another has begun, its end will bring us here again.
    const [untouchedAt, began] = [(journal.periods.at(-1)?.end ?? Infinity) + 0.001, performance.now()];
    if (untouchedAt === Infinity) return;
    const untouched = untouchedFiles(journal, [...journal.versions.keys(), ...sweep.git.paths, ...absent]);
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
    nested: new NestedWrites(sweep.git, report),
    writes: new HostRunWrites(sweep, drafts, listed, watch),
    beforeExec: () => watch.look(),
    surveyed({ indexes }) {
      journal.forgetRemoved();
      report(() => sweep.check(sweep.listing.among([...indexes.values()].flatMap((index) => index.found))));
    },
    onQuiet,
    settle() {
      report(() => sweep.run(found.search, found.indexes));
      report(() => drafts.settle(hasNoWriter));
      const quarantined = [...untold.values()];
      untold.clear();
      return { quarantined };
    },
    close() {
      watch.stop();
      clearTimeout(resting);
      report(() => drafts.settle(() => true));
      closeSync(journal.descriptor);
    },
  };
}
