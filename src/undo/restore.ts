// Carries out a plan, and journals that as a step of its own.
import {
  chmodSync,
  constants,
  fstatSync,
  lchownSync,
  lutimesSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { changeName, EXCHANGE, NO_REPLACE, renameWith, TEMPORARY } from '../base/entry.js';
import { errorCode, Failure, unless } from '../base/errors.js';
import { list, O_PATH, tryLstat, withDescriptor } from '../base/files.js';
import { fsPath, toBytes } from '../base/names.js';
import { isWithin, parentOf } from '../base/paths.js';
import { withAccess } from './access.js';
import { rebuild } from './deltas.js';
import { copyFile, linkSole, withSource } from './files.js';
import type { StepJournal } from './journal.js';
import type { Plan, Write } from './plan.js';
import type { JournalRecord } from './records.js';
import { SPARE_NAME } from './seal.js';
import { hasSameContent, isDirectory, isFile, isSame, isSymlink, type State, sizeOf, stateAt } from './state.js';
import { writerTest } from './writers.js';

const { O_NOFOLLOW } = constants;
/** How long an undo waits in all for others to finish writing the files that it takes away. */
const PATIENCE_MS = 500;

/** Someone has changed a path since the plan was made. It is as they left it. */
export class ChangedMeanwhile extends Error {
  constructor(
    readonly path: string,
    /** It has a writer, whose later writes would go to a file that has lost its name. */
    readonly isOpen: boolean = false,
  ) {
    super(`${path} was changed meanwhile`);
  }
}

/** With `force`, what cannot be kept is overwritten all the same. Otherwise it joins the plan's `kept`. */
export function restore(journal: StepJournal, plan: Plan, force: boolean): void {
  new Restorer(journal, plan, force).run();
}

class Restorer {
  readonly #hasWriter = writerTest(PATIENCE_MS);

  constructor(
    private readonly journal: StepJournal,
    private readonly plan: Plan,
    private readonly force: boolean,
  ) {}

  run(): void {
    const writes = this.plan.writes.map((write, index) => this.#withWholeSource(write, index));
    const leaving = writes.filter(({ from, to, isMoved }) => from && (!to || isMoved));
    const arriving = writes
      .filter(({ to }) => to)
      .sort((one, other) => (one.to?.length ?? 0) - (other.to?.length ?? 0));
    const unsteady = new Set(writes.flatMap(({ from, to, isMoved }) => (isMoved || !from || !to ? [from, to] : [])));
    // What moves waits under a spare name, in a directory that stays, since its place may not be free yet.
    const waiting = new Map<Write, string>();
    for (const write of leaving.sort((one, other) => (other.from?.length ?? 0) - (one.from?.length ?? 0))) {
      const { from = '', to, before } = write;
      if (!to) this.#remove(from, before as State);
      else {
        waiting.set(write, `${steadyAbove(from, to, unsteady)}/${TEMPORARY}${this.journal.id}-${waiting.size}`);
        this.#move(from, waiting.get(write) as string);
      }
    }
    for (const write of arriving) {
      const { to = '', before, after } = write;
      const spare = waiting.get(write);
      if (spare) this.#move(spare, to);
      if (isDirectory(after) && !before) this.#makeDirectory(to, after as State);
      else if (!hasSameContent(before, after)) this.#put(to, write);
    }
    for (const { to = '', before, after } of arriving.reverse()) {
      const isOnlyMode = isDirectory(after) || hasSameContent(before, after);
      if (after && isOnlyMode && after.mode !== before?.mode) this.#setMode(to, after.mode);
    }
  }

  /** This comes before any change, since the source may be a file that is about to move. */
  #withWholeSource(write: Write, index: number): Write {
    const { source, after, to } = write;
    const deltas = source?.deltas;
    if (!source || !deltas || !after) return write;
    const file = `${this.journal.directory}/rebuilt-${index}`;
    const build = (base: number): true => {
      // A command may have made the path lead to a file that it cannot read.
      const isAsFound =
        !source.version || stateAt(source.file, fstatSync(base, { bigint: true }))?.version === source.version;
      if (!isAsFound) throw new ChangedMeanwhile(source.file);
      return rebuild(base, deltas, sizeOf(after), file) ?? true;
    };
    if (!unless(['ENOSPC', 'EDQUOT'], () => withSource(source.file, build)))
      throw new Failure(`there is no room to rebuild ${to}`, 'make room, or choose other files with --path');
    return { ...write, source: { file } };
  }

  /** `act` gets a name that no link leads elsewhere from, and a spare one beside it. */
  #at(path: string, act: (name: string, spare: string) => void): void {
    try {
      withAccess(parentOf(path), () => changeName(path, (name) => act(name, `${parentOf(name)}/${SPARE_NAME}`)));
    } catch (error) {
      const isRace = ['ENOENT', 'EEXIST', 'ENOTDIR', 'ELOOP', 'ENOTEMPTY'].includes(errorCode(error) ?? '');
      throw isRace ? new ChangedMeanwhile(path) : error;
    }
  }

  /** Records a change before it is made. It failed if `change` throws or gives false. */
  #announce(path: string, records: JournalRecord[], change: () => unknown): void {
    this.journal.add(records);
    let isMade = false;
    try {
      isMade = change() !== false;
    } finally {
      if (!isMade) this.journal.add([['failed', path]]);
    }
  }

  #mayDestroy(path: string, name: string, state: State | undefined): boolean {
    if (!isSame(stateAt(name), state)) throw new ChangedMeanwhile(path);
    const mayGo = this.journal.keep(name, state, true) || this.force || this.journal.settings.isRebuildable(path);
    if (!mayGo) this.plan.kept.set(path, 'full');
    return mayGo;
  }

  /** Why what has just lost its name must get it back. Whoever has it open may be about to write. */
  #objection(path: string, spare: string, state: State): ChangedMeanwhile | undefined {
    const isOpen = isFile(state) && this.#hasWriter(spare);
    if (!isSame(stateAt(spare), state)) return new ChangedMeanwhile(path);
    const matters = isOpen && !this.force && !this.journal.settings.isRebuildable(path);
    return matters ? new ChangedMeanwhile(path, true) : undefined;
  }

  #remove(path: string, state: State): void {
    this.#at(path, (name, spare) =>
      this.#announce(path, [['remove', path, state]], () => {
        if (isDirectory(state)) return this.#removeDirectory(name);
        if (!this.#mayDestroy(path, name, state)) return false;
        renameSync(fsPath(name), spare);
        const objection = this.#objection(path, spare, state);
        if (!objection) return rmSync(spare);
        giveBack(spare, name);
        throw objection;
      }),
    );
  }

  /** One that has been given a file meanwhile stays. */
  #removeDirectory(name: string): boolean {
    return unless(['ENOTEMPTY'], () => rmdirSync(fsPath(name)) ?? true) ?? false;
  }

  #move(from: string, to: string): void {
    this.#at(from, (source) =>
      this.#at(to, (name) => {
        const state = stateAt(source);
        const records: JournalRecord[] = [
          ['seen', to],
          ['seen', from, state],
          ['move', from, state, to],
        ];
        // A directory's own entry for its parent changes too.
        const needsWrite = state && isDirectory(state) && !(state.mode & 0o200);
        if (needsWrite) chmodSync(fsPath(source), state.mode | 0o200);
        this.#announce(to, records, () => void renameWith(source, name, NO_REPLACE));
        if (needsWrite) chmodSync(fsPath(name), state.mode);
      }),
    );
  }

  #makeDirectory(path: string, { owner }: State): void {
    this.#at(path, (name) => {
      if (isDirectory(stateAt(name))) return;
      this.#announce(path, [['before', path]], () => mkdirSync(fsPath(name), 0o700));
      chown(name, owner);
      this.journal.add([['after', path, stateAt(name)]]);
    });
  }

  #setMode(path: string, mode: number): void {
    this.#at(path, (name) =>
      withDescriptor(name, O_PATH | O_NOFOLLOW, (handle) => {
        if (fstatSync(handle).isSymbolicLink()) return;
        const state = stateAt(name) as State;
        this.#announce(path, [['before', path, state]], () => chmodSync(`/proc/self/fd/${handle}`, mode & 0o7777));
        this.journal.add([['after', path, { ...state, mode }]]);
      }),
    );
  }

  /** Exchanges the names, and then looks at what came out, so that an edit of that very moment is not lost. */
  #put(path: string, { before, after, source }: Write): void {
    const target = after as State;
    this.#at(path, (name, spare) => {
      this.journal.add([['before', path, before]]);
      rmSync(spare, { force: true });
      try {
        if (!this.#mayDestroy(path, name, before)) return;
        this.#make(spare, target, source?.file);
        const made = { ...(stateAt(spare) as State), text: isFile(target) ? target.version : target.text };
        this.#announce(path, [['put', path, made]], () => {
          const isExchanged = renameWith(spare, name, before ? EXCHANGE : NO_REPLACE) && before;
          const objection = isExchanged && this.#objection(path, spare, before);
          if (!objection) return;
          renameWith(spare, name, EXCHANGE);
          if (!isSame(stateAt(spare), made)) giveBack(spare, name);
          throw objection;
        });
      } catch (error) {
        this.journal.add([['failed', path]]);
        throw error;
      } finally {
        rmSync(spare, { force: true });
      }
    });
  }

  /** If it can, it takes the store's own file, which needs no room. It gets the time of now, so that a build notices it. */
  #make(spare: string, state: State, source: string | undefined): void {
    if (isSymlink(state)) symlinkSync(toBytes(state.text), spare);
    else if (source && linkSole(source, spare)) lutimesSync(spare, new Date(), new Date());
    else copyFile(source ?? '/dev/null', spare);
    if (tryLstat(spare)?.nlink === 1) chown(spare, state.owner);
    if (isFile(state)) chmodSync(spare, state.mode & 0o7777);
  }
}

