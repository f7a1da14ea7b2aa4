// The builtins that steer the shell or run other commands.
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { type Arguments, parseArguments } from '../programs/arguments.js';
import { echo, whereIs } from '../programs/printers.js';
import { applyRoles } from '../programs/roles.js';
import { runProgram } from '../programs/run.js';
import { specFor } from '../programs/table.js';
import { deeper, type Field, noteFile, type Scope } from '../scope.js';
import { contentOf, unknownStream } from '../streams.js';
import type { Argument } from './assignments.js';
import { testArguments } from './conditions.js';
import { changeDirectory, popDirectory } from './directories.js';
import { disown } from './jobs.js';
import type { Outcome } from './journal.js';
import { runText, setTrap } from './scripts.js';
import { runBuiltinOrProgram } from './simple-command.js';
import { variableBuiltin } from './variable-builtins.js';

export interface Call {
  name: string;
  args: Argument[];
  origin: Origin;
}

export type Builtin = (call: Call, scope: Scope) => Outcome;

const BUILTINS = new Map<string, Builtin>(
  Object.entries({
    ':': () => ({ succeeds: true }),
    true: () => ({ succeeds: true }),
    false: () => ({ succeeds: false }),
    exit: () => ({ left: true }),
    return: jump,
    break: jump,
    continue: jump,
    test: ({ args }, scope) => ({ succeeds: testArguments(args, scope) }),
    '[': ({ args }, scope) => ({ succeeds: testArguments(args.slice(0, -1), scope) }),
    cd: (call, scope) => changeDirectory(call, scope),
    pushd: (call, scope) => changeDirectory(call, scope),
    popd: (_, scope) => popDirectory(scope),
    pwd: (_, scope) => print(`${scope.walk.shell.directory}\n`, scope),
    echo: ({ args }, scope) => print(echo(args), scope),
    disown: ({ args, origin }, scope) => disown(args, origin, scope),
    eval: evaluate,
    source,
    '.': source,
    trap,
    alias,
    command,
    builtin: command,
    exec,
  } satisfies Record<string, Builtin>),
);

export function builtinNamed(name: string): Builtin | undefined {
  return BUILTINS.get(name) ?? variableBuiltin(name) ?? (specFor(name).builtin ? tabled : undefined);
}

export function argumentsOf({ name, args }: Call): Arguments {
  return parseArguments(specFor(name), args);
}

function tabled(call: Call, scope: Scope): Outcome {
  applyRoles(argumentsOf(call), call.origin, scope);
  scope.stdout?.push(unknownStream);
  return {};
}

function print(text: string, scope: Scope): Outcome {
  scope.stdout?.push(() => text);
  return { succeeds: true };
}

function jump({ name }: Call, scope: Scope): Outcome {
  const leave = scope.jumps[name as keyof Scope['jumps']];
  leave?.();
  return { left: leave !== undefined };
}

function withoutEndOfOptions(args: Field[]): Field[] {
  return args[0]?.text === '--' ? args.slice(1) : args;
}

function evaluate({ args, origin }: Call, scope: Scope): Outcome {
  const words = withoutEndOfOptions(args);
  const holder = words.length === 1 ? words[0]?.origin : undefined;
  return runText({ text: words.map(({ text }) => text).join(' '), origin: holder ?? origin }, scope);
}

function source({ args, origin }: Call, scope: Scope): Outcome {
  const [file] = withoutEndOfOptions(args);
  if (!file) return {};
  noteFile('read', file, scope);
  const text = contentOf(file.text, scope)();
  return scope.walk.shell.journal.region((leave) => runText({ text, origin }, { ...scope, jumps: { return: leave } }));
}

function trap({ args }: Call, scope: Scope): Outcome {
  const [action, signal] = withoutEndOfOptions(args);
  if (action && signal && !/^(?:-[lpP]*|\d+)$/.test(action.text)) setTrap(action, scope);
  return {};
}

function alias({ args }: Call, scope: Scope): Outcome {
  for (const { text } of args) {
    const equals = text.indexOf('=');
    if (equals > 0) scope.walk.aliases.set(text.slice(0, equals), text.slice(equals + 1));
  }
  return {};
}

function command(call: Call, scope: Scope): Outcome {
  const { flags, operands } = argumentsOf(call);
  if (!flags.has('-v') && !flags.has('-V')) {
    return runBuiltinOrProgram(operands, call.origin, { ...deeper(scope), isLast: scope.isLast });
  }
  scope.stdout?.push(() => whereIs(operands));
  return {};
}

function exec(call: Call, scope: Scope): Outcome {
  const { operands } = argumentsOf(call);
  if (operands.length === 0) return {};
  runProgram(operands, call.origin, scope);
  // An unknown word may expand to nothing, and then the shell goes on.
  return { left: isKnown(operands[0]?.text ?? UNKNOWN) };
}
