// A repository's settings. The sandbox reads back exactly what it wrote. The host's changes flow in by key, and of a
// command's, the harmless ones flow out. One that would have work go elsewhere than on the host fails, and is held.

import { ABSENT, type Entry, readEntry, textOf } from '../base/entry.js';
import { trace } from '../base/look.js';
import { parentOf, toBytes } from '../base/names.js';
import { listed } from '../base/wording.js';
import type { Places } from '../boundary/places.js';
import { dropChanges, holdChange } from '../held/holder.js';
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
import { identityOf, withGitLock } from '../paths/git/files.js';
import { inventoryOf } from '../paths/git/inventory.js';
import type { Repository } from '../paths/git/repository.js';
import { diverts, isDestination, sharedChanges } from '../paths/git/sharing.js';
import type { Survey } from '../paths/survey.js';
import type { Finished } from '../sandbox/monitor/policy.js';
import type { Quarantined } from '../sandbox/part.js';
import { firstToComeAlive } from './git-directories.js';
import type { PrivateFiles } from './private-files.js';

const INSTALLS_HOOKS = /^(?:core\.hookspath$|hook\.)/;

export const withText = (text: string, like: Entry | undefined): Entry => ({
  kind: 'file',
  content: toBytes(text),
  mode: like?.kind === 'file' ? like.mode : 0o644,
});

/** `own` with what has changed between the other two. Where both have changed a setting, that change wins. */
export function merged(own: string, before: string, after: string): string {
  if (own === before || !parseGitConfig(after).complete) return after;
  return applyChanges(own, changesBetween(valuesIn(before), valuesIn(after)));
}

export class Settings {
  /** The destinations that this sandbox has given the host, which are still its own to change. By the folder. */
  readonly #added = new Map<string, Values>();

  readonly #held: Quarantined[] = [];

  constructor(
    private readonly store: PrivateFiles,
    private readonly places: Places,
  ) {}

  takeHeld(): Quarantined[] {
    return this.#held.splice(0).filter(({ change }) => isHeld(this.places.stateDir, change));
  }

  /** The settings that install hooks wait as one change, for as long as the sandbox has them and the host does not. */
  holdHooks(path: string, before: Entry): Quarantined[] {
    const [host, now] = [readEntry(path), this.view(path) ?? readEntry(path)];
    const ofHooks = (from: Entry | undefined): [string, string[]][] =>
      [...changesBetween(valuesIn(textOf(from)), valuesIn(textOf(now)))].filter(([name]) => INSTALLS_HOOKS.test(name));
    if (ofHooks(before).length === 0) return [];
    dropChanges(this.places, (change) => change.path === path && INSTALLS_HOOKS.test(change.settings?.[0]?.[0] ?? ''));
    return ofHooks(host).length > 0 ? [this.#hold(path, ofHooks(host))] : [];
  }

  #hold(path: string, settings: [string, string[]][]): Quarantined {
    const host = readEntry(path);
    return holdChange(this.places, path, withText(applyChanges(textOf(host), new Map(settings)), host), { settings });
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

  /** The changes to the host's text that it may not have. */
  unshared(host: string, text: string, path: string, repository: Repository, survey: Survey): Values {
    const { changes, shared } = this.#sort(host, text, path, repository, survey);
    return new Map([...changes].filter(([name]) => !shared.has(name)));
  }

  /** False if the host's file is locked, and so has none of the changes. */
  accept(path: string, repository: Repository, survey: Survey, { entry, start, from, put }: Finished): boolean {
    const save = (mayWrite: boolean): boolean => {
      const host = readEntry(path) ?? ABSENT;
      const before = textOf(host);
      const text = merged(textOf(this.view(path) ?? host), textOf(start), textOf(entry));
      const { changes, shared, diverting } = this.#sort(before, text, path, repository, survey);
      const news = changesBetween(valuesIn(textOf(start)), valuesIn(textOf(entry)));
      const refused = diverting.filter((name) => news.has(name));
      if (refused.length > 0)
        this.#refuse(
          path,
          refused,
          [...changes].filter(([name]) => news.has(name)),
        );
      const wanted = applyChanges(before, shared);
      const isWritten =
        (wanted === before && host.kind === 'file') ||
        (mayWrite && put(withText(wanted, host.kind === 'file' ? host : entry), host));
      const after = isWritten ? wanted : before;
      const removed = this.#note(path, valuesIn(before), isWritten ? shared : new Map());
      this.store.set(path, { entry: text === after ? undefined : withText(text, entry), base: after, removed });
      return isWritten;
    };
    return from === `${path}.lock` ? save(true) : (withGitLock(path, () => save(true)) ?? save(false));
  }

  /** Git unsets a branch's upstream before it sets another, so the sandbox gets the host's values back. */
  #refuse(path: string, names: string[], settings: [string, string[]][]): never {
    const [known, host] = [this.store.get(path), valuesIn(textOf(readEntry(path)))];
    const restored = applyChanges(textOf(known?.entry), new Map(names.map((name) => [name, host.get(name) ?? []])));
    if (known?.entry) this.store.set(path, { ...known, entry: withText(restored, known.entry) });
    this.#held.push(this.#hold(path, settings));
    const reason = `changing ${listed(names)} would alter where the host's git fetches or pushes, so it waits for the operator (edit-host-executed)`;
    throw Object.assign(new Error(reason), { code: 'EPERM' });
  }

  /** Before the host's file is removed. */
  remove(path: string): void {
    const had = valuesIn(textOf(readEntry(path)));
    this.store.set(path, { base: '', removed: this.#note(path, had, changesBetween(had, new Map())) });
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

  #sort(
    host: string,
    text: string,
    path: string,
    repository: Repository,
    survey: Survey,
  ): { changes: Values; shared: Values; diverting: string[] } {
    const [before, after] = [parseGitConfig(host), parseGitConfig(text)];
    const changes = changesBetween(valuesOf(before.settings), valuesOf(after.settings));
    if (!before.complete || !after.complete) return { changes, shared: new Map(), diverting: [] };
    const own = inventoryOf(repository, survey.user).settings;
    const known = new Map([
      ...Object.entries(this.store.get(path)?.removed ?? {}),
      ...valuesOf(host === '' ? survey.user.settings : own),
    ]);
    const added: Values = this.#added.get(identityOf(parentOf(path))) ?? new Map();
    for (const [name, values] of added) {
      if (sameValues(known.get(name), values)) known.delete(name);
    }
    const state = { repository, known, added, isChecked: (each: string): boolean => survey.isWritable(each) };
    const shared = sharedChanges(changes, state);
    const workTrees = (shared.get('core.worktree') ?? []).map(
      (each) => trace(each.startsWith('/') ? each : `${repository.gitDir}/${each}`).real,
    );
    if (workTrees.some((workTree) => firstToComeAlive({ ...repository, workTree }, survey)))
      shared.delete('core.worktree');
    const diverting = [...changes].flatMap(([name, values]) =>
      !shared.has(name) && diverts(name, values, state) ? name : [],
    );
    return { changes, shared, diverting };
  }
}
