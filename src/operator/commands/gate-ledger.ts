import { readFileSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { EXIT_NEEDS_PERSON, EXIT_NO, EXIT_YES } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { announce } from '../../engine/asking.js';
import { findingsBeyondApproval } from '../../gate/checks.js';
import { requestDeployment, retireMajor } from '../../gate/deploy.js';
import type { StepResult } from '../../gate/finding.js';
import { Ledger } from '../../gate/ledger.js';
import { recordPhase, runSandboxPhase } from '../../gate/phases.js';
import { type Proposal, withProposal } from '../../gate/proposal.js';
import { signStatement, statementOf } from '../../gate/signatures.js';
import { type Status, statusOf } from '../../gate/status.js';
import { addSignature, failShadow, markChange, passShadow, startShadow } from '../../gate/steps.js';
import { commandOf } from '../words.js';
import { changeAction, findingsText, JSON_OPTION, thisHost, withRange } from './gate-shared.js';

type Step<Options> = (proposal: Proposal, options: Options, operands: string[]) => StepResult | Promise<StepResult>;

const DEPLOYMENT_EXITS = { allowed: EXIT_YES, refused: EXIT_NO, queued: EXIT_NEEDS_PERSON };

export function registerLedgerCommands(gate: Command): void {
  gate.hook('preSubcommand', () => {
    // The real ledger is out of reach there in any case. This keeps a step from seeming to succeed.
    if (process.env.AGINT_SANDBOX)
      throw new Failure('the ledger is not in the sandbox', 'ask the operator to run this');
  });
  registerApproval(gate);
  registerShadow(gate.command('shadow').description('start or end a shadow period'));
  registerPhases(gate.command('phase').description('run or record a phase of the evaluation'));
  registerDeployment(gate);
}

function onChange(parent: Command, name: string, description: string): Command {
  return withRange(parent.command(name).description(description));
}

function step<Options>(take: Step<Options>): (this: Command) => Promise<void> {
  return changeAction<Options>(async (proposal, ...given) => report(await take(nonEmpty(proposal), ...given)));
}

/** For a step that people will wait on: it first says what would fail the change all the same. */
function afterWarning<Options>(take: Step<Options>): Step<Options> {
  return async (proposal, ...given) => {
    const findings = await findingsBeyondApproval(proposal);
    if (findings.length > 0) {
      console.log(
        `${findingsText(findings)}For these reasons the change would still fail the gate after its shadow period. ` +
          'Mend them first: an edit makes a new change, whose signatures and shadow period start afresh.',
      );
    }
    return take(proposal, ...given);
  };
}

/** An empty range passes every check, whatever its head holds. */
function nonEmpty(proposal: Proposal): Proposal {
  if (proposal.change.files.length > 0) return proposal;
  throw new Failure(
    'the head adds nothing to the base',
    'for a change that is merged, give the revision before it as --base',
  );
}

function report({ yes, message }: StepResult): void {
  console.log(printable(message));
  process.exitCode = yes ? EXIT_YES : EXIT_NO;
}

function registerApproval(gate: Command): void {
  onChange(gate, 'mark', 'mark a change to a frozen part as an L0 change')
    .requiredOption('--reason <text>', 'why the frozen part must change')
    .action(step<{ reason: string }>(afterWarning((proposal, { reason }) => markChange(proposal, reason))));
  onChange(gate, 'statement', 'print the text to sign, for signing on another machine').action(
    changeAction((proposal) => process.stdout.write(statementOf(proposal))),
  );
  onChange(gate, 'sign', 'approve an L0 change with an SSH signature')
    .option('--key <file>', 'sign with this key')
    .addOption(new Option('--signature <file>', 'hand in a signature over the statement').conflicts('key'))
    .action(
      step<{ key?: string; signature?: string }>((proposal, { key, signature }) => {
        if (key !== undefined) return addSignature(proposal, () => signStatement(proposal, key));
        if (signature !== undefined) return addSignature(proposal, () => readFileSync(signature, 'utf8'));
        throw new Failure('there is nothing to sign with', 'give --key FILE or --signature FILE');
      }),
    );
}

function registerShadow(shadow: Command): void {
  onChange(shadow, 'start', 'start the shadow period').action(step(afterWarning(startShadow)));
  onChange(shadow, 'pass', 'end a shadow period that has lasted long enough').action(step(passShadow));
  onChange(shadow, 'fail', 'end the shadow period as a failure, and write it to failure-patterns')
    .requiredOption('--reason <text>', 'what went wrong')
    .action(step<{ reason: string }>((proposal, { reason }) => failShadow(proposal, reason)));
}

function registerPhases(phase: Command): void {
  const recorded = (name: 'static' | 'integration', description: string): Command =>
    onChange(phase, name, description)
      .addOption(new Option('--result <result>', 'how it went').choices(['pass', 'fail']).makeOptionMandatory())
      .option('--note <text>', 'what was run, or where its report is')
      .action(
        step<{ result: string; note?: string }>((proposal, { result, note }) =>
          recordPhase(proposal, name, { passed: result === 'pass', note }),
        ),
      );
  recorded('static', 'record phase 1');
  onChange(phase, 'sandbox', "run phase 2: the component's command, in the eval profile")
    .argument('[command...]', "a program and its arguments, or one argument of bash source (default: the boundary's)")
    .action(
      step((proposal, _, words) =>
        runSandboxPhase(proposal, words.length > 0 ? commandOf(words) : undefined, (message) =>
          process.stderr.write(message),
        ),
      ),
    );
  recorded('integration', 'record phase 3');
}

function registerDeployment(gate: Command): void {
  onChange(gate, 'deploy', 'ask to roll a change out; a yes counts as a deployment')
    .option(...JSON_OPTION)
    .action(changeAction(deploy));
  onChange(gate, 'status', 'show what the ledger holds about a change')
    .option(...JSON_OPTION)
    .action(
      changeAction<{ json?: boolean }>(async (proposal, { json }) => {
        const status = await statusOf(proposal);
        console.log(json ? JSON.stringify(status) : statusText(status));
      }),
    );
  gate
    .command('queue')
    .description('list the deployments that wait for a person')
    .option(...JSON_OPTION)
    .action((_, command: Command) => showQueue(command.optsWithGlobals()));
  gate
    .command('retire')
    .description('ask to withdraw a major version that has been replaced')
    .argument('<package>', 'the name in its package.json')
    .argument('<major>', 'the major version')
    .action(async (name: string, major: string) => {
      if (!/^\d+$/.test(major)) throw new Failure(`"${major}" is not a major version`, 'give a number, such as 1');
      report(
        await withProposal(thisHost(), { base: 'HEAD' }, (proposal) => retireMajor(proposal, name, Number(major))),
      );
    });
}

async function deploy(proposal: Proposal, { json }: { json?: boolean }): Promise<void> {
  const deployment = requestDeployment(nonEmpty(proposal));
  const next = deployment.outcome === 'queued' ? ` To let it through: agint-guard approve ${deployment.id}` : '';
  const text = `${findingsText(deployment.findings)}The deployment of ${proposal.change.id} is ${deployment.outcome}.`;
  console.log(json ? JSON.stringify(deployment) : text + next);
  process.exitCode = DEPLOYMENT_EXITS[deployment.outcome];
  if (deployment.outcome !== 'queued') return;
  const { boundary, places, host, change } = proposal;
  const question = { id: deployment.id, kind: 'deployment', text: `deploy ${change.revisions.head}` } as const;
  await announce({ boundary, places, env: host.env }, question, { notify: (message) => process.stderr.write(message) });
}

function showQueue({ json }: { json?: boolean }): void {
  const queue = new Ledger(stateDirOf(process.env)).queue();
  const lines = queue.map(({ id, time, approved, head, repository }) =>
    [id, time, approved ? 'approved' : 'waiting ', head.slice(0, 12), printable(repository)].join('  '),
  );
  console.log(json ? JSON.stringify({ queue }) : lines.join('\n') || 'No deployment is waiting.');
}

function statusText(status: Status): string {
  const { shadow, automaticDeployments: automatic } = status;
  const forFrozen = {
    frozen: status.frozen.join('; '),
    marked: status.marked ?? 'no',
    signed: status.signers.join(', '),
  };
  const rows = {
    change: status.change,
    gate: status.gate,
    ...(status.frozen.length > 0 && forFrozen),
    shadow:
      shadow.state === 'none'
        ? ''
        : `${shadow.state}, ${Math.floor(shadow.days * 10) / 10} days from ${shadow.started}`,
    ...status.phases,
    deployed: status.deployed.join(', '),
    automatic: `${automatic.used} of ${automatic.limit} deployments in the last ${automatic.days} days`,
  };
  return Object.entries(rows)
    .map(([name, value]) => `${name.padEnd(13)}${printable(value) || 'no'}`)
    .join('\n');
}
