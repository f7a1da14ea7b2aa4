// Hooks, and a rebase's `exec` steps. What a command writes works in the sandbox, and the host's git runs none of it.

import { basename } from 'node:path';
import { ABSENT, digestOf, type Entry, isSameEntry, readEntry, textOf } from '../base/entry.js';
import { parentOf } from '../base/paths.js';
import { listed } from '../base/text.js';
import type { Places } from '../boundary/places.js';
import { dropChanges, type Wanted } from '../held/holder.js';
import { gitRules } from '../paths/git/keys.js';
import type { Survey } from '../paths/survey.js';
import type { Fate, File, FileRule, Finished } from '../sandbox/monitor/policy.js';
import { isLasting } from './git-directories.js';
import { asScript, isCopy, type PrivateFiles } from './private-files.js';
import { withText } from './settings.js';

const EXEC_LINE = /^([ \t]*(?:exec|x)[ \t\r]+)([^\n]*)/gm;
const FAILING_STEP = 'echo "agint-bash: this step runs only inside the sandbox." >&2; false';
/** As `git lfs` writes them. They run only the host's own git-lfs, and without them its pushes would leave files out. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (?:echo >&2|printf >&2 "\\n%s\\n\\n") "(?:[\w ,.'/()-]|\\n)*"; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n$/;

export class Hooks {
  /** The hooks that have been changed since `settle`, each with what the sandbox had before, and the link that it now is. */
  readonly #changed = new Map<string, { before: Entry; survey: Survey; link?: Entry }>();
  readonly #changedSteps = new Set<string>();

  constructor(
    private readonly store: PrivateFiles,
    private readonly places: Places,
  ) {}

  rule({ path, survey, read }: File): FileRule {
    return {
      pinned: undefined,
      view: () => this.#view(path),
      admits: (entry) => LFS_HOOK.test(textOf(entry)),
      accept: (draft) => this.accept(path, survey, draft),
      // A hook of the workspace's own repository only seems to go.
      beforeRemoval: () => {
        const host = read() ?? ABSENT;
        const stays = isLasting(path, survey) && host.kind !== 'absent';
        if (!this.#changed.has(path)) this.#changed.set(path, { before: this.#view(path) ?? host, survey });
        this.store.set(path, { entry: stays ? ABSENT : undefined, base: digestOf(host) });
        return stays;
      },
    };
  }

  accept(path: string, survey: Survey, { entry: given, start, put }: Finished): Fate {
    const host = readEntry(path) ?? ABSENT;
    const link = given.kind === 'symlink' ? given : undefined;
    const entry = link && !isSameEntry(host, link) ? asScript(link.target) : given;
    const isLfs = LFS_HOOK.test(textOf(entry)) && (host.kind === 'absent' || LFS_HOOK.test(textOf(host)));
    const hasLanded = isSameEntry(host, entry) || (isLfs && put(entry, host));
    this.#changed.set(path, { before: start, survey, ...this.#changed.get(path), link });
    this.store.set(path, { entry: hasLanded ? undefined : entry, base: digestOf(host) });
    return 'settled';
  }

  stepsRule({ path }: File): FileRule {
    return {
      view: () => this.#view(path),
      admits: (entry) => !textOf(entry).match(EXEC_LINE),
      beforeRemoval: () => this.store.set(path, { base: '' }) ?? false,
      accept: ({ entry, put }) => {
        const host = readEntry(path) ?? ABSENT;
        const known = new Set(Array.from(textOf(host).matchAll(EXEC_LINE), ([, , command]) => command));
        const disarm = (line: string, word: string, command: string): string =>
          known.has(command) ? line : word + FAILING_STEP;
        const forHost = withText(textOf(entry).replace(EXEC_LINE, disarm), entry);
        if (!put(forHost, host)) throw new Error('the host changed the file meanwhile');
        this.#changedSteps.add(path);
        this.store.set(path, { entry: textOf(forHost) === textOf(entry) ? undefined : entry, base: digestOf(forHost) });
        return 'settled';
      },
    };
  }

  /** `hooks` are those of the workspace's own repository. Nothing is said of what has gone again, nor of a copy. */
  settle(): { notes: string[]; hooks: Wanted[] } {
    const [hooks, inside]: [Wanted[], Map<string, string[]>] = [[], new Map()];
    for (const [path, { before, survey, link }] of this.#changed) {
      const [now, name, folder] = [this.#view(path), basename(path), parentOf(path)];
      const isOwn = isLasting(path, survey) && gitRules.hooks.includes(name);
      if (isOwn && now?.kind !== 'file') dropChanges(this.places, path);
      if (!now || isSameEntry(now, before)) continue;
      if (isOwn && now.kind === 'file') hooks.push({ path, proposed: link ?? now });
      else if (before.kind !== 'absent' || !isCopy(path, `hooks/${name}`, survey, (each) => this.#view(each)))
        inside.set(folder, [...(inside.get(folder) ?? []), name].sort());
    }
    const hooksNotes = [...inside].map(
      ([folder, names]) =>
        `The change of ${listed(names, 8)} in ${folder} lasts inside the sandbox only (edit-host-executed): the host's ` +
        'git runs no hook that a command wrote. The operator can install it there.',
    );
    const stepsNotes = [...this.#changedSteps]
      .filter((path) => this.#view(path))
      .map(
        (path) =>
          `The exec steps in ${path} work inside the sandbox only (edit-host-executed). Continue the rebase here: on the host they fail.`,
      );
    this.#changed.clear();
    this.#changedSteps.clear();
    return { hooks, notes: [...stepsNotes, ...hooksNotes] };
  }

  /** The host's change of a hook, or of a rebase, ends the sandbox's version. */
  #view(path: string): Entry | undefined {
    const known = this.store.get(path);
    return known && known.base === digestOf(readEntry(path) ?? ABSENT) ? known.entry : undefined;
  }
}
