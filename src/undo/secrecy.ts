// Which kept content must not be shown, which paths must not be written by an undo, and which files commands wrote.

import { constants } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { filesBeneath, readRegular, tryLstat, withDescriptor } from '../base/files.js';
import { addon } from '../base/native.js';
import type { Places } from '../boundary/places.js';
import type { Restriction } from '../paths/protection.js';
import type { Survey } from '../paths/survey.js';
import type { File } from '../sandbox/monitor/policy.js';
import type { FileRules } from '../sandbox/monitor/rules.js';
import { KnownValues } from '../secrets/known.js';
import { privateKeysIn } from '../tokens/private-keys.js';
import { type JournalRecord, readRecords } from './records.js';
import { type Change, inodeOf, isDirectory, type State, stateAt } from './state.js';
import { Store } from './store.js';

/** What git reads to decide what to run, in any repository, and what makes a directory a repository. */
const STEERS_GIT = /(?:^|\/)\.git$|\.git\/(?:.*\/)?(?:config|config\.worktree|commondir|gitdir|hooks(?:\/.*)?)$/s;

/** So many files are looked at for each command. With more, once for each survey. */
const MOST_LOOKED_AT = 256;

const disguised = new WeakMap<Survey, string[]>();

/** A file may lose the link that makes it hidden before anyone asks for a patch. Its own name would still tell. */
export function hiddenRecords(survey: Survey): JournalRecord[] {
  if (!disguised.has(survey) || survey.concealed.length <= MOST_LOOKED_AT) {
    const isLinked = (path: string): boolean => (tryLstat(path)?.nlink ?? 0) > 1 || survey.namesOf(path).length > 1;
    const paths = survey.concealed.filter((path) => isLinked(path) && hidingOf(survey, path));
    disguised.set(survey, paths);
  }
  return (disguised.get(survey) ?? []).map((path) => ['hidden', '', stateAt(path)]);
}

/** What must not be shown of a file: anything, or its credentials. */
export type Hiding = 'whole' | 'credentials' | undefined;

function hidingOf(survey: Survey, path: string, state?: State): Hiding {
  if (restrictionsOn(survey, path, state).includes('hidden')) return 'whole';
  return survey.protection.secrets.settingsKind(survey.namesOf(path)) && 'credentials';
}

/** The versions that no journal has. No command can open such a key for writing, so none will. */
const foreign = new LRUCache<string, true>({ max: 10_000 });

/** Whether a journal says that a command has this file open for writing, or closed it as it is now. */
export function wasWrittenByCommand(places: Places, { path, stats }: File): boolean {
  const [store, now, inode] = [Store.of(places), stateAt(path), String(stats?.ino)];
  const key = `${store.directory} ${now?.version}`;
  if (!now || inodeOf(now) !== inode || foreign.has(key)) return false;
  const writer = store.steps().findLast(({ id }) => {
    const journal = `${store.stepDirectory(id)}/journal`;
    if (!readRegular(journal, Number.POSITIVE_INFINITY)?.includes(` ${inode}-`)) return false;
    const records = readRecords(store.stepDirectory(id), store.workspace);
    const at = records.findLastIndex(
      ([kind, , state]) => (kind === 'opened' || kind === 'closed') && state && inodeOf(state) === inode,
    );
    const [kind, , state] = records[at] ?? [];
    // A journal's writer holds its lock. If that was killed, the file was closed unseen, and sealing says `mixed`.
    if (kind === 'opened') return !withDescriptor(journal, constants.O_RDONLY, addon().tryLockFile);
    return state?.version === now.version && records[at + 1]?.[0] !== 'mixed';
  });
  if (!writer) foreign.set(key, true);
  return writer !== undefined;
}

export class Secrecy {
  #rules: FileRules | undefined;
  #concealed: { path: string; inode: string; size: number }[] | undefined;

  /** Finding the rules reads the workspace, so it waits until they are needed. */
  constructor(private readonly findRules: () => FileRules) {}

  get rules(): FileRules {
    this.#rules ??= this.findRules();
    return this.#rules;
  }

  /** By any name that it has or had, by a private key in it, or because a hidden file has the same content. */
  hiding({ from, to, before, after }: Change, contents: Buffer[], hiddenInodes: Set<string>): Hiding {
    const { survey } = this.rules;
    this.#concealed ??= survey.concealed.flatMap((path) => {
      const stats = tryLstat(path);
      return stats?.size ? { path, inode: String(stats.ino), size: stats.size } : [];
    });
    const inodes = [before, after].flatMap((state) => (state ? inodeOf(state) : []));
    const isCopyOf = (path: string, size: number): boolean =>
      contents.some((content) => content.length === size && readRegular(path, size)?.equals(content));
    const same = this.#concealed.filter(({ path, inode, size }) => inodes.includes(inode) || isCopyOf(path, size));
    const found = [
      ...[from, to].map((path) => path && hidingOf(survey, path, after ?? before)),
      ...same.map(({ path }) => hidingOf(survey, path)),
    ];
    const keys = survey.protection.secrets.isOn
      ? contents.flatMap((content) => privateKeysIn(content.toString('latin1')))
      : [];
    const holdsKey = !keys.every(new KnownValues(survey.protection.places).test());
    if (holdsKey || found.includes('whole') || inodes.some((inode) => hiddenInodes.has(inode))) return 'whole';
    return found.includes('credentials') ? 'credentials' : undefined;
  }

  /** For a caller who may be the agent: whether taking the change back would write what a command may not. */
  isProtected(change: Change): boolean {
    return withContents(change).some(({ from, to, before, after }) => {
      const makesRepository = /\/HEAD$/.test(from ?? '') && from !== to && !/\.git\/(?:logs|refs)\//.test(from ?? '');
      if (from && !isDirectory(before) && (STEERS_GIT.test(from) || makesRepository)) return true;
      const restrictions = [from, to].flatMap((path) =>
        path ? restrictionsOn(this.rules.survey, path, before ?? after) : [],
      );
      return restrictions.some((restriction) => restriction !== 'kept' || (to !== undefined && from !== to));
    });
  }

  /** Whether moving it back would give a secret a name under which commands can read it. */
  exposesSecret(change: Change): boolean {
    const isSecret = (path = '', state?: State): boolean =>
      restrictionsOn(this.rules.survey, path, state).includes('hidden');
    // A file that the command itself moved there was no secret before.
    const inner = change.isMoved && isDirectory(change.before) ? withContents(change).slice(1) : [];
    return inner.some(({ from, to, before }) => isSecret(to, before) && !isSecret(from, before));
  }
}

/** A renamed directory takes along whatever is in it now. */
function withContents(change: Change): Change[] {
  const { from, to = '', isMoved, before } = change;
  const inner = isMoved && isDirectory(before) ? filesBeneath(to) : [];
  return [change, ...inner.map((path) => ({ from: from + path.slice(to.length), to: path, before: stateAt(path) }))];
}

/** By its names alone. The exceptions that rest on what is there now say nothing of what was there then. */
function restrictionsOn(survey: Survey, path: string, state: State | undefined): Restriction[] {
  return survey.namesOf(path).flatMap((name) => {
    const kind = (asked: string): 'file' | 'directory' | null =>
      asked === name && !isDirectory(state) ? 'file' : `${name}/`.startsWith(`${asked}/`) ? 'directory' : null;
    const secretOrigin = (asked: string): string | null => survey.movedSecrets.originOf(asked) ?? null;
    const facts = { kind, secretOrigin, holdsOnlyCertificates: () => false, isOwn: () => null };
    return survey.protection.restrictionOn(name, facts) ?? [];
  });
}
