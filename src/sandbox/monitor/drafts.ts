// A command's changes to files that may not be written in place. Each is a file in memory until its writers have closed
// it. Then its rule decides, and only a copy of what that has judged can reach the host.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { basename } from 'node:path';
import { ABSENT, type Entry, inDirectory, LARGEST_ENTRY } from '../../base/entry.js';
import { messageOf, OUT_OF_DESCRIPTORS, UNWRITABLE, unless } from '../../base/errors.js';
import { linkTarget, O_PATH, tryLstat } from '../../base/files.js';
import { addon } from '../../base/native.js';
import { parentOf } from '../../base/paths.js';
import type { Quarantined } from '../part.js';
import { entryIn, reopen, writableCopy } from './memory-files.js';
import type { Fate } from './policy.js';

const MOST_DRAFTS = 4096;
const LARGEST_DRAFT = 2 ** 30;
/** A draft is mostly closed within a few calls of its opening. */
const EAGER_MS = 200;
const [FIRST_LOOK_MS, LAST_LOOK_MS] = [5, 500];
/** The operator is not asked about a file that a command makes and soon removes. */
const HOLD_AFTER_MS = 2000;

export interface Draft {
  /** The descriptor of its directory, which follows that through renames. */
  folder: number;
  name: string;
  /** The descriptor of its content, or a symlink's text. */
  content: number | string;
  /** What the sandbox saw at the path when the draft began, and what the host had. */
  start: Entry;
  base: Entry;
  isByGit: boolean;
  /** Undefined while it may be open for writing. */
  fate?: Fate;
  changedAt: number;
  stored?: Quarantined;
}

/** Where changes wait for the operator. */
export interface Holder {
  hold(path: string, entry: Entry): Quarantined;
  drop(held: Quarantined): void;
}

export class Drafts {
  /** By the inode of the folder, and the name. */
  readonly #drafts = new Map<string, Draft>();
  readonly #untold = new Set<Quarantined>();
  readonly #notes: string[] = [];
  #timer: NodeJS.Timeout | undefined;
  #delay = FIRST_LOOK_MS;

  constructor(
    private readonly judge: (draft: Draft, path: string, entry: Entry, from?: string) => Fate,
    private readonly holder: Holder,
  ) {}

  at(path: string): Draft | undefined {
    return this.#drafts.size > 0 ? this.#drafts.get(keyOf(path)) : undefined;
  }

