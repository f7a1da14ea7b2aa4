// A repository's settings. The sandbox reads back exactly what it wrote. The host's changes flow in by key, and of a
// command's, the harmless ones flow out. One that would have work go elsewhere than on the host fails, and is held.

import { basename } from 'node:path';
import { ABSENT, type Entry, readEntry, textOf } from '../base/entry.js';
import { toBytes } from '../base/names.js';
import { parentOf } from '../base/paths.js';
import { listed } from '../base/text.js';
import type { Places } from '../boundary/places.js';
import { dropChanges, holdChange, type Wanted } from '../held/holder.js';
import { isHeld } from '../held/store.js';
import { parseGitConfig } from '../paths/git/config.js';
import {
  applyChanges,
  changesBetween,
  sameValues,
  type Values,
  valuesIn,
  valuesOf,
} from '../paths/git/config-changes.js';
import { withIncludes } from '../paths/git/config-files.js';
import { identityOf, withGitLock } from '../paths/git/files.js';
import { diverts, isDestination, sharedChanges } from '../paths/git/sharing.js';
import { ownCommonDir } from '../paths/git/worktrees.js';
import type { Survey } from '../paths/survey.js';
import type { Fate, File, FileRule, Finished } from '../sandbox/monitor/policy.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Quarantined } from '../sandbox/part.js';
import { firstToComeAlive, repositoryOf } from './git-directories.js';
import { isCopy, type PrivateFiles } from './private-files.js';

const INSTALLS_HOOKS = /^(?:core\.hookspath$|hook\.)/;

/** How a text differs from the host's, which of that the host may have, and which would send work elsewhere. */
interface Sorted {
  changes: Values;
  shared: Values;
  diverting: string[];
}

export const withText = (text: string, like: Entry | undefined): Entry => ({
  kind: 'file',
  content: toBytes(text),
  mode: like?.kind === 'file' ? like.mode : 0o644,
});

const changesIn = (before: string, after: string): Values => changesBetween(valuesIn(before), valuesIn(after));

/** `own` with what has changed between the other two. Where both have changed a setting, that change wins. */
export function merged(own: string, before: string, after: string): string {
  if (own === before || !parseGitConfig(after).complete) return after;
  return applyChanges(own, changesIn(before, after));
}

export class GitSettings {
  /** The destinations that this sandbox has given the host, which are still its own to change. By the folder. */
  readonly #added = new Map<string, Values>();
  /** The files that have been changed since `settle`, each with what the sandbox had before. */
  readonly #changed = new Map<string, { before: Entry; survey: Survey }>();
  readonly #held: Quarantined[] = [];

  constructor(
    private readonly store: PrivateFiles,
    private readonly places: Places,
  ) {}

