// The library: the same check and run as the programs.

import { check as checkWith } from './engine/check.js';
import { type GuardOptions, openGuard } from './engine/guard.js';
import { withReachedFiles } from './engine/tool-paths.js';
import { type CapturedRun, type CaptureOptions, runCaptured } from './frontends/capture.js';
import type { ToolSubject, Verdict } from './policy/verdict.js';

export { Failure } from './base/failure.js';
export type { Decision, Evidence, RuleMatch, ToolSubject as ToolCall, Verdict } from './policy/verdict.js';

export type CheckOptions = GuardOptions;
export type RunOptions = GuardOptions & CaptureOptions;
export type RunResult = CapturedRun;

/** The verdict on a command or on another tool's call. Runs nothing and logs nothing. */
export async function check(subject: string | ToolSubject, options: CheckOptions = {}): Promise<Verdict> {
  const guard = await openGuard(options);
  return checkWith(guard, typeof subject === 'string' ? { command: subject } : withReachedFiles(guard, subject))
    .verdict;
}

/** Judges, logs and runs a command. A refusal resolves with exit code 126; a failure of ours rejects. */
export async function run(command: string, options: RunOptions = {}): Promise<RunResult> {
  return runCaptured(await openGuard(options), command, { client: 'library', ...options });
}