  /** Whether one is likely to be finished by the time of the command's next call. */
  get isAwaited(): boolean {
    return [...this.#drafts.values()].some(({ fate, changedAt }) => !fate && performance.now() - changedAt < EAGER_MS);
  }

  begin(path: string, entry: Entry, about: Pick<Draft, 'start' | 'base' | 'isByGit'>): Draft {
    if (this.#drafts.size >= MOST_DRAFTS)
      throw Object.assign(new Error(`there are ${MOST_DRAFTS} drafts`), { code: 'ENOSPC' });
    const folder = openFolder(path);
    const content = entry.kind === 'file' ? writableCopy(entry) : entry.kind === 'symlink' ? entry.target : '';
    return this.#put(path, { ...about, folder, name: basename(path), content, changedAt: performance.now() });
  }

  /** Whoever is writing it goes on doing so. */
  move(draft: Draft, path: string, about: Pick<Draft, 'start' | 'base'>): Draft {
    const folder = openFolder(path);
    this.#withdraw(draft);
    this.#forget(draft);
    closeSync(draft.folder);
    return this.#put(path, Object.assign(draft, about, { folder, name: basename(path), fate: undefined }));
  }

  /** A descriptor for the command. */
  open(draft: Draft, flags: number): number {
    const descriptor = reopen(draft.content as number, flags);
    if (flags & (constants.O_WRONLY | constants.O_RDWR | constants.O_TRUNC)) {
      Object.assign(draft, { fate: undefined, changedAt: performance.now() });
      this.#lookAfter(FIRST_LOOK_MS);
    }
    return descriptor;
  }

  entryOf({ content }: Draft): Entry {
    return typeof content === 'string' ? { kind: 'symlink', target: content } : entryIn(content);
  }

  discard(draft: Draft): void {
    this.#withdraw(draft);
    this.#end(draft);
  }

  /** Judges those that are finished. */
  sync(): void {
    for (const draft of this.#drafts.values()) if (!draft.fate && isClosed(draft)) this.#finishOrTell(draft);
  }

  /** Judges one now, unless it is still being written. An error is the caller's to report. */
  finish(draft: Draft, from?: string): void {
    try {
      if (isClosed(draft)) this.#finish(draft, from);
      else this.#lookAfter(FIRST_LOOK_MS);
    } catch (error) {
      this.#end(draft);
      throw error;
    }
  }

  storeHeld(isDue = (_: Draft): boolean => true): void {
    for (const draft of this.#drafts.values()) if (isDue(draft)) this.#orTell(draft, () => this.#store(draft));
  }

  /** After a command. The next one starts from the host's files, but for those that a job is still writing. */
  settle(isLast: boolean): { quarantined: Quarantined[]; notes: string[] } {
    for (const draft of this.#drafts.values()) {
      if (!isLast && !isClosed(draft)) continue;
      // The scripts that it names may have come since.
      if (!draft.fate || (draft.fate === 'held' && !draft.stored)) this.#finishOrTell(draft);
      if (!this.#has(draft)) continue;
      this.#store(draft);
      this.#end(draft);
    }
    if (isLast) clearTimeout(this.#timer);
    const quarantined = [...this.#untold];
    this.#untold.clear();
    return { quarantined, notes: this.#notes.splice(0) };
  }

  #put(path: string, draft: Draft): Draft {
    const replaced = this.at(path);
    if (replaced) this.discard(replaced);
    this.#drafts.set(keyOf(path), draft);
    return draft;
  }

  #finish(draft: Draft, from?: string): void {
    const path = pathOf(draft);
    this.#withdraw(draft);
    if (typeof draft.content === 'number' && fstatSync(draft.content).size > LARGEST_DRAFT) {
      throw Object.assign(new Error('it is larger than 1 GiB'), { code: 'EFBIG' });
    }
    draft.fate = path ? this.judge(draft, path, this.entryOf(draft), from) : 'settled';
    if (draft.fate === 'settled') this.#end(draft);
    else if (draft.fate === 'held') this.#lookAfter(HOLD_AFTER_MS);
  }

  #finishOrTell(draft: Draft): void {
    this.#orTell(draft, () => this.#finish(draft));
  }

  #orTell(draft: Draft, work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#notes.push(`What the command wrote to ${pathOf(draft)} was not saved: ${messageOf(error)}.`);
      this.#end(draft);
    }
  }

  #store(draft: Draft): void {
    const path = pathOf(draft);
    if (draft.stored?.path === path || draft.fate !== 'held') return;
    this.#withdraw(draft);
    if (!path) return;
    const entry = this.entryOf(draft);
    const isTooLarge = entry.kind === 'file' && entry.content.length > LARGEST_ENTRY;
    draft.stored = isTooLarge
      ? undefined
      : unless([...UNWRITABLE, ...OUT_OF_DESCRIPTORS], () => this.holder.hold(path, entry));
    if (draft.stored) this.#untold.add(draft.stored);
    else {
      const cause = isTooLarge ? 'it is larger than 16 MiB' : 'the state directory cannot be written';
      this.#notes.push(`The change to ${path} needs approval, and was dropped, because ${cause}.`);
      draft.fate = 'draft';
    }
  }

  #withdraw(draft: Draft): void {
    if (!draft.stored) return;
    this.#untold.delete(draft.stored);
    this.holder.drop(draft.stored);
    draft.stored = undefined;
  }

  /** The kernel does not hold a close, so a server that writes a file and then rests is looked in on. */
  #lookAfter(delay: number): void {
    if (this.#timer && delay >= this.#delay) return;
    clearTimeout(this.#timer);
    this.#delay = delay;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.sync();
      this.storeHeld(({ stored, changedAt }) => !stored && performance.now() - changedAt >= HOLD_AFTER_MS);
      if ([...this.#drafts.values()].some(({ fate, stored }) => !fate || (fate === 'held' && !stored)))
        this.#lookAfter(Math.min(2 * delay, LAST_LOOK_MS));
    }, delay).unref();
  }

  #has(draft: Draft): boolean {
    return draft.folder !== -1;
  }

  #forget(draft: Draft): void {
    const { dev, ino } = fstatSync(draft.folder);
    this.#drafts.delete(`${dev}:${ino}/${draft.name}`);
  }

  #end(draft: Draft): void {
    if (!this.#has(draft)) return;
    this.#forget(draft);
    closeSync(draft.folder);
    if (typeof draft.content === 'number') closeSync(draft.content);
    Object.assign(draft, { folder: -1, content: '', start: ABSENT });
  }
}

function keyOf(path: string): string {
  const folder = tryLstat(parentOf(path));
  return `${folder?.dev}:${folder?.ino}/${basename(path)}`;
}

function openFolder(path: string): number {
  return inDirectory(parentOf(path), (folder) => openSync(folder, O_PATH));
}

/** Undefined once its folder has been removed. */
function pathOf({ folder, name }: Draft): string | undefined {
  return fstatSync(folder).nlink > 0 ? `${linkTarget(`/proc/self/fd/${folder}`)}/${name}` : undefined;
}

function isClosed({ content }: Draft): boolean {
  return typeof content === 'string' || addon().hasNoWriter(content) === true;
}
