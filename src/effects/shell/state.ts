import type { Facts } from '../../boundary/facts.js';
import type { SyntaxNode } from '../../syntax/parse.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Source } from '../scope.js';
import { type Cell, Journal } from './journal.js';

/** A variable's elements by subscript. A plain variable has the one element 0, and an unset one has none. */
export type Elements = ReadonlyMap<string, string>;

export interface Attributes {
  exported?: boolean;
  associative?: boolean;
  /** Bash rewrites what is assigned (`declare -i`, `-l`, `-u`, `-n`). */
  rewritten?: boolean;
}

interface Variable extends Attributes {
  /** Undefined while it has the value that the command started with. */
  elements: Elements | undefined;
  era: number;
}

export interface ShellFunction {
  body: SyntaxNode;
  source: Source;
  era: number;
  exported: boolean;
  /** How many calls are under way, and whether there ever was one. */
  calls: { active: number; any: boolean };
}

/** Eras rise at each new shell and each stretch of unreached code; these say when the present ones began. */
interface Eras {
  now: number;
  process: number;
  unreached: number;
}

/** The variable that holds $1, $2 and so on. */
export const POSITIONAL = '@';
const DEFAULT_IFS = ' \t\n';

const MOST_ELEMENTS = 2000;
const SET_BY_BASH =
  /^(?:BASH\w*|COMP_\w+|EPOCH\w+|E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|SHLVL|SHELLOPTS|FUNCNAME|PIPESTATUS|COPROC\w*|HOSTNAME|(?:HOST|OS|MACH)TYPE|OPT(?:ARG|IND)|[_$!?-])$/;

export function listOf(values: readonly string[]): Elements {
  const elements = new Map<string, string>();
  for (const value of values) elements.set(String(elements.size), value);
  return elements;
}

export function allKnown(elements: Elements): boolean {
  return [...elements.values()].every(isKnown);
}

const UNSET = listOf([]);
const ANYTHING = listOf([UNKNOWN]);
const INHERITED: Variable = { elements: undefined, era: 0 };
const UNKNOWN_VARIABLE: Variable = { elements: ANYTHING, era: Number.POSITIVE_INFINITY };

/** What the shell knows at one point of a command: directory, variables, functions and options. */
export class ShellState {
  readonly journal: Journal = new Journal();
  readonly cwd: Cell<string>;
  readonly #facts: Facts;
  readonly #variables = new Map<string, Cell<Variable>>();
  readonly #functions = new Map<string, Cell<ShellFunction | null | undefined>>();
  readonly #options = new Map<string, Cell<boolean>>();
  readonly #eras: Cell<Eras>;
  /** Code that we cannot see has run, and may have set any variable. */
  readonly #sourced: Cell<boolean> = { possible: [false], unknown: true };
  readonly #frames: Map<Cell<Variable>, readonly Variable[]>[] = [];

  constructor(cwd: string, facts: Facts) {
    const eras = { now: 0, process: 0, unreached: 0 };
    this.cwd = { possible: [cwd], unknown: UNKNOWN };
    this.#eras = { possible: [eras], unknown: eras };
    this.#facts = facts;
  }

  get directory(): string {
    return this.journal.pick(this.cwd);
  }

  /** Whether this is a new shell that the command started. */
  get isChild(): boolean {
    return this.#era.process > 0;
  }

