// Keeps the stores within their age and size, and leaves room on their disk.
import { rmSync, statfsSync } from 'node:fs';
import { unlessMalformed } from '../base/errors.js';
import { list, readText, tryLstat } from '../base/files.js';
import { parentOf } from '../base/paths.js';
import { elapsedTime } from './clock.js';
import { shrink } from './deltas.js';
import { readRecords, replay } from './records.js';
import type { UndoSettings } from './settings.js';
import { dropSpares } from './spares.js';
import { type Change, inodeOf, keptVersionOf } from './state.js';
import { readAbout, type Store, type UndoStep } from './store.js';

const DAY_MS = 86_400_000;
/** A disk is nearly full with less than this share of it free, within these bounds. */
const [LEAST_SHARE, LEAST_BYTES, PLENTY_BYTES] = [0.05, 4 * 2 ** 20, 256 * 2 ** 20];

const total = (steps: UndoStep[], key: 'bytes' | 'large'): number =>
  steps.reduce((sum, step) => sum + (step[key] ?? 0), 0);

export function diskOf({ directory }: Store): { free: number; isNearlyFull: boolean } {
  const { bavail, blocks, bsize } = statfsSync(directory);
  const least = Math.min(Math.max(blocks * bsize * LEAST_SHARE, LEAST_BYTES), PLENTY_BYTES);
  return { free: bavail * bsize, isNearlyFull: bavail * bsize < least };
}

/** How much one step may copy. */
export function roomFor(store: Store, { storeSize }: UndoSettings): number {
  return Math.min(storeSize, diskOf(store).free / 2);
}

/**
 * Frees what loses nothing, then rebuildable content, then the oldest steps. With `sparesLatest`, the last one that
 * matters stays.
 */
export function prune(store: Store, settings: UndoSettings, sparesLatest: boolean): void {
  store.withTurn(false, () => {
    dropSpares(store, () => diskOf(store).free - total(store.steps(), 'bytes'));
    shrinkCopies(store, settings);
    makeRoom(store, settings, sparesLatest);
    expire(store, settings);
  });
}

/** A delta rests on a later step's copy, since those are dropped later. */
function shrinkCopies(store: Store, { storeSize, largestFile }: UndoSettings): void {
  const steps = store.steps();
  const bytes = total(steps, 'bytes');
  let excess = bytes - Math.min(storeSize, (bytes + diskOf(store).free) / 2);
  if (excess <= 0) return;
  const earlier = new Map<string, { step: UndoStep; version: string }>();
  for (const later of steps.filter(({ isOpen }) => !isOpen)) {
    for (const base of Object.keys(later.copies ?? {})) {
      const inode = inodeOf({ version: base });
      const { step, version = '' } = earlier.get(inode) ?? {};
      earlier.set(inode, { step: later, version: base });
      if (!step || excess <= 0) continue;
      const { [version]: whole = 0, ...copies } = step.copies ?? {};
      const file = `${store.stepDirectory(step.id)}/${version}`;
      const size = shrink(file, `${store.stepDirectory(later.id)}/${base}`, base, whole / 2) ?? whole;
      const large = (step.large ?? 0) - (size < whole && whole > largestFile ? whole : 0);
      excess -= whole - size;
      store.note(Object.assign(step, { copies, bytes: (step.bytes ?? 0) - whole + size, large: Math.max(0, large) }));
    }
  }
}

