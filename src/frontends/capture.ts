import type { Readable } from 'node:stream';
import { EXIT_TIME_LIMIT } from '../base/exit-status.js';
import { type RunResult, run } from '../engine/execute.js';
import type { Guard } from '../engine/guard.js';
import type { RunningSandbox } from '../sandbox/request.js';
import { type Collected, collect } from './collect.js';

export interface CaptureOptions {
  /** The command's standard input. Without it, the command reads /dev/null. */
  input?: string | Uint8Array;
  /** Ends the command sooner than the boundary's own time limit. */
  timeoutMs?: number;
  /** Cancels the command: SIGTERM, then SIGKILL two seconds later. */
  signal?: AbortSignal;
  /** How much of each stream is kept, half from its start and half from its end. Defaults to 16 MiB. */
  maxOutputBytes?: number;
  /** Who is calling, for the log. */
  client?: string;
}

export interface CapturedRun extends RunResult {
  stdout: string;
  /** The command's own, followed by any refusal or notice of ours. */
  stderr: string;
  /** Whether output was dropped. */
  truncated: boolean;
}

const GRACE_MS = 2000;

/** Runs a command and collects its output. */
export async function runCaptured(guard: Guard, command: string, options: CaptureOptions = {}): Promise<CapturedRun> {
  const { input, timeoutMs, signal, client, maxOutputBytes = 16 * 1024 * 1024 } = options;
  signal?.throwIfAborted();
  const timers: NodeJS.Timeout[] = [];
  let notices = '';
  let stoppedBy: 'timeout' | 'caller' | undefined;
  let sandbox: RunningSandbox | undefined;
  let streams: Promise<Collected>[] = [];

  const stop = (cause: typeof stoppedBy): void => {
    stoppedBy ??= cause;
    sandbox?.signal('SIGTERM');
    timers.push(setTimeout(() => sandbox?.signal('SIGKILL'), GRACE_MS));
  };
  const cancel = (): void => stop('caller');
  const onStart = (started: RunningSandbox): void => {
    sandbox = started;
    streams = [started.stdout, started.stderr].map((stream) => collect(stream as Readable, maxOutputBytes));
    // A command may end without reading its input.
    started.stdin?.on('error', () => undefined).end(input);
    if (timeoutMs !== undefined) timers.push(setTimeout(stop, timeoutMs, 'timeout'));
    if (signal?.aborted) cancel();
    else signal?.addEventListener('abort', cancel);
  };

  try {
    const result = await run(guard, {
      source: { from: 'argument', text: Buffer.from(command) },
      stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
      client,
      onStart,
      notify: (message) => {
        notices += message;
      },
    });
    const [stdout, stderr] = await Promise.all(streams);
    if (stoppedBy === 'timeout') notices += `agint-bash: the command reached its timeout of ${timeoutMs} ms\n`;
    return {
      ...result,
      exitCode: stoppedBy === 'timeout' ? EXIT_TIME_LIMIT : result.exitCode,
      stdout: stdout?.text ?? '',
      stderr: (stderr?.text ?? '') + notices,
      truncated: Boolean(stdout?.truncated || stderr?.truncated),
    };
  } finally {
    signal?.removeEventListener('abort', cancel);
    for (const timer of timers) clearTimeout(timer);
  }
}
