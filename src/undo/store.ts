// One workspace's history, in the state directory. docs/undo.md describes the files.

import { appendFileSync, constants, mkdirSync, renameSync, statSync } from 'node:fs';
import { Failure, unless, unlessMalformed } from '../base/errors.js';
import { list, readText, tryLstat, withDescriptor, writePrivateFile } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { LineReader, toLine } from '../base/json-lines.js';
import { lockFile } from '../base/lock.js';
import { fsPath } from '../base/names.js';
import { addon } from '../base/native.js';
import { parentOf } from '../base/paths.js';
import { ResultCache } from '../base/result-cache.js';
import type { Places } from '../boundary/places.js';

const FORMAT = 2;

/** Who changes the workspace: a command, a client's file tool or an undo. */
export interface Author {
  /** The id of its record in the log. */
  id: string;
  session?: string | undefined;
  /** For an undo: the authors that it has wholly undone. */
  undoes?: string[];
}

/** A line of the store's list. A later line for the same id amends it. */
export interface UndoStep extends Author {
  /** When its author ended, by the calendar and by `elapsedTime`. */
  time: number;
  elapsed?: number;
  /** Its author has not returned; its journal may still grow. */
  isRunning?: boolean;
  isOpen?: boolean;
  /** An undo that did not get to its end. */
  isBroken?: boolean;
  matters?: boolean;
  /** What it keeps on disk: in all, in rebuildable files, and in files above `largest_file`. */
  bytes?: number;
  rebuildable?: number;
  large?: number;
  /** What each copy takes that could be kept as a delta, by its version. */
  copies?: Record<string, number>;
  /** The versions of the large files that it added. */
  made?: string[];
  /** Release 0.2.0 also recorded what changed while no command ran. */
  outside?: boolean;
  isDropped?: boolean;
}

export interface About {
  format: number;
  workspace: string;
  /** Of the workspace's directory, by which it is known under another name. */
  identity: string;
  /** When the latest step that is no longer kept ended. */
  droppedUntil?: number;
  /** When every step will be too old, by both clocks. Any workspace's command may then remove the store. */
  expires?: number;
  expiresElapsed?: number;
}

const stores = new ResultCache<Store>(16);

const directoryOf = (stateDir: string, workspace: string): string =>
  `${stateDir}/history/${sha256(workspace).slice(0, 32)}`;

function identityOf(path: string): string | undefined {
  const stats = unless(['ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP'], () => statSync(fsPath(path)));
  // Without a time of birth, a later directory could pass for this one.
  return stats?.birthtimeMs ? `${stats.ino} ${stats.birthtimeMs}` : undefined;
}

export function readAbout(directory: string): About | undefined {
  return unlessMalformed(() => JSON.parse(readText(`${directory}/about`) ?? ''));
}

function amendSteps(steps: Map<string, UndoStep>, line: UndoStep): void {
  const known = steps.get(line.id);
  if ((known?.isRunning && line.time) || line.isDropped) steps.delete(line.id);
  if (!line.isDropped) steps.set(line.id, { ...known, ...line });
}

export class Store {
  readonly directory: string;
  readonly #list: LineReader<Map<string, UndoStep>, UndoStep>;

  private constructor(
    readonly stateDir: string,
    readonly workspace: string,
  ) {
    this.directory = directoryOf(stateDir, workspace);
    this.#list = new LineReader(`${this.directory}/list`, () => new Map(), amendSteps);
  }

  static of({ stateDir, workspace }: Pick<Places, 'stateDir' | 'workspace'>): Store {
    return stores.get(`${stateDir}\0${workspace}`, () => new Store(stateDir, workspace));
  }

  get about(): About {
    return readAbout(this.directory) ?? { format: FORMAT, workspace: this.workspace, identity: '' };
  }

  /** Takes over the store that the workspace had under an earlier name. False if there is none and none is to be made. */
  open(creates: boolean): boolean {
    const [known, identity = ''] = [readAbout(this.directory), identityOf(this.workspace)];
    if ((known?.format ?? 0) > FORMAT) throw new Failure(`${this.directory} was written by a newer agint-bash`);
    if (known?.identity === identity && known.workspace === this.workspace) return true;
    if (known?.identity && known.identity !== identity) this.#passOn(known.identity);
    if (identity && !tryLstat(this.directory)) this.#takeOver(identity);
    if (!creates && !tryLstat(this.directory)) return false;
    for (const name of ['journals', 'tools']) mkdirSync(`${this.directory}/${name}`, { recursive: true, mode: 0o700 });
    this.amend({ workspace: this.workspace, identity });
    return true;
  }

  amend(facts: Partial<About>): void {
    this.#locked(() => writePrivateFile(`${this.directory}/about`, JSON.stringify({ ...this.about, ...facts })));
  }

  stepDirectory(id: string): string {
    return `${this.directory}/journals/${id}`;
  }

  /** In the order in which their authors ended. */
  steps(): UndoStep[] {
    return [...(this.#list.read()?.values() ?? [])];
  }

  note(line: Partial<UndoStep> & { id: string }): void {
    this.#locked(() => appendFileSync(`${this.directory}/list`, toLine(line), { mode: 0o600 }));
  }

  /** Writes the list anew, with these before the rest. */
  rewrite(earlier: UndoStep[] = []): void {
    this.#locked(() => writePrivateFile(`${this.directory}/list`, [...earlier, ...this.steps()].map(toLine).join('')));
  }

  /** One process at a time undoes or prunes. Unless it `waits`, this does nothing while another does. */
  withTurn<T>(waits: boolean, work: () => T): T | undefined {
    return withDescriptor(`${this.directory}/turn`, constants.O_WRONLY | constants.O_CREAT, (descriptor) => {
      if (waits) lockFile(descriptor);
      return waits || addon().tryLockFile(descriptor) ? work() : undefined;
    });
  }

  /** `use` gets the directory of the copies that no step needs. A monitor may take one at any moment. */
  withSpares(use: (directory: string) => void): void {
    this.#locked(() => use(`${this.directory}/spare`));
  }

  #locked(work: () => void): void {
    withDescriptor(this.directory, constants.O_RDONLY, (descriptor) => {
      lockFile(descriptor);
      work();
    });
  }

  #takeOver(identity: string): void {
    const parent = parentOf(this.directory);
    for (const { name } of list(parent)) {
      const about = readAbout(`${parent}/${name}`);
      if (about?.identity !== identity || identityOf(about.workspace) === identity) continue;
      unless(['ENOENT', 'ENOTEMPTY'], () => renameSync(`${parent}/${name}`, this.directory));
    }
  }

  /** Another directory has the workspace's name now. If the old one lies beside it, the history goes with that. */
  #passOn(identity: string): void {
    const parent = parentOf(this.workspace);
    const heir = list(parent).find(
      (entry) => entry.isDirectory() && identityOf(`${parent}/${entry.name}`) === identity,
    );
    if (!heir) return;
    unless(['ENOENT', 'ENOTEMPTY'], () =>
      renameSync(this.directory, directoryOf(this.stateDir, `${parent}/${heir.name}`)),
    );
  }
}
