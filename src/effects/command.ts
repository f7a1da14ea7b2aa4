import { LIMITS, LimitExceeded } from '../syntax/limits.js';
import type { Effect } from './effect.js';
import { type Context, startScope } from './scope.js';
import { finish, runSource } from './shell/scripts.js';
import { listOf, POSITIONAL } from './shell/state.js';

export interface CommandContext extends Context {
  /** $0, $1 and so on. */
  arguments?: string[];
  /** The `set -o` and `shopt` options that are on from the start. */
  options?: string[];
}

/** What the command would run, read, write, remove and send. None of it is executed. */
export function commandEffects(command: string, context: CommandContext): Effect[] {
  const scope = startScope(command, context);
  const { shell, effects } = scope.walk;
  const refuse = (cause: string, start: number, end: number): Effect[] => [
    ...effects,
    { kind: 'unparseable', cause, origin: { start, end, words: command.slice(start, end) } },
  ];
  const nul = command.indexOf('\0');
  if (nul !== -1) return refuse('it holds a NUL character', nul, nul + 1);

  const [name = 'bash', ...positional] = context.arguments ?? [];
  shell.assign('0', name);
  shell.assign(POSITIONAL, listOf(positional));
  for (const option of context.options ?? []) shell.setOption(option, true);
  try {
    if (command.length > LIMITS.characters) throw new LimitExceeded(`is longer than ${LIMITS.characters} characters`);
    runSource(scope);
    finish(scope);
    return effects;
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    effects.length = 0;
    return refuse(`it ${error.message}`, 0, Math.min(command.length, 80));
  }
}
