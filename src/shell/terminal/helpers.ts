// The shell's own commands. Each begins with a colon and stands alone on its line.

import { DECISION_EXITS, EXIT_USAGE } from '../../base/exit-status.js';
import type { Guard } from '../../engine/guard.js';
import { listRules } from '../../policy/listing.js';
import type { Verdict } from '../../policy/verdict.js';

export const HELPER_NAMES = [':why', ':check', ':rules', ':changes', ':undo', ':restart', ':help'] as const;

const HELP = `This is bash inside the security boundary. Each command is judged and logged before it runs.
  :why            explain the last verdict
  :check COMMAND  give the verdict on a command, without running it
  :rules          list the rules in force
  :changes [ID]   show what the last command changed; --patch adds the differences
  :undo [ID]      put that back, but for protected paths; --dry-run only says what it would do
  :restart        start a new sandbox; jobs end, and the directory, variables, functions and aliases stay
  exit, Ctrl-D    leave
`;

export interface HelperContext {
  guard: Guard;
  last: { command: string; verdict: Verdict } | undefined;
  check(command: string): Verdict;
  explain(command: string, verdict: Verdict): string;
  restart(): Promise<string>;
}

export interface HelperResult {
  output: string;
  status: number;
}

/** Undefined if the command is not a helper. */
export async function runHelper(command: string, context: HelperContext): Promise<HelperResult | undefined> {
  const [, word, operand = ''] = /^\s*(:\w+)(?:\s+(.*))?$/s.exec(command) ?? [];
  const name = HELPER_NAMES.find((known) => known === word);
  if (!name) return undefined;
  if (name === ':changes' || name === ':undo')
    return (await import('./undo-helpers.js')).run(name, operand, context.guard);
  if ((name === ':check') !== (operand !== '')) {
    return { output: `usage: ${name}${name === ':check' ? ' COMMAND' : ''}\n`, status: EXIT_USAGE };
  }
  const { guard, last, explain } = context;
  switch (name) {
    case ':why':
      return { output: last ? explain(last.command, last.verdict) : 'Nothing has been judged yet.\n', status: 0 };
    case ':check': {
      const verdict = context.check(operand);
      return { output: explain(operand, verdict), status: DECISION_EXITS[verdict.decision] };
    }
    case ':rules':
      return { output: `${listRules(guard.policy)}\n`, status: 0 };
    case ':restart':
      return { output: await context.restart(), status: 0 };
    case ':help':
      return { output: HELP, status: 0 };
  }
}
