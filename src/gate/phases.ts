import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { listed } from '../base/wording.js';
import { execute } from '../engine/execute.js';
import { openGuard } from '../engine/guard.js';
import { missingPhases, PHASES, phaseTitle } from './checks/deployment.js';
import { regressionCases } from './checks/plugins.js';
import { no, type StepResult, yes } from './finding.js';
import { Ledger, type Phase, record, subjectOf } from './ledger.js';
import type { Proposal } from './proposal.js';

const COMMAND_KEY = 'hard_constraints.phase_order.sandbox_command';

interface Result {
  passed: boolean;
  note?: string;
  /** The decision record of the command that was run. */
  decision?: string;
  /** A hash, since the log would redact a token in the text. */
  commandHash?: string;
}

/** Records the result of a phase that ran elsewhere. */
export function recordPhase(proposal: Proposal, phase: Exclude<Phase, 'sandbox'>, result: Result): StepResult {
  const refusal = result.passed ? outOfOrder(proposal, phase) : undefined;
  return refusal ?? save(proposal, phase, result);
}

/** Phase 2: runs the component's command in the `eval` profile. It passes if the command exits 0. */
export async function runSandboxPhase(
  proposal: Proposal,
  given: string | undefined,
  notify: (message: string) => void,
): Promise<StepResult> {
  const { host, places } = proposal;
  const named = proposal.constraints.phase_order.sandbox_command;
  const command = named ?? given;
  if (command === undefined) {
    throw new Failure('phase 2 has no command', `name it in the boundary as ${COMMAND_KEY}, or give it after --`);
  }
  if (given !== undefined && given !== command) {
    return no(`Only the boundary's command counts for phase 2. To run it, give none: it is \`${command}\`.`);
  }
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
  if (named === undefined && exitCode === 0) {
    notify(
      `agint-guard: note: Any command that exits 0 passes phase 2, until the boundary names one as ${COMMAND_KEY}.\n`,
    );
  }
  const note = `exit status ${exitCode}`;
  return save(proposal, 'sandbox', { passed: exitCode === 0, note, decision, commandHash: sha256(command) });
}

function outOfOrder(proposal: Proposal, phase: Phase): StepResult | undefined {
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

function save({ change, places }: Proposal, phase: Phase, result: Result): StepResult {
  record(places.stateDir, { type: 'gate-phase', ...subjectOf(change), phase, ...result });
  const outcome = `${phaseTitle(phase)} ${result.passed ? 'passed' : 'failed'} for ${change.id}`;
  return (result.passed ? yes : no)(result.note ? `${outcome}: ${result.note}` : `${outcome}.`);
}
