import data from '../../rules/constraints.yaml';
import type { Constraints, UserRule } from './schema.js';

export interface RuleDefinition {
  id: string;
  code: string;
  constraint?: keyof Constraints;
  red_line?: boolean;
  added_paths?: string[];
  /** Left out, it denies. */
  action?: UserRule['action'];
  reason: string;
  advice: string;
  examples?: UserRule['examples'];
}

const definitions = data as { rules: RuleDefinition[]; gate_checks: Record<string, string> };

export const ruleDefinitions: readonly RuleDefinition[] = definitions.rules;

/** The gate's check for each constraint on changes. */
export const gateChecks: Readonly<Record<string, string>> = definitions.gate_checks;
