// What the process that keeps a session and its callers say to each other.
import type { Environment, Places } from '../../boundary/places.js';
import type { Boundary } from '../../boundary/schema.js';
import type { ExecSubject } from '../../policy/verdict.js';
import type { BashProgram, SandboxOutcome, SandboxRequest } from '../../sandbox/request.js';

/** What a session is started with. */
export interface SessionSettings {
  name: string;
  /** See `termsOf`. */
  terms: string;
  boundary: Boundary;
  places: Places;
  hostEnv: Environment;
}

export interface SessionInfo {
  name: string;
  workspace: string;
  pid: number;
  /** ISO 8601, in UTC. */
  started: string;
  /** How many commands are running. */
  commands: number;
  /** How many finished commands still have processes running. */
  jobs: number;
  /** The TCP ports on which something listens inside. */
  listening: number[];
}

/** A SandboxRequest as JSON. Its descriptors come with the message: stdin, stdout, stderr, then the extra ones. */
export interface RunOrder {
  type: 'run';
  terms: string;
  request: Omit<SandboxRequest, 'program' | 'stdio' | 'extraDescriptors' | 'enclosure' | 'superviseExec'>;
  program: Omit<BashProgram, 'source'> & { from: BashProgram['source']['from']; base64: string };
  extraNumbers: number[];
  origin: JobOrigin;
}

/** What the session needs in order to answer for a command's jobs once its caller has gone. */
export interface JobOrigin {
  /** The id of the command's decision. */
  record: string | undefined;
  /** Plain JSON, from which the session's program makes a judge of execs. */
  judging: unknown;
}

/** A connection starts with one of these. `describe` and `stop` stay the same in every release. */
export type Opening = RunOrder | { type: 'describe' } | { type: 'stop' };

export type Inquiry = 'settle' | 'renew';

export type CallerMessage =
  | Opening
  | { type: 'signal'; name: NodeJS.Signals; whom?: 'group' }
  | { type: 'verdict'; refusal?: string }
  /** Comes with a pipe for the answer. */
  | { type: 'inquiry'; about: Inquiry }
  /** Comes with the pipes to which jobs may still write. */
  | { type: 'leave' };

export type SessionMessage =
  | { type: 'description'; info: SessionInfo }
  | { type: 'started' }
  | { type: 'failed'; problem: string; fix: string | undefined }
  | { type: 'exec'; exec: ExecSubject; cwd: string; pid: number }
  | { type: 'notice'; text: string }
  | { type: 'finished'; outcome: SandboxOutcome };

/** The signals by which a caller gives a command up. Its jobs then end with it. */
export const CANCELLING: readonly NodeJS.Signals[] = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGKILL'];

/** What cannot change while a session lasts. A command with other terms ends the session and starts a new one. */
export function termsOf({ workspace_permissions: limits }: Boundary, release: string): string {
  const { max_memory, max_cpu, max_processes, session_idle_time, max_session_time } = limits;
  return JSON.stringify([release, max_memory, max_cpu, max_processes, session_idle_time, max_session_time]);
}
