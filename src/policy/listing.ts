import { printable } from '../base/text.js';
import type { Policy } from './policy.js';

/** The rules in force as a table, a line each. */
export function listRules({ rules }: Policy): string {
  const idWidth = Math.max(...rules.map(({ id }) => id.length));
  const codeWidth = Math.max(...rules.map(({ code }) => code.length));
  const lines = rules.map(({ id, action, code, reason, red_line }) =>
    printable(
      `${id.padEnd(idWidth)}  ${action.padEnd(8)}  ${code.padEnd(codeWidth)}  ${reason.trim()}${red_line ? ' (red line)' : ''}`,
    ),
  );
  return lines.join('\n');
}
