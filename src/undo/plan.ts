// What an undo would write, and what stands in its way. It takes each act back in a model of the files.
import { LARGEST_ENTRY } from '../base/entry.js';
import { list, readRegular, tryLstat } from '../base/files.js';
import { parentOf } from '../base/paths.js';
import { withAccess } from './access.js';
import type { Contents } from './contents.js';
import type { Source } from './deltas.js';
import { gitDirectoryOf, isGitIndex, isGitObject } from './git-files.js';
import type { Act } from './select.js';
import { type Change, isDirectory, isFile, isSymlink, pathOf, type State, sizeOf, stateAt } from './state.js';
import { changeOf, type Node, Tree } from './tree.js';

/** Why a path stays as it is. */
export type Reason = 'rebuildable' | 'extended' | 'full' | 'special' | 'moved secret' | 'protected' | 'not empty';

/** From what is there now to what is to be. */
export interface Write extends Change {
  /** Where the content is, if that changes. */
  source?: Source | undefined;
}

export interface Plan {
  writes: Write[];
  /** The paths at which later work would be overwritten. */
  conflicts: string[];
  kept: Map<string, Reason>;
}

export interface PlanOptions {
  /** Only some paths of the acts were chosen. */
  isPartial: boolean;
  /** Why a change may not be taken back. */
  objection(change: Change): Reason | undefined;
  /** Why a file's earlier content is not in the store. */
  loss(change: Change): Reason;
}

const NEW_DIRECTORY: State = { mode: 0o40755, owner: '', bytes: 0, version: '0-0-0', text: '' };

export function planUndo(acts: Act[], contents: Contents, options: PlanOptions): Plan {
  return new Planner(contents, options).plan(acts);
}

class Planner {
  readonly #tree = new Tree((path) => withAccess(parentOf(path), () => stateAt(path)));
  readonly #conflicts = new Set<string>();
  readonly #kept = new Map<string, Reason>();
  readonly #sources = new Map<State, Source | undefined>();
  #isInUse: (gitDirectory: string) => boolean = () => true;

  constructor(
    private readonly contents: Contents,
    private readonly options: PlanOptions,
  ) {}

