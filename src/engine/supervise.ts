import type { SandboxRequest } from '../sandbox/request.js';
import { check } from './check.js';
import type { Guard } from './guard.js';
import { type Call, type Judgement, judge } from './judge.js';
import { advisoryMessage, failureMessage, refusalMessage } from './messages.js';

/**
 * Judges the execs of a permitted command. Only those that meet a rule are logged, and a rule that the
 * command has already answered to, by an approval or an advisory, is not raised again.
 */
export function execSupervisor(
  guard: Guard,
  command: Judgement | undefined,
  { client }: Call,
  notify: (message: string) => void,
): SandboxRequest['superviseExec'] {
  const answered = new Set(command?.rules.map(({ id }) => id));
  return (exec, cwd) => {
    try {
      const checked = check(guard, exec, { cwd });
      if (checked.verdict.rules.every(({ id }) => answered.has(id))) return undefined;
      const judgement = judge(guard, exec, { client, parent: command?.record }, checked);
      if (!judgement.permitted) return refusalMessage(judgement);
      for (const { id } of judgement.rules) answered.add(id);
      notify(advisoryMessage(judgement));
      return undefined;
    } catch (error) {
      return failureMessage('agint-bash', error);
    }
  };
}
