// Which saved content must not be shown or must not return, and which paths the agent must not write by an undo.
import { heldChanges } from '../held/store.js';
import { MovedSecrets } from '../paths/moved-secrets.js';
import type { Protection } from '../paths/protection.js';
import { idOf } from './objects.js';
import { absoluteIn, type Change, chunksOf, describe, isBeneath, kindOf, type State } from './state.js';
import type { Step, Store } from './store.js';

/** What git reads to decide what to run, in any repository, and what makes a directory a repository. */
const STEERS_GIT = /(?:^|\/)\.git$|\.git\/(?:.*\/)?(?:config|config\.worktree|commondir|gitdir|hooks(?:\/.*)?)$/s;

export class Secrecy {
  #hiddenChunks: Set<string> | undefined;
  #known: MovedSecrets | undefined;
  #moved: Set<string> | undefined;
  #held: Set<string> | undefined;

  constructor(
    private readonly protection: Protection,
    private readonly store: Store,
    private readonly steps: Step[],
  ) {}

  /** By its name. The exceptions that rest on what is there now say nothing of what was there then. */
  isHiddenPath(path: string, state: State = null): boolean {
    return this.#restrictionOn(path, state) === 'hidden';
  }

  /** By its name, or because the same content has stood under a hidden one. */
  isHidden([path, ...states]: Change): boolean {
    this.#hiddenChunks ??= this.#findHiddenChunks();
    return states.some(
      (state) => this.isHiddenPath(path, state) || chunksOf(state).some((id) => this.#hiddenChunks?.has(id)),
    );
  }

  isProtected(change: Change): boolean {
    const [path, current, target] = change;
    const makesRepository = current === null && /(?:^|\/)HEAD$/.test(path) && !/\.git\/(?:logs|refs)\//.test(path);
    const steersGit = target !== null && kindOf(target) !== 'directory' && (STEERS_GIT.test(path) || makesRepository);
    const restriction = this.#restrictionOn(path, target ?? current);
    return (
      steersGit || (restriction !== undefined && (restriction !== 'kept' || target === null)) || this.isHidden(change)
    );
  }

  /** Whether the path was held back with this content. */
  wasHeldBack(path: string, state: string): boolean {
    this.#held ??= new Set([...this.#waiting(), ...this.#seenWhileHeld()]);
    return (
      kindOf(state) !== 'directory' &&
      this.#held.has(`${absoluteIn(this.store.workspace, path)}\0${describe(state).data}`)
    );
  }

  /** Only its folder's inode kept such a file hidden, and a restored folder has another. */
  isMovedSecret(path: string): boolean {
    this.#moved ??= this.#findMoved();
    return this.#moved.has(path) && !this.isHiddenPath(path);
  }

  #findMoved(): Set<string> {
    const moved = new Set<string>();
    for (const { changes } of this.steps) {
      const arrivals = new Map<State, string[]>();
      for (const [path, , after] of changes)
        if (chunksOf(after).length > 0) arrivals.set(after, [...(arrivals.get(after) ?? []), path].slice(-8));
      for (const [path, before, after] of changes) {
        const destinations = after === null ? arrivals.get(before) : undefined;
        if (destinations && (moved.has(path) || this.isHiddenPath(path, before)))
          for (const to of destinations) moved.add(to);
      }
    }
    return moved;
  }

  #waiting(): string[] {
    return heldChanges(this.protection.places.stateDir).flatMap(({ path, proposed }) =>
      proposed.kind === 'absent'
        ? []
        : `${path}\0${proposed.kind === 'file' ? idOf(proposed.content) : proposed.target}`,
    );
  }

  /** Another command's snapshot may have seen the file come, or go. This holds after it has been rejected too. */
  *#seenWhileHeld(): Generator<string> {
    for (const last of this.steps) {
      const { paths, since = 0 } = last.held ?? {};
      for (const step of paths ? this.steps.filter(({ time }) => time >= since && time <= last.time) : []) {
        for (const [path, before, after] of step.changes) {
          const seen = step === last || after === null ? before : after;
          if (seen === null || !paths?.some((tree) => isBeneath(path, tree))) continue;
          yield `${absoluteIn(this.store.workspace, path)}\0${describe(seen).data}`;
        }
      }
    }
  }

  #restrictionOn(path: string, state: State): ReturnType<Protection['restrictionOn']> {
    const absolute = absoluteIn(this.store.workspace, path);
    const kind = (asked: string): 'file' | 'directory' | null =>
      asked === absolute
        ? kindOf(state) === 'file'
          ? 'file'
          : 'directory'
        : absolute.startsWith(`${asked}/`)
          ? 'directory'
          : null;
    this.#known ??= new MovedSecrets(this.protection.places);
    const secretOrigin = (asked: string): string | null => this.#known?.originOf(asked) ?? null;
    return this.protection.restrictionOn(absolute, {
      kind,
      secretOrigin,
      holdsOnlyCertificates: () => false,
      isOwn: () => null,
    });
  }

  #findHiddenChunks(): Set<string> {
    const found = new Set<string>();
    const learn = (path: string, state: State): void => {
      if (kindOf(state) === 'file' && this.isHiddenPath(path, state)) for (const id of chunksOf(state)) found.add(id);
    };
    for (const [path, { state }] of this.store.manifest.entries()) learn(path, state);
    for (const { changes } of this.steps) {
      for (const [path, ...states] of changes) for (const state of states) learn(path, state);
      // A secret that was moved stays one when it is edited.
      for (const [, before, after] of changes)
        if (chunksOf(before).some((id) => found.has(id))) for (const id of chunksOf(after)) found.add(id);
    }
    return found;
  }
}
