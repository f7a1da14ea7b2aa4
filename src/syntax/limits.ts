/** Limits count work and never time, so that load cannot change a verdict. docs/verdicts.md states them. */
export const LIMITS = {
  characters: 2 * 1024 * 1024,
  nesting: 250,
  /** Depth of the syntax tree, in which one level of nesting takes up to eight nodes. */
  treeDepth: 2000,
  /** The parser reads a substitution again for each one around it. */
  rereadCharacters: 64 * 1024 * 1024,
  /** What a branch changes is merged again by each branch around it. */
  mergedChanges: 2_000_000,
  braceWords: 100_000,
  /** A step is a command, a word, or 64 characters of text. Each character of input adds two to the allowance. */
  steps: 500_000,
  /** Past this many steps and one a character, inner loops and calls are no longer followed value by value. */
  innerSteps: 100_000,
  /** The same, for the outermost loops and calls. */
  outerSteps: 250_000,
  /** The steps for going over the same code again with other possible values. */
  alternativeSteps: 20_000,
} as const;

/** Thrown on passing a limit. The message completes "the command …". */
export class LimitExceeded extends Error {}

export const TOO_DEEP: string = `nests more than ${LIMITS.nesting} levels deep`;
export const TOO_LONG_FOR_DEPTH = 'is too long for how deeply it nests';

/** Counts the work done on one command. */
export class Budget {
  readonly #allowed: number;
  readonly #inputLength: number;
  #spent = 0;
  #spentOnAlternatives = 0;
  #openAlternatives = 0;

  constructor(inputLength: number) {
    this.#allowed = LIMITS.steps + 2 * inputLength;
    this.#inputLength = inputLength;
  }

  spend(steps: number): void {
    this.#spent += steps;
    if (this.#openAlternatives > 0) this.#spentOnAlternatives += steps;
    if (this.#spent > this.#allowed) throw new LimitExceeded(`takes more than ${this.#allowed} steps to expand`);
  }

  spendOnText(text: string): void {
    this.spend(1 + text.length / 64);
  }

  get isLow(): boolean {
    return this.#spent > LIMITS.innerSteps + this.#inputLength;
  }

  get isVeryLow(): boolean {
    return this.#spent > LIMITS.outerSteps + this.#inputLength;
  }

  /** Goes over code again with other values, unless too much has been spent on that. */
  alternative<T>(act: () => T): T | undefined {
    if (this.#spentOnAlternatives > LIMITS.alternativeSteps) return undefined;
    this.#openAlternatives++;
    const result = act();
    this.#openAlternatives--;
    return result;
  }
}
