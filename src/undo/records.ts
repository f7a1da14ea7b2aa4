// A step's journal: a header, then records of four words that each end in NUL. src/native/monitor/journal.c writes most.
import { readFileSync } from 'node:fs';
import { unlessMissing } from '../base/errors.js';
import { fromBytes, toBytes } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { hasSameContent, inodeOf, isDirectory, isFile, type State } from './state.js';
import { type Node, Tree } from './tree.js';

export const HEADER_BYTES = 32;

export type RecordKind =
  /** Where the workspace was. It may have been renamed since. */
  | 'workspace'
  /**
   * The path has this state, and is about to change; to be added to, and no copy is kept; or to be written in a way that
   * may empty it, removed or renamed over. `seen` promises nothing.
   */
  | 'before'
  | 'extend'
  | 'empty'
  | 'remove'
  | 'replace'
  | 'seen'
  /** The path is about to get this state, or to be moved to or swapped with the path in the last word. */
  | 'put'
  | 'move'
  | 'swap'
  /** What was about to happen to the path did not, or did without its content being kept. */
  | 'failed'
  | 'unkept'
  /** The path has this state now. An opened file goes on changing until it is closed. */
  | 'after'
  | 'opened'
  | 'closed'
  /** Someone else may have changed the path, or the file that has this state. */
  | 'mixed'
  /** The last word is the digest of the content that has this version. */
  | 'digest'
  /** The path's earlier content has this version from now on, since the new one has the same size and time. */
  | 'renamed'
  /** This file was a secret, by whatever name. */
  | 'hidden';

/** Without `text`, the last word is the state's own. */
export type JournalRecord = [kind: RecordKind, path: string, state?: State | undefined, text?: string];

export interface Replay {
  tree: Tree;
  /** The files that were not seen to be closed. */
  open: Set<Node>;
  hiddenInodes: Set<string>;
  /** The last change to be announced, if nothing says that it was made. */
  pending: JournalRecord | undefined;
}

const ANNOUNCING: RecordKind[] = ['before', 'extend', 'empty', 'remove', 'replace', 'put', 'move', 'swap'];

export function encode(records: JournalRecord[]): Buffer {
  const lines = records.map(([kind, path, state, text = state?.text ?? '']) => {
    const word = state ? `${state.mode} ${state.owner} ${state.bytes / 512} ${state.version}` : '';
    return `${kind}\0${path}\0${word}\0${text}\0`;
  });
  return toBytes(lines.join(''));
}

/** Without the changes that failed. */
export function readRecords(directory: string, workspace: string): JournalRecord[] {
  const bytes = unlessMissing(() => readFileSync(`${directory}/journal`)) ?? Buffer.alloc(0);
  const words = fromBytes(bytes.subarray(HEADER_BYTES)).split('\0');
  const then = words[1] ?? workspace;
  const here = (path: string): string =>
    then !== workspace && isWithin(path, then) ? workspace + path.slice(then.length) : path;
  const records: JournalRecord[] = [];
  for (let at = 4; at + 4 < words.length; at += 4) {
    const [kind, path, word, text] = [
      words[at] as RecordKind,
      here(words[at + 1] as string),
      words[at + 2],
      words[at + 3],
    ];
    const isMove = kind === 'move' || kind === 'swap';
    if (kind === 'failed') cancel(records, path);
    else records.push([kind, path, word ? parseState(word, text) : undefined, isMove ? here(text as string) : text]);
  }
  return records;
}

function parseState(word: string, text = ''): State {
  const fields = word.split(' ') as [string, string, string, string];
  return { mode: Number(fields[0]), owner: fields[1], bytes: Number(fields[2]) * 512, version: fields[3], text };
}

export function destinationOf([kind, path, , text]: JournalRecord): string {
  return kind === 'move' || kind === 'swap' ? (text as string) : path;
}

function cancel(records: JournalRecord[], path: string): void {
  const last = records.findLast((record) => ANNOUNCING.includes(record[0]) && destinationOf(record) === path);
  if (last) last.splice(0, 3, 'failed', path, undefined);
}

/** What the records amount to. */
export function replay(records: JournalRecord[]): Replay {
  return new Replayer(records).result;
}

class Replayer {
  readonly result: Replay = { tree: new Tree(), open: new Set(), hiddenInodes: new Set(), pending: undefined };
  readonly #tree = this.result.tree;
  /** A write through one name of a file changes its others too. */
  readonly #names = new Map<string, Set<Node>>();
  readonly #unkept = new Set<Node>();
  /** The latest file to have been seen. */
  #seen: Node | undefined;
  /** By inode: the version that a file had before it was extended, or false once it may have been overwritten. */
  readonly #extended = new Map<string, string | false>();
  /** For each such version, the last one that is known to start with it. */
  readonly #prefixes = new Map<string, string>();

  constructor(records: JournalRecord[]) {
    const digests = new Map<string, string | undefined>();
    for (const record of records) {
      const [kind, , state, text] = record;
      if (kind === 'digest') digests.set(state?.version as string, text);
      else this.#take(record);
      if (state && kind !== 'digest' && kind !== 'hidden' && kind !== 'mixed') this.#follow(kind, state);
      if (ANNOUNCING.includes(kind)) this.result.pending = record;
      else if (kind === 'after' || kind === 'opened' || kind === 'failed') this.result.pending = undefined;
    }
    const prefixes = this.#prefixes;
    for (const { before, state } of digests.size + prefixes.size > 0 ? this.#tree.nodes : []) {
      for (const each of [before, state]) if (each) each.digest = digests.get(each.version);
      if (before) before.prefixOf = prefixes.get(before.version);
    }
    for (const node of this.result.open) {
      if (!node.parent) this.result.open.delete(node);
      // What it holds is not known, so it equals nothing.
      else node.state = { ...(node.state as State), version: `${node.state?.version}-open`, digest: undefined };
    }
  }

