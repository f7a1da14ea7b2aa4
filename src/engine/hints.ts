import data from '../../rules/hints.yaml';
import type { UserRule } from '../boundary/schema.js';
import type { Rule } from '../policy/policy.js';
import { userRuleMatcher } from '../policy/user-rules.js';
import type { CommandSubject } from '../policy/verdict.js';
import type { ShellState } from '../protect/live-facts.js';
import { check } from './check.js';
import type { Guard } from './guard.js';

interface Hint {
  text: string;
  matches: Partial<UserRule>[];
}

const hints = data as Record<'network' | 'git_config' | 'secret', Hint>;

// A hint is not worth a second walk of a long script.
const LONGEST_COMMAND = 8192;

/** Bash takes a carriage return or a byte order mark for part of a word, and its errors do not show them. */
export function encodingHint({ command }: CommandSubject): string {
  const cause = command.startsWith('\ufeff') ? 'a byte order mark' : /^[^\n]*\r\n/.test(command) && 'CRLF line ends';
  return cause
    ? `agint-bash: note: This text has ${cause}, which bash does not accept. Save it as plain UTF-8 with LF.\n`
    : '';
}

/** For a command that failed: the walls of the sandbox that it may have met. */
export function failureHints(guard: Guard, subject: CommandSubject, shell?: Partial<ShellState>): string {
  if (subject.command.length > LONGEST_COMMAND) return '';
  const { boundary, places, profile } = guard;
  const rulesOf = ({ text, matches }: Hint, more: Partial<UserRule> = {}): Rule[] =>
    matches.map((match) => {
      const rule = { id: 'hint', code: 'HINT', action: 'advisory', reason: text, advice: '' } as const;
      return { ...rule, match: userRuleMatcher({ ...rule, ...match, ...more }, places) };
    });
  const rules = [
    ...(profile === 'workspace' && boundary.workspace_permissions.network === 'denied' ? rulesOf(hints.network) : []),
    ...rulesOf(hints.git_config),
    ...rulesOf(hints.secret, { paths: boundary.hard_constraints.secrets.paths }),
  ];
  const { verdict } = check({ ...guard, policy: { ...guard.policy, rules } }, subject, shell);
  return [...new Set(verdict.rules.map(({ reason }) => `agint-bash: note: ${reason}\n`))].join('');
}
