import { LimitExceeded } from '../syntax/limits.js';
import type { Effect, Origin, RunEffect } from './effect.js';
import { type Arguments, parseArguments } from './programs/arguments.js';
import { applyRoles } from './programs/roles.js';
import { runProgram } from './programs/run.js';
import { programName, type Role, specFor } from './programs/table.js';
import { type Context, type Field, startScope } from './scope.js';
import { finish } from './shell/scripts.js';

/** What an exec that the supervisor holds would run and send. Its files are left to the kernel. */
export function execEffects(executable: string, argv: string[], context: Context): Effect[] {
  const words = argv.join(' ');
  const origin: Origin = { start: 0, end: words.length, words };
  const args = argv.slice(1).map((text) => ({ text, origin }));
  const names = new Set([programName(executable), programName(argv[0] ?? executable)]);
  return [...names].flatMap((program): Effect[] => {
    const spec = specFor(program);
    const canDetach = spec.detaches || Object.values(spec.when ?? {}).some(({ detaches }) => detaches);
    // What any other wrapper starts meets the supervisor in an exec of its own, with nothing lost.
    if (canDetach || spec.loads) return follow([{ text: program ?? '', origin }, ...args], origin, context, canDetach);
    const parsed = spec.subcommands || spec.sends || isSending(spec.operands) ? parseArguments(spec, args) : undefined;
    const subcommand = parsed?.subcommand;
    const run: Effect = { kind: 'run', argv, program, ...(subcommand && { subcommand }), detached: false, origin };
    return [run, ...(parsed ? sends(parsed, origin, context) : [])];
  });
}

function isSending(role: Role | undefined): boolean {
  return role === 'sent' || role === 'login' || role === 'url' || role === 'download' || role === 'data';
}

function sends(parsed: Arguments, origin: Origin, context: Context): Effect[] {
  const values = parsed.values.filter(({ role }) => isSending(role));
  if (values.length === 0) return [];
  const scope = startScope(origin.words, context);
  applyRoles({ ...parsed, values }, origin, scope);
  return scope.walk.effects.filter(({ kind }) => kind === 'send');
}

function follow(argv: Field[], origin: Origin, context: Context, detaches = false): Effect[] {
  const scope = startScope(origin.words, context);
  const unknown: RunEffect = { kind: 'run', argv: [null], program: null, detached: detaches, origin };
  // The process has an environment of its own, which the facts do not describe.
  scope.walk.shell.noteUnseenCode();
  try {
    runProgram(argv, origin, scope);
    finish(scope);
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    return [unknown];
  }
  // Text that cannot be parsed runs something that cannot be known.
  return scope.walk.effects.flatMap((effect): Effect[] => {
    if (effect.kind === 'unparseable') return [unknown];
    return effect.kind === 'run' || effect.kind === 'send' ? [effect] : [];
  });
}
