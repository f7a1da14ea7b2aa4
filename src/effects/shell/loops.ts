import type { ArithmeticFor, For, Select, SyntaxNode, While } from '../../syntax/parse.js';
import { UNKNOWN } from '../../syntax/unknown.js';
import { isTooCostly, type Scope } from '../scope.js';
import { evaluate } from '../words/arithmetic.js';
import { expandWords } from '../words/expand.js';
import type { Outcome } from './journal.js';
import { runUnreached } from './scripts.js';
import { POSITIONAL } from './state.js';
import { runNode } from './statements.js';

const MOST_NUMBERS = 16;

export function runFor(node: For | Select, outer: Scope): Outcome {
  const { shell } = outer.walk;
  const values = node.wordlist
    ? expandWords(node.wordlist, outer).map(({ text }) => text)
    : [...shell.elements(POSITIONAL).values()];
  if (values.length === 0) runUnreached([node.body], outer);
  return inLoop(outer, (scope) => {
    const pass = (value: string): Outcome => {
      shell.assign(node.name.value, value);
      return runBody(node.body, scope);
    };
    for (const value of withFewNumbers(values)) {
      if (isTooCostly(outer)) return repeat(scope, () => pass(UNKNOWN));
      if (value === UNKNOWN) repeat(scope, () => pass(value));
      else if (node.type === 'Select') shell.journal.either([() => pass(value), () => ({})]);
      else if (pass(value).left) return { left: true };
    }
    return {};
  });
}

/** Counting loops are long and their passes alike, so one unknown value stands for most of the numbers. */
function withFewNumbers(values: string[]): string[] {
  let numbers = 0;
  const kept = values.filter((value) => !/^-?\d+$/.test(value) || ++numbers <= MOST_NUMBERS);
  return kept.length < values.length ? [...kept, UNKNOWN] : kept;
}

export function runWhile(node: While, outer: Scope): Outcome {
  return inLoop(outer, (scope) => {
    const test = (): boolean | undefined => {
      const { succeeds } = runNode(node.clause, scope);
      return succeeds === undefined ? undefined : succeeds === (node.kind === 'while');
    };
    // Passes are followed one by one for as long as they use up known input.
    for (let passes = 0; ; passes++) {
      const { offset } = scope.stdin;
      const goesOn = test();
      if (goesOn === false) {
        if (passes === 0) runUnreached([node.body], scope);
        return {};
      }
      if (scope.stdin.offset === offset || isTooCostly(outer)) break;
      if (goesOn === undefined) scope.jumps.break?.();
      if (runBody(node.body, scope).left) return { left: true };
    }
    return repeat(scope, () => (runBody(node.body, scope).left ? { left: true } : runNode(node.clause, scope)));
  });
}

export function runArithmeticFor(node: ArithmeticFor, outer: Scope): Outcome {
  for (const expression of [node.initialize, node.test, node.update]) evaluate(expression, outer);
  return inLoop(outer, (scope) => repeat(scope, () => runBody(node.body, scope)));
}

function inLoop(scope: Scope, act: (inner: Scope) => Outcome): Outcome {
  return scope.walk.shell.journal.region((leave) =>
    act({ ...scope, isLast: false, isRepeated: true, jumps: { ...scope.jumps, break: leave } }),
  );
}

function runBody(body: SyntaxNode, scope: Scope): Outcome {
  const { journal } = scope.walk.shell;
  return journal.region((leave) => runNode(body, { ...scope, jumps: { ...scope.jumps, continue: leave } }));
}

/** Any number of passes, none included: one from the present state, and one from whatever that may lead to. */
function repeat(scope: Scope, pass: () => Outcome): Outcome {
  const { journal } = scope.walk.shell;
  const maybePass = (): Outcome => journal.either([pass, () => ({})]);
  if (journal.generalise(maybePass)) scope.walk.budget.alternative(maybePass);
  return {};
}