  rule({ path, survey, onDisk }: File): FileRule {
    return {
      hasFreeMode: true,
      view: () => this.view(path),
      admits: (entry) => this.isHarmless(entry, onDisk(path), survey),
      accept: (draft) => this.accept(path, survey, draft),
      beforeRemoval: () => {
        const had = valuesIn(textOf(readEntry(path)));
        this.store.set(path, { base: '', removed: this.#note(path, had, changesBetween(had, new Map())) });
        return false;
      },
    };
  }

  /** `hooks` are the settings that install hooks in the workspace's own repository, and that the host does not have. */
  settle(): { quarantined: Quarantined[]; notes: string[]; hooks: Wanted[] } {
    const [notes, hooks]: [string[], Wanted[]] = [[], []];
    for (const [path, { before, survey }] of this.#changed) {
      const [host, view] = [textOf(readEntry(path)), this.view(path)];
      const [news, inside] = [
        changesIn(textOf(before), view ? textOf(view) : host),
        changesIn(host, view ? textOf(view) : host),
      ];
      const isOwn = parentOf(path) === ownCommonDir(this.places.workspace);
      if (isOwn && [...news.keys()].some((name) => INSTALLS_HOOKS.test(name))) {
        dropChanges(this.places, path, (change) => INSTALLS_HOOKS.test(change.settings?.[0]?.[0] ?? ''));
        const settings = [...inside].filter(([name]) => INSTALLS_HOOKS.test(name));
        if (settings.length > 0) hooks.push(proposal(path, settings));
      }
      const names = [...inside.keys()].filter((name) => news.has(name)).sort();
      if (
        names.length === 0 ||
        (before.kind === 'absent' && isCopy(path, basename(path), survey, (each) => this.view(each)))
      )
        continue;
      notes.push(
        `The change of ${listed(names, 8)} lasts inside the sandbox only (edit-host-executed): the host's ${path} takes no ` +
          'setting that could run a program or redirect a fetch or push. The operator can make the same change there.',
      );
    }
    this.#changed.clear();
    return {
      notes,
      hooks,
      quarantined: this.#held.splice(0).filter(({ change }) => isHeld(this.places.stateDir, change)),
    };
  }

  /** Undefined if the sandbox has what the host has. */
  view(path: string): Entry | undefined {
    const known = this.store.get(path);
    if (!known?.entry) return undefined;
    const host = readEntry(path);
    if (host?.kind !== 'file') return undefined;
    const hostText = textOf(host);
    if (hostText === known.base) return withText(textOf(known.entry), host);
    const text = merged(textOf(known.entry), known.base, hostText);
    const entry = text === hostText ? undefined : withText(text, host);
    this.store.set(path, { ...known, entry, base: hostText });
    return entry;
  }

  /** Whether the host may have all of it in a new repository. */
  isHarmless(entry: Entry | undefined, path: string, survey: Survey): boolean {
    const text = textOf(entry);
    if (entry?.kind !== 'file' || (!parseGitConfig(text).complete && text.includes('['))) return false;
    const { changes, shared } = this.#sort(path, '', text, survey);
    return changes.size === shared.size;
  }

  /** Why a git that would make these changes may not begin. They are then held. */
  refusalOf(path: string, foresee: (settings: Values) => Values, survey: Survey): string | undefined {
    const host = readEntry(path);
    const own = textOf(this.view(path) ?? host);
    const text = applyChanges(own, foresee(valuesIn(own)));
    return this.#holdIfDiverting(path, changesIn(own, text), this.#sort(path, textOf(host), text, survey));
  }

  accept(path: string, survey: Survey, { entry, start, from, put }: Finished): Fate {
    const save = (mayWrite: boolean): Fate => {
      const host = readEntry(path) ?? ABSENT;
      const before = textOf(host);
      const text = merged(textOf(this.view(path) ?? host), textOf(start), textOf(entry));
      const sorted = this.#sort(path, before, text, survey);
      const refusal = this.#holdIfDiverting(path, changesIn(textOf(start), textOf(entry)), sorted);
      if (refusal) throw Object.assign(new Error(refusal), { code: 'EPERM' });
      const wanted = applyChanges(before, sorted.shared);
      const isWritten =
        (wanted === before && host.kind === 'file') ||
        (mayWrite && put(withText(wanted, host.kind === 'file' ? host : entry), host));
      const after = isWritten ? wanted : before;
      const removed = this.#note(path, valuesIn(before), isWritten ? sorted.shared : new Map());
      this.store.set(path, { entry: text === after ? undefined : withText(text, entry), base: after, removed });
      if (/url|worktree/i.test(text)) surveyAgainAround(path);
      return 'settled';
    };
    if (!this.#changed.has(path)) this.#changed.set(path, { before: start, survey });
    // While the host's file is locked, the changes stay inside. They are tried again with the next.
    return from === `${path}.lock` ? save(true) : (withGitLock(path, () => save(true)) ?? save(false));
  }

  #holdIfDiverting(path: string, news: Values, { changes, diverting }: Sorted): string | undefined {
    const names = diverting.filter((name) => news.has(name));
    if (names.length === 0) return undefined;
    // Git unsets a branch's upstream before it sets another, so the sandbox gets the host's values back.
    const [known, host] = [this.store.get(path), valuesIn(textOf(readEntry(path)))];
    const restored = applyChanges(textOf(known?.entry), new Map(names.map((name) => [name, host.get(name) ?? []])));
    if (known?.entry) this.store.set(path, { ...known, entry: withText(restored, known.entry) });
    const settings = [...changes].filter(([name]) => news.has(name));
    this.#held.push(holdChange(this.places, proposal(path, settings)));
    return `changing ${listed(names)} would alter where the host's git works, fetches or pushes, so it waits for the operator (edit-host-executed)`;
  }

  /** Gives all the destinations that commands have removed. */
  #note(path: string, had: Values, shared: Values): Record<string, string[]> {
    const removed = { ...this.store.get(path)?.removed };
    const folder = identityOf(parentOf(path));
    const added = this.#added.get(folder) ?? new Map<string, string[]>();
    const destinations = [...shared].filter(([each]) => isDestination(each));
    // What the host had stays the host's under a new name.
    const isRenaming = destinations.some(([name, values]) => values.length === 0 && !added.has(name));
    for (const [name, values] of destinations) {
      const isOwn = had.has(name) ? added.has(name) : !(name in removed) && !isRenaming;
      if (isOwn) this.#added.set(folder, added.set(name, values));
      else if (values.length === 0) removed[name] = had.get(name) ?? [];
    }
    return removed;
  }

  #sort(path: string, host: string, text: string, survey: Survey): Sorted {
    const [before, after] = [parseGitConfig(host), parseGitConfig(text)];
    const changes = changesBetween(valuesOf(before.settings), valuesOf(after.settings));
    if (!before.complete || !after.complete) return { changes, shared: new Map(), diverting: [] };
    const repository = repositoryOf(parentOf(path));
    // A file that is to count as new may be on disk already.
    const files = [`${repository.commonDir}/config`, `${repository.gitDir}/config.worktree`];
    const counting = host === '' ? files.slice(0, path.endsWith('.worktree') ? 1 : 0) : files;
    const settings = [...survey.user.settings, ...withIncludes(counting, survey.user.home).settings];
    const known = new Map([...Object.entries(this.store.get(path)?.removed ?? {}), ...valuesOf(settings)]);
    const added: Values = this.#added.get(identityOf(parentOf(path))) ?? new Map();
    for (const [name, values] of added) {
      if (sameValues(known.get(name), values)) known.delete(name);
    }
    const isChecked = (each: string): boolean => survey.isWritable(each);
    const mayBeWorkTree = (workTree: string): boolean =>
      isChecked(workTree) && !firstToComeAlive({ ...repository, workTree }, survey);
    const state = { repository, known, added, isChecked, mayBeWorkTree };
    const shared = sharedChanges(changes, state);
    const diverting = [...changes].flatMap(([name, values]) =>
      !shared.has(name) && diverts(name, values, state) ? name : [],
    );
    return { changes, shared, diverting };
  }
}

function proposal(path: string, settings: [string, string[]][]): Wanted {
  const host = readEntry(path);
  return { path, proposed: withText(applyChanges(textOf(host), new Map(settings)), host), settings };
}
