// The proxy's ask before a DELETE that would carry a lent credential. It is judged as a tool's call, so it can be
// approved, waited for, replayed and turned off like any other.
import { isRemoteRule } from '../../boundary/rule-definitions.js';
import { type DecisionEntry, isDecision, type LogRecord, workspaceOf } from '../../log/entries.js';
import { logLines } from '../../log/lines.js';
import { recordsOf } from '../../log/read.js';
import { seekTime } from '../../log/seek.js';
import { PROXY_DELETE } from '../../policy/verdict.js';
import type { Waiter } from '../asking.js';
import { check } from '../check.js';
import { type Guard, type GuardOptions, openGuard } from '../guard.js';
import { judge } from '../judge.js';
import { refusalMessage } from '../messages.js';

const LOOK_BACK_MS = 3_600_000;

/** `of` is the command's decision, unless the network serves many commands. */
export async function mayDelete(
  url: string,
  where: GuardOptions,
  of: string | undefined,
  waiter: Waiter,
): Promise<boolean> {
  const guard = await openGuard(where);
  const subject = { tool: PROXY_DELETE, input: { url } };
  const checked = check(guard, subject);
  const { parent, isApproved } = newestCommand(guard, of);
  const isSettled = checked.verdict.rules.every(({ id }) => isApproved && isRemoteRule(id));
  if (isSettled) return true;
  const judgement = await judge(guard, subject, { ...waiter, parent }, checked);
  if (!judgement.permitted) waiter.notify?.(refusalMessage(judgement));
  return judgement.permitted;
}

/** A command that was approved to destroy something is not asked about again for its requests, until it ends. */
function newestCommand({ places, session }: Guard, of: string | undefined): { parent?: string; isApproved: boolean } {
  const since = seekTime(places.stateDir, new Date(Date.now() - LOOK_BACK_MS).toISOString());
  let [parent, isApproved] = [of, false];
  for (const record of recordsOf(logLines(places.stateDir, since), { types: ['decision', 'outcome'] })) {
    if (!isDecision(record)) isApproved &&= Object(record).of !== parent;
    else if (!('tool' in record)) {
      const isOurs =
        !of && 'command' in record && record.session === session && workspaceOf(record) === places.workspace;
      if (isOurs && (record.decision === 'allow' || record.approval)) [parent, isApproved] = [record.id, false];
      isApproved ||= (record.parent ?? record.id) === parent && approvesDestruction(record);
    }
  }
  return { parent, isApproved };
}

function approvesDestruction({ approval, rules }: LogRecord<DecisionEntry>): boolean {
  return approval !== undefined && rules.some(({ id }) => isRemoteRule(id));
}
