// How a feature says what may be done with a file. FileCalls turns that into an answer to each kind of call.
import type { Stats } from 'node:fs';
import type { Entry } from '../../base/entry.js';
import type { Allowance } from '../../boundary/allowances.js';
import type { Survey } from '../../paths/survey.js';

/** A real path in one of the host's trees. */
export interface File {
  path: string;
  /** The path itself, then the names that symlinks and hard links give it. */
  names: string[];
  /** What it is, or is about to become. */
  kind: 'file' | 'directory' | 'symlink' | 'other';
  /** Undefined if the host has nothing there. */
  stats: Stats | undefined;
  /** What the host has there. Undefined if it is neither a file nor a symlink, or is too large. */
  read(): Entry | undefined;
  isByGit(): boolean;
  /** The name of the program that asks. Empty if none does. */
  program?(): string;
  pid?: number;
  /** Where a path is now. It differs only while a move is judged, for the paths that the move would make. */
  onDisk(path: string): string;
  survey: Survey;
}

export interface Refusal {
  errno: number;
  note: string;
  /** What `agint-guard allow` could give. */
  lacked?: Omit<Allowance, 'workspace'>;
}

/** A draft that nobody is writing any more. */
export interface Finished {
  entry: Entry;
  /** The same as the command wrote it, before any credential was put back. */
  written: Entry;
  /** What the sandbox saw at the path when the draft began. */
  start: Entry;
  /** The name that it was renamed from, which still exists. */
  from?: string;
  /** Puts this at the path on the host. False if the host has changed that since the draft began, or since `expected`. */
  put(entry: Entry, expected?: Entry): boolean;
}

/** It has landed, or is stored for the sandbox; it waits for the operator; or it stays a draft, and nothing is said. */
export type Fate = 'settled' | 'held' | 'draft';

export interface FileRule {
  /** What an open gives in place of the host's file. Without `isRead`, the caller only looks. */
  view?(isRead: boolean): Entry | undefined;
  /** Only a file with hidden content has this. It says why the file may not be opened for reading. */
  beforeRead?(): Refusal | undefined;
  /** Why it may not be changed or made. */
  refusal?: Refusal;
  /** In spite of that, an append goes to a draft, and a change of its mode or times seems to succeed. */
  isAppendable?: boolean;
  ignoresAttributes?: boolean;
  /** What the operator is offered for a draft that is held: the same, with what the view left out. */
  forHost?(entry: Entry): Entry;
  /** Why it may not be removed or renamed. */
  pinned?: Refusal;
  /** It is a copy, or git's, and may be removed in spite of that. */
  isRemovable?(): boolean;
  /** Its folder may move although it is pinned, but only to where this holds of it too. */
  isSecret?: boolean;
  /** With this, every change goes to a draft, and each finished draft comes here. */
  accept?(draft: Finished): Fate;
  /** What the host has at a new path while its draft is written. Without it, nothing. */
  placeholder?: Entry;
  /** Whether the host may have this at the path as it is, as when a folder is moved there. */
  admits?(entry: Entry): boolean;
  /** The host runs it. A mode that lets it is then a change too. */
  isRun?: boolean;
  /** Unless the host only reads it. */
  hasFreeMode?: boolean;
  /** The folder whose settings it belongs to. Moving that whole changes nothing. */
  folder?: string;
  /** Git is refused, and so turns to a shadow, from which it does not stop half-way. */
  isShadowed?: boolean;
  /** Before it is removed or renamed. True if it now seems gone, and the host's is to stay. */
  beforeRemoval?(): boolean;
  /** What is held must be in the store before it is renamed. */
  needsHeld?: boolean;
  /** After it has been made by anything but a draft. */
  afterCreation?(): void;
}

export interface Move {
  from: string;
  to: string;
  survey: Survey;
}

export interface FilePolicy {
  /** What the monitor must ask about, as boundary patterns' last names or as real paths: see name-table.ts. */
  names(survey: Survey): { read?: string[]; change?: string[] };
  /** The first policy that gives a rule decides. */
  ruleFor(file: File): FileRule | undefined;
  /** Adds to the rule that any policy has given. */
  amend?(file: File, rule: FileRule): FileRule;
  /** Before a name is made that may change what others mean. */
  beforeCreation?(file: File): Refusal | undefined;
  /** Before a directory is renamed, beside what the rules for its files say. */
  beforeMove?(move: Move): Refusal | undefined;
}
