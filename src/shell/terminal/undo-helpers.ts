// `:changes` and `:undo`. The agent can type these too, so they have no --force and write no protected path.
import { EXIT_USAGE } from '../../base/exit-status.js';
import type { Guard } from '../../engine/guard.js';
import { forTerminal, showChanges, undo } from '../../engine/undo.js';

export async function run(
  name: ':changes' | ':undo',
  operand: string,
  guard: Guard,
): Promise<{ output: string; status: number }> {
  const option = name === ':undo' ? '--dry-run' : '--patch';
  const words = operand.split(/\s+/).filter(Boolean);
  const [id, ...others] = words.filter((word) => word !== option);
  if (others.length > 0 || id?.startsWith('-'))
    return { output: `usage: ${name} [ID] [${option}]\n`, status: EXIT_USAGE };
  const hasOption = words.includes(option);
  if (name === ':undo' && (guard.readOnly || guard.profile === 'eval')) {
    return { output: 'This shell may not write the workspace.\n', status: 1 };
  }
  const { output, remarks, status } = await (name === ':undo'
    ? undo(guard, { id }, { dryRun: hasOption, fromShell: true })
    : showChanges(guard, { id }, hasOption ? 'patch' : 'text'));
  return { output: forTerminal(output + remarks), status };
}
