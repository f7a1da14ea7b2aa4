// To and from the file in which dsh stores the rules of the agint-rules plugin: $DSH_HOME/storages/agint_rules.json.
import { stringify } from 'yaml';
import { z } from 'zod';
import { Failure, messageOf } from '../../base/failure.js';
import { ruleDefinitions } from '../../boundary/rule-definitions.js';
import { type Action, type Boundary, boundarySchema, type UserRule } from '../../boundary/schema.js';
import { compileUserPattern } from '../../boundary/user-pattern.js';
import { constraintPatterns, userRulePattern } from './rule-patterns.js';

export interface Converted {
  text: string;
  /** What was left out or will behave differently, a line for each rule. */
  notes: string[];
}

interface StoredRule {
  id: string;
  tool: string;
  pattern: string;
  flags: string;
  action: Action;
  reason: string;
  frozenness: 'L0-frozen' | 'L1-revocable';
}

const UNIT = { name: 'agint_rules', version: 1 } as const;
const LEVELS: Record<Action, string> = { deny: 'L1', ask: 'L2', advisory: 'L3' };
const SENDING_TOOLS = ['web_search', 'web_fetch', 'feishu_send'];

const storageSchema = z.object({
  unit: z.object({ name: z.literal(UNIT.name), version: z.literal(UNIT.version) }),
  tables: z.object({ rule: z.record(z.string(), z.record(z.string(), z.unknown())).default({}) }),
});

/** The rules in force as a storage file. */
export function exportAgintRules(boundary: Boundary, now: Date = new Date()): Converted {
  const isInForce = ({ id }: { id: string }): boolean => !boundary.disabled_rules.includes(id);
  const patterns = constraintPatterns(boundary);
  const definitions = ruleDefinitions.filter(isInForce);
  const generated = definitions.flatMap(({ id, reason, red_line }): StoredRule[] => {
    const pattern = patterns[id];
    if (pattern === undefined) return [];
    // A rule of agint-rules names only one tool.
    return (id === 'web-leak-secret' ? SENDING_TOOLS : ['bash']).map((tool, index) => ({
      id: index === 0 ? id : `${id}:${tool}`,
      tool,
      pattern,
      flags: '',
      action: 'deny',
      reason,
      frozenness: red_line ? 'L0-frozen' : 'L1-revocable',
    }));
  });
  const listed = boundary.rules.filter(isInForce).map((rule): StoredRule => {
    const { id, action, reason, flags = '', tool = rule.pattern === undefined ? 'bash' : '*' } = rule;
    return { id, tool, pattern: userRulePattern(rule), flags, action, reason, frozenness: 'L1-revocable' };
  });
  const time = now.toISOString();
  const rows = [...generated, ...listed].map((rule) => [
    rule.id,
    { ...rule, level: LEVELS[rule.action], enabled: true, createdAt: time, updatedAt: time },
  ]);
  return {
    text: `${JSON.stringify({ unit: UNIT, global: null, tables: { rule: Object.fromEntries(rows) } }, null, 2)}\n`,
    notes: definitions.filter(({ id }) => !patterns[id]).map(({ id }) => `${id}: left out, as no pattern can say it`),
  };
}

/** A storage file's rules as a boundary file that extends the default. Those that `boundary` has are left out. */
export function importAgintRules(storage: string, boundary: Boundary): Converted {
  const known = [...ruleDefinitions, ...boundary.rules].map(({ id }) => id);
  const rules: UserRule[] = [];
  const notes: string[] = [];
  for (const [key, stored] of Object.entries(storedRules(storage))) {
    const id = String(stored.id ?? key);
    try {
      if (known.includes(id.replace(/^(web-leak-secret):.*/, '$1'))) throw new Error('the boundary already has it');
      const rule = importRule({ ...stored, id });
      rules.push(rule);
      if (/\\\||&&|\[\|\]/.test(rule.pattern ?? '')) {
        notes.push(`${id}: imported, but a pattern is matched against each simple command and cannot span | or &&`);
      }
    } catch (error) {
      notes.push(`${id}: left out, as ${messageOf(error)}`);
    }
  }
  return { text: stringify({ extends: 'default', rules }, { lineWidth: 0 }), notes };
}

function storedRules(storage: string): Record<string, Record<string, unknown>> {
  try {
    return storageSchema.parse(JSON.parse(storage.replace(/^\ufeff/, ''))).tables.rule;
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Failure(`this is not agint-rules' storage: ${cause}`, 'name $DSH_HOME/storages/agint_rules.json');
  }
}

function importRule({ id, tool, pattern, flags, action, reason, enabled, claim }: Record<string, unknown>): UserRule {
  if (enabled === false) throw new Error('it is disabled');
  if (claim || typeof pattern !== 'string') throw new Error('it has no pattern for tool calls');
  // The usual look-ahead, for the end of a word, has a plain equivalent.
  const plain = pattern.replace(/\(\?!\\S\)$/, String.raw`(?:\s|$)`);
  const parsed = boundarySchema.shape.rules.safeParse([
    { id, tool: tool ?? '*', pattern: plain, ...(flags ? { flags } : {}), action, reason },
  ]);
  const [issue] = parsed.error?.issues ?? [];
  if (issue) throw new Error(`its ${String(issue.path[1])} is not valid: ${issue.message}`);
  const rule = parsed.data?.[0] as UserRule;
  try {
    compileUserPattern(plain, rule.flags);
  } catch (error) {
    throw new Error(`its pattern cannot be matched in linear time: ${messageOf(error)}`);
  }
  return rule;
}
