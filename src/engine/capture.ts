// For the library and MCP: a command's streams as strings.
import { constants } from 'node:buffer';
import type { Readable } from 'node:stream';
import { type Collected, collect } from './collect.js';
import { execute, type Result } from './execute.js';
import type { Guard } from './guard.js';

export interface CaptureOptions {
  /** The command's standard input. Without it, the command reads /dev/null. */
  input?: string | Uint8Array;
  /** Ends the command sooner than the boundary's own time limit. */
  timeoutMs?: number;
  /** Cancels the command: SIGTERM, then SIGKILL two seconds later. */
  signal?: AbortSignal;
  /** How much of each stream is kept, half from its start and half from its end: 16 MiB, and at most about 511 MiB. */
  maxOutputBytes?: number;
  /** Who is calling, for the log. */
  client?: string;
}

export interface CapturedRun extends Result {
  stdout: string;
  /** The command's own, followed by any refusal or notice of ours. */
  stderr: string;
  /** Whether output was dropped. */
  truncated: boolean;
}

/** A string holds no more, with room left for our notices. */
const MOST_OUTPUT_BYTES = constants.MAX_STRING_LENGTH - 2 ** 20;

export async function runCaptured(guard: Guard, command: string, options: CaptureOptions = {}): Promise<CapturedRun> {
  const { input, timeoutMs, signal, client, maxOutputBytes = 16 * 1024 * 1024 } = options;
  signal?.throwIfAborted();
  let notices = '';
  let streams: Promise<Collected>[] = [];
  const result = await execute(guard, {
    ...{ client, timeoutMs, signal },
    source: { from: 'argument', text: Buffer.from(command) },
    stdio: [input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    onStart({ stdin, stdout, stderr }) {
      const limit = Math.min(maxOutputBytes, MOST_OUTPUT_BYTES);
      streams = [stdout, stderr].map((stream) => collect(stream as Readable, limit));
      // A command may end without reading its input.
      stdin?.on('error', () => stdin.destroy()).end(input);
    },
    notify(message) {
      notices += message;
    },
  });
  const [stdout, stderr] = await Promise.all(streams);
  return {
    ...result,
    stdout: stdout?.text ?? '',
    stderr: (stderr?.text ?? '') + notices,
    truncated: Boolean(stdout?.truncated || stderr?.truncated),
  };
}
