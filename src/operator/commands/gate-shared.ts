// What the gate's commands share: how a change is named, and how findings are shown.
import type { Command } from 'commander';
import { printable } from '../../base/text.js';
import type { Range } from '../../gate/change.js';
import type { GateFinding } from '../../gate/finding.js';
import type { GateCaller } from '../../gate/host.js';
import { type Proposal, withProposal } from '../../gate/proposal.js';

export const JSON_OPTION = ['--json', 'print the result as JSON'] as const;

export const thisHost = (): GateCaller => ({ cwd: process.cwd(), env: process.env });

export function withRange(command: Command): Command {
  return command
    .option('--base <rev>', 'the revision that the change is to be merged into')
    .option('--head <rev>', 'the last revision of the change (default: HEAD)')
    .option('--staged', 'take the index as the head (--base then defaults to HEAD)');
}

/** An action on the change that the options of `withRange` name. It also gets the command's operands. */
export function changeAction<Options>(
  act: (proposal: Proposal, options: Options, operands: string[]) => unknown,
): (this: Command) => Promise<void> {
  return async function (this: Command): Promise<void> {
    const options = this.optsWithGlobals() as Options & Range;
    await withProposal(thisHost(), options, (proposal) => act(proposal, options, this.args));
  };
}

export function findingsText(findings: GateFinding[]): string {
  return findings
    .map(({ check, code, reason, advice }) => `${check} (${code})\n  ${printable(reason)}\n  ${printable(advice)}\n\n`)
    .join('');
}
