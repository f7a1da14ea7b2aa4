// A feature's share in a sandbox's life. plan.ts lists the parts, and start.ts calls them.
import type { ExecSubject } from '../policy/verdict.js';
import type { Views } from './launch.js';
import type { Survey } from './scan/survey.js';
import type { Step } from './steps.js';
import type { WriteWatcher } from './writes.js';

export interface Quarantined {
  path: string;
  /** Where the change is kept, or null if it could not be taken out and is still in place. */
  keptAt: string | null;
  /** Its id among the held-back changes, unless it could not be stored. */
  change?: string;
  /** No call of the command was seen to name the path, so the change may be the operator's. */
  inDoubt?: boolean;
}

/** The kinds of report that src/native/preload/walls.c makes. */
export type Report = 'missing' | 'write' | 'mkdir' | 'busy' | 'socket' | 'port' | 'listen' | 'host' | 'call';

export interface Sightings {
  reports: [kind: Report, value: string][];
  /** Those whose arguments may name a path or a variable that only the host has. */
  execs: { executable: string; argv: string[]; cwd: string }[];
}

/** What was found, and done, after a command. */
export interface Settlement {
  /** What appeared during the command that the host would have run, and was held back. */
  quarantined: Quarantined[];
  /** Sentences for stderr: where the sandbox made the command differ from plain bash. */
  notes: string[];
  /** A program looked up a name, or sent to an address, that the sandbox cannot reach by itself. */
  triedNetwork?: boolean;
  sightings?: Sightings;
  /** The hidden files whose masks the command opened. */
  masksOpened?: string[];
}

export interface Part {
  /** Files for the sandbox's /etc, by their paths there. */
  etcFiles?: Record<string, string>;
  /** Carried out once the trees are in place and protected, while the stage can still be reached. */
  steps?: Step[];
  /** When the files are laid out, and nothing has run yet. */
  start?(views: Views): void;
  /** Before each later command of a sandbox that lasts: how things stand now. */
  surveyed?(found: Survey): void;
  /** Before each later command of a sandbox that lasts: the steps that bring it up to date. The stage has gone. */
  renew?(views: Views): Step[];
  writes?: WriteWatcher;
  /** Runs when an exec has been allowed, while the kernel still holds it. */
  beforeExec?(exec: ExecSubject, cwd: string, pid: number): void;
  /** Every call that may have written a file has finished. */
  onQuiet?(): void;
  /** After each command, and from time to time while jobs run. */
  settle?(): Partial<Settlement>;
  /** When no process is left, after the last `settle`. */
  close?(): void;
}

export function joinSettlements(all: Partial<Settlement>[]): Settlement {
  return {
    quarantined: all.flatMap(({ quarantined = [] }) => quarantined),
    masksOpened: all.flatMap(({ masksOpened = [] }) => masksOpened),
    sightings: all.find(({ sightings }) => sightings)?.sightings,
    triedNetwork: all.some(({ triedNetwork }) => triedNetwork),
    notes: [...new Set(all.flatMap(({ notes = [] }) => notes))],
  };
}
