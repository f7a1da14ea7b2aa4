// The snapshots that make a command, or a file tool's write, one that can be undone.
import { Failure, messageOf } from '../base/failure.js';
import { isWithin } from '../base/paths.js';
import { printable } from '../base/text.js';
import { listed } from '../base/wording.js';
import { realPath } from '../boundary/places.js';
import { toolEffects } from '../effects/tool-call.js';
import { liveFacts } from '../paths/live-facts.js';
import { hostView } from '../paths/view.js';
import type { ToolSubject } from '../policy/verdict.js';
import { begin, type ChangeSummary, catchUp, finish, summaryOf } from '../undo/record.js';
import { settingsOf } from '../undo/settings.js';
import { Store } from '../undo/store.js';
import type { Guard } from './guard.js';

type Notify = (message: string) => void;

/** Takes the snapshot after the command, given the absolute paths that were held back from it. It never rejects. */
export type SnapshotAfter = (held?: string[]) => Promise<ChangeSummary | undefined>;

/**
 * Saves the workspace as it is. If that fails, `notify` is told, or it throws if the boundary requires snapshots.
 * A file tool gives the absolute `paths` that it will write, and needs no snapshot after.
 */
export async function snapshotBefore(
  guard: Guard,
  id: string,
  notify: Notify,
  paths?: string[],
): Promise<SnapshotAfter> {
  const { boundary, places } = guard;
  const inWorkspace = (all: string[]): string[] =>
    all
      .filter((path) => isWithin(path, places.workspace))
      .map((path) => path.slice(places.workspace.length + 1) || '.');
  const toolPaths = paths && inWorkspace(paths);
  const writes = toolPaths ? toolPaths.length > 0 : guard.profile === 'workspace' && !guard.readOnly;
  if (boundary.undo.snapshots === 'off' || !writes || process.platform !== 'linux') return async () => undefined;

  const [store, settings] = [Store.of(places), settingsOf(boundary, places)];
  const author = { id, session: guard.session ?? undefined };
  const isRequired = boundary.undo.snapshots === 'required';
  const progress = (text: string): void => notify(`agint-bash: saving the workspace for undo: ${text}\n`);
  store.staleness.noteCommand();
  try {
    await store.turn(async () => {
      const { unsaved } = await catchUp(store, settings, progress);
      const problem = `there is no room for ${listed(unsaved, 3)} (undo.store_size is ${boundary.undo.store_size})`;
      if (unsaved.length > 0 && isRequired) throw new Failure(problem);
      if (unsaved.length > 0) notify(`agint-bash: note: not every change can be undone: ${printable(problem)}\n`);
      begin(store, author, toolPaths);
    });
  } catch (error) {
    const cause = `no snapshot could be taken: ${messageOf(error)}`;
    if (isRequired) throw new Failure(`nothing was run, because ${cause}`, 'mend that, or set undo.snapshots to on');
    notify(`agint-bash: note: this cannot be undone (undo.snapshots), because ${printable(cause)}\n`);
    return async () => undefined;
  }

  return (held = []) =>
    store
      .turn(() => finish(store, settings, progress, author, inWorkspace(held)))
      .then(summaryOf, (error: unknown) => {
        // The command has run, so its own status must stand.
        notify(
          `agint-bash: note: what the command changed was not recorded for undo: ${printable(messageOf(error))}\n`,
        );
        return undefined;
      });
}

/** The same before a client's tool runs. Resolves with what to tell the model. */
export async function snapshotBeforeTool(guard: Guard, subject: ToolSubject, id: string): Promise<string> {
  const { cwd, places } = guard;
  const facts = liveFacts(places, hostView(places), { cwd, variables: { HOME: places.hostHome } });
  const paths = toolEffects(subject.tool, subject.input, { cwd, facts }).flatMap((effect) =>
    effect.kind === 'file' && (effect.access === 'write' || effect.access === 'remove') ? realPath(effect.path) : [],
  );
  const notes: string[] = [];
  await snapshotBefore(guard, id, (message) => notes.push(message), paths);
  return notes.filter((message) => message.startsWith('agint-bash: note:')).join('');
}
