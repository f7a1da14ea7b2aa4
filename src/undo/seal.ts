// Ends a step: settles what its journal leaves open, drops what it need not keep, and lists it.

import { readdirSync, renameSync, rmSync } from 'node:fs';
import { TEMPORARY } from '../base/entry.js';
import { unlessUnreachable } from '../base/errors.js';
import { tryLstat } from '../base/files.js';
import { fsPath } from '../base/names.js';
import { parentOf } from '../base/paths.js';
import { FINE_TICK_MS } from '../base/time.js';
import { elapsedTime } from './clock.js';
import { ON } from './deltas.js';
import { isGitIndex } from './git-files.js';
import { StepJournal } from './journal.js';
import { destinationOf, type JournalRecord, type Replay, readRecords, replay } from './records.js';
import type { UndoSettings } from './settings.js';
import { setAside } from './spares.js';
import {
  type Change,
  digestAt,
  hasSameContent,
  inodeOf,
  isFile,
  isSame,
  keptVersionOf,
  pathOf,
  type State,
  sizeOf,
  stateAt,
} from './state.js';
import type { Store, UndoStep } from './store.js';
import { writerTest } from './writers.js';

/** Where an undo prepares a file, and where the one that it replaces comes out. */
export const SPARE_NAME: string = `${TEMPORARY}undo`;
/** A digest lets a file count as unchanged although its time is not. A command waits for these, so they are few. */
const [MOST_DIGESTS, MOST_DIGESTED_BYTES] = [200, 8 * 2 ** 20];
const LARGE_BYTES = 2 ** 20;
/** The monitor closes its own descriptor just after it has handed a file over. */
const MONITOR_CLOSES_MS = 50;

/** Its writers have just ended; they may still run; or they ended unseen, at some time. */
export type StepEnding = 'ended' | 'paused' | 'abandoned';

/** A paused step stays open if it has a file open. */
export function seal(
  journal: StepJournal,
  ending: StepEnding,
  facts: Partial<UndoStep> = {},
): { changes: Change[]; isOpen: boolean } {
  const { directory, store, settings } = journal;
  // Each of these has its record by now.
  const names = new Set(readdirSync(directory));
  const records = readRecords(directory, store.workspace);
  let replayed = replay(records);
  const add = (more: JournalRecord[]): void => {
    if (more.length === 0) return;
    journal.add(more);
    replayed = replay(readRecords(directory, store.workspace));
  };
  if (ending !== 'paused') add(settlePending(replayed, ending));
  if (ending !== 'paused') journal.add(closeFiles(replayed, ending));
  const isOpen = ending === 'paused' && (replayed.open.size > 0 || isInPlace(replayed.pending));
  if (!isOpen) add(renameLookalikes(replayed, directory, names));
  journal.add(addDigests(replayed.tree.changes(), directory));

  const changes = replayed.tree.changes();
  const sizes = takeNeeded(changes, names, settings);
  if (!isOpen) {
    const large = replayed.tree.nodes.flatMap(({ parent, state }) =>
      parent && state && state.bytes > settings.largestFile && names.has(state.version) ? state.version : [],
    );
    setAside(store, directory, new Set(large));
    for (const name of names)
      if (name !== 'journal' && !name.includes(ON) && (ending !== 'paused' || name !== 'partial'))
        rmSync(`${directory}/${name}`, { force: true });
  }
  const made = changes.flatMap(({ before, after }) =>
    !before && after && after.bytes >= LARGE_BYTES ? after.version : [],
  );
  store.note({
    ...{ id: journal.id, isRunning: false, isOpen, elapsed: elapsedTime(store.stateDir) },
    ...{ ...sizes, made: made.slice(0, MOST_DIGESTS), matters: changes.some(settings.matters), ...facts },
  });
  return { changes, isOpen };
}

/** Ends the steps whose writers were killed. That of a file tool has none, and waits for the tool. */
export function sealAbandoned(store: Store, settings: UndoSettings): void {
  for (const { id, isOpen, undoes } of store.steps()) {
    const journal = isOpen && !tryLstat(`${store.directory}/tools/${id}`) && StepJournal.abandoned(store, settings, id);
    if (!journal) continue;
    try {
      if (store.steps().find((step) => step.id === id)?.isOpen)
        seal(journal, 'abandoned', undoes && { isBroken: true });
    } finally {
      journal.close();
    }
  }
}

