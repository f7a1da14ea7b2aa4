import type { Decision } from '../../policy/verdict.js';
import { hasFailed, heldBackIn, heldKey, isConnection, isDecision, isOutcome, type LogRecord } from '../entries.js';
import { aboutSubject, shadowDiffers } from './describe.js';

export interface RuleCount {
  rule: string;
  action: string;
  count: number;
  /** When it last matched, and what. */
  last: string;
  example: string;
}

export interface Summary {
  decisions: Record<Decision, number>;
  /** Those with an outcome. */
  commands: { ended: number; failed: number };
  connections: { allow: number; deny: number };
  heldBack: number;
  /** The most frequent first. */
  rules: RuleCount[];
  /** How many decisions a shadow boundary saw, and where it differed. The action reads like "allow → deny". */
  shadow: { judged: number; differences: RuleCount[] };
}

export function summarise(records: Iterable<LogRecord>): Summary {
  const decisions = { allow: 0, ask: 0, deny: 0 };
  const [rules, differences] = [new Map<string, RuleCount>(), new Map<string, RuleCount>()];
  const [commands, connections] = [
    { ended: 0, failed: 0 },
    { allow: 0, deny: 0 },
  ];
  const heldBack = new Set<string>();
  let judged = 0;
  for (const record of records) {
    if (isConnection(record)) connections[record.decision === 'deny' ? 'deny' : 'allow']++;
    if (isOutcome(record)) {
      commands.ended++;
      if (hasFailed(record)) commands.failed++;
    }
    for (const held of heldBackIn(record)) heldBack.add(heldKey(held));
    if (!isDecision(record)) continue;
    const add = (counts: Map<string, RuleCount>, rule: string, action: string): void => {
      const count = (counts.get(`${rule} ${action}`)?.count ?? 0) + 1;
      counts.set(`${rule} ${action}`, { rule, action, count, last: record.time, example: aboutSubject(record) });
    };
    decisions[record.decision]++;
    for (const { id, action } of record.rules) add(rules, id, action);
    if (!record.shadow) continue;
    judged++;
    if (!shadowDiffers(record)) continue;
    if ('error' in record.shadow) {
      add(differences, '(no verdict)', 'failed');
    } else {
      const live = { decision: record.decision, rules: record.rules.map(({ id }) => id) };
      add(differences, ruleBehindChange(live, record.shadow), `${record.decision} → ${record.shadow.decision}`);
    }
  }
  const ranked = (counts: Map<string, RuleCount>): RuleCount[] =>
    [...counts.values()].sort((one, other) => other.count - one.count);
  return {
    decisions,
    commands,
    connections,
    heldBack: heldBack.size,
    rules: ranked(rules),
    shadow: { judged, differences: ranked(differences) },
  };
}

interface BriefVerdict {
  decision: Decision;
  /** The strictest first. */
  rules: string[];
}

/** Of two different verdicts, the stricter one's deciding rule is what came or went. */
export function ruleBehindChange(was: BriefVerdict, now: BriefVerdict): string {
  const stricter = was.decision === 'deny' || now.decision === 'allow' ? was : now;
  return stricter.rules[0] ?? '';
}