function makeRoom(store: Store, settings: UndoSettings, sparesLatest: boolean): void {
  const all = store.steps();
  const { free, isNearlyFull } = diskOf(store);
  const bytes = total(all, 'bytes');
  // A large removed file has only changed its name, so it counts against the disk alone.
  let overSize = bytes - total(all, 'large') - settings.storeSize;
  let overDisk = bytes - (bytes + free) / 2;
  if (overSize <= 0 && overDisk <= 0) return;
  const latest = all.findLast(({ matters }) => matters);
  const closed = all.filter(({ isOpen }) => !isOpen);
  const dropFiles = (step: UndoStep, goes: (change: Change) => boolean, facts: Partial<UndoStep>): void => {
    const directory = store.stepDirectory(step.id);
    let freed = 0;
    for (const change of replay(readRecords(directory, store.workspace)).tree.changes()) {
      const kept = `${directory}/${change.before && keptVersionOf(change.before)}`;
      if (!change.before || !goes(change) || !tryLstat(kept)) continue;
      rmSync(kept);
      freed += change.before.bytes;
    }
    [overSize, overDisk] = [overSize - freed, overDisk - freed];
    store.note(Object.assign(step, facts, { bytes: Math.max(0, (step.bytes ?? 0) - freed) }));
  };
  for (const step of closed) {
    if (step.rebuildable && (overSize > 0 || overDisk > 0) && (step !== latest || isNearlyFull))
      dropFiles(step, ({ from = '' }) => settings.isRebuildable(from), { rebuildable: 0 });
  }
  // What one command filled the disk with, and another removed, must really go.
  const made = new Set(isNearlyFull ? all.flatMap((step) => step.made ?? []) : []);
  for (const step of made.size > 0 ? closed.toReversed() : []) {
    if (step.bytes && overDisk > 0) dropFiles(step, ({ before }) => made.has(before?.version ?? ''), { large: 0 });
  }
  // Dropping small steps would not make up for a latest one that is too large by itself.
  const spared = sparesLatest ? (latest?.bytes ?? 0) : 0;
  if (spared > (bytes + free) / 2) overDisk -= spared;
  const dropped: UndoStep[] = [];
  for (const step of closed) {
    if ((overSize <= 0 && overDisk <= 0) || (step === latest && sparesLatest)) break;
    overSize -= (step.bytes ?? 0) - (step.large ?? 0);
    overDisk -= step.bytes ?? 0;
    dropped.push(step);
  }
  drop(store, dropped);
}

function expire(store: Store, { keepForMs }: UndoSettings): void {
  const [now, elapsed] = [Date.now(), elapsedTime(store.stateDir)];
  const isOld = (step: UndoStep): boolean => now - step.time > keepForMs && elapsed - (step.elapsed ?? 0) > keepForMs;
  drop(
    store,
    store.steps().filter((step) => !step.isOpen && isOld(step)),
  );

  if ((store.about.expiresElapsed ?? 0) >= elapsed + keepForMs) return;
  const lasts = keepForMs + Math.min(keepForMs, DAY_MS);
  store.amend({ expires: now + lasts, expiresElapsed: elapsed + lasts });
  const parent = parentOf(store.directory);
  for (const { name } of list(parent)) {
    const directory = `${parent}/${name}`;
    const about = readAbout(directory);
    const oldHead = unlessMalformed(() => JSON.parse(readText(`${directory}/head`)?.split('\n')[0] ?? ''));
    const hasExpired = ({ expires = now, expiresElapsed = keepForMs } = {}): boolean =>
      expires < now && expiresElapsed < elapsed;
    if (hasExpired(about ?? oldHead)) rmSync(directory, { recursive: true, force: true });
    else if (hasExpired(oldHead)) removeFormatOne(directory);
  }
}

export function removeFormatOne(directory: string): void {
  const names = list(directory)
    .map(({ name }) => name)
    .filter((name) => /^(?:pack-|index|manifest|head)/.test(name));
  for (const name of ['steps', ...names]) rmSync(`${directory}/${name}`, { force: true });
}

function drop(store: Store, steps: UndoStep[]): void {
  if (steps.length === 0) return;
  for (const { id } of steps) {
    rmSync(store.stepDirectory(id), { recursive: true, force: true });
    store.note({ id, isDropped: true });
  }
  store.amend({ droppedUntil: steps.at(-1)?.time });
  store.rewrite();
}
