// Hooks that a feature registers with the sandbox. src/engine/parts.ts lists the parts, and start.ts calls them.
import type { Allowance } from '../boundary/allowances.js';
import type { Survey } from '../paths/survey.js';
import type { ExecSubject } from '../policy/verdict.js';
import type { SandboxHandles } from './launch.js';
import type { Step } from './steps.js';

export interface Quarantined {
  path: string;
  /** Where the change is kept. */
  keptAt: string;
  /** Its id among the held-back changes. */
  change: string;
}

/**
 * What the monitor tells of a failed call. `linked` is a missing path that a symlink led to, `network` has the name
 * that was looked up, if any, and `privilege` is a set-user-ID or set-group-ID file. `private` did not fail:
 * something was changed at or beneath that name of the private home.
 */
export type Report =
  | 'missing'
  | 'linked'
  | 'write'
  | 'mkdir'
  | 'socket'
  | 'port'
  | 'listen'
  | 'network'
  | 'privilege'
  | 'private'
  | 'call'
  | '32-bit'
  | 'locked'
  | 'searched';

export interface FailedCalls {
  reports: [kind: Report, value: string][];
  /** Those whose arguments may name a path or a variable that only the host has. */
  execs: { executable: string; argv: string[]; cwd: string }[];
}

/** What was found, and done, after a command. */
export interface Settlement {
  /** The distinct programs that ran, up to a bound, and the number of execs in all. */
  programs: string[];
  execCount: number;
  /** The changes that wait for the operator. */
  quarantined: Quarantined[];
  /** Sentences for stderr: where the sandbox made the command differ from plain bash. */
  notes: string[];
  /** What `agint-guard allow` could have given. */
  lacked?: Omit<Allowance, 'workspace'>[];
  failedCalls?: FailedCalls;
  /** The hidden files whose masks the command opened. */
  masksOpened?: string[];
  /** What the journal has of the command, as the log takes it. */
  changes?: { added: number; modified: number; removed: number; paths: string[] } | undefined;
}

export interface Part {
  /** Files for the sandbox's /etc, by their paths there. */
  etcFiles?: Record<string, string>;
  /** Carried out once the trees are in place and protected, while the stage can still be reached. */
  steps?: Step[];
  /** When the files are laid out, and nothing has run yet. */
  start?(handles: SandboxHandles): void;
  /** Before each later command of a sandbox that lasts. */
  renew?(): void;
  onReport?(kind: Report, value: string, pid: number): void;
  /** Why an exec that the verdict allows may not run after all. */
  refusalOfExec?(exec: ExecSubject, cwd: string, survey: Survey): string | undefined;
  /** Runs when an exec has been allowed, while the kernel still holds it. */
  beforeExec?(exec: ExecSubject, cwd: string, pid: number): void;
  /** After each command, and when no process is left. */
  settle?(isLast: boolean): Partial<Settlement>;
  /** When no process is left, after the last `settle`. */
  close?(): void;
}

export function joinSettlements(all: Partial<Settlement>[]): Settlement {
  // A draft that git has staged is held as a shadow too.
  const held = all.flatMap(({ quarantined = [] }) => quarantined);
  const { programs = [], execCount = 0 } = all.findLast((each) => each.programs) ?? {};
  return {
    ...{ programs, execCount },
    quarantined: [...new Map(held.map((each) => [each.keptAt, each])).values()],
    masksOpened: all.flatMap(({ masksOpened = [] }) => masksOpened),
    failedCalls: all.find(({ failedCalls }) => failedCalls)?.failedCalls,
    changes: all.findLast(({ changes }) => changes)?.changes,
    lacked: all.flatMap(({ lacked = [] }) => lacked),
    notes: [...new Set(all.flatMap(({ notes = [] }) => notes))],
  };
}
