import { isDeepStrictEqual } from 'node:util';
import { ALLOWANCES_FORMAT, type Allowance, allowancesFile, readAllowances } from '../../boundary/allowances.js';
import { appendRecord } from '../../log/append.js';
import { writeDurably } from '../../log/durable.js';
import type { AllowanceEntry } from '../../log/entries.js';
import { withLogLock } from '../../log/lock.js';

/** A credential that is allowed again takes the place of the earlier one. */
export const isSameAllowance = (one: Allowance, other: Allowance): boolean =>
  one.kind === other.kind && one.value === other.value && one.workspace === other.workspace;

/** Adds or removes an allowance, and says whether that changed anything. Nothing is widened before it is in the log. */
export function changeAllowance(
  stateDir: string,
  event: AllowanceEntry['event'],
  allowance: Allowance,
  by: string,
): boolean {
  return withLogLock(stateDir, () => {
    const before = readAllowances(stateDir);
    const others = before.filter((other) => !isSameAllowance(other, allowance));
    const allowed = event === 'add' ? [...others, allowance] : others;
    const isIdle =
      event === 'add' ? before.some((other) => isDeepStrictEqual(other, allowance)) : allowed.length === before.length;
    if (isIdle) return false;
    appendRecord<AllowanceEntry>(stateDir, { type: 'allowance', event, ...allowance, by });
    writeDurably(allowancesFile(stateDir), `${JSON.stringify({ format: ALLOWANCES_FORMAT, allowed }, null, 2)}\n`);
    return true;
  });
}
