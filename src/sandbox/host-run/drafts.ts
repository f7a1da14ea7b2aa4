// A command that opens a file of the host's for writing gets a draft instead, which then waits for the operator.
import { chmodSync, constants, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { ABSENT, digestOf, readEntry } from '../../protect/held/entry.js';
import { type HeldChange, hold, rejectHeld } from '../../protect/held/store.js';
import type { Quarantined } from '../part.js';
import { logHeld } from './hold-back.js';
import type { Journal } from './journal.js';

const { O_APPEND, O_RDWR, O_TRUNC, O_WRONLY } = constants;

export class Drafts {
  /** For each path, its draft's state when it was last stored, and as what. */
  readonly #stored = new Map<string, { stamp: string; change?: HeldChange }>();

  constructor(readonly journal: Journal) {}

  /** A new draft begins as the file at `from`, if there is one. */
  begin(path: string, mode: number, from: string = path): string {
    const file = `${workspaceStateDir(this.journal.baseline.places)}/host-run/drafts/${Math.random().toString(36).slice(2)}`;
    const entry = readEntry(from);
    mkdirSync(parentOf(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, entry?.kind === 'file' ? entry.content : '', { flag: 'wx' });
    chmodSync(file, 0o600 | (from === path && entry?.kind === 'file' ? entry.mode : mode & 0o755));
    this.journal.append({ draft: [path, file] });
    return file;
  }

  open(path: string, flags: number, mode: number): number {
    const file = this.journal.drafts.get(path) ?? this.begin(path, mode);
    return openSync(file, flags & (O_WRONLY | O_RDWR | O_APPEND | O_TRUNC));
  }

  /** Holds back the drafts that have changed and are `ready`, each in place of its last version. */
  store(isReady: (file: string) => boolean = () => true): Quarantined[] {
    const { places } = this.journal.baseline;
    const held = [...this.journal.drafts].flatMap(([path, file]): Quarantined[] => {
      const stats = look(file);
      const [stamp, last] = [`${stats?.ctimeMs} ${stats?.size}`, this.#stored.get(path)];
      if (!stats || stamp === last?.stamp || !isReady(file)) return [];
      if ((stats.mode & 0o600) !== 0o600) chmodSync(file, stats.mode | 0o600);
      const proposed = readEntry(file);
      const differs = !proposed || digestOf(proposed) !== digestOf(readEntry(path) ?? ABSENT);
      const store = (): HeldChange | undefined =>
        proposed && hold(places.stateDir, { path, workspace: places.workspace, proposed });
      const change = differs ? unless(UNWRITABLE, store) : undefined;
      this.#stored.set(path, { stamp, change });
      if (change && change.id === last?.change?.id) return [];
      if (last?.change) rejectHeld(places.stateDir, last.change);
      return differs ? [{ path, keptAt: change?.keptAt ?? file, change: change?.id }] : [];
    });
    logHeld(places, held);
    return held;
  }

  /** Removes those that are in the store, or were not worth it. */
  close(kept: Quarantined[]): void {
    for (const file of this.journal.drafts.values()) {
      if (!kept.some(({ keptAt }) => keptAt === file)) rmSync(file, { force: true });
    }
  }
}
