// A command that opens a file of the host's for writing gets a draft instead, which then waits for the operator.
import { chmodSync, constants, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { ABSENT, digestOf, readEntry } from '../../base/entry.js';
import { look } from '../../base/look.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { dropHeld, type HeldChange, hold } from '../../held/store.js';
import type { Quarantined } from '../part.js';
import { logHeld, withRoom } from './hold-back.js';
import type { Journal } from './journal.js';

const { O_APPEND, O_RDWR, O_TRUNC, O_WRONLY } = constants;

export class Drafts {
  /** For each draft, its state when it was last stored, and what became of it. */
  readonly #stored = new Map<string, { stamp: string; held?: Quarantined }>();

  constructor(readonly journal: Journal) {}

  open(path: string, flags: number, mode: number): number {
    const file = this.journal.drafts.get(path) ?? this.#begin(path, path, mode);
    return openSync(file, flags & (O_WRONLY | O_RDWR | O_APPEND | O_TRUNC));
  }

  /** Makes further writes continue a change that has been held back, so that it cannot be planted over and over. */
  continue(held: Quarantined, mode: number): void {
    if (!held.change || !held.keptAt || this.journal.drafts.has(held.path)) return;
    const file = this.#begin(held.path, held.keptAt, mode);
    this.#stored.set(file, { stamp: stampOf(file), held });
  }

  /** Holds back the drafts that have changed and are ready, each in place of its last version. */
  store(isReady: (file: string) => boolean): Quarantined[] {
    const held = [...this.journal.drafts].flatMap(([path, file]) =>
      stampOf(file) !== this.#stored.get(file)?.stamp && isReady(file) ? this.#store(path, file) : [],
    );
    logHeld(this.journal.baseline.places, held);
    return held;
  }

  /** Stores all, and ends those that are finished, so that a later command starts from the file itself. */
  settle(isFinished: (file: string) => boolean): Quarantined[] {
    const finished = [...this.journal.drafts].filter(([, file]) => isFinished(file));
    const held = this.store(() => true);
    for (const [path, file] of finished) {
      this.journal.append({ draft: [path, null] });
      if (this.#stored.get(file)?.held?.keptAt !== file) rmSync(file, { force: true });
      this.#stored.delete(file);
    }
    return held;
  }

  #begin(path: string, from: string, mode: number): string {
    const directory = `${workspaceStateDir(this.journal.baseline.places)}/host-run/drafts`;
    const file = `${directory}/${Math.random().toString(36).slice(2)}`;
    const entry = readEntry(from);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    writeFileSync(file, entry?.kind === 'file' ? entry.content : '', { flag: 'wx' });
    chmodSync(file, 0o600 | (from === path && entry?.kind === 'file' ? entry.mode : mode & 0o755));
    this.journal.append({ draft: [path, file] });
    return file;
  }

  #store(path: string, file: string): Quarantined[] {
    const { stateDir, workspace } = this.journal.baseline.places;
    const mode = look(file)?.mode;
    if (mode === undefined) return [];
    if ((mode & 0o600) !== 0o600) chmodSync(file, mode | 0o600);
    const [stamp, last, proposed] = [stampOf(file), this.#stored.get(file)?.held, readEntry(file)];
    const differs = !proposed || digestOf(proposed) !== digestOf(readEntry(path) ?? ABSENT);
    const store = (): HeldChange | undefined => proposed && hold(stateDir, { path, workspace, proposed });
    const change = differs ? withRoom(stateDir, store) : undefined;
    const held = differs ? { path, keptAt: change?.keptAt ?? file, change: change?.id } : undefined;
    this.#stored.set(file, { stamp, held });
    if (held?.keptAt === last?.keptAt) return [];
    if (last?.change) dropHeld(stateDir, last.change);
    return held ? [held] : [];
  }
}

function stampOf(file: string): string {
  const stats = look(file);
  return `${stats?.ctimeMs} ${stats?.size}`;
}
