// Text that becomes code, and the shells and subshells that run it.
import { parseScript, type Script, type SyntaxNode } from '../../syntax/parse.js';
import { isKnown } from '../../syntax/unknown.js';
import { deeper, type Field, originOf, type Scope } from '../scope.js';
import { joined, type Stream } from '../streams.js';
import type { Outcome } from './journal.js';
import { listOf, POSITIONAL } from './state.js';
import { runNode } from './statements.js';

/** Parses the scope's source, and reports it if it is invalid. */
export function parseSource(scope: Scope): Script | undefined {
  const { text, holder } = scope.source;
  scope.walk.budget.spend(holder ? 1 + text.length / 16 : 0);
  const { script, problem } = parseScript(text);
  // An unknown stretch may hold just what the syntax lacks.
  if (!problem || (holder && !isKnown(text))) return script;
  scope.walk.effects.push({ kind: 'unparseable', cause: problem.cause, origin: originOf(problem, scope) });
  return undefined;
}

export function runSource(scope: Scope): Outcome {
  const script = parseSource(scope);
  return script ? runNode(script, scope) : {};
}

/** Runs text in the present shell, as `eval` does. */
export function runText({ text, origin }: Field, scope: Scope): Outcome {
  const outcome = runSource({ ...scope, source: { text, holder: origin } });
  if (!isKnown(text)) scope.walk.shell.noteUnseenCode();
  return outcome;
}

/** Runs text in a new shell, which is given $0 and the other arguments. */
export function runInNewShell(script: Field, args: string[], options: string[], scope: Scope): void {
  const { shell } = scope.walk;
  inSubshell(scope, (inner) => {
    shell.beginProcess();
    shell.assign('0', args[0] ?? 'sh');
    shell.assign(POSITIONAL, listOf(args.slice(1)));
    for (const option of options) shell.setOption(option, true);
    return runText(script, { ...inner, isLast: true });
  });
}

export function inSubshell(scope: Scope, act: (inner: Scope) => Outcome): Outcome {
  return scope.walk.shell.journal.discard(() => {
    const inner: Scope = { ...scope, traps: [], jumps: {}, isLast: false };
    const { succeeds } = act(inner);
    for (const trap of inner.traps) trap();
    return { succeeds };
  });
}

/** Runs a substitution's script, and returns what it prints. */
export function capture(script: Script | undefined, holder: SyntaxNode, scope: Scope): Stream {
  const stdout: Stream[] = [];
  const source = script?.source === undefined ? scope.source : { text: script.source, holder: originOf(holder, scope) };
  if (script) inSubshell({ ...scope, source, stdout }, (inner) => runNode(script, inner));
  return joined(stdout);
}

/** Code that would not run is judged too, but without the values that kept it from running. */
export function runUnreached(nodes: readonly SyntaxNode[], scope: Scope): void {
  const { shell, judgedUnreached } = scope.walk;
  const [first] = nodes;
  if (!first || judgedUnreached.has(first)) return;
  judgedUnreached.add(first);
  inSubshell({ ...scope, unreached: true, stdout: undefined }, (inner) => {
    shell.beginUnreached();
    for (const node of nodes) runNode(node, inner);
    return {};
  });
}

/** Follows what is left when the text ends: traps, then functions that nothing called. */
export function finish(scope: Scope): void {
  for (const trap of scope.traps) trap();
  for (const check of scope.walk.finally) check();
}

/** Keeps a trap's text until its shell ends, when the variables that it uses have their values. */
export function setTrap(action: Field, scope: Scope): void {
  const later: Scope = { ...deeper(scope), stdout: undefined };
  scope.traps.push(() => inSubshell(later, (inner) => runText(action, inner)));
}
