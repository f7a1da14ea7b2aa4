// Keeps a nested repository's new settings and hooks inside as they are written, so that the host never has them even
// while the command runs. A hostile program can get round this, and meets the sweep.
import { constants, openSync } from 'node:fs';
import { basename } from 'node:path';
import { type Entry, readEntry, writeEntry } from '../../base/entry.js';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { linkTarget, look } from '../../base/look.js';
import { parentOf, toBytes } from '../../base/names.js';
import { PathSet } from '../../boundary/path-set.js';
import { applyChanges, changesBetween, type Values, valuesIn } from '../../paths/git/config-changes.js';
import { gitRules } from '../../paths/git/keys.js';
import { gitDirAt, type Repository, repositoryAt } from '../../paths/git/repository.js';
import { Watch } from '../host-run/watch.js';
import { isGit, reachesHost } from '../host-run/writes.js';
import type { Part, Quarantined, Settlement } from '../part.js';
import type { Diversion, Write, WriteWatcher } from '../writes.js';
import { hooksNote, settingsNote } from './notes.js';
import type { GitSweep } from './sweep.js';
import { textOf } from './vetting.js';

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDWR, O_WRONLY } = constants;
const RETRY_MS = 50;

/** One configuration file that this command's git has locked. */
interface Edit {
  repository: Repository;
  /** Its text when we last saw it, and what others have changed in it, which is for the sweep to judge. */
  last: string;
  others: Values;
  /** Its text before the kept settings were put back for git to edit. */
  folded?: Entry;
  unfolded?: string;
}

export class NestedWrites implements Part, WriteWatcher {
  readonly paths: PathSet[];
  readonly writes: WriteWatcher = this;
  readonly #edits = new Map<string, Edit>();
  readonly #hooks = new Map<string, string[]>();
  readonly #kept = new Map<string, string[]>();

  /** What another program than git writes here is checked as soon as it is written. */
  readonly #checked: PathSet;
  readonly #watch = new Watch((path) => this.#check(path));

