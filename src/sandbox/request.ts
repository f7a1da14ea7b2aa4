import type { Environment } from '../boundary/places.js';
import type { SandboxScope, Trees } from '../paths/trees.js';
import type { ExecSubject } from '../policy/verdict.js';
import type { Enclosure } from './enclosure.js';
import type { Starter } from './launch.js';
import type { LimitName } from './limits/limits.js';
import type { FileCalls } from './monitor/file-calls.js';
import type { CommandOrigin } from './monitor/protocol.js';
import type { Part, Settlement } from './part.js';
import type { Spares } from './spares.js';

/** A descriptor of ours, or /dev/null. */
export type StreamSpec = number | 'ignore';

/** What bash is to run. `text` is what was judged, and bash gets these very bytes. */
export interface BashProgram {
  /** Bash's options without -c and -s, such as ['-e', '-o', 'pipefail']. */
  options: string[];
  source: { from: 'argument' | 'file' | 'stdin'; text: Uint8Array } | { from: 'terminal' };
  /** $0, $1 and so on. For a file, $0 is its name. */
  arguments: string[];
  /** In the eval profile: the verdict has seen all that bash will run, so bash can fork only for its last program. */
  isSeenWhole?: boolean;
}

export interface SandboxRequest extends SandboxScope {
  cwd: string;
  /** The whole environment inside, as `sandboxEnvironment` made it. */
  env: Record<string, string>;
  /** The caller's environment, for what is carried in from the host, such as git's identity. */
  hostEnv: Environment;
  program: BashProgram;
  stdio: [StreamSpec, StreamSpec, StreamSpec];
  /** Beside those that every sandbox has. */
  parts?: Part[];
  /** Further descriptors of ours for bash, by the number that it gets: 3 to 59. */
  extraDescriptors?: Record<number, number>;
  /** Without one, the sandbox has a network that nothing else can reach. */
  enclosure?: Enclosure;
  /** Defaults to our own. */
  umask?: number;
  starter?: Starter;
  spares?: Spares;
  /** Whose the changes are. A lasting shell adds one for each command. */
  commands?: CommandOrigin[];
  /** Judges an exec. Returns the refusal to show on the program's stderr, or undefined to let it run. */
  superviseExec(
    exec: ExecSubject,
    cwd: string,
    pid: number,
    environ: string[],
  ): string | undefined | Promise<string | undefined>;
}

/** What the features put into a sandbox. */
export interface SandboxContents {
  trees: Trees;
  /** For bubblewrap. */
  arguments: string[];
  /** This takes about as long as bubblewrap does, and is called meanwhile. */
  inside(): Inside;
}

export interface Inside {
  /** It is among the parts too. */
  files: FileCalls;
  parts: Part[];
  fromEtc: string[];
  /** See `scaffoldOf`. */
  scaffold: string | undefined;
}

export interface SandboxOutcome extends Settlement {
  /** Bash's exit status, or null if a signal ended it. */
  status: number | null;
  signal: NodeJS.Signals | null;
  /** The limit that struck, and its value as the boundary spells it. */
  limit?: { name: LimitName; value: string };
  /** How many processes were still running when bash ended. Outside a session, they were ended with it. */
  leftBehind: number;
}

export interface RunningCommand {
  /** Delivers a signal to bash, as if it had been sent to bash itself; or to its whole process group. */
  signal(name: NodeJS.Signals, whom?: 'group'): void;
  /** Kills every process. */
  stop(): void;
  /** Settles when the command has ended. Rejects with a Failure if the sandbox could not be set up. */
  finished: Promise<SandboxOutcome>;
}

/** The last two are for a sandbox that outlasts a command: the interactive shell's, or one with a session's jobs. */
export interface RunningSandbox extends RunningCommand {
  /** Takes in what the host has changed since the last command. */
  renew(): void;
  /** Does now what the end of the sandbox would. */
  settle(): Settlement;
}

export interface OwnSandbox extends RunningSandbox {
  /** Grows with each of the monitor's messages. */
  activity(): number;
  /** Settles when no process is left, which is later only in a session. It never rejects. */
  emptied: Promise<SandboxOutcome>;
}
