import { type Budget, LIMITS, LimitExceeded, TOO_LONG_FOR_DEPTH } from '../../syntax/limits.js';

const MOST_VALUES = 16;
const MOST_COMBINATIONS = 32;
const MOST_EXITS = 16;

/** One piece of the shell's state, with every value that it may have at this point of the command. */
export interface Cell<T> {
  possible: readonly T[];
  /** Stands for the values that are too many to follow. */
  readonly unknown: T;
}

/** How a command ended. */
export interface Outcome {
  /** Its status, when that is certain. */
  succeeds?: boolean | undefined;
  /** Control does not reach the next command: `exit`, `return`, `break` or `continue`. */
  left?: boolean;
  /** Where the shell still is if a `cd` failed. */
  stranded?: readonly string[] | undefined;
}

type Changes = Map<Cell<unknown>, readonly unknown[]>;

/** The choice made at each cell that had several values, as the digits of an odometer. */
interface Choices {
  digits: { chosen: number; count: number }[];
  next: number;
}

/** Records changes to cells, so that a branch costs what it changes and the state is never copied. */
export class Journal {
  readonly #trail: [cell: Cell<unknown>, before: readonly unknown[]][] = [];
  #choices: Choices = { digits: [], next: 0 };
  #merged = 0;

  set<T>(cell: Cell<T>, possible: readonly T[]): void {
    this.#trail.push([cell, cell.possible]);
    cell.possible = possible.length > MOST_VALUES ? [...possible.slice(0, MOST_VALUES - 1), cell.unknown] : possible;
  }

  widen<T>(cell: Cell<T>, more: readonly T[]): void {
    this.set(cell, union([cell.possible, more]));
  }

  /** One of the cell's values. The enclosing `explore` comes back for the others. */
  pick<T>(cell: Cell<T>): T {
    if (cell.possible.length > 1) {
      const { digits } = this.#choices;
      const at = this.#choices.next++;
      digits[at] ??= { chosen: 0, count: cell.possible.length };
      this.set(cell, [cell.possible[digits[at].chosen] ?? cell.unknown]);
    }
    return cell.possible[0] as T;
  }

  /** Acts once for each combination of the values that the act picks, as far as the budget goes. */
  explore(act: () => Outcome, budget: Budget): Outcome {
    const outer = this.#choices;
    const choices: Choices = { digits: [], next: 0 };
    this.#choices = choices;
    const mark = this.#trail.length;
    let outcome = act();
    if (choices.digits.length > 0) {
      const ends = [this.#takeBack(mark, outcome)];
      while (turn(choices)) {
        const other = ends.length < MOST_COMBINATIONS ? budget.alternative(act) : undefined;
        ends.push(this.#takeBack(mark, other ?? {}));
        if (!other) break;
      }
      outcome = this.#join(ends);
    }
    this.#choices = outer;
    return outcome;
  }

  /** Follows each branch from the present state, and goes on with what any of them may leave. */
  either(branches: (() => Outcome)[]): Outcome {
    const mark = this.#trail.length;
    return this.#join(branches.map((branch) => this.#takeBack(mark, branch())));
  }

  /** Acts, and takes back every change. */
  discard<T>(act: () => T): T {
    const mark = this.#trail.length;
    const result = act();
    this.#undo(mark);
    return result;
  }

  /** A stretch that may be left early: the state at each call of `leave` joins the state at its end. */
  region(act: (leave: () => void) => Outcome): Outcome {
    const mark = this.#trail.length;
    const ends: End[] = [];
    const outcome = act(() => {
      if (ends.length < MOST_EXITS) ends.push({ outcome: {}, changes: this.#changesSince(mark) });
    });
    return ends.length === 0 ? outcome : this.#join([...ends, this.#takeBack(mark, outcome)]);
  }

  /** Acts, then allows that whatever it changed may have any other value too. Says whether anything changed. */
  generalise(act: () => void): boolean {
    const mark = this.#trail.length;
    act();
    const changed = [...this.#changesSince(mark).keys()];
    for (const cell of changed) this.widen(cell, [cell.unknown]);
    return changed.length > 0;
  }

  #changesSince(mark: number): Changes {
    this.#merged += this.#trail.length - mark;
    if (this.#merged > LIMITS.mergedChanges) throw new LimitExceeded(TOO_LONG_FOR_DEPTH);
    const changes: Changes = new Map();
    for (const [cell] of this.#trail.slice(mark)) changes.set(cell, cell.possible);
    return changes;
  }

  #undo(mark: number): void {
    for (const [cell, before] of this.#trail.splice(mark).reverse()) cell.possible = before;
  }

  #takeBack(mark: number, outcome: Outcome): End {
    const changes = this.#changesSince(mark);
    this.#undo(mark);
    return { outcome, changes };
  }

  #join(ends: End[]): Outcome {
    const going = ends.filter(({ outcome }) => !outcome.left);
    if (going.length === 0) return { left: true };
    const changed = new Map<Cell<unknown>, (readonly unknown[])[]>();
    for (const { changes } of going) {
      for (const [cell, possible] of changes) changed.get(cell)?.push(possible) ?? changed.set(cell, [possible]);
    }
    for (const [cell, lists] of changed) {
      if (lists.length < going.length) lists.unshift(cell.possible);
      this.set(cell, union(lists));
    }
    const statuses = new Set(going.map(({ outcome }) => outcome.succeeds));
    return {
      succeeds: statuses.size === 1 ? going[0]?.outcome.succeeds : undefined,
      stranded: [...new Set(going.flatMap(({ outcome }) => outcome.stranded ?? []))],
    };
  }
}

interface End {
  outcome: Outcome;
  changes: Changes;
}

function union<T>(lists: (readonly T[])[]): readonly T[] {
  const [first = []] = lists;
  if (lists.every((list) => list === first)) return first;
  // One more than a cell keeps is enough to show that there are too many.
  const values: T[] = [];
  for (const list of lists) {
    for (const value of list) if (!values.includes(value) && values.push(value) > MOST_VALUES) return values;
  }
  return values;
}

/** Moves to the next combination, if there is one. */
function turn(choices: Choices): boolean {
  choices.next = 0;
  for (let digit = choices.digits.at(-1); digit; digit = choices.digits.at(-1)) {
    if (++digit.chosen < digit.count) return true;
    choices.digits.pop();
  }
  return false;
}
