// `changes` and `undo`, for the operator's tool and the interactive shell alike.
import { Failure } from '../base/errors.js';
import { tryLstat } from '../base/files.js';
import { parentOf } from '../base/paths.js';
import { balanceReserve } from '../base/reserve.js';
import { counted, printable } from '../base/text.js';
import { requireUsableWorkspace } from '../boundary/places.js';
import { appendRecord } from '../log/append.js';
import { isDecision, isOutcome, type LogRecord } from '../log/entries.js';
import { jsonLine } from '../log/format.js';
import { logLines } from '../log/lines.js';
import { findRecord, recordsMentioning } from '../log/read.js';
import { seekFromEnd } from '../log/seek.js';
import { aboutSubject } from '../log/view/describe.js';
import { findTrees } from '../paths/trees.js';
import { Contents } from '../undo/contents.js';
import { StepJournal } from '../undo/journal.js';
import { byPath, changeLines, nameIn, type PathChange, REASONS, summaryOf } from '../undo/listing.js';
import { migrate } from '../undo/migrate.js';
import { patchOf } from '../undo/patch.js';
import { type Plan, planUndo, type Reason } from '../undo/plan.js';
import { prune } from '../undo/prune.js';
import { ChangedMeanwhile, releaseRestored, restore } from '../undo/restore.js';
import { seal, sealAbandoned } from '../undo/seal.js';
import { hiddenRecords, Secrecy } from '../undo/secrecy.js';
import { type Act, brokenUndosOf, type Selection, select } from '../undo/select.js';
import { settingsOf, type UndoSettings } from '../undo/settings.js';
import { type Change, hasSameContent, isFile, sizeOf } from '../undo/state.js';
import { Store } from '../undo/store.js';
import { endTools } from '../undo/tools.js';
import { fileRules } from './file-rules.js';
import type { Guard } from './guard.js';

const MOST_LOOKED_UP = 50;
const MOST_LISTED = 40;
const RECENT_LOG_BYTES = 2 ** 18;

export interface UndoReply {
  output: string;
  /** For stderr. */
  remarks: string;
  status: 0 | 1;
}

export interface UndoOptions {
  dryRun?: boolean;
  force?: boolean;
  /** The interactive shell, where the one who asks may be the agent. */
  fromShell?: boolean;
}

interface History {
  guard: Guard;
  store: Store;
  settings: UndoSettings;
  secrecy: Secrecy;
  remarks: string[];
}

const asText = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');

/** A patch holds the files' own text, which could redraw a terminal. */
export function forTerminal(output: string): string {
  return output.replace(/[^\n\t]+/g, (text) => printable(text));
}

export function showChanges(guard: Guard, selection: Selection, format: 'text' | 'json' | 'patch'): UndoReply {
  return withHistory(guard, selection, (history, acts) => {
    const { store, settings, secrecy, remarks } = history;
    const contents = contentsFor(store, acts);
    const working = acts.filter(({ changes }) => changes.length > 0);
    const show = (act: Act, index: number): string => {
      const changes = byPath(act.changes, store.workspace);
      const leftOut = ({ left }: PathChange): Reason | undefined => {
        const { from, to, before, after } = left ?? {};
        const isNeeded = before && isFile(before) && sizeOf(before) > 0 && !hasSameContent(before, after);
        if (!left || !isNeeded || contents.find(before, act, [from, to]) || contents.sourceOf(before, act, to))
          return undefined;
        const loss = lossOf(left, settings);
        // Later steps may have extended it further, which only an undo of those too can tell.
        return loss === 'extended' ? undefined : loss;
      };
      if (format === 'json')
        return asText(
          changes.map((each) => jsonLine({ path: each.name, change: each.kind, of: act.id, left_out: leftOut(each) })),
        );
      const heading = headingOf(guard, act, index >= working.length - MOST_LOOKED_UP);
      const lines = changeLines(changes, { added: 'added', modified: 'modified', removed: 'removed' }, leftOut);
      const patches = format === 'patch' ? changes.map((change) => patchOf(act, change, contents, secrecy)) : [];
      return asText([heading, ...lines]) + patches.join('');
    };
    if (working.length === 0) remarks.push('Nothing was changed.');
    return { output: working.map(show).join(''), remarks: asText(remarks), status: 0 };
  });
}

