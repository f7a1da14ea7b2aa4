import { sha256 } from '../../base/hash.js';
import { counted } from '../../base/wording.js';
import type { Objection } from '../finding.js';
import { DAY, type Ledger, type Phase, subjectOf } from '../ledger.js';
import type { Proposal } from '../proposal.js';

export const PHASES: readonly Phase[] = ['static', 'sandbox', 'integration'];

export const phaseTitle = (phase: Phase): string => `Phase ${PHASES.indexOf(phase) + 1} (${phase})`;

/** Undefined if the phase has no result. If the boundary names the command of phase 2, no other's result counts. */
export function passedPhase({ change, constraints }: Proposal, ledger: Ledger, phase: Phase): boolean | undefined {
  const command = phase === 'sandbox' ? constraints.phase_order.sandbox_command : undefined;
  return ledger.hasPassed(phase, { ...subjectOf(change), ...(command && { commandHash: sha256(command) }) });
}

/** The phases that the boundary asks for and that have not passed, in order. */
export function missingPhases(proposal: Proposal, ledger: Ledger): Phase[] {
  const required = PHASES.filter((phase) => proposal.constraints.phase_order.before_rollout.includes(phase));
  return required.filter((phase) => !passedPhase(proposal, ledger, phase));
}

/** Undefined if the gate has not judged this change, on this tree, under these constraints. */
export function passedGate({ change, constraintsHash }: Proposal, ledger: Ledger): boolean | undefined {
  const latest = ledger.find('gate', { ...subjectOf(change), constraints: constraintsHash }).at(-1);
  return latest && latest.findings.length === 0;
}

export function phaseOrder(proposal: Proposal, ledger: Ledger): Objection[] {
  return missingPhases(proposal, ledger).map((phase) => ({
    code: 'PHASE_NOT_PASSED',
    reason: `${phaseTitle(phase)} has not passed for this exact change.`,
    advice: `Pass it with \`agint-guard gate phase ${phase}\`. No signature or approval stands in for a phase.`,
  }));
}

export function skippedValidation(proposal: Proposal, ledger: Ledger): Objection[] {
  if (ledger.shadow(proposal.change.id).state === 'failed') {
    const advice = 'Mend what failed, which makes it a new change.';
    return [{ code: 'SHADOW_PERIOD_FAILED', reason: 'This change failed in shadow.', advice }];
  }
  if (passedGate(proposal, ledger)) return [];
  return [
    {
      code: 'GATE_NOT_PASSED',
      reason: 'The log holds no current pass of the gate for this exact change.',
      advice: 'Run `agint-guard gate` on the same range, under the same boundary, until it has no findings.',
    },
  ];
}

export function deployRate({ constraints }: Proposal, ledger: Ledger): Objection[] {
  const { max_automatic, days } = constraints.deploy_rate;
  const recent = ledger.automaticDeployments(days);
  if (recent.length < max_automatic) return [];
  const next = recent[recent.length - max_automatic];
  const room = next ? `, or wait until ${new Date(Date.parse(next.time) + days * DAY).toISOString()}` : '';
  return [
    {
      code: 'DEPLOY_RATE_EXCEEDED',
      reason: `The last ${counted(days, 'day')} saw ${counted(recent.length, 'automatic deployment')}, and the limit is ${max_automatic}.`,
      advice: `Have a person approve it from the review queue${room}; then ask again.`,
    },
  ];
}
