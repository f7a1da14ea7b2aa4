import { userInfo } from 'node:os';
import type { Command } from 'commander';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { stateDirOf } from '../../boundary/places.js';
import { DURATION, milliseconds } from '../../boundary/units.js';
import { approveDeployment } from '../../gate/deploy.js';
import { grantApproval } from '../../log/approvals.js';
import type { DecisionEntry, LogRecord } from '../../log/entries.js';
import { findRecord } from '../../log/read.js';

export function register(program: Command): void {
  program
    .command('approve')
    .description('let one asked-about command, or one queued deployment, through once')
    .argument('<id>', 'the id that the refusal gave')
    .option('--within <time>', "how long a command's approval waits to be used", '24h')
    .action((id: string, { within }: { within: string }) => {
      if (!DURATION.test(within)) throw new Failure(`--within ${within}: expected a time such as 10m or 2h`);
      const stateDir = stateDirOf(process.env);
      const record = findRecord(stateDir, id);
      const by = process.env.USER ?? userInfo().username;
      if (record?.type !== 'decision') return approveQueued(stateDir, id, by);
      const decision = record as LogRecord<DecisionEntry>;
      const { expires } = grantApproval(stateDir, decision, { by, lifetimeMs: milliseconds(within) });
      const findings = decision.rules.flatMap(({ evidence }) =>
        evidence.map(({ resolved }) => `  ${printable(resolved)}\n`),
      );
      process.stdout.write(`Approved once, in ${printable(decision.cwd)}, until ${expires}:\n${findings.join('')}`);
    });
}

function approveQueued(stateDir: string, id: string, by: string): void {
  const queued = approveDeployment(stateDir, id, by);
  if (!queued) throw new Failure(`nothing is waiting for approval under the id ${id}`);
  console.log(`Approved one deployment of ${queued.head} in ${printable(queued.repository)}. Ask to deploy it again.`);
}
