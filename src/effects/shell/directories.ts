import { tidyPath } from '../../base/paths.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import { absolute, LONGEST_PATH, noteFile, type Scope } from '../scope.js';
import { argumentsOf, type Call } from './builtins.js';
import type { Outcome } from './journal.js';
import { listOf } from './state.js';

const STACK = 'pushd stack'; // no variable can have this name

/** `cd` and `pushd`. */
export function changeDirectory(call: Call, scope: Scope): Outcome {
  const { shell, facts, written } = scope.walk;
  const { flags, operands } = argumentsOf(call);
  const from = shell.directory;
  let target = operands[0]?.text ?? (call.name === 'cd' ? shell.value('HOME') : undefined) ?? UNKNOWN;
  if (target === '-') target = shell.value('OLDPWD') ?? from;
  if (call.name === 'pushd') {
    if (/^\+\d+$/.test(target)) target = UNKNOWN;
    shell.assign(STACK, listOf([...stackOf(scope), from]));
  }

  const path = absolute(target, from);
  let to = resolveDirectory(path);
  if (flags.has('-P') && isKnown(path)) to = facts.realPath(path);
  noteFile('name', { text: to, origin: operands[0]?.origin ?? call.origin }, scope);
  enter(to, scope);
  if (!isKnown(to) || written.has(path) || written.has(to)) return {};
  return facts.kind(facts.realPath(to)) === 'directory' ? {} : { stranded: [from] };
}

export function popDirectory(scope: Scope): Outcome {
  const stack = stackOf(scope);
  enter(stack.pop() ?? UNKNOWN, scope);
  scope.walk.shell.assign(STACK, listOf(stack));
  return {};
}

/** Bash drops `..` with the name before it, without looking at symlinks. */
export function resolveDirectory(path: string): string {
  const directory = isKnown(path) ? tidyPath(path) : path.includes('..') ? UNKNOWN : path;
  return directory.length > LONGEST_PATH ? UNKNOWN : directory;
}

function stackOf({ walk: { shell, budget } }: Scope): string[] {
  const stack = shell.isAssigned(STACK) ? [...shell.elements(STACK).values()] : [];
  budget.spend(stack.length / 16);
  return stack;
}

function enter(directory: string, { walk: { shell, budget } }: Scope): void {
  budget.spendOnText(directory);
  shell.assign('OLDPWD', shell.directory);
  if (shell.isAssigned('PWD')) shell.assign('PWD', directory);
  shell.journal.set(shell.cwd, [directory]);
}
