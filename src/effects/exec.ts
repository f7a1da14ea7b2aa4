import { LimitExceeded } from '../syntax/limits.js';
import type { Effect, Origin, RunEffect } from './effect.js';
import { parseArguments } from './programs/arguments.js';
import { runProgram } from './programs/run.js';
import { programName, specFor } from './programs/table.js';
import { type Context, type Field, startScope } from './scope.js';
import { finish } from './shell/scripts.js';

/** What an exec that the supervisor holds would run. Its files are left to the kernel. */
export function execEffects(executable: string, argv: string[], context: Context): Effect[] {
  const words = argv.join(' ');
  const origin: Origin = { start: 0, end: words.length, words };
  const args = argv.slice(1).map((text) => ({ text, origin }));
  const names = new Set([programName(executable), programName(argv[0] ?? executable)]);
  return [...names].flatMap((program): Effect[] => {
    const spec = specFor(program);
    // What any other wrapper starts meets the supervisor in an exec of its own, with nothing lost.
    if (spec.detaches || spec.loads)
      return follow([{ text: program ?? '', origin }, ...args], origin, context, spec.detaches);
    const subcommand = spec.subcommands && parseArguments(spec, args).subcommand;
    return [{ kind: 'run', argv, program, ...(subcommand && { subcommand }), detached: false, origin }];
  });
}

function follow(argv: Field[], origin: Origin, context: Context, detaches = false): RunEffect[] {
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
  return scope.walk.effects.flatMap((effect) => {
    if (effect.kind === 'unparseable') return [unknown];
    return effect.kind === 'run' ? [effect] : [];
  });
}
