// `agint-guard check` for people: the offending words underlined, how each resolved, the rule and the way forward.
import colours from 'picocolors';
import stringWidth from 'string-width';
import { printable } from '../base/text.js';
import type { Evidence, RuleMatch, Verdict } from '../policy/verdict.js';

type Palette = ReturnType<typeof colours.createColors>;

const MOST_BEFORE = 40;
const MOST_UNDERLINED = 60;
const MOST_AFTER = 30;
const LONGEST_RESOLVED = 200;
const COLOURS = { allow: 'green', advisory: 'cyan', ask: 'yellow', deny: 'red' } as const;

export function explainVerdict(command: string | undefined, { decision, rules }: Verdict, colour: boolean): string {
  const palette = colours.createColors(colour);
  const heading = palette.bold(palette[COLOURS[decision]](decision));
  return `${[heading, ...rules.map((rule) => explainRule(command, rule, palette))].join('\n\n')}\n`;
}

function explainRule(command: string | undefined, rule: RuleMatch, palette: Palette): string {
  const { id, code, action, reason, advice, evidence } = rule;
  const paint = palette[COLOURS[action]];
  return [
    `${paint(action)} ${palette.bold(printable(id))} (${printable(code)}): ${printable(reason.trim())}`,
    ...evidence.flatMap((item) => explainEvidence(command, item, paint)),
    `  ${action === 'advisory' ? '' : 'Instead: '}${printable(advice.trim())}`,
  ].join('\n');
}

function explainEvidence(command: string | undefined, evidence: Evidence, paint: Palette['red']): string[] {
  const resolved = printable(evidence.resolved, LONGEST_RESOLVED);
  if (command === undefined) return [`  ${printable(evidence.words, LONGEST_RESOLVED)}: ${resolved}`];

  const { start, end } = narrowed(command, evidence);
  const lineStart = start === 0 ? 0 : command.lastIndexOf('\n', start - 1) + 1;
  const newline = command.indexOf('\n', start);
  const lineEnd = newline === -1 ? command.length : newline;
  const cut = Math.min(end, lineEnd);
  const from = Math.max(lineStart, start - MOST_BEFORE);

  const gutter = command.includes('\n') ? `${command.slice(0, lineStart).split('\n').length} | ` : '';
  const before = `  ${gutter}${from > lineStart ? '…' : ''}${printable(command.slice(from, start))}`;
  const words = printable(command.slice(start, cut), MOST_UNDERLINED);
  const after = printable(command.slice(cut, lineEnd), MOST_AFTER);
  const underline = '^'.repeat(Math.max(1, stringWidth(words)));
  return [before + paint(words) + after, `${' '.repeat(stringWidth(before))}${paint(underline)} ${resolved}`];
}

/** Evidence from within `eval` or `bash -c` spans the whole text; its own words can usually be found in there. */
function narrowed(command: string, { start, end, words }: Evidence): { start: number; end: number } {
  const span = command.slice(start, end);
  const offset = span.indexOf(words);
  const isUnique = offset !== -1 && span.indexOf(words, offset + 1) === -1;
  return isUnique ? { start: start + offset, end: start + offset + words.length } : { start, end };
}
