import type { Readable, Writable } from 'node:stream';
import type { Environment, Places, Profile } from '../boundary/places.js';
import type { VisibleTree } from '../boundary/protection.js';
import type { Boundary } from '../boundary/schema.js';
import type { ExecSubject } from '../policy/verdict.js';

/** A descriptor of ours, a new pipe, or /dev/null. */
export type Stream = number | 'pipe' | 'ignore';

/** What bash is to run. `text` is what was judged, and bash gets these very bytes. */
export interface BashProgram {
  /** Bash's options without -c and -s, such as ['-e', '-o', 'pipefail']. */
  options: string[];
  source: { from: 'argument' | 'file' | 'stdin'; text: Uint8Array } | { from: 'terminal' };
  /** $0, $1 and so on. For a file, $0 is its name. */
  arguments: string[];
}

export interface SandboxRequest {
  boundary: Boundary;
  places: Places;
  profile: Profile;
  cwd: string;
  /** The whole environment inside, as `sandboxEnvironment` made it. */
  env: Record<string, string>;
  /** The caller's environment, for what is carried in from the host, such as git's identity. */
  hostEnv: Environment;
  program: BashProgram;
  stdio: [Stream, Stream, Stream];
  /** Files and directories that an agent client needs beside the profile's. */
  extraTrees?: VisibleTree[];
  /** Judges an exec. Returns the refusal to show on the program's stderr, or undefined to let it run. */
  superviseExec(exec: ExecSubject, cwd: string): string | undefined;
}

export type LimitName = 'time' | 'memory' | 'processes';

export interface SandboxOutcome {
  /** Bash's exit status, or null if a signal ended it. */
  status: number | null;
  signal: NodeJS.Signals | null;
  /** The limit that struck, and its value as the boundary spells it. */
  limit?: { name: LimitName; value: string };
  /** The distinct programs that ran, up to a bound, and the number of execs in all. */
  programs: string[];
  execCount: number;
  /** How many processes were still running when bash ended, and were ended with it. */
  leftBehind: number;
}

export interface RunningSandbox {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  /** Delivers a signal to bash, as if it had been sent to bash itself. */
  signal(name: NodeJS.Signals): void;
  /** Rejects with a Failure if the sandbox could not be set up. */
  finished: Promise<SandboxOutcome>;
}
