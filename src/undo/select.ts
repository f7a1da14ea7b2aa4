// Which steps a request means.
import { netChanges } from './record.js';
import { type Change, isBeneath, isWork } from './state.js';
import type { Step } from './store.js';

/** With none of `id`, `session` and `since`: the last command that changed anything and has not been undone. */
export interface Selection {
  id?: string;
  session?: string;
  /** In milliseconds since 1970. */
  since?: number;
  /** Relative to the workspace. */
  paths?: string[];
  /** What changed while no command ran counts too. */
  outside?: boolean;
}

/** All that one author did. */
export interface Act extends Step {
  isUndone: boolean;
}

/** The steps joined by author, in the order in which the authors last changed something. */
export function actsOf(steps: Step[]): Act[] {
  const byAuthor = new Map<string, Step[]>();
  for (const step of steps) {
    const own = byAuthor.get(step.id) ?? [];
    byAuthor.delete(step.id);
    byAuthor.set(step.id, [...own, step]);
  }
  const undone = new Set<string>();
  const acts = [...byAuthor.values()].reverse().map((own): Act => {
    const last = own.at(-1) as Step;
    const isUndone = undone.has(last.id);
    if (!isUndone) for (const id of last.undoes ?? []) undone.add(id);
    return { ...last, changes: netChanges(own), isUndone };
  });
  return acts.reverse();
}

/** The chosen acts, oldest first, each with only its changes at the chosen paths. */
export function select(steps: Step[], { id, session, since, paths, outside }: Selection): Act[] {
  const isChosen = ([path]: Change): boolean => paths?.some((tree) => isBeneath(path, tree)) ?? true;
  const acts = actsOf(steps).map((act) => ({ ...act, changes: act.changes.filter(isChosen) }));
  const candidates = acts.filter(
    (act) =>
      (id === undefined ? !act.isUndone && !act.undoes && (outside || !act.outside) : act.id === id) &&
      (session === undefined || act.session === session) &&
      (since === undefined || act.time >= since),
  );
  if ((id ?? session ?? since) !== undefined) return candidates;
  return candidates.filter(({ changes }) => changes.some(isWork)).slice(-1);
}
