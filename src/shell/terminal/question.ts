// How an `ask` is put to a person, in the interactive shell and before a single command alike.

import { ruleMessage } from '../../engine/messages.js';
import type { Verdict } from '../../policy/verdict.js';

export const QUESTION = 'Run it? [y/N] ';

export function reasonsToAsk({ rules }: Verdict): string {
  return rules
    .filter(({ action }) => action === 'ask')
    .map(ruleMessage)
    .join('');
}

export function isYes(answer: string): boolean {
  return /^y(?:es)?$/i.test(answer.trim());
}
