// `changes` and `undo`, for the operator's tool and the interactive shell alike.
import { Failure } from '../base/failure.js';
import { look } from '../base/look.js';
import { printable } from '../base/text.js';
import { counted } from '../base/wording.js';
import { requireUsableWorkspace } from '../boundary/places.js';
import { appendRecord } from '../log/append.js';
import { isDecision, isOutcome } from '../log/entries.js';
import { jsonLine } from '../log/format.js';
import { findRecord } from '../log/read.js';
import { aboutSubject } from '../log/view/describe.js';
import { outsideGitDir } from '../paths/git/repository.js';
import { Protection } from '../paths/protection.js';
import { changeLines, leftOutReason, patchOf, REASONS } from '../undo/listing.js';
import { type Plan, planUndo } from '../undo/plan.js';
import { begin, catchUp, finish, summaryOf } from '../undo/record.js';
import { restore } from '../undo/restore.js';
import { Secrecy } from '../undo/secrecy.js';
import { type Act, type Selection, select } from '../undo/select.js';
import { settingsOf } from '../undo/settings.js';
import { changeName, chunksOf, isWork } from '../undo/state.js';
import { type Step, Store } from '../undo/store.js';
import type { Guard } from './guard.js';

const MOST_LOOKED_UP = 50;
const MOST_LISTED = 40;

export interface Reply {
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
  store: Store;
  steps: Step[];
  acts: Act[];
  secrecy: Secrecy;
  remarks: string[];
}

const asText = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');
const progress = (text: string): void => void process.stderr.write(`Saving the workspace: ${text}\n`);

/** A patch holds the files' own text, which could redraw a terminal. */
export function forTerminal(output: string): string {
  return output.replace(/[^\n\t]+/g, (text) => printable(text));
}

export function showChanges(guard: Guard, selection: Selection, format: 'text' | 'json' | 'patch'): Promise<Reply> {
  return withHistory(guard, selection, ({ store, acts, secrecy, remarks }) => {
    const working = acts
      .map((act) => ({ ...act, changes: act.changes.filter(isWork) }))
      .filter(({ changes }) => changes.length > 0);
    const show = (act: Act, index: number): string => {
      const { id: of, changes } = act;
      if (format === 'json') {
        return asText(
          changes.map((change) =>
            jsonLine({ path: change[0], change: changeName(change), of, left_out: leftOutReason(change) }),
          ),
        );
      }
      const heading = headingOf(guard, act, index >= working.length - MOST_LOOKED_UP);
      const patches =
        format === 'patch' ? changes.map((change) => patchOf(store, change, secrecy.isHidden(change))) : [];
      return (
        asText([heading, ...changeLines(changes, { added: 'added', modified: 'modified', removed: 'removed' })]) +
        patches.join('')
      );
    };
    if (working.length === 0) remarks.push('Nothing was changed.');
    return { output: working.map(show).join(''), remarks: asText(remarks), status: 0 };
  });
}

export function undo(guard: Guard, selection: Selection, { dryRun, force, fromShell }: UndoOptions): Promise<Reply> {
  return withHistory(guard, selection, async ({ store, steps, acts, secrecy, remarks }) => {
    const isPartial = selection.paths !== undefined;
    const isProtected = fromShell ? secrecy.isProtected.bind(secrecy) : undefined;
    const plan = planUndo(store.manifest, steps, acts, { force, isPartial, isProtected, secrecy });
    if (plan.conflicts.length > 0 && !force) return { output: '', remarks: refusal(plan, acts, fromShell), status: 1 };

    const working = acts.filter(({ changes }) => changes.some(isWork));
    const kept = Array.from(plan.kept, ([path, reason]) => `Left as it is: ${printable(path)}: ${REASONS[reason]}`);
    const written = changeLines(plan.writes, { added: 'restored', modified: 'restored', removed: 'removed' });
    const what = working.length === 1 ? headingOf(guard, working[0] as Act, true) : counted(working.length, 'command');
    const lines =
      written.length > 0
        ? [`${dryRun ? 'Would undo' : 'Undid'} ${what}`, ...(dryRun ? written : shortened(written))]
        : [];
    if (outsideGitDir(guard.places.workspace))
      remarks.push("This worktree's index and branches lie outside it, and are not undone.");
    if (written.length === 0) remarks.push(kept.length > 0 ? 'Nothing can be put back.' : 'There is nothing to undo.');

    if (!dryRun && (plan.writes.length > 0 || working.some(({ isUndone }) => !isUndone))) {
      // Better to find damage before the first write than after it.
      for (const id of new Set(plan.writes.flatMap(([, , target]) => chunksOf(target)))) store.objects.get(id);
      const ids = acts.map(({ id }) => id);
      const { places, session } = guard;
      const entry = {
        type: 'undo',
        undoes: ids,
        workspace: places.workspace,
        paths: selection.paths,
        force,
        fromShell,
      };
      const { id } = appendRecord(places.stateDir, { ...entry, changes: summaryOf(plan.writes) });
      begin(store, { id, session: session ?? undefined, undoes: [] });
      let undoes: string[] = [];
      try {
        await restore(store, plan, (path) => secrecy.isHiddenPath(path));
        if (!isPartial) undoes = ids;
      } finally {
        await finish(store, settingsOf(guard.boundary, places), progress, { id, undoes });
      }
      if (written.length > 0) lines.push(`To take this back: ${fromShell ? ':undo' : 'agint-guard undo'} ${id}`);
    }
    return {
      output: asText([...lines, ...shortened(kept)]),
      remarks: asText(remarks),
      status: written.length === 0 && kept.length > 0 ? 1 : 0,
    };
  });
}

