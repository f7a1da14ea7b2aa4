/** Limits count work and never time, so that load cannot change a verdict. docs/verdicts.md states them. */
export const LIMITS = {
  characters: 2 * 1024 * 1024,
  nesting: 250,
  /** Depth of the syntax tree, in which one level of nesting takes up to eight nodes. */
  treeDepth: 2000,
  /** The parser reads a substitution again for each one around it. */
  rereadCharacters: 64 * 1024 * 1024,
  braceWords: 100_000,
  /** A step is a command, a word, or 64 characters of text. Each character of input adds two to the allowance. */
  steps: 500_000,
} as const;

/** Thrown on passing a limit. The message completes "the command …". */
export class LimitExceeded extends Error {}

export const TOO_DEEP: string = `nests more than ${LIMITS.nesting} levels deep`;

/** Counts the work done on one command. */
export class Budget {
  readonly #allowed: number;
  #spent = 0;

  constructor(inputLength: number) {
    this.#allowed = LIMITS.steps + 2 * inputLength;
  }

  spend(steps: number): void {
    this.#spent += steps;
    if (this.#spent > this.#allowed) throw new LimitExceeded(`takes more than ${this.#allowed} steps to expand`);
  }

  spendOnText(text: string): void {
    this.spend(1 + text.length / 64);
  }

  /** Once little is left, loops and alternatives are no longer followed value by value. */
  get isLow(): boolean {
    return this.#allowed - this.#spent < LIMITS.steps / 2;
  }
}
