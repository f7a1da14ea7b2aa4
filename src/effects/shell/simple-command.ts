import type { Assignment, Command } from '../../syntax/parse.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { noteRun, runProgram } from '../programs/run.js';
import { type Field, noteFork, originOf, type Scope } from '../scope.js';
import { unknownStream } from '../streams.js';
import { expandWords } from '../words/expand.js';
import { type Argument, assignedValue, expandDeclaration } from './assignments.js';
import { builtinNamed } from './builtins.js';
import { callFunction, findFunction } from './functions.js';
import type { Outcome } from './journal.js';
import { withRedirects } from './redirects.js';
import { inSubshell, runText } from './scripts.js';

export function runSimpleCommand(node: Command, outer: Scope): Outcome {
  const { shell, effects } = outer.walk;
  const scope = { ...outer, run: undefined, fedFrom: outer.fedFrom ?? effects.length };
  const origin = originOf(node, scope);
  const assignments = node.prefix.filter((item) => item.type === 'Assignment');
  const aliased = expandAlias(node, origin, scope);
  const argv = aliased?.isCertain ? [] : expandArguments(node, scope);

  if (argv.length === 0 && !aliased) {
    const before = effects.length;
    for (const assignment of assignments) shell.assign(assignment.name, assignedValue(assignment, scope));
    if (node.redirects.length > 0) scope.stdout?.push(unknownStream); // $(<file)
    return withRedirects(node.redirects, scope, () => ({ succeeds: effects.length === before || undefined }));
  }

  const redirectsFrom = effects.length;
  return withRedirects(node.redirects, scope, (inner) => {
    const opened = effects.slice(redirectsFrom);
    const outcome = withAssignments(assignments, inner, () => {
      if (!aliased) return runNamed(argv, origin, inner);
      const viaAlias = (): Outcome => runText(aliased, { ...inner, expandedAliases: aliased.expanded });
      return aliased.isCertain ? viaAlias() : shell.journal.either([viaAlias, () => runNamed(argv, origin, inner)]);
    });
    const run = effects[redirectsFrom + opened.length];
    for (const effect of opened) if (effect.kind === 'file' && run?.kind === 'run') effect.by ??= run;
    return outcome;
  });
}

/** `NAME=value` before a command lasts for that command alone. */
function withAssignments(assignments: Assignment[], scope: Scope, act: () => Outcome): Outcome {
  const { shell } = scope.walk;
  if (assignments.length === 0) return act();
  return shell.withFrame(() => {
    for (const assignment of assignments) {
      const value = assignedValue(assignment, scope);
      shell.makeLocal(assignment.name);
      shell.assign(assignment.name, value);
      shell.setAttributes(assignment.name, { exported: true });
    }
    return act();
  });
}

function expandArguments({ name, args }: Command, scope: Scope): Argument[] {
  if (!name) return [];
  const [first] = name.parts ?? [];
  // Unless extglob is on, `!(…)` is a negated subshell.
  if (first?.type === 'ExtendedGlob' && first.operator === '!') {
    const origin = originOf(name, scope);
    inSubshell(scope, (inner) => runText({ text: first.pattern, origin }, inner));
  }
  const words = [name, ...args];
  if (words.every((word) => word.type === 'Word')) return expandWords(words, scope);
  return words.flatMap((word) => (word.type === 'Word' ? expandWords([word], scope) : expandDeclaration(word, scope)));
}

interface Aliased extends Field {
  expanded: string[];
  /** An alias that the command itself defines counts only from the next line, and only with expand_aliases. */
  isCertain: boolean;
}

function expandAlias({ name, args }: Command, origin: Origin, scope: Scope): Aliased | undefined {
  if (!name || !/^[^'"\\$`/=]+$/.test(name.text) || scope.expandedAliases.includes(name.text)) return undefined;
  const existing = scope.walk.shell.isChild ? null : scope.walk.facts.alias(name.text);
  const value = scope.walk.aliases.get(name.text) ?? existing;
  if (value === null) return undefined;
  const text = [value, ...args.map((word) => word.text)].join(' ');
  return { text, origin, expanded: [...scope.expandedAliases, name.text], isCertain: value === existing };
}

function runNamed(argv: Argument[], origin: Origin, scope: Scope): Outcome {
  const name = argv[0]?.text ?? UNKNOWN;
  const found = isKnown(name) ? findFunction(name, origin, scope) : undefined;
  if (!found) return runBuiltinOrProgram(argv, origin, scope);
  noteRun(argv, null, origin, scope);
  return callFunction(found, argv.slice(1), scope);
}

export function runBuiltinOrProgram(argv: Argument[], origin: Origin, scope: Scope): Outcome {
  const [first, ...args] = argv;
  if (!first) return {};
  const builtin = builtinNamed(first.text);
  if (builtin) {
    const run = noteRun(argv, first.text, origin, scope);
    return builtin({ name: first.text, args, origin }, { ...scope, run });
  }
  runProgram(argv, origin, scope);
  if (!scope.isLast || scope.traps.length > 0) noteFork('a program that bash must wait for', origin, scope);
  return {};
}
