// The steps that a change to a frozen part must take (mark, signatures, shadow period), and which are left.
import { counted } from '../base/wording.js';
import { touchedEntries } from './change.js';
import type { FrozenChange } from './frozen.js';
import { DAY, type Ledger, type Shadow } from './ledger.js';
import { fieldsOf, filesAbove, isMajor, releasesOf, versionOf } from './manifests.js';
import { coveredBy, type Proposal } from './proposal.js';
import { signerOf } from './signatures.js';

/** The files of the change that must spend time in shadow. */
export function shadowedPaths(proposal: Proposal): string[] {
  const isShadowed = coveredBy(proposal, proposal.constraints.shadow_period.paths);
  const entries = touchedEntries(proposal.change).filter(isShadowed);
  return [...new Set(entries.map(({ path }) => path))];
}

/** Signatures are verified afresh, so one by a key that has since been removed no longer counts. */
export async function signersOf(proposal: Proposal, ledger: Ledger): Promise<string[]> {
  const signers = new Set<string>();
  for (const { signature } of ledger.find('gate-signature', { change: proposal.change.id })) {
    const signer = await signerOf(proposal, Buffer.from(signature, 'hex').toString());
    if (signer !== undefined) signers.add(signer);
  }
  return [...signers];
}

/** What is left to do before the shadow period can start. */
export async function stepsBeforeShadow(proposal: Proposal, ledger: Ledger, frozen: FrozenChange[]): Promise<string[]> {
  const { change, constraints } = proposal;
  const { owner, delegates } = constraints.l0_change;
  const steps = missingMajorVersions(proposal, frozen);
  if (ledger.find('gate-mark', { change: change.id }).length === 0) {
    steps.push('mark it as an L0 change (`agint-guard gate mark`)');
  }
  const signers = await signersOf(proposal, ledger);
  if (!signers.includes(owner)) steps.push(`have the owner, "${owner}", sign it (\`agint-guard gate sign\`)`);
  if (signers.every((signer) => signer === owner)) {
    const who = delegates.join(' or ') || 'l0_change.delegates names none yet';
    steps.push(`have a delegate sign it (${who})`);
  }
  return steps;
}

function missingMajorVersions({ change }: Proposal, frozen: FrozenChange[]): string[] {
  const { before, after } = change;
  const majors = releasesOf(change).filter(isMajor);
  const steps = frozen.flatMap(({ path }) => {
    const isVersioned = (file: string): boolean => versionOf(fieldsOf(before.json(file))) !== undefined;
    const manifest = filesAbove(after, path, 'package.json').find(isVersioned);
    if (!manifest) return `in an earlier change, give ${path} a package.json with a version`;
    return majors.some((release) => release.path === manifest) ? [] : `raise the major version in ${manifest}`;
  });
  return [...new Set(steps)];
}

/** What is left to do about the shadow period, if anything. */
export function shadowStep(shadow: Shadow, days: number): string | undefined {
  if (shadow.state === 'failed') return 'mend what failed in shadow, which makes it a new change';
  if (shadow.state === 'passed' && shadow.days >= days) return undefined;
  if (shadow.state !== 'running')
    return `keep it in shadow for ${counted(days, 'day')} (\`agint-guard gate shadow start\`)`;
  const due = new Date(Date.parse(shadow.started) + days * DAY).toISOString();
  return `end its shadow period, not before ${due} (\`agint-guard gate shadow pass\`)`;
}
