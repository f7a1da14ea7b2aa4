import { posix } from 'node:path';
import semver from 'semver';
import { counted, listed } from '../../base/wording.js';
import type { Objection } from '../finding.js';
import { frozenChanges } from '../frozen.js';
import { shadowedPaths, shadowStep, stepsBeforeShadow } from '../l0-path.js';
import { Ledger } from '../ledger.js';
import { isMajor, releasesOf } from '../manifests.js';
import type { Proposal } from '../proposal.js';

export async function l0Frozen(proposal: Proposal): Promise<Objection[]> {
  const { change, constraints, places } = proposal;
  const frozen = frozenChanges(proposal);
  if (frozen.length === 0) return [];
  const ledger = new Ledger(places.stateDir);
  const steps = await stepsBeforeShadow(proposal, ledger, frozen);
  const inShadow = shadowStep(ledger.shadow(change.id), constraints.l0_change.shadow_days);
  if (inShadow) steps.push(inShadow);
  return frozen
    .filter(({ redLine }) => redLine || steps.length > 0)
    .map(({ description, redLine }) => ({
      code: 'L0_FROZEN_VIOLATION',
      reason: `A frozen part is touched: ${description}.`,
      advice: redLine ? 'Take this out of the change.' : `Take this out of the change, or: ${steps.join('; ')}.`,
    }));
}

export function shadowPeriod(proposal: Proposal): Objection[] {
  const { change, constraints, places } = proposal;
  const { days } = constraints.shadow_period;
  const paths = shadowedPaths(proposal);
  if (paths.length === 0) return [];
  const shadow = new Ledger(places.stateDir).shadow(change.id);
  const step = shadowStep(shadow, days);
  if (!step) return [];
  const [code, reason] =
    shadow.state === 'failed'
      ? ['SHADOW_PERIOD_FAILED', `This change failed in shadow: ${shadow.reason}`]
      : ['SHADOW_PERIOD_REQUIRED', `A change to ${listed(paths)} must first pass ${counted(days, 'day')} in shadow.`];
  return [{ code, reason, advice: `To go on, ${step}.` }];
}

export function migrationPlan({ change, constraints }: Proposal): Objection[] {
  return releasesOf(change)
    .filter(isMajor)
    .flatMap(({ path, from, to }) => {
      const plan = posix.normalize(constraints.migration_plan.path.replaceAll('{major}', `${semver.major(to)}`));
      const besidePackage = posix.join(posix.dirname(path), plan);
      if (change.after.hasDocument(plan) || change.after.hasDocument(besidePackage)) return [];
      return {
        code: 'MIGRATION_PLAN_MISSING',
        reason: `${path} goes from ${from} to the major version ${to}, and ${plan} is missing or empty.`,
        advice: `Say in ${plan} how users move to the new version.`,
      };
    });
}
