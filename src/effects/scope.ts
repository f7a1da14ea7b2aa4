// What the walk carries from node to node, and how it reports effects.
import type { Facts } from '../boundary/facts.js';
import { Budget, LIMITS, LimitExceeded, TOO_DEEP } from '../syntax/limits.js';
import type { SyntaxNode } from '../syntax/parse.js';
import { isKnown, UNKNOWN } from '../syntax/unknown.js';
import type { Access, Effect, FileEffect, LoopbackPorts, Origin, RunEffect } from './effect.js';
import type { Cell } from './shell/journal.js';
import { ShellState } from './shell/state.js';
import { Input, type Stream } from './streams.js';

/** Boundary patterns of the protected paths. A search such as `find` is tried on these paths only. */
export interface Guarded {
  unreadable: string[];
  unchangeable: string[];
}

export interface Context {
  cwd: string;
  facts: Facts;
  guarded?: Guarded;
}

/** A word after expansion. */
export interface Field {
  text: string;
  origin: Origin;
  /** It is one match of a pattern that takes a whole directory, such as `*`. */
  withSiblings?: boolean;
}

/** The text that a node's positions index. */
export interface Source {
  text: string;
  /** The words of the judged command that hold this text, if it is not the command itself. */
  holder?: Origin;
}

/** The programs of one background job. */
export type Job = RunEffect[];

/** What lasts for the whole of one command. */
export interface Walk extends Context {
  effects: Effect[];
  budget: Budget;
  shell: ShellState;
  /** The files that the command has written so far. */
  written: Set<string>;
  /** What each process substitution yields, by its path. */
  pipes: Map<string, Stream>;
  aliases: Map<string, string>;
  jobs: Job[];
  lastJob: Cell<Job | undefined>;
  judgedUnreached: Set<SyntaxNode>;
  /** Checks that wait until everything else has been followed. */
  finally: (() => void)[];
}

export interface Scope {
  walk: Walk;
  source: Source;
  depth: number;
  stdin: Input;
  /** Collects standard output when something will use it. */
  stdout: Stream[] | undefined;
  /** The effects from this index on produced the data that this command is given. */
  fedFrom: number | undefined;
  /** The traps of this shell or subshell. */
  traps: (() => void)[];
  /** The program whose arguments are being judged. */
  run: RunEffect | undefined;
  /** Where that program sends, if only to the loopback. */
  loopback?: LoopbackPorts;
  job: Job | undefined;
  detached: boolean;
  /** Nothing runs after this, so a program can take the shell's place. */
  isLast: boolean;
  unreached: boolean;
  /** Within a loop or a function. */
  isRepeated: boolean;
  jumps: { break?: () => void; continue?: () => void; return?: () => void };
  expandedAliases: readonly string[];
}

export function startScope(text: string, { cwd, facts, guarded }: Context): Scope {
  const walk: Walk = {
    cwd,
    facts,
    guarded,
    effects: [],
    budget: new Budget(text.length),
    shell: new ShellState(cwd, facts),
    written: new Set(),
    pipes: new Map(),
    aliases: new Map(),
    jobs: [],
    lastJob: { possible: [undefined], unknown: undefined },
    judgedUnreached: new Set(),
    finally: [],
  };
  return {
    walk,
    source: { text },
    depth: 0,
    stdin: Input.unknown(),
    stdout: undefined,
    fedFrom: undefined,
    traps: [],
    run: undefined,
    job: undefined,
    detached: false,
    isLast: true,
    unreached: false,
    isRepeated: false,
    jumps: {},
    expandedAliases: [],
  };
}

export function deeper(scope: Scope): Scope {
  if (scope.depth > LIMITS.nesting) throw new LimitExceeded(TOO_DEEP);
  return { ...scope, depth: scope.depth + 1, isLast: false };
}

/** Loops and calls within one another multiply the work, so they are cut short before the outermost are. */
export function isTooCostly({ walk, isRepeated }: Scope): boolean {
  return isRepeated ? walk.budget.isLow : walk.budget.isVeryLow;
}

export function originOf({ pos, end }: { pos: number; end: number }, { source }: Scope): Origin {
  const words = source.text.slice(pos, end);
  return source.holder
    ? { start: source.holder.start, end: source.holder.end, words: shown(words) }
    : { start: pos, end, words };
}

/** The text with an ellipsis for each unknown stretch. */
export function shown(text: string): string {
  return text.replaceAll(UNKNOWN, '…');
}

export function noteFork(cause: string, origin: Origin, scope: Scope): void {
  if (!scope.unreached) scope.walk.effects.push({ kind: 'fork', cause, origin });
}

export function noteSend(text: string, origin: Origin, scope: Scope): void {
  scope.walk.effects.push({ kind: 'send', text: text.replaceAll(UNKNOWN, ' '), loopback: scope.loopback, origin });
}

/** The absolute form of a path. An unknown start may be any directory. */
export function absolute(path: string, directory: string): string {
  if (path.startsWith('/') || path.startsWith(UNKNOWN)) return path;
  return directory === '/' ? `/${path}` : `${directory}/${path}`;
}

export type FileDetails = Partial<Pick<FileEffect, 'recursive' | 'noFollow' | 'sent' | 'keepsName'>>;

/** The kernel refuses a longer path, so it names nothing. */
export const LONGEST_PATH = 4096;

export function noteFile(access: Access, field: Field, scope: Scope, details: FileDetails = {}): void {
  const { text, origin, withSiblings } = field;
  if (text === '' || text === UNKNOWN || text === '/dev/null' || text.length > LONGEST_PATH) return;
  const full = text.startsWith('/') ? text : absolute(text, scope.walk.shell.directory);
  const path = isKnown(full) ? full : partlyKnown(full);
  if (access === 'write') scope.walk.written.add(path);
  const { recursive = false, noFollow, sent, keepsName } = details;
  scope.walk.effects.push({
    kind: 'file',
    access,
    path,
    recursive,
    noFollow,
    withSiblings,
    sent,
    keepsName,
    by: scope.run,
    origin,
  });
}

/** An unknown stretch may hold any number of names, so a later `..` must not cancel it. */
function partlyKnown(path: string): string {
  const hole = path.indexOf(UNKNOWN);
  const rest = path.slice(hole).replace(/\/\.\.(?=\/|$)/g, `/${UNKNOWN}`);
  return shown(`${hole === 0 ? '/' : path.slice(0, hole)}${rest}`);
}
