import type { Verdict } from '../policy/verdict.js';
import { ruleMessage } from '../run/messages.js';

export function explainVerdict(_command: string | undefined, verdict: Verdict, _colour: boolean): string {
  return `${verdict.decision}\n${verdict.rules.map(ruleMessage).join('')}`;
}
