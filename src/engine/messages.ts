// What an agent or a person is told. Each message must be enough to recover by, since some clients hide the status.
import { Failure, messageOf } from '../base/errors.js';
import { printable } from '../base/text.js';
import type { Profile } from '../boundary/places.js';
import type { CommandSubject, RuleMatch, Verdict } from '../policy/verdict.js';
import type { LimitName } from '../sandbox/limits/limits.js';
import type { Settlement } from '../sandbox/part.js';
import type { RunOutcome } from './control.js';
import type { Judgement } from './judge.js';

const MOST_HELD_SHOWN = 8;
const LONGEST_QUOTE = 200;
const HEADINGS = { deny: 'denied by', ask: 'needs approval under', advisory: 'advisory' };
const LIMIT_KEYS: Record<LimitName, string> = {
  time: 'max_execution_time',
  'session time': 'max_session_time',
  memory: 'max_memory',
  processes: 'max_processes',
};

export function ruleMessage({ id, code, action, reason, advice, evidence }: RuleMatch): string {
  const findings = evidence.map(
    ({ words, resolved }) => `  ${printable(words, LONGEST_QUOTE)}: ${printable(resolved, LONGEST_QUOTE)}\n`,
  );
  const heading = `agint-bash: ${HEADINGS[action]} ${id} (${printable(code)}): ${printable(reason.trim())}\n`;
  return `${heading}${findings.join('')}  ${action === 'advisory' ? '' : 'Instead: '}${printable(advice.trim())}\n`;
}

/** Why something did not run. `shown` is the model's own command, if a client wrapped it. */
export function refusalMessage({ rules, decision, record, rejection }: Judgement, shown?: string): string {
  const answer = rejection
    ? `The operator rejected it${rejection.reason ? `: ${printable(rejection.reason)}` : '.'}`
    : `To let it through once, the operator runs: agint-guard approve ${record}`;
  return [
    ...rules.filter(({ action }) => action === decision).map(ruleMessage),
    shown === undefined ? '' : `  Command: ${printable(shown, LONGEST_QUOTE)}\n`,
    decision === 'ask' ? `  ${answer}\n` : '',
  ].join('');
}

export function advisoryMessage({ rules }: Verdict): string {
  return rules
    .filter(({ action }) => action === 'advisory')
    .map(ruleMessage)
    .join('');
}

/** Bash takes a carriage return or a byte order mark for part of a word, and its errors do not show them. */
export function encodingHint({ command }: CommandSubject): string {
  const cause = command.startsWith('\ufeff') ? 'a byte order mark' : /^[^\n]*\r\n/.test(command) && 'CRLF line ends';
  return cause
    ? `agint-bash: note: This text has ${cause}, which bash does not accept. Save it as plain UTF-8 with LF.\n`
    : '';
}

/** What the sandbox did that bash would not have done. */
export function outcomeMessage(outcome: RunOutcome, profile: Profile): string {
  return settlementMessage(outcome) + endingMessage(outcome, profile);
}

export function settlementMessage({ quarantined, notes }: Pick<Settlement, 'quarantined' | 'notes'>): string {
  const lines = quarantined.slice(0, MOST_HELD_SHOWN).map(({ path, change }) => {
    const fate = `The change is held back. To apply it, the operator runs: agint-guard approve ${change}`;
    return `${printable(`agint-bash: edit-host-executed: the host would act on ${path}. ${fate}`)}\n`;
  });
  const more = quarantined.length - lines.length;
  if (more > 0) lines.push(`agint-bash: edit-host-executed: ${more} more are held back: see agint-guard asks\n`);
  return [...lines, ...notes.map((note) => `agint-bash: note: ${printable(note)}\n`)].join('');
}

function endingMessage({ limit, timedOut, leftBehind, signal, cancelledBy }: RunOutcome, profile: Profile): string {
  if (limit && timedOut) return `agint-bash: the command reached its timeout of ${limit.value.replace('ms', ' ms')}\n`;
  if (limit) {
    const key = `${profile === 'eval' ? 'sandbox_permissions' : 'workspace_permissions'}.${LIMIT_KEYS[limit.name]}`;
    return `agint-bash: the command reached its ${limit.name} limit of ${limit.value} (${key})\n`;
  }
  // What outlives a bash that was killed is mostly its foreground program.
  if (leftBehind === 0 || signal || cancelledBy) return '';
  const processes = leftBehind === 1 ? '1 background process was' : `${leftBehind} background processes were`;
  return `agint-bash: ${processes} ended with the command. To keep jobs between commands, set AGINT_SESSION to a name.\n`;
}

export function failureMessage(program: string, error: unknown): string {
  const problem = messageOf(error)
    .split('\n')
    .map((line) => printable(line))
    .join('\n  ');
  const fix = error instanceof Failure && error.fix ? `  Fix: ${printable(error.fix)}\n` : '';
  return `${program}: ${problem}\n${fix}`;
}