  get #era(): Eras {
    return this.#eras.possible[0] as Eras;
  }

  elements(name: string): Elements {
    const variable = this.journal.pick(this.#variable(name));
    if (!variable.elements) return this.#inherited(name);
    if (variable.rewritten || variable.era < this.#era.unreached) return ANYTHING;
    const isVisible = variable.era >= this.#era.process || variable.exported || this.#facts.variable(name) !== null;
    return isVisible ? variable.elements : this.#inherited(name);
  }

  value(name: string): string | undefined {
    return this.elements(name).get('0');
  }

  #inherited(name: string): Elements {
    if (name === 'PWD') return listOf([this.directory]);
    if (SET_BY_BASH.test(name)) return ANYTHING;
    const value = this.#facts.variable(name);
    if (value !== null) return listOf([value]);
    if (name === 'IFS') return listOf([DEFAULT_IFS]);
    return this.#era.unreached > 0 || this.#sourced.possible.includes(true) ? ANYTHING : UNSET;
  }

  /** Fields are split so often that the environment is not asked, and bash does not import IFS from it either. */
  get separators(): string {
    const { elements, era } = this.journal.pick(this.#variable('IFS'));
    const value = era >= this.#era.process ? elements?.get('0') : undefined;
    return value !== undefined && isKnown(value) ? value : DEFAULT_IFS;
  }

  isAssigned(name: string): boolean {
    return this.#variable(name).possible.some(({ elements }) => elements);
  }

  isAssociative(name: string): boolean {
    return this.#variable(name).possible.some(({ associative }) => associative);
  }

  assign(name: string, value: string | Elements): void {
    const cell = this.#variable(name);
    const elements = typeof value === 'string' ? listOf([value]) : value;
    const { exported, associative, rewritten } = cell.possible[0] as Variable;
    const variable: Variable = {
      elements: elements.size > MOST_ELEMENTS ? ANYTHING : elements,
      era: this.#era.now,
      exported: exported || this.isOn('allexport'),
      associative,
      rewritten,
    };
    this.journal.set(cell, [variable]);
  }

  setAttributes(name: string, attributes: Attributes): void {
    const cell = this.#variable(name);
    this.journal.set(
      cell,
      cell.possible.map((variable) => ({ ...variable, ...attributes })),
    );
  }

  unset(name: string): void {
    this.journal.set(this.#variable(name), [{ elements: UNSET, era: this.#era.now }]);
  }

  /** Acts in a frame: what it makes local gets its old value back afterwards. */
  withFrame<T>(act: () => T): T {
    const frame = new Map<Cell<Variable>, readonly Variable[]>();
    this.#frames.push(frame);
    const result = act();
    this.#frames.pop();
    for (const [cell, before] of frame) this.journal.set(cell, before);
    return result;
  }

  makeLocal(name: string): void {
    const [frame, cell] = [this.#frames.at(-1), this.#variable(name)];
    if (!frame || frame.has(cell)) return;
    frame.set(cell, cell.possible);
    this.unset(name);
  }

  /** Null if the command removed it, and undefined if the command has not touched it. */
  function(name: string): ShellFunction | null | undefined {
    const cell = this.#functions.get(name);
    const found = cell && this.journal.pick(cell);
    return found?.exported || (found?.era ?? 0) >= this.#era.process ? found : null;
  }

  define(name: string, definition: Omit<ShellFunction, 'era'> | null): void {
    const cell = cellFor(this.#functions, name, undefined, null);
    this.journal.set(cell, [definition && { ...definition, era: this.#era.now }]);
  }

  isOn(option: string): boolean {
    const cell = this.#options.get(option);
    return cell !== undefined && this.journal.pick(cell);
  }

  setOption(option: string, on: boolean): void {
    this.journal.set(cellFor(this.#options, option, false, false), [on]);
  }

  noteUnseenCode(): void {
    this.journal.set(this.#sourced, [true]);
  }

  /** From here only what was exported is visible. Call it within `journal.discard`. */
  beginProcess(): void {
    this.#beginEra('process');
    for (const option of ['errexit', 'nounset', 'noglob', 'nullglob', 'dotglob']) this.setOption(option, false);
  }

  /** From here no earlier assignment is known. Call it within `journal.discard`. */
  beginUnreached(): void {
    this.#beginEra('unreached');
  }

  #beginEra(kind: keyof Eras): void {
    const now = this.#era.now + 1;
    this.journal.set(this.#eras, [{ ...this.#era, now, [kind]: now }]);
  }

  #variable(name: string): Cell<Variable> {
    return cellFor(this.#variables, name, INHERITED, UNKNOWN_VARIABLE);
  }
}

function cellFor<T>(cells: Map<string, Cell<T>>, name: string, initial: T, unknown: T): Cell<T> {
  const cell = cells.get(name) ?? { possible: [initial], unknown };
  cells.set(name, cell);
  return cell;
}