export function undo(guard: Guard, selection: Selection, options: UndoOptions): UndoReply {
  return withHistory(guard, selection, (history, chosen) => {
    const { store, settings, remarks } = history;
    const { dryRun, force, fromShell } = options;
    const running = chosen.find(({ isRunning }) => isRunning);
    if (running)
      return { output: '', remarks: `Nothing was undone, because ${running.id} is still running.\n`, status: 1 };
    const acts = [...chosen, ...brokenUndosOf(store, settings, chosen)];
    const plan = planFor(history, acts, selection, options);
    if (plan.conflicts.length > 0 && !force) return refusal(store, plan.conflicts, fromShell);

    const working = chosen.filter(({ changes }) => changes.length > 0);
    const isWorthARecord = plan.writes.length > 0 || working.some(({ isUndone }) => !isUndone);
    const { id, changedMeanwhile } = !dryRun && isWorthARecord ? carryOut(history, acts, plan, selection, options) : {};
    if (id && changedMeanwhile) return takeBackHalf(history, id, changedMeanwhile, fromShell);

    const kept = Array.from(
      plan.kept,
      ([path, reason]) => `Left as it is: ${printable(nameIn(store.workspace, path))}: ${REASONS[reason]}`,
    );
    const made = plan.writes.filter(({ from = '' }) => plan.kept.get(from) !== 'full');
    const written = changeLines(byPath(made, store.workspace), {
      added: 'restored',
      modified: 'restored',
      removed: 'removed',
    });
    if (written.length === 0) {
      remarks.push(kept.length > 0 ? 'Nothing can be put back.' : 'There is nothing to undo.');
      return { output: asText(shortened(kept)), remarks: asText(remarks), status: kept.length > 0 ? 1 : 0 };
    }
    const what = working.length === 1 ? headingOf(guard, working[0] as Act, true) : counted(working.length, 'command');
    const lines = dryRun
      ? [`Would undo ${what}`, ...written]
      : [
          `Undid ${what}`,
          ...shortened(written),
          `To take this back: ${fromShell ? ':undo' : 'agint-guard undo'} ${id}`,
        ];
    return { output: asText([...lines, ...shortened(kept)]), remarks: asText(remarks), status: 0 };
  });
}

function contentsFor(store: Store, acts: Act[]): Contents {
  const steps = store.steps();
  return new Contents(store, steps.slice(steps.findIndex(({ id }) => id === acts[0]?.id)));
}

function lossOf({ from = '', before, after }: Change, { isRebuildable }: UndoSettings): Reason {
  if (before?.prefixOf && after?.version.startsWith(before.prefixOf)) return 'extended';
  return isRebuildable(from) ? 'rebuildable' : 'full';
}

function planFor(
  { store, settings, secrecy }: History,
  acts: Act[],
  { paths }: Selection,
  { force, fromShell }: UndoOptions,
): Plan {
  return planUndo(acts, contentsFor(store, acts), {
    isPartial: paths !== undefined,
    loss: (change) => lossOf(change, settings),
    objection(change) {
      if (fromShell && secrecy.isProtected(change)) return 'protected';
      return !force && secrecy.exposesSecret(change) ? 'moved secret' : undefined;
    },
  });
}

function carryOut(
  { guard: { places, session }, store, settings, secrecy }: History,
  acts: Act[],
  plan: Plan,
  { paths }: Selection,
  { force, fromShell }: UndoOptions,
): { id?: string; changedMeanwhile?: ChangedMeanwhile } {
  const { stateDir, workspace } = places;
  const undoes = acts.map(({ id }) => id);
  const entry = {
    type: 'undo',
    undoes,
    workspace,
    paths: paths?.map((path) => nameIn(workspace, path)),
    force,
    fromShell,
  };
  const { id } = appendRecord(stateDir, { ...entry, changes: summaryOf(plan.writes, workspace) });
  const journal = StepJournal.open(store, settings, { id, session: session ?? undefined, undoes }, true);
  let isBroken = true;
  try {
    if (plan.conflicts.length > 0) journal.add(hiddenRecords(secrecy.rules.survey));
    restore(journal, plan, force === true);
    isBroken = false;
    return { id };
  } catch (error) {
    if (error instanceof ChangedMeanwhile) return { id, changedMeanwhile: error };
    throw error;
  } finally {
    // An act of which only some paths went back is not undone, but an earlier try at that is.
    const wholly = acts.filter((act) => isBroken || !paths || act.isBroken).map((act) => act.id);
    seal(journal, 'ended', { isBroken, undoes: wholly });
    journal.close();
    if (!isBroken) for (const directory of sourceDirectories(store, acts, plan)) releaseRestored(directory);
  }
}

function sourceDirectories(store: Store, acts: Act[], { writes }: Plan): Set<string> {
  return new Set([
    ...acts.map(({ id }) => store.stepDirectory(id)),
    ...writes.flatMap(({ source }) => (source && !source.deltas ? parentOf(source.file) : [])),
  ]);
}

/** An undo is whole or nothing, so one that meets an edit half-way puts back what it has written. */
function takeBackHalf(
  history: History,
  id: string,
  { path, isOpen }: ChangedMeanwhile,
  fromShell: boolean | undefined,
): UndoReply {
  const acts = select(history.store, history.settings, { id });
  const plan = planFor(history, acts, {}, { force: true });
  const isWhole =
    plan.conflicts.length === 0 && !carryOut(history, acts, plan, {}, { force: true, fromShell }).changedMeanwhile;
  if (isWhole) return refusal(history.store, [path], fromShell, isOpen);
  const remarks = `The undo stopped half-way, because ${printable(path)} and other files were edited meanwhile. Run it again.\n`;
  return { output: '', remarks, status: 1 };
}

