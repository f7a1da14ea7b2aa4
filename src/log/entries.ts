import type { Allowance } from '../boundary/allowances.js';
import type { RecordedFacts } from '../boundary/facts.js';
import type { Places, Profile } from '../boundary/places.js';
import type { Decision, RuleMatch, Subject } from '../policy/verdict.js';

/** What a writer supplies. Appending adds the format version, an id, the time and the chain. */
export interface Entry {
  type: string;
}

/** What appending adds. No entry may use these keys. */
export interface Stamp {
  format: number;
  id: string;
  /** ISO 8601, in UTC. */
  time: string;
  /** The record's number in the chain, from 1. */
  seq: number;
  prev: string;
  hash: string;
}

/** The keys whose values were cut to bound the record, each with the size and hash of its whole JSON. */
export type Cut = Record<string, { bytes: number; sha256: string }>;

/** `redacted` counts the different tokens that were replaced. */
export type LogRecord<E extends Entry = Entry> = E & Stamp & { redacted?: number; cut?: Cut };

/** The subject's own keys stand at the top level: `command`, or `tool` and `input`, or `executable` and `argv`. */
export type DecisionEntry = Subject & {
  type: 'decision';
  decision: Decision;
  rules: RuleMatch[];
  session: string | null;
  client: string | null;
  cwd: string;
  profile: Profile;
  places: Places;
  facts: RecordedFacts;
  /** The hash of the retained boundary. */
  boundary: string;
  /** The hash of the workspace's own boundary file, if it had one. That is retained too. */
  tightening?: string;
  /** The hash of what `agint-guard allow` had added, if anything. That is retained too. */
  widening?: string;
  /** The model's own command, when a client wrapped it in a preamble. */
  shown?: string;
  /** For an `ask`: its requestDigest, which `approve` grants. */
  request?: string;
  /** For an `ask`: the caller waits for an answer until then, and is judged again if it is approved. */
  waitsUntil?: string;
  /** How an `ask` was let through: the approval's id, or "terminal". */
  approval?: string;
  /** For an exec: the decision of the command that it happened in. */
  parent?: string;
  /** The candidate boundary's verdict, or why it could not give one. */
  shadow?: { boundary: string; decision: Decision; rules: string[] } | { error: string };
  /** The host's name and the account. Appending adds them; the first release did not. */
  machine?: string;
  user?: string;
};

export interface HeldBack {
  path: string;
  keptAt: string | null;
  /** The id of the held change. The first release gave none. */
  change?: string;
}

export const CHANGE_KINDS = ['added', 'modified', 'removed'] as const;
type ByKind<T> = Record<(typeof CHANGE_KINDS)[number], T>;

/** How many paths a command or an undo changed. Each is relative to the workspace, or else absolute. */
export interface Changes extends ByKind<number> {
  /** The first few, of any kind. */
  paths: string[];
  /** Up to 1,000 in all. Earlier releases did not write this. */
  files?: Partial<ByKind<string[]>>;
}

export interface OutcomeEntry {
  type: 'outcome';
  /** The id of the decision record. */
  of: string;
  status: number | null;
  signal: string | null;
  durationMs: number;
  limit?: { name: string; value: string };
  programs: string[];
  execCount: number;
  /** What the command created that the host would have run, and where it was moved. */
  quarantined?: HeldBack[];
  /** The hidden files whose masks it opened. */
  masksOpened?: string[];
  /** What the command lacked that `agint-guard allow` could give it. `suggest` reads this. */
  lacked?: Omit<Allowance, 'workspace'>[];
  changes?: Changes;
  /** Our own failure, when the command could not be started. */
  error?: string;
}

export interface ApprovalEntry {
  type: 'approval';
  /** The id of the decision that asked. */
  of: string;
  /** The account that gave it. */
  by: string;
  expires: string;
}

export interface RejectionEntry {
  type: 'rejection';
  /** The id of what waited. */
  of: string;
  /** Null when a connection's wait ended with no answer. */
  by: string | null;
  /** Passed on to a command that still waits. */
  reason?: string;
}

/** The keys that readers use. docs/network.md has all. */
export interface ConnectionEntry {
  type: 'connection';
  host?: string;
  port?: number;
  decision?: Decision;
  reason?: string;
  /** The entry of the allowlist that would have let it through. */
  missingEntry?: string;
  /** The decision of the command that made it. */
  of?: string;
  session?: string | null;
  workspace?: string;
}

/** A connection to an unlisted host that waits for a person. Its `connection` record follows the answer. */
export interface ConnectionAskEntry {
  type: 'connection-ask';
  /** As an entry of the allowlist. */
  destination: string;
  of?: string;
  session: string | null;
  workspace: string;
  waitsUntil: string;
}

export interface AllowanceEntry extends Allowance {
  type: 'allowance';
  event: 'add' | 'remove';
  by: string;
}

export interface ArchiveEntry {
  type: 'archive';
  day: string;
  records: number;
  bytes: number;
  packedBytes: number;
  by: string;
  /** Those of the archive's seal. */
  signer: string;
  signature: string;
}

export const isDecision = (record: LogRecord): record is LogRecord<DecisionEntry> => record.type === 'decision';
export const isOutcome = (record: LogRecord): record is LogRecord<OutcomeEntry> => record.type === 'outcome';
export const isConnection = (record: LogRecord): record is LogRecord<ConnectionEntry> => record.type === 'connection';

/** A command that was let through and ended in any way but status 0. */
export const hasFailed = ({ status, limit }: OutcomeEntry): boolean => status !== 0 || Boolean(limit);

export const isPermitted = ({ decision, approval }: DecisionEntry): boolean =>
  decision === 'allow' || Boolean(approval);

/** The files that a record of any type says were held back. */
export function heldBackIn(record: LogRecord): HeldBack[] {
  return (record as Partial<OutcomeEntry>).quarantined ?? [];
}

/** One file is named when it is held back, and again in its command's outcome. */
export const heldKey = ({ path, keptAt }: HeldBack): string => `${path} ${keptAt}`;

/** The workspace that a record of any type names. */
export function workspaceOf(record: LogRecord): string | undefined {
  const { places, workspace, repository } = record as Partial<
    DecisionEntry & { workspace: unknown; repository: unknown }
  >;
  return [places?.workspace, workspace, repository].find((named): named is string => typeof named === 'string');
}

export const SUBJECT_KEYS: readonly string[] = [
  'command',
  'arguments',
  'options',
  'tool',
  'input',
  'executable',
  'argv',
  'forks',
];

/** What was judged, without the rest of the entry. */
export function subjectOf(entry: DecisionEntry): Subject {
  const fields = SUBJECT_KEYS.filter((key) => key in entry).map((key) => [key, Reflect.get(entry, key)]);
  return Object.fromEntries(fields);
}
