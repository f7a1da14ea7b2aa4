import { EXIT_DENIED } from '../base/exit-status.js';
import { messageOf } from '../base/failure.js';
import { requireUsableWorkspace } from '../boundary/places.js';
import type { CommandSubject } from '../policy/verdict.js';
import type { BashProgram, RunningSandbox, SandboxOutcome, SandboxRequest } from '../sandbox/request.js';
import { insideOf } from './check.js';
import type { Guard } from './guard.js';
import { encodingHint, failureHints } from './hints.js';
import { type Call, type Judgement, judge } from './judge.js';
import { advisoryMessage, outcomeMessage, refusalMessage } from './messages.js';
import { cancellable, exitCodeOf, outcomeLogger } from './outcome.js';
import { startConfined } from './start.js';
import { execSupervisor } from './supervise.js';

export interface RunRequest extends Call, Pick<SandboxRequest, 'stdio'> {
  readOnly?: boolean;
  /** The very bytes that are judged and run. */
  source: Extract<BashProgram['source'], { text: Uint8Array }>;
  /** Bash's options as it is given them, and those that they turn on, by their long names. */
  options?: { words: string[]; enabled: string[] };
  /** $0, $1 and so on. */
  arguments?: string[];
  /** Receives what we have to say beside the command's own output. */
  notify(message: string): void;
  onStart?(sandbox: RunningSandbox): void;
}

export interface RunResult extends Judgement {
  /** What `$?` would be. */
  exitCode: number;
  /** The signal that ended bash. */
  signal: NodeJS.Signals | null;
  limit?: SandboxOutcome['limit'];
}

/** The whole product: decide, log, run, log the outcome. If this throws, the command did not run unconfined. */
export async function run(guard: Guard, request: RunRequest): Promise<RunResult> {
  const { client, notify } = request;
  requireUsableWorkspace(guard.places);

  const subject = subjectOf(request);
  const judgement = judge(guard, subject, request);
  notify(encodingHint(subject));
  if (!judgement.permitted) {
    notify(refusalMessage(judgement, request.shown));
    return { ...judgement, exitCode: EXIT_DENIED, signal: null };
  }
  notify(advisoryMessage(judgement));

  const logOutcome = outcomeLogger(guard, judgement, notify);
  try {
    const plan = sandboxRequest(guard, request, judgement);
    const sandbox = cancellable(await startConfined(guard, plan, { command: judgement, client, notify }));
    request.onStart?.(sandbox);
    const outcome = await sandbox.finished;
    logOutcome(outcome);
    notify(outcomeMessage(outcome, guard.profile));
    if (outcome.status) notify(failureHints(guard, subject));
    const { limit, signal } = outcome;
    return { ...judgement, exitCode: exitCodeOf(outcome, sandbox.cancelledBy), signal: limit ? null : signal, limit };
  } catch (error) {
    logOutcome({ status: null, signal: null, programs: [], execCount: 0, error: messageOf(error) });
    throw error;
  }
}

function sandboxRequest(guard: Guard, request: RunRequest, judgement: Judgement): SandboxRequest {
  const { boundary, places, profile, cwd } = guard;
  const { source, stdio, readOnly, notify } = request;
  return {
    ...{ boundary, places, profile, cwd, stdio, readOnly },
    env: insideOf(guard).variables,
    hostEnv: guard.env,
    program: { source, options: request.options?.words ?? [], arguments: request.arguments ?? [] },
    superviseExec: execSupervisor(guard, judgement, request, notify),
  };
}

function subjectOf({ source, options, arguments: given }: RunRequest): CommandSubject {
  return {
    command: Buffer.from(source.text).toString(),
    arguments: given?.length ? given : undefined,
    options: options?.enabled.length ? options.enabled : undefined,
  };
}
