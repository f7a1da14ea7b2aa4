// What the host is to have of a file of git's that a command has changed.
import { basename } from 'node:path';
import { type Entry, readEntry } from '../../base/entry.js';
import { readTable, updateTable } from '../../base/json-file.js';
import { look } from '../../base/look.js';
import { fromBytes, parentOf, toBytes } from '../../base/names.js';
import { shellWord } from '../../base/quote.js';
import { valuesIn, valuesOf } from '../../paths/git/config-changes.js';
import { type UserConfig, withIncludes } from '../../paths/git/config-files.js';
import { gitRules } from '../../paths/git/keys.js';
import type { Repository } from '../../paths/git/repository.js';
import { isDestination, sharedChanges } from '../../paths/git/sharing.js';
import type { Hazard } from './hazards.js';
import { isKept, Kept } from './kept.js';
import { hooksNote, settingsNote, stepsNote } from './notes.js';
import { CONFIG_NAME } from './private-hooks.js';

/** As `git lfs` writes them. They run only the host's own git-lfs, and without them its pushes would leave files out. */
const LFS_HOOK =
  /^#!\/bin\/sh\ncommand -v git-lfs >\/dev\/null 2>&1 \|\| \{ (?:echo >&2|printf >&2 "\\n%s\\n\\n") "(?:[\w ,.'/()-]|\\n)*"; exit 2; \}\ngit lfs [a-z-]+ "\$@"\n$/;

export interface Change extends Hazard {
  repository: Repository;
  now: Entry;
  before: Entry;
  /** False if another repository stood in this place. */
  isSameRepository: boolean;
}

export interface Remedy {
  replacement: Entry;
  /** If the change still works inside the sandbox. */
  notes: string[];
  /** The settings that are newly kept inside. */
  names?: string[];
}

/** It survives a move. The birth time tells apart two that got the same inode in turn. */
export function identityOf({ commonDir }: Repository): string {
  const { ino, birthtimeMs } = look(commonDir) ?? {};
  return `${ino}:${birthtimeMs}`;
}

export function textOf(entry: Entry): string {
  return entry.kind === 'file' ? fromBytes(entry.content) : '';
}

function withText(like: Entry, text: string): Entry {
  return { kind: 'file', content: toBytes(text), mode: like.kind === 'file' ? like.mode : 0o644 };
}

export class Vetting {
  readonly kept: Kept;

  constructor(
    private readonly directory: string,
    private readonly user: () => UserConfig,
    private readonly isChecked: (path: string) => boolean,
  ) {
    this.kept = new Kept(`${directory}/kept`);
  }

  /** Undefined if the change may stand. */
  remedyFor(change: Change): Remedy | undefined {
    const { path, role, now, before } = change;
    const putBack = { replacement: before, notes: [] };
    const text = textOf(now);
    if (now.kind === 'symlink') {
      if (isKept(now.target) && before.kind !== 'file') return undefined;
      if (
        before.kind === 'absent' &&
        path.endsWith(`/hooks/${basename(path)}`) &&
        gitRules.hooks.includes(basename(path))
      ) {
        const script = `#!/bin/sh\nexec ${now.target.startsWith('/') ? '' : '"${0%/*}"/'}${shellWord(now.target)} "$@"\n`;
        return this.#keepHook(path, script, 0o755);
      }
      // A copy of the workspace's own repository has the link to its private configuration.
      const isCopy = /\/config(?:\.worktree)?$/.test(path) && now.target.startsWith(`hooks/${CONFIG_NAME}`);
      const copied = isCopy ? readEntry(`${parentOf(path)}/hooks/${basename(now.target)}`) : undefined;
      if (copied?.kind !== 'file') return putBack;
      return this.#config({ ...change, now: copied }) ?? { replacement: copied, notes: [] };
    }
    switch (role) {
      case 'commondir': {
        if (basename(parentOf(parentOf(path))) !== 'worktrees') return putBack;
        return text === '../..\n' ? undefined : { replacement: withText(now, '../..\n'), notes: [] };
      }
      case 'config':
        return this.#config(change);
      case 'steps': {
        const folded = this.kept.foldSteps(text, textOf(before));
        return folded === text ? undefined : { replacement: withText(now, folded), notes: [stepsNote(path)] };
      }
      case 'strategy': {
        // Git runs git-merge-NAME, which with a slash in it is a path.
        const names = path.endsWith('/opts') ? (valuesIn(text).get('options.strategy') ?? []) : [text.trim()];
        return names.every((name) => /^[\w-]*$/.test(name)) && !/strategy\s*=.*\//i.test(text) ? undefined : putBack;
      }
      case 'hook': {
        if (LFS_HOOK.test(text)) return undefined;
        if (before.kind === 'file' || now.kind !== 'file') return putBack;
        return this.#keepHook(path, text, now.mode);
      }
      default:
        return putBack;
    }
  }

  #keepHook(path: string, text: string, mode: number): Remedy {
    const target = this.kept.add(`${path}\0${text}`, text, mode);
    return { replacement: { kind: 'symlink', target }, notes: hooksNote(parentOf(path), [basename(path)]) };
  }

  #config({ path, repository, now, before, isSameRepository }: Change): Remedy | undefined {
    const [text, old, user] = [textOf(now), textOf(before), this.user()];
    const [removedFile, identity] = [`${this.directory}/removed.json`, identityOf(repository)];
    const removed = readTable<[string, string[]][]>(removedFile)[identity] ?? [];
    const others = [`${repository.commonDir}/config`, `${repository.gitDir}/config.worktree`].filter(
      (file) => file !== path,
    );
    const had = [...valuesIn(old)].filter(([name]) => isSameRepository || !isDestination(name));
    const known = new Map([
      ...removed,
      ...valuesOf([...user.settings, ...withIncludes(others, user.home).settings]),
      ...had,
    ]);
    const host = { repository, known, isChecked: this.isChecked };
    const folded = this.kept.fold(text, old, (changes) => sharedChanges(changes, host));

    const gone = had.filter(([name]) => isDestination(name) && folded.changes.get(name)?.length === 0);
    if (gone.length > 0) updateTable(removedFile, new Map([[identity, [...new Map([...removed, ...gone])]]]));
    if (folded.text === text) return undefined;
    const told = valuesIn(this.kept.unfold(old));
    const untold = [...folded.inside].filter(([name, values]) => `${told.get(name)}` !== `${values}`);
    const names = untold.map(([name]) => name);
    return { replacement: withText(now, folded.text), notes: settingsNote(path, names), names };
  }
}