  plan(acts: Act[]): Plan {
    if (!this.options.isPartial) this.#isInUse = laterUseOfGit(acts, this.contents);
    for (const act of acts.toReversed()) this.#takeBack(act);
    const writes = this.#tree.changedNodes().flatMap((node): Write | [] => {
      const change = changeOf(node);
      const { before, after, isMoved } = change;
      const isKept = this.contents.areSame(before, after, pathOf(change), () => change.from);
      if (isKept && !isMoved && before?.mode === after?.mode) return [];
      return isKept && before && after
        ? { ...change, after: { ...before, mode: after.mode } }
        : { ...change, source: after && this.#sources.get(after) };
    });
    return { writes, conflicts: [...this.#conflicts].sort(), kept: this.#kept };
  }

  #takeBack(act: Act): void {
    const found = act.changes.map((change) => ({ change, node: change.to ? this.#tree.get(change.to) : undefined }));
    const chosen = found.filter(({ change, node }) => this.#examine(act, change, node));
    // First all leave their places, the innermost first, and then they return, the outermost first.
    chosen.sort((one, other) => (other.change.to?.length ?? 0) - (one.change.to?.length ?? 0));
    for (const [index, each] of chosen.entries()) {
      const { change, node } = each;
      if (!node) continue;
      if (!change.before) this.#remove(node);
      else if (isDirectory(node.state) !== isDirectory(change.before)) each.node = this.#clear(node);
      else if (change.isMoved) each.node = this.#tree.move(node, `/\0${index}`);
    }
    chosen.sort((one, other) => (one.change.from?.length ?? 0) - (other.change.from?.length ?? 0));
    for (const { change, node } of chosen) if (change.before) this.#return(change, node);
  }

  /** Whether the change is to be taken back. Notes the conflict if its path holds later work. */
  #examine(act: Act, change: Change, node: Node | undefined): boolean {
    const { from, to, before, after, isMoved, isMixed } = change;
    const path = pathOf(change);
    if (!before && (!node || (isGitObject(path) && this.#isInUse(gitDirectoryOf(path) as string)))) return false;
    const isAsLeft = !after || this.#holds(node, after);
    if (act.isUndone && (!isAsLeft || (!after && this.#tree.get(path)))) return false;
    if (before && !isAsLeft && !isMoved && this.#holds(node, before)) return false;

    const needsContent = before && isFile(before) && sizeOf(before) > 0 && !(node && this.#hasContent(node, before));
    const source = needsContent ? this.contents.sourceOf(before, act, node?.origin?.path) : undefined;
    if (before) this.#sources.set(before, source);
    const isSpecial = before && !node && !isFile(before) && !isDirectory(before) && !isSymlink(before);
    const loss = isSpecial ? 'special' : needsContent && !source ? this.options.loss(change) : undefined;
    // What was only renamed or extended is not in the store, so whoever changed it later has the only copy.
    if ((isMoved && !isAsLeft) || (before?.prefixOf && (!isAsLeft || isMixed))) this.#conflicts.add(path);
    const reason = this.options.objection(change) ?? loss;
    if (reason) this.#kept.set(from ?? path, reason);
    else if (!isAsLeft || isMixed) this.#conflicts.add(to ?? path);
    return !reason;
  }

  /** A directory's mode is no work. */
  #holds(node: Node | undefined, state: State): boolean {
    if (isDirectory(state)) return isDirectory(node?.state);
    return node?.state?.mode === state.mode && this.#hasContent(node, state);
  }

  #hasContent(node: Node, state: State): boolean {
    const { file, deltas } = this.#sources.get(node.state as State) ?? {};
    const locate = (): string | undefined =>
      node.state === node.before ? node.origin?.path : deltas ? undefined : file;
    return this.contents.areSame(node.state, state, node.path, locate);
  }

  #childrenOf(node: Node): Node[] {
    const path = isDirectory(node.before) ? node.origin?.path : undefined;
    const onDisk = path ? withAccess(path, () => list(path)).map(({ name }) => name) : [];
    const names = new Set([...onDisk, ...(node.children?.keys() ?? [])]);
    return [...names].flatMap((name) => this.#tree.childOf(node, name) ?? []);
  }

  /** A directory stays while anything in it does. */
  #remove(node: Node): void {
    const staying = this.#childrenOf(node);
    const { path } = node;
    if (staying.length === 0) this.#tree.remove(node);
    else if (!gitDirectoryOf(path) && !staying.some((child) => this.#kept.has(child.path)))
      this.#kept.set(path, 'not empty');
  }

  /** Later work that is in the way. */
  #clear(node: Node): undefined {
    this.#conflicts.add(node.path);
    this.#kept.delete(node.path);
    for (const child of this.#childrenOf(node)) this.#clear(child);
    this.#tree.remove(node);
  }

  #return({ from, before, after, isMoved }: Change, node: Node | undefined): void {
    const [path, state] = [from as string, before as State];
    let returned = node;
    if (!node || isMoved) {
      this.#makeDirectory(parentOf(path));
      const occupant = this.#tree.get(path);
      if (!node && this.#holds(occupant, state)) return;
      if (occupant) this.#clear(occupant);
      returned = node ? this.#tree.move(node, path) : this.#tree.make(path, state);
    }
    if (!returned?.state || (isDirectory(state) && state.mode === after?.mode)) return;
    const isSameContent = returned.state !== state && this.#hasContent(returned, state);
    if (isSameContent) this.#sources.set(state, this.#sources.get(returned.state));
    returned.state = state;
  }

  /** It was removed later, or something else has its name. */
  #makeDirectory(path: string): void {
    if (path === '/' || isDirectory(this.#tree.get(path)?.state)) return;
    this.#makeDirectory(parentOf(path));
    const occupant = this.#tree.get(path);
    if (occupant) this.#clear(occupant);
    this.#tree.make(path, NEW_DIRECTORY);
  }
}

/** A later commit, branch or stash may rest on an object that the acts added. Spare objects do no harm. */
function laterUseOfGit(acts: Act[], contents: Contents): (gitDirectory: string) => boolean {
  const changes = acts.flatMap((act) => act.changes).filter((change) => gitDirectoryOf(pathOf(change)));
  const own = new Set([...changes.map(pathOf), ...acts.flatMap(({ versions }) => versions)]);
  const added = changes.flatMap(({ to = '', before, after }) =>
    !before && isFile(after) && isGitObject(to) ? to : [],
  );
  // `git status` writes the index too.
  const namesAdded = (index: Buffer | undefined): boolean =>
    added.some(
      (path) => path.includes('/pack/') || (index?.includes(path.split('/').slice(-2).join(''), 0, 'hex') ?? true),
    );
  const since = changes.reduce(
    (first, { to = '', before, after }) =>
      !before && after && isGitObject(to) ? Math.min(first, timeOf(after)) : first,
    Number.POSITIVE_INFINITY,
  );
  const hasLaterWork = (path: string): boolean => {
    if (isGitObject(path)) return false;
    if (tryLstat(path)?.isDirectory()) return list(path).some(({ name }) => hasLaterWork(`${path}/${name}`));
    const state = stateAt(path);
    if (!state || timeOf(state) < since || own.has(path) || own.has(state.version) || contents.isRestored(state))
      return false;
    return !isGitIndex(path) || namesAdded(readRegular(path, LARGEST_ENTRY));
  };
  const known = new Map<string, boolean>();
  return (directory) =>
    known.get(directory) ?? (known.set(directory, hasLaterWork(directory)).get(directory) as boolean);
}

const timeOf = ({ version }: State): number => Number(version.split('-')[2]);
