import { gateChecks } from '../boundary/rule-definitions.js';
import type { Constraints } from '../boundary/schema.js';
import { l0Frozen, migrationPlan, shadowPeriod } from './checks/approvals.js';
import { dependencyAudit } from './checks/dependencies.js';
import { deployRate, phaseOrder, skippedValidation } from './checks/deployment.js';
import { pluginContract, regressionCases } from './checks/plugins.js';
import { redLines } from './checks/red-lines.js';
import { changeSize } from './checks/size.js';
import type { GateFinding, Objection } from './finding.js';
import { type Ledger, record, subjectOf } from './ledger.js';
import type { Proposal } from './proposal.js';

interface Check {
  /** The key of `hard_constraints` that it enforces. rules/constraints.yaml gives the check its name. */
  constraint: keyof Constraints;
  ofChange?(proposal: Proposal): Objection[] | Promise<Objection[]>;
  ofDeployment?(proposal: Proposal, ledger: Ledger): Objection[];
}

export const checks: readonly Check[] = [
  { constraint: 'change_size', ofChange: changeSize },
  { constraint: 'dependency_audit', ofChange: dependencyAudit },
  { constraint: 'plugin_contract', ofChange: pluginContract },
  { constraint: 'regression_cases', ofChange: regressionCases },
  { constraint: 'l0_change', ofChange: l0Frozen },
  { constraint: 'shadow_period', ofChange: shadowPeriod },
  { constraint: 'migration_plan', ofChange: migrationPlan },
  { constraint: 'deploy_rate', ofDeployment: deployRate },
  { constraint: 'phase_order', ofDeployment: phaseOrder },
  { constraint: 'red_lines', ofChange: redLines, ofDeployment: skippedValidation },
];

function findingsOf({ constraint }: Check, objections: Objection[] = []): GateFinding[] {
  return objections.map((objection) => ({ check: `${gateChecks[constraint]}`, ...objection }));
}

async function changeFindings(proposal: Proposal, selected: readonly Check[]): Promise<GateFinding[]> {
  const findings: GateFinding[] = [];
  for (const check of selected) findings.push(...findingsOf(check, await check.ofChange?.(proposal)));
  return findings;
}

/** The findings that signatures and a shadow period would leave standing. */
export function findingsBeyondApproval(proposal: Proposal): Promise<GateFinding[]> {
  const others = checks.filter(({ constraint }) => constraint !== 'l0_change' && constraint !== 'shadow_period');
  return changeFindings(proposal, others);
}

/** Runs every check of a change, and records the result. */
export async function judgeChange(proposal: Proposal): Promise<GateFinding[]> {
  const { change, constraintsHash: constraints, places } = proposal;
  const findings = await changeFindings(proposal, checks);
  record(places.stateDir, { type: 'gate', ...subjectOf(change), ...change.revisions, constraints, findings });
  return findings;
}

export function deploymentFindings(proposal: Proposal, ledger: Ledger): GateFinding[] {
  return checks.flatMap((check) => findingsOf(check, check.ofDeployment?.(proposal, ledger)));
}
