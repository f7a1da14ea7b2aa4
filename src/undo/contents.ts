// Finds the content that a state had, and tells whether two states have the same.
import { list, tryLstat } from '../base/files.js';
import { ON, type Source } from './deltas.js';
import { isGitIndex } from './git-files.js';
import { readRecords } from './records.js';
import { digestAt, hasSameContent, isFile, type State, sizeOf, stateAt } from './state.js';
import type { Store, UndoStep } from './store.js';

export class Contents {
  #originals: Map<string, string> | undefined;
  #kept: Map<string, string> | undefined;
  /** For each version that is not kept whole, the later one that it rests on. */
  readonly #bases = new Map<string, { base: string; delta?: string }>();

  /** `later` are the steps from the first chosen one on. They are read only if the chosen ones leave a question open. */
  constructor(
    private readonly store: Store,
    private readonly later: UndoStep[],
  ) {}

  /** A file that holds it: in this step, in a later one, or at one of these paths. */
  find(state: State, step: UndoStep | undefined, paths: (string | undefined)[] = []): string | undefined {
    const own = step && `${this.store.stepDirectory(step.id)}/${state.version}`;
    // A power cut can leave a copy cut short.
    const isWhole = (file: string | undefined): boolean => !!file && (tryLstat(file)?.size ?? -1) >= sizeOf(state);
    if (isWhole(own)) return own;
    const inTree = paths.find((path) => path !== undefined && this.areSame(stateAt(path), state, path, () => path));
    const kept = inTree ?? this.#allKept().get(this.#originalOf(state.version));
    return inTree || isWhole(kept) ? kept : undefined;
  }

  /**
   * The same, but also of content that rests on a later version. The file at `path` may have that one. Ask about a later
   * step's states first.
   */
  sourceOf(state: State, step: UndoStep, path: string | undefined): Source | undefined {
    const whole = this.find(state, step);
    if (whole) return { file: whole };
    if (state.prefixOf) this.#bases.set(this.#originalOf(state.version), { base: state.prefixOf });
    const now = path === undefined ? undefined : stateAt(path);
    const deltas: string[] = [];
    const passed = new Set<string>();
    for (let version = this.#originalOf(state.version); !passed.has(version); ) {
      passed.add(version);
      const { base, delta } = this.#bases.get(version) ?? {};
      if (!base) break;
      if (delta) deltas.unshift(delta);
      const wanted = { ...state, version: base, text: '', digest: undefined };
      if (path && now && this.areSame(now, wanted, path, () => undefined))
        return { file: path, deltas, version: now.version };
      const file = this.find(wanted, step);
      if (file) return { file, deltas };
      version = this.#originalOf(base);
    }
    return undefined;
  }

  /** `locate` gives a file with the first one's content. `path` is the name that both are for. */
  areSame(one: State | undefined, other: State | undefined, path: string, locate: () => string | undefined): boolean {
    if (hasSameContent(one, other)) return true;
    if (!one || !other || !isFile(one) || !isFile(other)) return false;
    if (sizeOf(one) !== sizeOf(other) && !isGitIndex(path)) return false;
    if (sizeOf(one) + sizeOf(other) === 0) return true;
    const file = other.digest && locate();
    if (file) return digestAt(file, path) === other.digest;
    return this.#originalOf(one.version) === this.#originalOf(other.version);
  }

  isRestored({ version }: State): boolean {
    return this.#originalOf(version) !== version;
  }

  /** An undo gives old content a new version. */
  #originalOf(version: string): string {
    if (!this.#originals) {
      const originals = new Map<string, string>();
      for (const { id } of this.later.filter(({ undoes }) => undoes)) {
        for (const [kind, , state] of readRecords(this.store.stepDirectory(id), this.store.workspace)) {
          if (kind === 'put' && state && isFile(state))
            originals.set(state.version, originals.get(state.text) ?? state.text);
        }
      }
      this.#originals = originals;
    }
    return this.#originals.get(version) ?? version;
  }

  #allKept(): Map<string, string> {
    if (this.#kept) return this.#kept;
    this.#kept = new Map();
    for (const directory of this.later.map(({ id }) => this.store.stepDirectory(id))) {
      for (const { name } of list(directory)) {
        const [version = '', base] = name.split(ON);
        if (base) this.#bases.set(this.#originalOf(version), { base, delta: `${directory}/${name}` });
        else this.#kept.set(this.#originalOf(version), `${directory}/${name}`);
      }
    }
    return this.#kept;
  }
}