/** Call it once an undo is listed as whole. A file that has returned must not keep a second name in the store. */
export function releaseRestored(directory: string): void {
  for (const { name } of list(directory))
    if (name !== 'journal' && tryLstat(`${directory}/${name}`)?.nlink !== 1)
      rmSync(`${directory}/${name}`, { force: true });
}

/** The nearest directory that holds both paths, and that neither moves nor lies in one that does. */
function steadyAbove(from: string, to: string, unsteady: Set<string | undefined>): string {
  let steady = parentOf(from);
  for (let each = steady; each !== '/'; each = parentOf(each)) {
    if (unsteady.has(each) || !isWithin(parentOf(to), each)) steady = parentOf(each);
  }
  return steady;
}

/** If its name has been taken again, it gets one beside that. */
function giveBack(spare: string, name: string): void {
  if (unless(['EEXIST'], () => renameWith(spare, name, NO_REPLACE)) === undefined)
    renameSync(spare, fsPath(`${name}.saved-during-undo-${Date.now()}`));
}

/** Only root can give a file away. For anyone else it becomes their own, as it would in a copy. */
function chown(path: string, owner: string): void {
  const [uid = -1, gid = -1] = owner ? owner.split(':').map(Number) : [];
  unless(['EPERM', 'EINVAL', 'ENOTSUP'], () => lchownSync(fsPath(path), uid, gid));
}
