import { Failure } from '../base/failure.js';
import { listed } from '../base/wording.js';
import { execute } from '../engine/execute.js';
import { openGuard } from '../engine/guard.js';
import { missingPhases, PHASES, phaseTitle } from './checks/deployment.js';
import { regressionCases } from './checks/plugins.js';
import { type Answer, no, yes } from './finding.js';
import { Ledger, type Phase, record, subjectOf } from './ledger.js';
import type { Proposal } from './proposal.js';

interface Result {
  passed: boolean;
  note?: string;
  /** The decision record of the command that was run. */
  decision?: string;
}

/** Records the result of a phase that ran elsewhere. */
export function recordPhase(proposal: Proposal, phase: Exclude<Phase, 'sandbox'>, result: Result): Answer {
  const refusal = result.passed ? outOfOrder(proposal, phase) : undefined;
  return refusal ?? save(proposal, phase, result);
}

/** Phase 2: runs the component's command in the `eval` profile. It passes if the command exits 0. */
export async function runSandboxPhase(
  proposal: Proposal,
  command: string,
  notify: (message: string) => void,
): Promise<Answer> {
  const { host, places } = proposal;
  const refusal = outOfOrder(proposal, 'sandbox');
  if (refusal) return refusal;
  requireCheckedOut(proposal);
  const env = { ...host.env, AGINT_PROFILE: 'eval', AGINT_WORKSPACE: places.workspace, AGINT_SESSION: undefined };
  const { exitCode, record: decision } = await execute(await openGuard({ cwd: host.cwd, env }), {
    source: { from: 'argument', text: Buffer.from(command) },
    stdio: ['ignore', 1, 2],
    client: 'gate',
    notify,
  });
  requireCheckedOut(proposal);
  return save(proposal, 'sandbox', { passed: exitCode === 0, note: `exit status ${exitCode}`, decision });
}

function outOfOrder(proposal: Proposal, phase: Phase): Answer | undefined {
  const [tooFewCases] = regressionCases(proposal);
  if (tooFewCases) return no(`${tooFewCases.reason} ${tooFewCases.advice}`);
  const [next] = missingPhases(proposal, new Ledger(proposal.places.stateDir));
  const isEarly = next !== undefined && PHASES.indexOf(next) < PHASES.indexOf(phase);
  return isEarly ? no(`${phaseTitle(next)} must pass first.`) : undefined;
}

/** The command runs on the work tree, so its result holds for the change only if that is what lies there. */
function requireCheckedOut({ objects, change, places }: Proposal): void {
  const different = objects.differences(change.after.id, places.workspace);
  if (different.length === 0) return;
  throw new Failure(
    `the work tree differs from the change's head in ${listed(different)}`,
    'check the head out, with no edits',
  );
}

function save({ change, places }: Proposal, phase: Phase, result: Result): Answer {
  record(places.stateDir, { type: 'gate-phase', ...subjectOf(change), phase, ...result });
  const outcome = `${phaseTitle(phase)} ${result.passed ? 'passed' : 'failed'} for ${change.id}`;
  return (result.passed ? yes : no)(result.note ? `${outcome}: ${result.note}` : `${outcome}.`);
}