/** Takes from `names` those that the changes need, and adds them up. */
function takeNeeded(changes: Change[], names: Set<string>, settings: UndoSettings): Partial<UndoStep> {
  const sizes = { bytes: 0, rebuildable: 0, large: 0 };
  const copies: Record<string, number> = {};
  for (const { from = '', before, after } of changes) {
    if (!before || hasSameContent(before, after) || !names.delete(keptVersionOf(before))) continue;
    sizes.bytes += before.bytes;
    const isRebuildable = settings.isRebuildable(from);
    if (isRebuildable) sizes.rebuildable += before.bytes;
    else if (before.bytes > settings.largestFile) sizes.large += before.bytes;
    // A smaller one must stay whole, to be compared with a digest.
    const isSameFile = after && inodeOf(before) === inodeOf(after) && !before.prefixOf;
    if (isSameFile && !isRebuildable && before.bytes > MOST_DIGESTED_BYTES && sizeOf(before) <= settings.storeSize)
      copies[before.version] = before.bytes;
  }
  return { ...sizes, copies };
}

const isInPlace = (record: JournalRecord | undefined): boolean =>
  ['before', 'extend', 'empty'].includes(record?.[0] ?? '');

/** A writer that was killed may not have made the last change that it announced. */
function settlePending({ pending }: Replay, ending: StepEnding): JournalRecord[] {
  if (!pending) return [];
  const [kind, path, state] = pending;
  const now = stateAt(path);
  if (ending === 'abandoned')
    unlessUnreachable(() => rmSync(fsPath(`${parentOf(path)}/${SPARE_NAME}`), { force: true }));
  if (isInPlace(pending)) return isSame(now, state) ? [] : [[isFile(now) ? 'opened' : 'after', path, now]];
  const isThere = state !== undefined && now !== undefined && inodeOf(now) === inodeOf(state);
  const wasMade =
    kind === 'put' ? isThere || ending === 'ended' : !isThere || (kind === 'remove' && !isSame(now, state));
  return wasMade ? [] : [['failed', destinationOf(pending)]];
}

/** Changes the model as the records that it returns would. */
function closeFiles({ open }: Replay, ending: StepEnding): JournalRecord[] {
  // The command's processes have gone, so a writer is someone else, who may have written at any time.
  const hasWriter = writerTest(MONITOR_CLOSES_MS);
  return [...open].flatMap((node): JournalRecord[] => {
    const [now, opened] = [stateAt(node.path), node.state as State];
    if (!now || inodeOf(now) !== inodeOf(opened)) return [];
    node.state = { ...now, mode: opened.mode };
    const hasChanged = `${now.version}-open` !== opened.version;
    node.isMixed ||= hasChanged && (ending === 'abandoned' ? sizeOf(now) > 0 : hasWriter(node.path));
    return [['closed', '', now], ...(node.isMixed ? [['mixed', node.path] as JournalRecord] : [])];
  });
}

/** `cp -p` and `touch -r` can give new content the version of the old. Keeps `names`, those in the directory, true. */
function renameLookalikes({ tree }: Replay, directory: string, names: Set<string>): JournalRecord[] {
  return tree.nodes.flatMap((node): JournalRecord[] => {
    const { parent, before, state } = node;
    if (!parent || !before || before.version !== state?.version || !names.has(before.version)) return [];
    const [kept, version] = [`${directory}/${before.version}`, `${before.version}-old`];
    const isUntouched = (tryLstat(node.path)?.ctimeMs ?? 0) < (tryLstat(kept)?.ctimeMs ?? 0) - FINE_TICK_MS;
    if (isUntouched || stateAt(node.path)?.version !== state.version || digestAt(kept, '') === digestAt(node.path, ''))
      return [];
    renameSync(kept, `${directory}/${version}`);
    names.add(version).delete(before.version);
    return [['renamed', node.path, { ...before, version }]];
  });
}

function addDigests(changes: Change[], directory: string): JournalRecord[] {
  const records: JournalRecord[] = [];
  let bytesLeft = MOST_DIGESTED_BYTES;
  for (const change of changes) {
    const { before, after, to = '' } = change;
    if (!after || !isFile(after) || after.digest || before?.version === after.version) continue;
    const mayBeSame = before !== undefined && isFile(before) && sizeOf(before) === sizeOf(after);
    const isWorthIt = changes.length <= MOST_DIGESTS || (mayBeSame && inodeOf(before) === inodeOf(after));
    if (!isGitIndex(to) && (!isWorthIt || sizeOf(after) > bytesLeft)) continue;
    bytesLeft -= sizeOf(after);
    const digest = digestAt(to, to);
    if (!digest || stateAt(to)?.version !== after.version) continue;
    after.digest = digest;
    if (before && (mayBeSame || isGitIndex(to)))
      before.digest = sizeOf(before) === 0 ? 'empty' : digestAt(`${directory}/${before.version}`, pathOf(change));
    for (const state of [before, after]) if (state?.digest) records.push(['digest', '', state, state.digest]);
  }
  return records;
}
