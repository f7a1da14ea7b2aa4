import type { Readable, Writable } from 'node:stream';
import type { Environment, Places, Profile } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import type { ExecSubject } from '../policy/verdict.js';
import type { Enclosure } from './enclosure.js';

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
  /** Makes every tree of the host read-only. The private $HOME and /tmp stay writable. */
  readOnly?: boolean | undefined;
  /** Further descriptors of ours for bash, by the number that it gets: 3 to 59. */
  extraDescriptors?: Record<number, number>;
  /** Without one, the sandbox has a network that nothing else can reach. */
  enclosure?: Enclosure;
  /** Defaults to our own. */
  umask?: number;
  /** Judges an exec. Returns the refusal to show on the program's stderr, or undefined to let it run. */
  superviseExec(exec: ExecSubject, cwd: string): string | undefined | Promise<string | undefined>;
}

export type LimitName = 'time' | 'session time' | 'memory' | 'processes';

export interface SandboxOutcome {
  /** Bash's exit status, or null if a signal ended it. */
  status: number | null;
  signal: NodeJS.Signals | null;
  /** The limit that struck, and its value as the boundary spells it. */
  limit?: { name: LimitName; value: string };
  /** The distinct programs that ran, up to a bound, and the number of execs in all. */
  programs: string[];
  execCount: number;
  /** How many processes were still running when bash ended. Outside a session, they were ended with it. */
  leftBehind: number;
  /** What appeared during the command that the host would have run, and was taken out of the tree. */
  quarantined: Quarantined[];
}

export interface Quarantined {
  path: string;
  /** Where it is now, or null if it could not be moved and is still in place. */
  keptAt: string | null;
}

export interface RunningSandbox {
  stdin: Writable | null;
  stdout: Readable | null;
  stderr: Readable | null;
  /** Delivers a signal to bash, as if it had been sent to bash itself; or to its whole process group. */
  signal(name: NodeJS.Signals, whom?: 'group'): void;
  /** Kills every process. */
  stop(): void;
  /** The secrets that are not masked in this sandbox, because they appeared or were replaced since it started. */
  unmaskedSecrets(): string[];
  /** Masks what `unmaskedSecrets` lists. False if that failed, and they are still readable. */
  maskNewSecrets(): boolean;
  /** Quarantines now what the end of the sandbox would. For a sandbox that serves many commands. */
  sweep(): Quarantined[];
  /** Settles when bash has ended. Rejects with a Failure if the sandbox could not be set up. */
  finished: Promise<SandboxOutcome>;
}

export interface OwnSandbox extends RunningSandbox {
  /** Makes read-only again what the host has replaced since the sandbox started. False if that failed. */
  refreeze(): boolean;
  /** Settles when no process is left, which is later only in a session. It never rejects. */
  emptied: Promise<SandboxOutcome>;
}
