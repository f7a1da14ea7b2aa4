// What the daemon and its callers say to each other. A caller sends one `invoke`, answers questions, and gets one
// ending. The native client (src/native/client) matches the text of the messages, so their keys keep this order.
import type { Verdict } from '../../policy/verdict.js';
import type { SandboxOptions } from '../confine.js';
import type { PlainGuard } from '../guard.js';
import type { Request } from '../request.js';
import type { SessionInfo } from '../session/session.js';
import type { ParentCommand } from '../supervise.js';

/** Raised when a message changes, since a program that uses the library may be older than the daemon. */
export const PROTOCOL = 4;

export type PlainRequest = Omit<Request, 'source' | 'stdio' | 'notify' | 'confirm' | 'onStart' | 'signal'> & {
  source: { from: Request['source']['from']; base64: string };
  canConfirm: boolean;
};

/** `extraNumbers` are those that bash gets for the descriptors after the first three. */
export type PlainShell = Omit<SandboxOptions, 'stdio' | 'extraDescriptors'> & { extraNumbers: number[] };

export type Work =
  /** The native client's, which comes with a file of its directory, `count` arguments and its variables. */
  | { program: 'agint-bash' | 'client-shell' | 'agint-guard'; count: number }
  /** A Node process's, for a session. */
  | { program: 'command'; protocol: number; guard: PlainGuard; request: PlainRequest }
  | { program: 'shell'; protocol: number; guard: PlainGuard; shell: PlainShell; client?: string | null };

export type Invoke = { type: 'invoke'; umask: number } & Work;

/** The operator's requests stay the same in every release. */
export type Order = { type: 'status' } | { type: 'stop' } | { type: 'stop-session'; workspace: string; name: string };

/** The interactive shell's calls on its lasting sandbox. Each comes with a pipe for the answer. */
export type ShellCall =
  { method: 'settle' } | { method: 'begin'; guard: PlainGuard; origin: Omit<ParentCommand, 'notify'> };

export type CallerMessage =
  | Invoke
  | Order
  | ({ type: 'call' } & ShellCall)
  | { type: 'signal'; number: number; whom?: 'group' }
  /** The library's caller has aborted. */
  | { type: 'cancel' }
  /** Comes with the descriptors that were asked for, unless stdin could not be read. */
  | { type: 'reply'; isConfirmed?: boolean };

export type CallerQuestion =
  /** For its stdin, stdout and stderr; or for a file with all of its stdin, or a line of it. */
  { type: 'streams' | 'read-all' | 'read-line' } | { type: 'confirm'; verdict: Verdict };

export type DaemonMessage =
  /** Nothing was done, and nothing will be. After `elsewhere`, the caller is to find its own workspace's daemon. */
  | { type: 'declined' | 'elsewhere' }
  /** From here on, the caller must not do the work itself. If the daemon dies, it exits with this status. */
  | { type: 'taken'; failureStatus: number }
  | CallerQuestion
  /** Comes with the launcher's descriptors. */
  | { type: 'spawn' }
  /** Comes with a file of the text. */
  | { type: 'print'; stream: 1 | 2 }
  /** A Node process passes its signals on from here. */
  | { type: 'started' }
  /** The ending for the native client, and the two for Node. */
  | { type: 'exit'; status: number; signal: number }
  | { type: 'finished'; result: unknown }
  | { type: 'failed'; problem: string; fix: string | undefined };

export interface DaemonStatus {
  pid: number;
  workspace: string;
  version: string;
  packageRoot: string;
  /** ISO 8601, in UTC. */
  started: string;
  /** How many callers it is serving, and how many it has taken in all. */
  commands: number;
  served: number;
  /** How many it has left to run in their own process, by the reason. */
  declined: Record<string, number>;
  memoryBytes: number;
  sessions: SessionInfo[];
}
