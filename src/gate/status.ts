import { PHASES, passedGate, passedPhase } from './checks/deployment.js';
import { frozenChanges } from './frozen.js';
import { signersOf } from './l0-path.js';
import { Ledger, type Shadow, subjectOf } from './ledger.js';
import type { Proposal } from './proposal.js';

type Result = 'passed' | 'failed' | 'not run';

/** What the ledger holds about one change. */
export interface Status {
  change: string;
  gate: Result;
  frozen: string[];
  /** The reason that it was marked with. */
  marked: string | null;
  signers: string[];
  shadow: Shadow;
  phases: Record<string, Result>;
  deployed: string[];
  automaticDeployments: { used: number; limit: number; days: number };
}

const resultOf = (passed: boolean | undefined): Result =>
  passed === undefined ? 'not run' : passed ? 'passed' : 'failed';

export async function statusOf(proposal: Proposal): Promise<Status> {
  const { change, constraints, places } = proposal;
  const { max_automatic, days } = constraints.deploy_rate;
  const ledger = new Ledger(places.stateDir);
  return {
    change: change.id,
    gate: resultOf(passedGate(proposal, ledger)),
    frozen: frozenChanges(proposal).map(({ description }) => description),
    marked: ledger.find('gate-mark', { change: change.id }).at(-1)?.reason ?? null,
    signers: await signersOf(proposal, ledger),
    shadow: ledger.shadow(change.id),
    phases: Object.fromEntries(PHASES.map((phase) => [phase, resultOf(passedPhase(proposal, ledger, phase))])),
    deployed: ledger.find('gate-deploy', subjectOf(change)).map(({ time }) => time),
    automaticDeployments: { used: ledger.automaticDeployments(days).length, limit: max_automatic, days },
  };
}
