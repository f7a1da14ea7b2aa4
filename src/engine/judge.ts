import { messageOf } from '../base/failure.js';
import { appendRecord } from '../log/append.js';
import { requestDigest, takeApproval } from '../log/approvals.js';
import { retainBoundary } from '../log/boundaries.js';
import type { DecisionEntry } from '../log/entries.js';
import { decide } from '../policy/decide.js';
import type { Situation, Subject, Verdict } from '../policy/verdict.js';
import type { ShellState } from '../protect/live-facts.js';
import { tokenFinder } from '../tokens/finder.js';
import { type Checked, check } from './check.js';
import type { Guard } from './guard.js';

export interface Call {
  client?: string | null;
  /** The model's own command, when a client wrapped it in a preamble. */
  shown?: string;
  shell?: Partial<ShellState>;
  /** Puts an `ask` to a person at a terminal. Without it, an `ask` is refused at once. */
  confirm?: (verdict: Verdict) => boolean | Promise<boolean>;
  /** For an exec: the decision record of the command that it happens in. */
  parent?: string;
}

export interface Judgement extends Verdict {
  /** Whether it may go ahead: allowed, or asked about and approved. */
  permitted: boolean;
  /** The id of its decision record, which `agint-guard approve` takes. */
  record: string;
}

/** Decides, settles an `ask`, and makes the decision durable. Rejects if it cannot be logged. */
export async function judge(
  guard: Guard,
  subject: Subject,
  call: Call = {},
  checked: Checked = check(guard, subject, call.shell),
): Promise<Judgement> {
  const { stateDir } = guard.places;
  const { verdict, situation, recorded } = checked;
  const { request, approval } = verdict.decision === 'ask' ? await settleAsk(stateDir, subject, checked, call) : {};

  const entry: DecisionEntry = {
    type: 'decision',
    decision: verdict.decision,
    ...subject,
    shown: call.shown,
    rules: verdict.rules,
    request,
    approval,
    shadow: shadowVerdict(guard, subject, situation),
    parent: call.parent,
    session: guard.session,
    client: call.client ?? null,
    cwd: situation.cwd,
    profile: guard.profile,
    boundary: retainBoundary(stateDir, guard.json, guard.hash),
    tightening: guard.tightening && retainBoundary(stateDir, guard.tightening),
    places: guard.places,
    facts: recorded,
  };
  const { id: record } = appendRecord(stateDir, entry, {
    findTokens: tokenFinder(guard.boundary.hard_constraints.outbound_secrets),
  });

  return { ...verdict, permitted: verdict.decision === 'allow' || approval !== undefined, record };
}

async function settleAsk(
  stateDir: string,
  subject: Subject,
  { verdict, situation }: Checked,
  { shown, confirm }: Call,
): Promise<Pick<DecisionEntry, 'request' | 'approval'>> {
  const asking = verdict.rules.filter(({ action }) => action === 'ask');
  // A client's preamble differs on every try, so what the rules found in the whole text stands in for it.
  const findings = asking.flatMap(({ evidence }) => evidence.map(({ resolved }) => resolved));
  const asked = shown === undefined ? subject : { command: shown, arguments: findings };
  const request = requestDigest(stateDir, asked, situation.cwd, situation.profile);
  const granted = takeApproval(
    stateDir,
    request,
    asking.map(({ id }) => id),
  );
  return { request, approval: granted ?? ((await confirm?.(verdict)) ? 'terminal' : undefined) };
}

function shadowVerdict({ shadow, places }: Guard, subject: Subject, situation: Situation): DecisionEntry['shadow'] {
  if (!shadow || 'error' in shadow) return shadow;
  try {
    const { decision, rules } = decide(shadow.policy, subject, situation);
    const boundary = retainBoundary(places.stateDir, shadow.json, shadow.hash);
    return { boundary, decision, rules: rules.map(({ id }) => id) };
  } catch (error) {
    return { error: messageOf(error) };
  }
}
