import semver from 'semver';
import { counted } from '../base/wording.js';
import { gateChecks } from '../boundary/rule-definitions.js';
import { withLogLock } from '../log/lock.js';
import { deploymentFindings } from './checks.js';
import { type GateFinding, no, type StepResult, yes } from './finding.js';
import { Ledger, type QueuedDeployment, record, subjectOf } from './ledger.js';
import { releasesOf } from './manifests.js';
import type { Proposal } from './proposal.js';

export type Deployment =
  | { outcome: 'allowed' | 'refused'; findings: GateFinding[] }
  | { outcome: 'queued'; findings: GateFinding[]; id: string };

/** An allowed deployment is counted at once, under the log's lock, so two that race cannot share the last place. */
export function requestDeployment(proposal: Proposal): Deployment {
  const { change, places } = proposal;
  const { stateDir } = places;
  const subject = subjectOf(change);
  const releases = releasesOf(change);
  return withLogLock(stateDir, () => {
    const ledger = new Ledger(stateDir);
    const findings = deploymentFindings(proposal, ledger);
    if (findings.some(({ check }) => check !== gateChecks.deploy_rate)) {
      record(stateDir, { type: 'gate-deploy-refused', ...subject, findings });
      return { outcome: 'refused', findings };
    }
    const queued = ledger.queue().find((waiting) => waiting.change === subject.change && waiting.tree === subject.tree);
    if (findings.length === 0 || queued?.approved) {
      record(stateDir, {
        type: 'gate-deploy',
        ...subject,
        releases,
        approved: queued?.approved ? queued.id : undefined,
      });
      return { outcome: 'allowed', findings: [] };
    }
    const where = { head: change.revisions.head, repository: places.workspace };
    const { id } = queued ?? record(stateDir, { type: 'gate-deploy-queued', ...subject, ...where });
    return { outcome: 'queued', findings, id };
  });
}

/** Lets a queued deployment through once. Undefined if none waits under this id. */
export function approveDeployment(stateDir: string, id: string, by: string): QueuedDeployment | undefined {
  return withLogLock(stateDir, () => {
    const queued = new Ledger(stateDir).queue().find((waiting) => waiting.id === id);
    if (queued && !queued.approved) record(stateDir, { type: 'gate-deploy-approved', of: id, by });
    return queued && { ...queued, approved: true };
  });
}

/** Whether a major version may be withdrawn: only after enough minor releases of those that replace it. */
export function retireMajor({ places: { stateDir }, constraints }: Proposal, name: string, major: number): StepResult {
  const needed = constraints.l0_change.keep_minor_releases;
  const later = new Ledger(stateDir)
    .find('gate-deploy')
    .flatMap(({ releases }) => releases)
    .filter(
      (release) => release.package === name && semver.major(release.to) > major && !semver.prerelease(release.to),
    );
  // The first line of each major version is the major release itself, whatever its number.
  const distinct = (nameOf: (version: string) => string): number => new Set(later.map(({ to }) => nameOf(to))).size;
  const majors = distinct((version) => `${semver.major(version)}`);
  const minors = distinct((version) => `${semver.major(version)}.${semver.minor(version)}`) - majors;
  const allowed = minors >= needed;
  record(stateDir, { type: 'gate-retire', package: name, major, allowed });
  if (allowed) return yes(`Version ${major} of ${name} may be retired.`);
  const state =
    majors === 0 ? 'no later major version has been deployed' : `it has had ${minors} since it was replaced`;
  return no(`Version ${major} of ${name} must stay for ${counted(needed, 'minor release')}, and ${state}.`);
}
