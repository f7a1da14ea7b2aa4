// What the daemon and its callers say to each other. The native client (src/native/client) matches the text of the
// replies, so their keys keep this order.
import type { Particulars } from '../confine.js';
import type { Guard } from '../guard.js';
import type { SessionInfo } from '../session/session.js';
import type { Origin } from '../supervise.js';

/** Raised when a message changes, since a program that uses the library may be older than the daemon. */
export const PROTOCOL = 2;

/** From the native client. It comes with a file of the directory, the arguments and the variables. */
export interface Invoke {
  type: 'invoke';
  program: string;
  umask: number;
  /** How many arguments there are. */
  count: number;
}

/** Whom a sandbox's execs are judged for. The daemon builds the guard's policy again. */
export interface Attribution {
  guard: Omit<Guard, 'policy' | 'shadow'>;
  origin: Omit<Origin, 'notify'>;
}

/** From a caller that has judged and logged a command itself, for a session to run. Its streams follow on request. */
export interface Join extends Attribution {
  type: 'join';
  protocol: number;
  particulars: Omit<Particulars, 'stdio' | 'extraDescriptors'>;
  /** The program's text, unless it reads a terminal. */
  source?: { from: 'argument' | 'file' | 'stdin'; base64: string };
  /** The numbers that bash gets for the descriptors after the first three. */
  extraNumbers: number[];
}

/** The operator's requests stay the same in every release. */
export type Order = { type: 'status' } | { type: 'stop' } | { type: 'stop-session'; workspace: string; name: string };

/** The interactive shell's calls on its lasting sandbox. Each comes with a pipe for the answer. */
export type Call = { method: 'renew' | 'settle' | 'tally' } | ({ method: 'attribute' } & Attribution);

export type CallerMessage =
  | Invoke
  | Join
  | Order
  | ({ type: 'call' } & Call)
  | { type: 'signal'; number: number; whom?: 'group' }
  /** Comes with what was asked for, unless stdin could not be read. */
  | { type: 'reply' };

/** For its stdin, stdout and stderr; or for a file with all of its stdin, or a line of it. */
export type Question = 'streams' | 'read-all' | 'read-line';

export type DaemonMessage =
  /** Nothing was done, and nothing will be. */
  | { type: 'declined' }
  /** The same, and the caller is to find the daemon of its own workspace. */
  | { type: 'elsewhere' }
  /** From here on, the caller must not do the work itself. If the daemon dies, it exits with this status. */
  | { type: 'taken'; failureStatus: number }
  | { type: Question }
  /** Comes with the launcher's descriptors. */
  | { type: 'spawn' }
  /** Comes with a file of the text. */
  | { type: 'print'; stream: 1 | 2 }
  | { type: 'exit'; status: number; signal: number }
  | { type: 'started' }
  | { type: 'failed'; problem: string; fix: string | undefined }
  | { type: 'finished'; result: unknown };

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