/** One undo works at a time. Commands go on meanwhile. */
function withHistory(guard: Guard, selection: Selection, use: (history: History, acts: Act[]) => UndoReply): UndoReply {
  const { boundary, places } = guard;
  requireUsableWorkspace(places);
  if (process.platform !== 'linux') throw new Failure('changes are recorded only on Linux');
  const [store, settings, isOff] = [Store.of(places), settingsOf(boundary, places), boundary.undo.snapshots === 'off'];
  if (tryLstat(places.stateDir)) balanceReserve(places.stateDir);
  if (!store.open(false)) {
    const fix = isOff ? 'set undo.snapshots to on' : 'run this in the workspace that the commands ran in';
    throw new Failure(`${places.workspace} has no history`, fix);
  }
  let rules: ReturnType<typeof fileRules>['rules'] | undefined;
  const secrecy = new Secrecy(() => {
    ({ rules } = fileRules({ ...guard, hostEnv: guard.env }, findTrees({ ...guard, profile: 'workspace' })));
    return rules;
  });
  const work = (): UndoReply => {
    migrate(store);
    endTools(store, settings);
    sealAbandoned(store, settings);
    const acts = select(store, settings, selection);
    const { droppedUntil } = store.about;
    if (selection.id !== undefined && acts.length === 0) requireUneventful(guard, selection.id, droppedUntil);
    const reachesBack = selection.since ?? (selection.session || acts.length === 0 ? 0 : Number.POSITIVE_INFINITY);
    const remarks = [
      ...(droppedUntil !== undefined && reachesBack <= droppedUntil
        ? [`Changes up to ${timeOf(droppedUntil)} are no longer kept (undo.keep_for, undo.store_size).`]
        : []),
      ...(isOff ? ['Undo is off (undo.snapshots), so later commands are not known.'] : []),
    ];
    return use({ guard, store, settings, secrecy, remarks }, acts);
  };
  try {
    return store.withTurn(true, work) as UndoReply;
  } finally {
    rules?.close();
    prune(store, settings, true);
  }
}

/** An id without a step is fine only if it is of something that changed nothing here. */
function requireUneventful({ places }: Guard, id: string, droppedUntil = 0): void {
  const record = findRecord(places.stateDir, id)?.record;
  if (!record) throw new Failure(`no command has the id ${id}`, 'find it with `agint-guard changes --since 1d`');
  if (isOutcome(record)) throw new Failure(`${id} is an outcome record`, `give its command's id, ${record.of}`);
  if (isDecision(record) && record.places.workspace !== places.workspace) {
    throw new Failure(`${id} ran in another workspace`, `run this in ${record.places.workspace}`);
  }
  if (Date.parse(record.time) <= droppedUntil) {
    throw new Failure(`what ${id} changed is no longer kept`, 'raise undo.keep_for or undo.store_size for the future');
  }
}

function headingOf(
  { places: { stateDir } }: Guard,
  { id, time, outside, undoes, isRunning, isUndone }: Act,
  looksUp: boolean,
): string {
  const find = (): LogRecord | undefined => {
    const recent = recordsMentioning(logLines(stateDir, seekFromEnd(stateDir, RECENT_LOG_BYTES)), id);
    return [...recent].find((record) => record.id === id) ?? findRecord(stateDir, id)?.record;
  };
  const record = looksUp && !outside && !undoes ? find() : undefined;
  const subject =
    record && isDecision(record) ? ('tool' in record ? `the tool ${record.tool}` : aboutSubject(record)) : '';
  const about = outside ? 'while no command ran' : undoes ? 'an undo' : printable(subject, 100);
  return `${id}  ${timeOf(time)}  ${about}${isRunning ? '  (running)' : ''}${isUndone ? '  (undone)' : ''}`;
}

function timeOf(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

function shortened(lines: string[]): string[] {
  return lines.length > MOST_LISTED + 1
    ? [...lines.slice(0, MOST_LISTED), `  and ${lines.length - MOST_LISTED} more`]
    : lines;
}

function refusal({ workspace }: Store, conflicts: string[], fromShell = false, isOpen = false): UndoReply {
  const cause = isOpen
    ? 'a program has this open for writing, and must be stopped first'
    : 'it would overwrite later work';
  const fix = fromShell
    ? 'The operator can use `agint-guard undo --force`.'
    : 'Narrow it with --path, or add --force: what that overwrites is saved first.';
  const names = shortened(conflicts.map((path) => `  ${printable(nameIn(workspace, path))}`));
  return {
    output: '',
    remarks: asText([`Nothing was undone, because ${cause}:`, ...names, fix]),
    status: 1,
  };
}
