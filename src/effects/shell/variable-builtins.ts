// The builtins that set variables and options.
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import { printf } from '../programs/printers.js';
import type { Scope } from '../scope.js';
import { Input, unknownStream } from '../streams.js';
import { splitLine } from '../words/fields.js';
import { argumentsOf, type Builtin, type Call } from './builtins.js';
import type { Outcome } from './journal.js';
import { allKnown, listOf, POSITIONAL } from './state.js';

export const OPTION_LETTERS: Readonly<Record<string, string>> = {
  a: 'allexport',
  e: 'errexit',
  f: 'noglob',
  u: 'nounset',
};

const NAME = /^[A-Za-z_]\w*/;

const BUILTINS = new Map<string, Builtin>(
  Object.entries({
    declare,
    typeset: declare,
    local: declare,
    export: declare,
    readonly: declare,
    unset,
    set,
    shopt,
    shift,
    read,
    mapfile,
    readarray: mapfile,
    printf: printOrAssign,
    let: forgetNamed,
    getopts: forgetNamed,
  }),
);

export function variableBuiltin(name: string): Builtin | undefined {
  return BUILTINS.get(name);
}

/** Assigns to the variable that a word names. An element of an array makes the whole array unknown. */
function assignTo(target: string, value: string, { walk: { shell } }: Scope): void {
  const [name] = NAME.exec(target) ?? [];
  if (name) shell.assign(name, name === target ? value : UNKNOWN);
  if (!isKnown(target)) shell.noteUnseenCode();
}

function declare({ name: builtin, args }: Call, scope: Scope): Outcome {
  const { shell } = scope.walk;
  const letters = args.flatMap(({ text }) => (text.startsWith('-') ? [text] : [])).join('');
  const isExport = builtin === 'export';
  const exported = isExport ? !letters.includes('n') : letters.includes('x');
  const isLocal = !isExport && builtin !== 'readonly' && !/[gp]/.test(letters);
  if (args.length === 0 || /[pfF]/.test(letters)) scope.stdout?.push(unknownStream);
  for (const { text, assigned } of args) {
    if (/[fF]/.test(letters)) {
      const found = shell.function(text);
      if (found && exported) shell.define(text, { ...found, exported });
      continue;
    }
    const [name] = NAME.exec(text) ?? [];
    if (!name) {
      assignTo(text, UNKNOWN, scope);
      continue;
    }
    if (isLocal) shell.makeLocal(name);
    const equals = text.indexOf('=');
    if (assigned) shell.assign(name, assigned);
    else if (equals !== -1) assignTo(text.slice(0, equals), text.slice(equals + 1), scope);
    else if (/[Ailnu]/.test(letters) && !shell.isAssigned(name)) shell.assign(name, shell.elements(name));
    if (exported || isExport) shell.setAttributes(name, { exported });
    if (letters.includes('A')) shell.setAttributes(name, { associative: true });
    if (!isExport && /[ilnu]/.test(letters)) shell.setAttributes(name, { rewritten: true });
    // Assigning to a reference sets the variable that it names.
    if (!isExport && letters.includes('n') && equals !== -1) assignTo(text.slice(equals + 1), UNKNOWN, scope);
  }
  return {};
}

function unset(call: Call, scope: Scope): Outcome {
  const { shell } = scope.walk;
  const { flags, operands } = argumentsOf(call);
  for (const { text } of operands) {
    const meansFunction = flags.has('-f') || (!flags.has('-v') && !shell.isAssigned(text) && shell.function(text));
    if (meansFunction) shell.define(text, null);
    else if (NAME.exec(text)?.[0] === text) shell.unset(text);
    else assignTo(text, UNKNOWN, scope);
  }
  return {};
}

