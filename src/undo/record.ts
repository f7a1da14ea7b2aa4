// Takes the snapshots around a command, and decides whose the changes are.

import { sha256 } from '../base/hash.js';
import { look } from '../base/look.js';
import { ancestryOf } from '../base/processes.js';
import { gitDirectoryOf } from './git-files.js';
import type { Progress } from './save.js';
import type { Settings } from './settings.js';
import { type Snapshot, takeSnapshot } from './snapshot.js';
import { absoluteIn, type Change, changeName, isBeneath, isWork, kindOf, type State } from './state.js';
import type { Author, Running, Step, Store } from './store.js';

/** A client may ask a person before its tool writes. */
const TOOL_WAIT_MS = 10 * 60_000;
const KILLED_WAIT_MS = 60_000;
const MOST_NAMED = 20;
const DAY_MS = 86_400_000;

/** For the outcome record. */
export interface ChangeSummary {
  added: number;
  modified: number;
  removed: number;
  /** The first few. Git's own directory is named once. */
  paths: string[];
}

/** A snapshot that ends no command. Call it within a turn at the store. */
export async function catchUp(store: Store, settings: Settings, progress: Progress): Promise<Snapshot> {
  const { head } = store;
  const now = Date.now();
  const isOverdue = (head.oldest ?? now) < now - settings.keepForMs;
  const isNewDay = Math.floor(((head.expires ?? 0) - settings.keepForMs) / DAY_MS) !== Math.floor(now / DAY_MS);
  head.expires = now + settings.keepForMs;
  if (isOverdue || isNewDay) {
    const { prune, removeExpiredStores } = await import('./prune.js');
    if (isOverdue) await prune(store, settings, 0);
    removeExpiredStores(store);
  }
  const ended = head.running.filter(hasEnded);
  const snapshot = await takeSnapshot(store, settings, progress, (changes) => {
    const rest = withoutToolWrites(store, changes);
    const command = head.running.findLast(({ pid }) => pid !== undefined);
    if (rest.length === 0) return;
    const unended = command && ended.includes(command) && now - command.since > KILLED_WAIT_MS;
    if (command) addStep(store, command, rest, { unended: unended || undefined });
    else store.addStep({ id: sha256(`${now} ${rest[0]}`).slice(0, 12), time: now, outside: true, changes: rest });
  });
  head.running = head.running.filter((author) => !ended.includes(author));
  return snapshot;
}

/** From now on, changes are this author's: all of them, or for a file tool those at its `paths`. */
export function begin(store: Store, author: Author, paths?: string[]): void {
  const others = paths ? [] : store.head.running.filter(({ pid }) => pid !== undefined);
  for (const other of others) other.shared = true;
  store.head.running.push({
    ...author,
    since: Date.now(),
    ...(paths ? { paths } : { pid: process.pid, startTime: startTimeOf(process.pid) }),
    shared: others.length > 0,
  });
  store.saveHead();
}

/** The snapshot after an author has ended. `held` are the paths that were held back from it. */
export async function finish(
  store: Store,
  settings: Settings,
  progress: Progress,
  { id, undoes }: Author,
  held: string[] = [],
): Promise<Change[]> {
  const { head } = store;
  const author = head.running.find((running) => running.id === id) ?? { id, since: 0 };
  const earlier = author.hasSteps ? store.steps().filter((step) => step.id === id) : [];
  try {
    const { changes } = await takeSnapshot(store, settings, progress, (found) => {
      const extra = { undoes, held: held.length > 0 ? { paths: held, since: author.since } : undefined };
      if (found.length > 0 || extra.held || undoes?.length) addStep(store, author, found, extra);
    });
    // What a command has changed can no longer be told from a tool's write.
    head.running = head.running.filter(({ paths }) => !paths || !changes.some(([path]) => paths.includes(path)));
    return netChanges([...earlier, { changes }]);
  } finally {
    head.running = head.running.filter((running) => running !== author);
    store.saveHead();
  }
}

/** Each path from its first state to its last. */
export function netChanges(steps: Pick<Step, 'changes'>[]): Change[] {
  const net = new Map<string, [State, State]>();
  for (const { changes } of steps) {
    for (const [path, before, after] of changes) net.set(path, [(net.get(path) ?? [before])[0], after]);
  }
  return Array.from(net, ([path, states]): Change => [path, ...states]).filter(([, before, after]) => before !== after);
}

export function summaryOf(changes: Change[]): ChangeSummary | undefined {
  const counts = { added: 0, modified: 0, removed: 0 };
  const paths = new Set<string>();
  for (const change of changes.filter(isWork)) {
    counts[changeName(change)]++;
    if (paths.size < MOST_NAMED) paths.add(gitDirectoryOf(change[0]) ?? change[0]);
  }
  return paths.size > 0 ? { ...counts, paths: [...paths] } : undefined;
}

function addStep(store: Store, author: Running, changes: Change[], extra: Partial<Step> = {}): void {
  const { id, session, undoes, shared } = author;
  store.addStep({
    id,
    session,
    undoes: undoes && [],
    time: Date.now(),
    shared: shared || undefined,
    ...extra,
    changes,
  });
  author.hasSteps = true;
}

/** Gives each waiting file tool the changes at its paths, and the directories that were made for them. */
function withoutToolWrites(store: Store, changes: Change[]): Change[] {
  let rest = changes;
  const written: [Running, Change[]][] = [];
  for (const tool of store.head.running.toReversed()) {
    const isItsOwn = ([path, before]: Change): boolean =>
      tool.paths?.some((own) => isBeneath(path, own) || (before === null && isBeneath(own, path))) ?? false;
    const isLate = ([path]: Change): boolean =>
      (look(absoluteIn(store.workspace, path))?.ctimeMs ?? 0) > tool.since + TOOL_WAIT_MS;
    const own = rest.filter(isItsOwn);
    if (own.some((change) => kindOf(change[2]) === 'file' && isLate(change))) continue;
    if (own.length > 0) written.unshift([tool, own]);
    rest = rest.filter((change) => !isItsOwn(change));
  }
  for (const [tool, own] of written) addStep(store, tool, own);
  store.head.running = store.head.running.filter(({ paths, hasSteps }) => !(paths && hasSteps));
  return rest;
}

function hasEnded({ pid, startTime, since }: Running): boolean {
  return pid === undefined ? since < Date.now() - TOOL_WAIT_MS : startTimeOf(pid) !== startTime;
}

let ownStartTime: number | undefined;

/** A pid may have been given to another process since. */
function startTimeOf(pid: number): number | undefined {
  if (pid !== process.pid) return ancestryOf(pid, () => true)[0]?.startTime;
  ownStartTime ??= ancestryOf(pid, () => true)[0]?.startTime;
  return ownStartTime;
}
