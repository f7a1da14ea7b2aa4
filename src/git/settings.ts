// A repository's settings. The sandbox reads back exactly what it wrote. The host's changes flow in by key, and of a
// command's, the harmless ones flow out.
import { ABSENT, type Entry, readEntry, textOf } from '../base/entry.js';
import { trace } from '../base/look.js';
import { parentOf, toBytes } from '../base/names.js';
import { parseGitConfig } from '../paths/git/config.js';
import {
  applyChanges,
  changesBetween,
  sameValues,
  type Values,
  valuesIn,
  valuesOf,
} from '../paths/git/config-changes.js';
import { inventoryOf } from '../paths/git/inventory.js';
import type { Repository } from '../paths/git/repository.js';
import { isDestination, sharedChanges } from '../paths/git/sharing.js';
import type { Survey } from '../paths/survey.js';
import type { Finished } from '../sandbox/monitor/policy.js';
import { withGitLock } from './files.js';
import { firstToComeAlive } from './git-directories.js';
import { identityOf, type PrivateFiles } from './private-files.js';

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

  constructor(private readonly store: PrivateFiles) {}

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
      const { shared } = this.#sort(before, text, path, repository, survey);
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
    for (const [name, values] of [...shared].filter(([each]) => isDestination(each))) {
      const isOwn = had.has(name) ? added.has(name) : !(name in removed);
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
  ): { changes: Values; shared: Values } {
    const [before, after] = [parseGitConfig(host), parseGitConfig(text)];
    const changes = changesBetween(valuesOf(before.settings), valuesOf(after.settings));
    if (!before.complete || !after.complete) return { changes, shared: new Map() };
    const own = inventoryOf(repository, survey.user).settings;
    const known = new Map([
      ...Object.entries(this.store.get(path)?.removed ?? {}),
      ...valuesOf(host === '' ? survey.user.settings : own),
    ]);
    const added: Values = this.#added.get(identityOf(parentOf(path))) ?? new Map();
    for (const [name, values] of added) {
      if (sameValues(known.get(name), values)) known.delete(name);
    }
    const shared = sharedChanges(changes, { repository, known, added, isChecked: (each) => survey.isWritable(each) });
    const workTrees = (shared.get('core.worktree') ?? []).map(
      (each) => trace(each.startsWith('/') ? each : `${repository.gitDir}/${each}`).real,
    );
    if (workTrees.some((workTree) => firstToComeAlive({ ...repository, workTree }, survey)))
      shared.delete('core.worktree');
    return { changes, shared };
  }
}
