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

/** `redacted` counts the different tokens that were replaced. */
export type LogRecord<E extends Entry = Entry> = E & Stamp & { redacted?: number };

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
  /** The model's own command, when a client wrapped it in a preamble. */
  shown?: string;
  /** For an `ask`: its requestDigest, which `approve` grants. */
  request?: string;
  /** How an `ask` was let through: the approval's id, or "terminal". */
  approval?: string;
  /** For an exec: the decision of the command that it happened in. */
  parent?: string;
  /** The candidate boundary's verdict, or why it could not give one. */
  shadow?: { boundary: string; decision: Decision; rules: string[] } | { error: string };
};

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
  quarantined?: { path: string; keptAt: string | null }[];
  /** The hidden files whose masks it opened. */
  masksOpened?: string[];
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

export const isDecision = (record: LogRecord): record is LogRecord<DecisionEntry> => record.type === 'decision';
export const isOutcome = (record: LogRecord): record is LogRecord<OutcomeEntry> => record.type === 'outcome';

const SUBJECT_KEYS = ['command', 'arguments', 'options', 'tool', 'input', 'executable', 'argv', 'forks'];

/** What was judged, without the rest of the entry. */
export function subjectOf(entry: DecisionEntry): Subject {
  const fields = SUBJECT_KEYS.filter((key) => key in entry).map((key) => [key, Reflect.get(entry, key)]);
  return Object.fromEntries(fields);
}
