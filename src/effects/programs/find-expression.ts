// The expression of `find`, tried on one path at a time.
import { posix } from 'node:path';
import { type Budget, LIMITS, LimitExceeded, TOO_DEEP } from '../../syntax/limits.js';
import { Pattern } from '../../syntax/pattern.js';
import { isKnown } from '../../syntax/unknown.js';
import type { Field } from '../scope.js';
import { not, type Truth } from '../shell/conditions.js';
import { rolesOf, type Value } from './arguments.js';
import { type Role, specFor } from './table.js';

export interface Action {
  name: string;
  /** The command of -exec and its kin. */
  command: Field[];
}

/** A path on its way through the expression. */
export interface Trial {
  path: string;
  /** The letter that -type would match. */
  type(): string;
  /** A test of its name picked it out: by a pattern such as `*.txt`, or by its full name or its directory. */
  named?: 'loosely' | 'exactly';
  /** A test that we cannot decide let it through. */
  doubtful: boolean;
  reached: Action[];
}

type Test = (trial: Trial) => Truth;

export interface Expression {
  test: Test;
  actions: Action[];
  /** The files that its options name. */
  values: Value[];
  depth: { least: number; most: number };
  testsNames: boolean;
  size: number;
}

const RUNS = /^-(?:exec|execdir|ok|okdir)$/;
const ACTS = /^-(?:delete|prune|quit|ls|fls|f?print[0f]?)$/;
const TESTS_NAME = /^-i?(?:name|path|wholename)$/;
const ALWAYS_TRUE = /^-(?:true|depth|daystart|follow|mount|xdev|noleaf|m(?:in|ax)depth|regextype)$/;
/** These pick few files, and nothing shows that a protected one is among them. */
const RARELY_TRUE = /^-(?:false|empty|size|perm|executable|nouser|nogroup|inum|samefile|links|i?lname|i?regex|xtype)$/;

export function parseExpression(args: Field[], budget: Budget): Expression {
  const spec = specFor('find');
  const found: Omit<Expression, 'test'> = {
    actions: [],
    values: [],
    depth: { least: 0, most: Number.POSITIVE_INFINITY },
    testsNames: args.some(({ text }) => TESTS_NAME.test(text)),
    size: args.length,
  };
  let at = 0;
  const next = (): string | undefined => args[at]?.text;

  const act = (name: string, command: Field[] = []): Test => {
    const action = { name, command };
    found.actions.push(action);
    return (trial) => trial.reached.push(action) > 0;
  };

  const primary = (name: string): Test => {
    if (RUNS.test(name)) {
      const start = at;
      while (at < args.length && next() !== ';' && !(next() === '+' && args[at - 1]?.text === '{}')) at++;
      return act(name, args.slice(start, at++));
    }
    const value = next() ?? '';
    const roles: Role[] = /^-newer[a-zA-Z]{2}$/.test(name) ? ['text'] : (rolesOf(name, spec) ?? []);
    for (const role of roles) {
      const field = args[at++];
      if (field) found.values.push({ role, field });
    }
    if (name === '-mindepth') found.depth.least = Number(value) || 0;
    if (name === '-maxdepth' && isKnown(value)) found.depth.most = Number(value);
    return ACTS.test(name) ? act(name) : testOf(name, value, budget);
  };

  const factor = (depth: number): Test => {
    if (depth > LIMITS.nesting) throw new LimitExceeded(TOO_DEEP);
    const word = args[at++]?.text ?? '-true';
    if (word === '!' || word === '-not') {
      const operand = factor(depth + 1);
      return (trial) => not(operand({ ...trial }));
    }
    if (word !== '(') return primary(word);
    const group = alternatives(depth + 1);
    at++;
    return group;
  };

  const alternatives = (depth: number): Test => {
    const choices: Test[][] = [[]];
    for (let word = next(); word !== undefined && (word !== ')' || depth === 0); word = next()) {
      if (/^(?:-o|-or|,)$/.test(word)) choices.push([]);
      if (/^(?:-o|-or|,|-a|-and)$/.test(word)) at++;
      else choices.at(-1)?.push(factor(depth));
    }
    return (trial) => until(true, choices, (tests) => until(false, tests, (test) => test(trial), trial), trial);
  };

  let test = alternatives(0);
  if (found.actions.every(({ name }) => name === '-prune' || name === '-quit')) {
    const [selects, prints] = [test, act('-print')];
    test = (trial) => until(false, [selects, prints], (part) => part(trial), trial);
  }
  return { ...found, test };
}

/** Tries each item until one gives the result that settles the whole. */
function until<T>(settling: boolean, items: T[], attempt: (item: T) => Truth, trial: Trial): Truth {
  let result: Truth = !settling;
  for (const item of items) {
    const truth = attempt(item);
    if (truth === settling) return truth;
    if (truth === undefined) [result, trial.doubtful] = [undefined, true];
  }
  return result;
}

function testOf(name: string, value: string, budget: Budget): Test {
  if (ALWAYS_TRUE.test(name)) return () => true;
  if (RARELY_TRUE.test(name) || !isKnown(name)) return () => false;
  if (name === '-type') return (trial) => value.includes(trial.type());
  if (!TESTS_NAME.test(name)) return () => undefined;
  if (!isKnown(value)) return () => false;
  const pattern = new Pattern(value.replace(/[()]/g, '\\$&'), budget, name.startsWith('-i'));
  const isWhole = !/^-i?name$/.test(name);
  const isSpecific = /\w/.test(value);
  return (trial) => {
    const matches = pattern.matches(isWhole ? trial.path : posix.basename(trial.path) || '/');
    if (matches && isSpecific) trial.named = isWhole || pattern.literal !== undefined ? 'exactly' : 'loosely';
    return matches;
  };
}