  /** `report` runs a check, and tells what it held back. */
  constructor(
    private readonly sweep: GitSweep,
    private readonly report: (check: () => Quarantined[]) => void,
  ) {
    const { places } = sweep.journal.baseline;
    const names = ['config.lock', 'config.worktree.lock', ...gitRules.hooks.map((name) => `hooks/${name}`)];
    this.#checked = PathSet.of(['.git/{config,config.worktree,commondir}', ...gitRules.hooks], places, sweep.paths);
    this.paths = [PathSet.of(names, places), this.#checked];
  }

  before(write: Write): Diversion | undefined {
    const { kind, path, source, flags, before } = write;
    if (!this.sweep.isChecked(path)) return undefined;
    const diversion = unless(UNWRITABLE, () => {
      const isNew = kind === 'open' && flags & O_CREAT && !before;
      if (isNew && /\/config(?:\.worktree)?\.lock$/.test(path)) this.#lock(path.slice(0, -'.lock'.length));
      else if (kind === 'rename' && source === `${path}.lock`) this.#commit(path, source);
      else if (isNew && gitRules.hooks.includes(basename(path)) && reachesHost(write)) return this.#divertHook(write);
      return undefined;
    });
    if (!diversion && this.#checked.matches(path, () => false) && !isGit(write.pid) && reachesHost(write)) {
      if (!this.sweep.journal.written.has(path)) this.sweep.journal.append({ written: path });
      this.#watch.add(path, path);
    }
    return diversion;
  }

  /** A git that gave up has left the kept settings in the file. */
  beforeExec(): void {
    for (const [path, edit] of this.#edits) {
      const { folded, unfolded } = edit;
      if (!folded || readEntry(`${path}.lock`)?.kind !== 'absent') continue;
      edit.folded = undefined;
      if (textOf(readEntry(path) ?? folded) === unfolded) unless(UNWRITABLE, () => writeEntry(path, folded));
    }
  }

  onQuiet(): void {
    this.beforeExec();
  }

  settle(): Partial<Settlement> {
    const notes = [
      ...this.#takeSettingsNotes(),
      ...[...this.#hooks].flatMap(([directory, names]) => hooksNote(directory, names)),
      ...this.sweep.notes.splice(0),
    ];
    this.#hooks.clear();
    for (const [path, { folded }] of this.#edits) if (!folded) this.#edits.delete(path);
    return { notes };
  }

  close(): void {
    this.#watch.stop();
  }

  #takeSettingsNotes(): string[] {
    const notes = [...this.#kept].flatMap(([path, names]) => settingsNote(path, names));
    this.#kept.clear();
    return notes;
  }

  /** Not while git is editing a configuration, which then holds the kept settings for a moment. */
  #check(path: string): void {
    const isEdited = [...this.#edits].some(([file, { folded }]) => folded || look(`${file}.lock`));
    if (isEdited) this.#watch.add(path, path, RETRY_MS);
    else {
      this.sweep.notes.push(...this.#takeSettingsNotes());
      this.report(() => this.sweep.checkAround(path));
    }
  }

  /** Git reads the file after it has the lock, and must find there what it is to change or unset. */
  #lock(path: string): void {
    this.beforeExec();
    const [repository, entry] = [repositoryOf(parentOf(path)), readEntry(path)];
    if (!repository || !entry) return;
    const text = textOf(entry);
    const edit = this.#edits.get(path) ?? {
      repository,
      last: textOf(this.sweep.trustedConfig(path, repository).before),
      others: new Map(),
    };
    for (const change of changesBetween(valuesIn(edit.last), valuesIn(text))) edit.others.set(...change);
    this.#edits.set(path, Object.assign(edit, { repository, last: text }));
    const unfolded = this.sweep.vetting.kept.unfold(text);
    if (unfolded === text || entry.kind !== 'file') return;
    writeEntry(path, { ...entry, content: toBytes(unfolded) });
    Object.assign(edit, { folded: entry, unfolded });
  }

  #commit(path: string, lock: string): void {
    const [edit, now] = [this.#edits.get(path), readEntry(lock)];
    if (!edit || now?.kind !== 'file') return;
    const { repository } = edit;
    const trusted = this.sweep.trustedConfig(path, repository);
    const others = new Map([...edit.others].filter(([name]) => name !== 'include.path'));
    const before: Entry = { ...now, content: toBytes(applyChanges(textOf(trusted.before), others)) };
    const remedy = this.sweep.vetting.remedyFor({ ...trusted, path, role: 'config', repository, now, before });
    if (remedy) writeEntry(lock, remedy.replacement);
    this.#kept.set(path, remedy?.names ?? []);
    Object.assign(edit, { last: textOf(remedy?.replacement ?? now), folded: undefined });
  }

  /** Git LFS's own hooks may reach the host. */
  #divertHook({ path, flags, mode, pid }: Write): Diversion | undefined {
    const directory = parentOf(path);
    const isHook = basename(directory) === 'hooks' && repositoryOf(parentOf(directory));
    if (!isHook || linkTarget(`/proc/${pid}/exe`)?.endsWith('/git-lfs')) return undefined;
    const { kept } = this.sweep.vetting;
    const target = kept.add(`${path}\0${Date.now()}`, '', mode & 0o755);
    const descriptor = openSync(
      kept.onHost(target),
      (flags & (O_WRONLY | O_RDWR | O_APPEND)) | O_NOFOLLOW | O_NONBLOCK,
    );
    writeEntry(path, { kind: 'symlink', target });
    this.#hooks.set(directory, [...new Set(this.#hooks.get(directory)).add(basename(path))]);
    return { descriptor };
  }
}

function repositoryOf(gitDir: string): Repository | undefined {
  return basename(gitDir) === '.git' ? repositoryAt(parentOf(gitDir)) : gitDirAt(gitDir);
}
