// Logging a call's verdict, and turning it into the hook's answer.

import { Failure } from '../base/failure.js';
import { type Checked, check } from '../engine/check.js';
import type { Guard } from '../engine/guard.js';
import { journalTool } from '../engine/journaling.js';
import { judge } from '../engine/judge.js';
import { advisoryMessage, refusalMessage } from '../engine/messages.js';
import { ROUTE_RULE, type Subject } from '../policy/verdict.js';
import { type Client, TRAITS } from './client.js';
import type { HookAnswer, ToolCall } from './hook-messages.js';
import { isShellSilent } from './hook-shell.js';
import type { RouteFiles } from './route.js';

/** A call, with all that is settled before it is looked at. */
export interface HookCall {
  client: Client;
  parent: number;
  guard: Guard;
  call: ToolCall;
  /** Undefined if `setup` was not run. */
  files: RouteFiles | undefined;
}

/** A failure that has its decision record already. */
export class LoggedRefusal extends Failure {}

export async function judgeAndAnswer(hookCall: HookCall, subject: Subject, checked?: Checked): Promise<HookAnswer> {
  const { guard, client, call } = hookCall;
  const judgement = await judge(guard, subject, { client }, checked);
  const canAsk = TRAITS[client].asks && call.message.permission_mode !== 'bypassPermissions';
  const asks = judgement.decision === 'ask' && canAsk && (await isShellSilent(hookCall.parent, hookCall.files));
  const mayRun = judgement.permitted || asks;
  const notes = mayRun && 'tool' in subject ? journalTool(guard, subject, judgement.record) : '';
  if (judgement.permitted) return { action: 'pass', advice: advisoryMessage(judgement) + notes };
  return { action: asks ? 'ask' : 'deny', reason: refusalMessage(judgement).trimEnd() };
}

/** Logs a denial that comes from how the client is routed, and not from the boundary. */
export async function logRefusal(
  { guard, client }: HookCall,
  subject: Subject,
  reason: string,
  advice: string,
): Promise<void> {
  const rule = { id: ROUTE_RULE, code: 'CLIENT_ROUTE', action: 'deny' as const, reason, advice, evidence: [] };
  await judge(guard, subject, { client }, { ...check(guard, subject), verdict: { decision: 'deny', rules: [rule] } });
}

export async function refuse(hookCall: HookCall, subject: Subject, problem: string, fix: string): Promise<never> {
  await logRefusal(hookCall, subject, problem, fix);
  throw new LoggedRefusal(problem, fix);
}
