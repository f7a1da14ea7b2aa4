import data from '../../rules/hints.yaml';
import { isWithin } from '../base/paths.js';
import type { UserRule } from '../boundary/schema.js';
import type { Rule } from '../policy/policy.js';
import { fileEvidence, type Matcher } from '../policy/scene.js';
import { userRuleMatcher } from '../policy/user-rules.js';
import type { CommandSubject } from '../policy/verdict.js';
import type { ShellState } from '../protect/live-facts.js';
import { findTrees, treeOf } from '../protect/trees.js';
import { scaffoldOf } from '../sandbox/astray.js';
import { check } from './check.js';
import type { Guard } from './guard.js';

interface Hint {
  text: string;
  matches: Partial<UserRule>[];
}

const hints = data as Record<'outside' | 'secret', Hint>;

const HINT = { id: 'hint', code: 'HINT', action: 'advisory', advice: '' } as const;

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
  const { boundary, places } = guard;
  const rulesOf = ({ text, matches }: Hint, more: Partial<UserRule> = {}): Rule[] =>
    matches.map((match) => {
      const rule = { ...HINT, reason: text };
      return { ...rule, match: userRuleMatcher({ ...rule, ...match, ...more }, places) };
    });
  const rules = [
    { ...HINT, reason: hints.outside.text, match: writesOutside(guard) },
    ...rulesOf(hints.secret, { paths: boundary.hard_constraints.secrets.paths }),
  ];
  const { verdict } = check({ ...guard, policy: { ...guard.policy, rules } }, subject, shell);
  return [...new Set(verdict.rules.map(({ reason }) => `agint-bash: note: ${reason}\n`))].join('');
}

function writesOutside(guard: Guard): Matcher {
  const trees = findTrees(guard);
  const { sandboxHome } = guard.places;
  const scaffold = scaffoldOf(guard, trees);
  const isWritable = (path: string): boolean => {
    const [innermost] = [scaffold, sandboxHome, '/tmp', '/var/tmp', '/dev', '/proc']
      .flatMap((tree) => (tree && isWithin(path, tree) ? tree : []))
      .sort((a, b) => b.length - a.length);
    return treeOf(trees.shown, path) !== undefined || (innermost !== undefined && innermost !== scaffold);
  };
  return ({ files, profile }) =>
    fileEvidence(
      files.filter(
        ({ effect, target }) =>
          profile === 'workspace' && effect.access === 'write' && !target.includes('…') && !isWritable(target),
      ),
      (name) => name,
    );
}
