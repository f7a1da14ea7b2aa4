// Control flow: lists, pipelines and branches.
import type { AndOr, Case, If, Pipeline, Statement, SyntaxNode } from '../../syntax/parse.js';
import { UNKNOWN } from '../../syntax/unknown.js';
import { deeper, noteFork, originOf, type Scope } from '../scope.js';
import { Input, joined, type Stream } from '../streams.js';
import { evaluate } from '../words/arithmetic.js';
import { expandText } from '../words/expand.js';
import { matchesPattern, testExpression } from './conditions.js';
import { defineFunction } from './functions.js';
import { inBackground } from './jobs.js';
import type { Outcome } from './journal.js';
import { runArithmeticFor, runFor, runWhile } from './loops.js';
import { withRedirects } from './redirects.js';
import { inSubshell, runUnreached } from './scripts.js';
import { runSimpleCommand } from './simple-command.js';

/** Follows a node once for each combination of the values that it depends on. */
export function runNode(node: SyntaxNode, scope: Scope): Outcome {
  const { budget, shell } = scope.walk;
  switch (node.type) {
    case 'Script':
    case 'CompoundList':
      return runList(node.commands, scope);
    case 'Statement':
      if (!node.background) return runNode(node.command, scope);
      return inBackground(node.command, originOf(node, scope), scope);
    case 'BraceGroup':
      return runNode(node.body, scope);
    case 'Subshell':
      noteFork('a subshell', originOf(node, scope), scope);
      return inSubshell(scope, (inner) => runNode(node.body, inner));
    case 'AndOr':
      return runAndOr(node, scope);
    default:
      budget.spend(1);
      return shell.journal.explore(() => runCommand(node, scope), budget);
  }
}

function runCommand(node: SyntaxNode, scope: Scope): Outcome {
  switch (node.type) {
    case 'Command':
      return runSimpleCommand(node, scope);
    case 'Pipeline':
      return runPipeline(node, scope);
    case 'Redirected':
      return withRedirects(node.redirects, scope, (inner) => runNode(node.command, inner));
    case 'If':
      return runIf(node, scope);
    case 'Case':
      return runCase(node, scope);
    case 'For':
    case 'Select':
      return runFor(node, scope);
    case 'While':
      return runWhile(node, scope);
    case 'ArithmeticFor':
      return runArithmeticFor(node, scope);
    case 'Function':
      return defineFunction(node, scope);
    case 'Coproc':
      if (node.name) scope.walk.shell.assign(expandText(node.name, scope), UNKNOWN);
      return inBackground(node.body, originOf(node, scope), scope);
    case 'TestCommand':
      return { succeeds: testExpression(node.expression, scope) };
    case 'ArithmeticCommand':
      evaluate(node.expression, scope);
      return {};
    default:
      throw new TypeError(`${node.type} is not a command`);
  }
}

function runList(statements: readonly Statement[], outer: Scope): Outcome {
  const scope = deeper(outer);
  const { shell } = scope.walk;
  let outcome: Outcome = { succeeds: true };
  for (const [index, statement] of statements.entries()) {
    if (outcome.left) {
      if (!scope.walk.judgedUnreached.has(statement)) runUnreached(statements.slice(index), scope);
      break;
    }
    if (!shell.isOn('errexit')) admitFailure(outcome, scope);
    const isLast = outer.isLast && index === statements.length - 1;
    outcome = runNode(statement, isLast ? { ...scope, isLast } : scope);
  }
  return outcome;
}

/** Goes on in the knowledge that a `cd` may have failed. */
function admitFailure({ stranded }: Outcome, { walk: { shell } }: Scope): void {
  if (stranded?.length) shell.journal.widen(shell.cwd, stranded);
}

function runAndOr({ commands, operators }: AndOr, scope: Scope): Outcome {
  const earlier = { ...scope, isLast: false };
  const run = (index: number): Outcome =>
    runNode(commands[index] as SyntaxNode, index === operators.length ? scope : earlier);
  let outcome = run(0);
  for (let next = 0; next < operators.length; ) {
    const operator = operators[next];
    const stranded = new Set<string>();
    // Within a run of one operator, a command that is skipped skips all the rest.
    outcome = scope.walk.shell.journal.region((leave) => {
      while (operators[next] === operator) {
        next++;
        if (outcome.left || outcome.succeeds === (operator === '||')) {
          runUnreached(commands.slice(next, next + 1), scope);
          continue;
        }
        if (outcome.succeeds === undefined) leave();
        if (operator === '||') admitFailure(outcome, scope);
        else for (const directory of outcome.stranded ?? []) stranded.add(directory);
        outcome = run(next);
      }
      return outcome;
    });
    if (stranded.size > 0) outcome = { ...outcome, stranded: [...stranded, ...(outcome.stranded ?? [])] };
  }
  return outcome;
}

function runPipeline(node: Pipeline, outer: Scope): Outcome {
  const scope = { ...outer, isLast: false };
  const [first] = node.commands;
  if (first && node.commands.length === 1) {
    const outcome = runNode(first, scope);
    if (node.prefixes.filter(({ type }) => type === 'Negation').length % 2 === 0) return outcome;
    return { ...outcome, stranded: [], succeeds: outcome.succeeds === undefined ? undefined : !outcome.succeeds };
  }
  noteFork('a pipeline', originOf(node, scope), scope);
  const fedFrom = scope.fedFrom ?? scope.walk.effects.length;
  let { stdin } = scope;
  for (const [index, command] of node.commands.entries()) {
    const piped: Stream[] = [];
    const isFinal = index === node.commands.length - 1;
    const stage = { ...scope, stdin, fedFrom, stdout: isFinal ? scope.stdout : piped };
    if (isFinal && scope.walk.shell.isOn('lastpipe')) runNode(command, stage);
    else inSubshell(stage, (inner) => runNode(command, inner));
    stdin = new Input(joined(piped));
    // Each stage asks the one before it for its text; settling it now and then keeps that recursion shallow.
    if (index % 16 === 15) stdin.rest();
  }
  return {};
}

function runIf(node: If, scope: Scope): Outcome {
  const { journal } = scope.walk.shell;
  const arms = [node, ...node.elif];
  return journal.region((leave) => {
    for (const [index, { clause, then }] of arms.entries()) {
      const test = runNode(clause, { ...scope, isLast: false });
      if (test.succeeds || test.left) {
        const others = arms.slice(index + 1).flatMap((arm) => [arm.clause, arm.then]);
        runUnreached(node.else ? [...others, node.else] : others, scope);
        return runNode(then, scope);
      }
      if (test.succeeds === false) runUnreached([then], scope);
      else journal.discard(() => runNode(then, scope).left || leave());
      admitFailure(test, scope);
    }
    return node.else ? runNode(node.else, scope) : { succeeds: true };
  });
}

function runCase(node: Case, scope: Scope): Outcome {
  const subject = expandText(node.word, scope);
  const branches: (() => Outcome)[] = [];
  let [settled, fallsThrough] = [false, false];
  for (const { pattern, body, terminator } of node.items) {
    const matches = pattern.map((word) => matchesPattern(subject, word, scope));
    const isLast = scope.isLast && terminator !== ';&' && terminator !== ';;&';
    const isPossible: boolean = fallsThrough || (!settled && matches.some((match) => match !== false));
    if (isPossible) branches.push(() => runNode(body, { ...scope, isLast }));
    else runUnreached([body], scope);
    fallsThrough = isPossible && terminator === ';&';
    settled ||= matches.includes(true) && terminator !== ';;&';
  }
  return scope.walk.shell.journal.either(settled ? branches : [...branches, () => ({})]);
}
