import type { Function as FunctionNode } from '../../syntax/parse.js';
import type { Origin } from '../effect.js';
import { type Field, isTooCostly, type Scope } from '../scope.js';
import type { Outcome } from './journal.js';
import { parseSource, runUnreached } from './scripts.js';
import { listOf, POSITIONAL, type ShellFunction } from './state.js';
import { runNode } from './statements.js';

const DEEPEST_RECURSION = 2;

export function defineFunction({ name, body }: FunctionNode, scope: Scope): Outcome {
  const calls = { active: 0, any: false };
  scope.walk.shell.define(name.value, { body, source: scope.source, exported: false, calls });
  // A call can hide behind an unknown word, or come from bash itself.
  scope.walk.finally.push(() => calls.any || runUnreached([body], scope));
  return { succeeds: true };
}

/** The function of this name, whether the command defined it or the shell already had it. */
export function findFunction(name: string, holder: Origin, scope: Scope): ShellFunction | undefined {
  const { shell, facts } = scope.walk;
  const defined = shell.function(name);
  if (defined !== undefined) return defined ?? undefined;
  const text = facts.shellFunction(name);
  if (text === null) return undefined;
  const source = { text, holder };
  const node = parseSource({ ...scope, source })?.commands[0]?.command;
  if (node?.type !== 'Function') return undefined;
  shell.define(name, { body: node.body, source, exported: false, calls: { active: 0, any: true } });
  return shell.function(name) ?? undefined;
}

export function callFunction({ body, source, calls }: ShellFunction, args: Field[], scope: Scope): Outcome {
  const { shell } = scope.walk;
  if (calls.active >= DEEPEST_RECURSION || (calls.any && isTooCostly(scope))) return {};
  calls.any = true;
  calls.active++;
  const outcome = shell.withFrame(() => {
    shell.makeLocal(POSITIONAL);
    shell.assign(POSITIONAL, listOf(args.map(({ text }) => text)));
    return shell.journal.region((leave) =>
      runNode(body, { ...scope, source, isRepeated: true, jumps: { return: leave } }),
    );
  });
  calls.active--;
  return outcome;
}