  #take([kind, path, state, text = '']: JournalRecord): void {
    const tree = this.#tree;
    if (kind === 'before' || kind === 'extend' || kind === 'seen') this.#see(path, state, false);
    else if (kind === 'remove') tree.remove(this.#see(path, state, true) as Node);
    else if (kind === 'replace' || kind === 'empty') this.#see(path, state, true);
    else if (kind === 'renamed') Object.assign(tree.get(path) ?? {}, { before: state });
    else if (kind === 'move' || kind === 'swap') this.#move(path, text, kind === 'swap');
    else if (kind === 'unkept' && this.#seen) this.#unkept.add(this.#seen);
    else if (kind === 'mixed' && state) for (const node of this.#namesOf(state)) node.isMixed = true;
    else if (kind === 'mixed') Object.assign(tree.get(path) ?? {}, { isMixed: true });
    else if (kind === 'hidden' && state) this.result.hiddenInodes.add(inodeOf(state));
    else if (kind === 'closed' && state) this.#close(state);
    else if (kind === 'after' || kind === 'opened' || kind === 'put') this.#set(path, state, kind === 'opened');
  }

  #follow(kind: RecordKind, state: State): void {
    if (this.#extended.size === 0 && kind !== 'extend' && kind !== 'empty') return;
    const inode = inodeOf(state);
    const names = kind === 'extend' && this.#extended.get(inode) !== false ? this.#namesOf(state) : [];
    for (const { before } of names) if (before && inodeOf(before) === inode) this.#extended.set(inode, before.version);
    const first = this.#extended.get(inode);
    if (first) this.#prefixes.set(first, state.version);
    if (kind === 'empty' || (first && (kind === 'remove' || kind === 'replace'))) this.#extended.set(inode, false);
  }

  #see(path: string, state: State | undefined, isLast: boolean): Node | undefined {
    let node = this.#tree.get(path);
    if (!state) {
      // Either it was never there, or someone else has removed it.
      if (node?.state && !node.isMoved) node.before = undefined;
      if (node) this.#tree.remove(Object.assign(node, { origin: node.before && node.origin }));
      this.#seen = undefined;
      return undefined;
    }
    node ??= this.#tree.discover(path);
    const isOpen = this.result.open.has(node) && inodeOf(node.state as State) === inodeOf(state);
    if (!node.state) node.before = state;
    else if (!isOpen && !hasSameContent(node.state, state)) {
      // Someone else has written it, and theirs is the version that must not be lost.
      node.isMixed ||= node.state !== node.before;
      if (!node.origin) {
        this.#tree.remove(node);
        node = Object.assign(this.#tree.discover(path), { isMixed: true });
      }
      node.before = state;
    } else if (isLast && node.before && this.#unkept.delete(node)) node.before = { ...state, mode: node.before.mode };
    if (!node.state || !hasSameContent(node.state, state)) this.#name(node, state);
    this.#seen = node;
    return node;
  }

  #set(path: string, state: State | undefined, isOpen: boolean): void {
    const known = this.#tree.get(path);
    if (known && !known.state) this.#see(path, undefined, false);
    else if (known && (!state || isDirectory(known.state) !== isDirectory(state))) this.#tree.remove(known);
    if (!state) return;
    const node = known?.parent ? known : this.#tree.make(path, state);
    this.result.open.delete(node);
    this.#name(node, state);
    for (const each of this.#namesOf(state)) {
      each.state = state;
      if (isOpen) this.result.open.add(each);
    }
  }

  #close(state: State): void {
    for (const node of this.#namesOf(state)) {
      if (this.result.open.delete(node)) node.state = { ...state, mode: node.state?.mode ?? state.mode };
    }
  }

  #move(from: string, to: string, swaps: boolean): void {
    const [source, other] = [this.#tree.get(from), this.#tree.get(to)];
    if (!source) return;
    if (other && swaps) this.#carry(other, `${to}\0`);
    else if (other) this.#tree.remove(other);
    this.#carry(source, to);
    if (other && swaps) this.#carry(this.#tree.get(`${to}\0`) as Node, from);
  }

  #carry(node: Node, path: string): void {
    const wasOpen = this.result.open.delete(node);
    const moved = this.#tree.move(node, path);
    this.result.open[wasOpen ? 'add' : 'delete'](moved);
    if (moved.state) this.#name(moved, moved.state);
  }

  #name(node: Node, state: State): void {
    node.state = state;
    if (isFile(state)) this.#names.set(inodeOf(state), (this.#names.get(inodeOf(state)) ?? new Set<Node>()).add(node));
  }

  #namesOf(state: State): Node[] {
    const inode = inodeOf(state);
    const names = isFile(state) ? this.#names.get(inode) : undefined;
    // An inode's number is given out again.
    for (const node of names ?? []) if (!node.parent || inodeOf(node.state as State) !== inode) names?.delete(node);
    return [...(names ?? [])];
  }
}