/** Takes a snapshot first, which saves any later work and shows what a file tool has written. */
function withHistory(
  guard: Guard,
  selection: Selection,
  use: (history: History) => Reply | Promise<Reply>,
): Promise<Reply> {
  const { boundary, places } = guard;
  requireUsableWorkspace(places);
  if (process.platform !== 'linux') throw new Failure('snapshots are taken only on Linux');
  const store = Store.of(places);
  if (!look(store.directory)) {
    const isOff = boundary.undo.snapshots === 'off';
    throw new Failure(
      `${places.workspace} has no snapshots`,
      isOff ? 'set undo.snapshots to on' : 'run this in the workspace that the commands ran in',
    );
  }
  return store.turn(async () => {
    await catchUp(store, settingsOf(boundary, places), progress);
    const steps = store.steps();
    const acts = select(steps, selection);
    const { droppedUntil } = store.head;
    if (selection.id !== undefined && acts.length === 0) requireUneventful(guard, selection.id, droppedUntil);
    const isCut =
      droppedUntil !== undefined &&
      (selection.since ?? (selection.session ? 0 : Number.POSITIVE_INFINITY)) <= droppedUntil;
    const remarks = [
      ...(isCut ? [`Changes up to ${timeOf(droppedUntil)} are no longer kept (undo.keep_for, undo.store_size).`] : []),
      ...(boundary.undo.snapshots === 'off'
        ? ['Snapshots are off (undo.snapshots), so later commands are not known.']
        : []),
    ];
    return use({ store, steps, acts, remarks, secrecy: new Secrecy(new Protection(boundary, places), store, steps) });
  });
}

/** An id without steps is fine only if it is of something that changed nothing here. */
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

function headingOf({ places }: Guard, { id, time, outside, undoes, shared, isUndone }: Act, looksUp: boolean): string {
  const record = looksUp && !outside && !undoes ? findRecord(places.stateDir, id)?.record : undefined;
  const subject =
    record && isDecision(record) ? ('tool' in record ? `the tool ${record.tool}` : aboutSubject(record)) : '';
  const about = outside ? 'while no command ran' : undoes ? 'an undo' : printable(subject, 100);
  return `${id}  ${timeOf(time)}  ${about}${shared ? '  (beside other commands)' : ''}${isUndone ? '  (undone)' : ''}`;
}

function timeOf(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

function shortened(lines: string[]): string[] {
  return lines.length > MOST_LISTED + 1
    ? [...lines.slice(0, MOST_LISTED), `  and ${lines.length - MOST_LISTED} more`]
    : lines;
}

function refusal({ conflicts }: Plan, acts: Act[], fromShell = false): string {
  const cause = acts.some(({ unended }) => unended)
    ? "the command's end was not seen, so these may hold later work"
    : 'it would overwrite later work';
  const fix = fromShell
    ? 'The operator can use `agint-guard undo --force`.'
    : 'Narrow it with --path, or add --force: what that overwrites is saved first.';
  return asText([
    `Nothing was undone, because ${cause}:`,
    ...shortened(conflicts.map((path) => `  ${printable(path)}`)),
    fix,
  ]);
}
