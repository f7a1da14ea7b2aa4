import { constants } from 'node:os';
import { messageOf } from '../base/failure.js';
import { requireUsableWorkspace } from '../boundary/places.js';
import { appendRecord } from '../log/append.js';
import type { OutcomeEntry } from '../log/entries.js';
import type { CommandSubject } from '../policy/verdict.js';
import type { BashProgram, RunningSandbox, SandboxOutcome, SandboxRequest } from '../sandbox/request.js';
import { startSandbox } from '../sandbox/start.js';
import { insideOf } from './check.js';
import type { Guard } from './guard.js';
import { type Call, type Judgement, judge } from './judge.js';
import { advisoryMessage, failureMessage, outcomeMessage, refusalMessage } from './messages.js';
import { execSupervisor } from './supervise.js';

export const EXIT_TIME_LIMIT = 124;
export const EXIT_FAILURE = 125;
export const EXIT_DENIED = 126;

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
  const { boundary, places, profile, cwd } = guard;
  const { source, stdio, readOnly, notify } = request;
  requireUsableWorkspace(places);

  const judgement = judge(guard, subjectOf(request), request);
  if (!judgement.permitted) {
    notify(refusalMessage(judgement, request.shown));
    return { ...judgement, exitCode: EXIT_DENIED, signal: null };
  }
  notify(advisoryMessage(judgement));

  const logOutcome = outcomeLogger(guard, judgement, notify);
  try {
    const sandbox = await startSandbox({
      ...{ boundary, places, profile, cwd, stdio, readOnly },
      env: insideOf(guard).variables,
      hostEnv: guard.env,
      program: { source, options: request.options?.words ?? [], arguments: request.arguments ?? [] },
      superviseExec: execSupervisor(guard, judgement, request, notify),
    });
    request.onStart?.(sandbox);
    const outcome = await sandbox.finished;
    logOutcome(outcome);
    notify(outcomeMessage(outcome, profile));
    const { limit } = outcome;
    return { ...judgement, exitCode: exitCodeOf(outcome), signal: limit ? null : outcome.signal, limit };
  } catch (error) {
    logOutcome({ status: null, signal: null, programs: [], execCount: 0, error: messageOf(error) });
    throw error;
  }
}

function subjectOf({ source, options, arguments: given }: RunRequest): CommandSubject {
  return {
    command: Buffer.from(source.text).toString(),
    arguments: given?.length ? given : undefined,
    options: options?.enabled.length ? options.enabled : undefined,
  };
}

function exitCodeOf({ status, signal, limit }: SandboxOutcome): number {
  if (limit?.name === 'time') return EXIT_TIME_LIMIT;
  return status ?? 128 + constants.signals[signal ?? 'SIGKILL'];
}

/** Starts a command's clock. The function that it returns writes the outcome record. */
export function outcomeLogger(
  { places }: Guard,
  { record }: Judgement,
  notify: (message: string) => void,
): (outcome: Omit<OutcomeEntry, 'type' | 'of' | 'durationMs'>) => void {
  const started = Date.now();
  return ({ status, signal, limit, programs, execCount, error }) => {
    const durationMs = Date.now() - started;
    const entry: OutcomeEntry = {
      type: 'outcome',
      of: record,
      status,
      signal,
      durationMs,
      limit,
      programs,
      execCount,
      error,
    };
    try {
      appendRecord(places.stateDir, entry);
    } catch (failure) {
      // The command has run, so its own status must stand: 125 would say that it had not.
      notify(failureMessage('agint-bash', failure));
    }
  };
}