function set({ args }: Call, scope: Scope): Outcome {
  const { shell } = scope.walk;
  const texts = args.map(({ text }) => text);
  let at = 0;
  for (; /^[-+][a-zA-Z]+$/.test(texts[at] ?? ''); at++) {
    const [sign, ...letters] = texts[at] as string;
    for (const letter of letters) {
      const option = letter === 'o' ? texts[++at] : OPTION_LETTERS[letter];
      if (option) shell.setOption(option, sign === '-');
    }
  }
  const endsOptions = texts[at] === '--' || texts[at] === '-';
  if (at < texts.length) shell.assign(POSITIONAL, listOf(texts.slice(endsOptions ? at + 1 : at)));
  else if (at === 0 || at > texts.length) scope.stdout?.push(unknownStream);
  return {};
}

function shopt(call: Call, scope: Scope): Outcome {
  const { flags, operands } = argumentsOf(call);
  if (!flags.has('-s') && !flags.has('-u')) scope.stdout?.push(unknownStream);
  else for (const { text } of operands) scope.walk.shell.setOption(text, flags.has('-s'));
  return {};
}

function shift({ args }: Call, { walk: { shell, budget } }: Scope): Outcome {
  const count = Number(args[0]?.text ?? 1);
  const before = shell.elements(POSITIONAL);
  budget.spend(before.size / 16);
  const after = [...before.values()].slice(count);
  const isExact = allKnown(before) && !Number.isNaN(count);
  if (!isExact) shell.assign(POSITIONAL, listOf([...after, UNKNOWN]));
  else if (count <= before.size) shell.assign(POSITIONAL, listOf(after));
  return {};
}

function inputOf(flags: Map<string, string>, scope: Scope): { input: Input; delimiter: string } {
  const isPlain = !['-u', '-n', '-N', '-s', '-O'].some((flag) => flags.get(flag));
  return { input: isPlain ? scope.stdin : Input.unknown(), delimiter: (flags.get('-d') ?? '\n')[0] ?? '\0' };
}

function read(call: Call, scope: Scope): Outcome {
  const { shell, budget } = scope.walk;
  const { flags, operands } = argumentsOf(call);
  const { input, delimiter } = inputOf(flags, scope);
  const { text, complete } = input.take(delimiter);
  budget.spendOnText(text);
  const line = flags.has('-r') ? text : text.replace(/\\(.)/gs, '$1');
  const array = flags.get('-a');
  if (array) shell.assign(array, listOf(splitLine(line, shell.separators)));
  else if (operands.length === 0) shell.assign('REPLY', line);
  const values = splitLine(line, shell.separators, operands.length);
  for (const [index, name] of operands.entries()) {
    assignTo(name.text, values[index] ?? (isKnown(line) ? '' : UNKNOWN), scope);
  }
  return { succeeds: isKnown(text) ? complete : undefined };
}

function mapfile(call: Call, scope: Scope): Outcome {
  const { flags, operands } = argumentsOf(call);
  const { input, delimiter } = inputOf(flags, scope);
  const lines = input.rest().split(delimiter);
  scope.walk.budget.spend(lines.length);
  if (lines.at(-1) === '') lines.pop();
  const ending = flags.has('-t') || delimiter === '\0' ? '' : delimiter;
  scope.walk.shell.assign(operands[0]?.text ?? 'MAPFILE', listOf(lines.map((line) => line + ending)));
  return {};
}

function printOrAssign(call: Call, scope: Scope): Outcome {
  const { flags, operands } = argumentsOf(call);
  const target = flags.get('-v');
  const text = (): string => printf(operands, scope.walk.budget);
  if (target === undefined) scope.stdout?.push(text);
  else assignTo(target, text(), scope);
  return {};
}

/** `let` and `getopts` set variables to values that are not followed. */
function forgetNamed({ name, args }: Call, scope: Scope): Outcome {
  for (const { text } of name === 'let' ? args : args.slice(1, 2)) {
    for (const variable of text.match(/[A-Za-z_]\w*/g) ?? []) assignTo(variable, UNKNOWN, scope);
  }
  return {};
}
