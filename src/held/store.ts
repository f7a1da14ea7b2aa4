// Changes that were held back, because the host would act on them, until the operator applies or rejects them.
// Each is a directory in the state directory, with a record and the proposed content.

import { readFileSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import { LRUCache } from 'lru-cache';
import { ABSENT, digestOf, type Entry, isSameEntry, readEntry, textOf, writeEntry } from '../base/entry.js';
import { Failure, unlessMalformed, unlessMissing } from '../base/errors.js';
import { filesBeneath, list, tryLstat, writePrivateFile } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { fsPath, toBytes } from '../base/names.js';
import { parentOf } from '../base/paths.js';
import { applyChanges } from '../paths/git/config-changes.js';
import { updateMarks } from './index-marks.js';
import { noteApproval } from './known-versions.js';

const FORMAT = 1;

export interface Proposal {
  /** Absolute, with no symlink among its directories. */
  path: string;
  workspace: string;
  /** What the path was to become. */
  proposed: Entry;
  /** The change lapses when this folder has gone. */
  folder?: string;
  /** For git's configuration, the settings that were to change. They are applied to what the file has by then. */
  settings?: [name: string, values: string[]][];
  /** It is git's version of the file, whose entry in the index is marked meanwhile. */
  isMarked?: boolean;
  /** The id of the ask that it shares with other changes. */
  group?: string;
  /** Earlier releases set this if they could not tell a command's change from the operator's. */
  inDoubt?: boolean;
}

export interface HeldChange extends Proposal {
  /** It follows from the path and both contents, so an approval is of exactly what was shown. */
  id: string;
  time: string;
  /** A digest of what stayed in place. Old quarantines have none. */
  base?: string;
  keptAt: string;
  /** The other changes of its group, if it stands for that. */
  others?: HeldChange[];
}

const heldDirectory = (stateDir: string): string => `${stateDir}/held`;
const idOf = (...parts: unknown[]): string => `h${sha256(JSON.stringify(parts)).slice(0, 11)}`;

function idOfChange({ path, proposed, settings }: Omit<Proposal, 'workspace'>, base: string): string {
  return settings
    ? idOf(path, settings)
    : idOf(path, digestOf(proposed), proposed.kind === 'file' && proposed.mode, base);
}

export function idOfAll(proposals: Omit<Proposal, 'workspace'>[]): string {
  return idOf(...proposals.map((each) => idOfChange(each, digestOf(readEntry(each.path) ?? ABSENT))));
}

/** Records the change, and leaves the path alone. */
export function hold(stateDir: string, proposal: Proposal): HeldChange {
  const { path, proposed } = proposal;
  const base = digestOf(readEntry(path) ?? ABSENT);
  const record = { ...proposal, id: idOfChange(proposal, base), time: new Date().toISOString(), base };
  const directory = `${heldDirectory(stateDir)}/${record.id}`;
  const stored = { format: FORMAT, ...record, proposed: { ...proposed, content: undefined, times: undefined } };
  if (proposed.kind === 'file') writePrivateFile(`${directory}/content`, proposed.content);
  writePrivateFile(`${directory}/record.json`, JSON.stringify(stored));
  return { ...record, keptAt: `${directory}/${proposed.kind === 'file' ? 'content' : 'record.json'}` };
}

/** One for each ask, oldest first, and without those that are no longer needed. */
export function heldChanges(stateDir: string): HeldChange[] {
  const held = [...oldQuarantines(stateDir), ...storedChanges(stateDir).filter((change) => !hasLapsed(change))];
  held.sort((one, other) => one.time.localeCompare(other.time));
  return held.flatMap((change) => {
    if (!change.group) return change;
    const [first, ...others] = held.filter(({ group }) => group === change.group);
    return change === first ? { ...change, id: change.group, others } : [];
  });
}

/** A change's id follows from its path, so it never names another. */
const pathsById = new LRUCache<string, string>({ max: 10_000 });

/** All of them, or those to one path. */
export function storedChanges(stateDir: string, path?: string): HeldChange[] {
  return list(heldDirectory(stateDir)).flatMap(({ name }) => {
    const mayFit = (other: string | undefined): boolean => !path || !other || other === path;
    const change = mayFit(pathsById.get(name)) ? read(`${heldDirectory(stateDir)}/${name}`) : undefined;
    if (change) pathsById.set(name, change.path);
    return change && mayFit(change.path) ? change : [];
  });
}

export function isHeld(stateDir: string, id: string): boolean {
  return tryLstat(`${heldDirectory(stateDir)}/${id}`) !== undefined;
}

export function hasLapsed({ path, folder, proposed }: HeldChange): boolean {
  return (folder !== undefined && !tryLstat(folder)) || isSameEntry(readEntry(path), proposed);
}

/** Makes the change, unless that would overwrite what has been saved since. */
export function applyHeld(stateDir: string, change: HeldChange): void {
  const all = [change, ...(change.others ?? [])];
  for (const { path, proposed, base, keptAt } of all) {
    const now = readEntry(path);
    if (now && [base ?? digestOf(now), digestOf(proposed)].includes(digestOf(now))) continue;
    throw new Failure(
      `${path} has changed since ${change.id} was held back`,
      `merge ${keptAt} into it by hand, then run: agint-guard reject ${change.id}`,
    );
  }
  for (const { path, workspace, proposed } of all) {
    writeEntry(path, proposed);
    if (workspace) noteApproval(stateDir, workspace, path, proposed);
  }
  rejectHeld(stateDir, change);
}

export function rejectHeld(stateDir: string, change: HeldChange): void {
  for (const { path, base, keptAt, isMarked } of [change, ...(change.others ?? [])]) {
    if (isMarked) updateMarks([path]);
    if (base === undefined) rmSync(fsPath(keptAt), { force: true });
    else dropHeld(stateDir, basename(parentOf(keptAt)));
  }
}

export function dropHeld(stateDir: string, id: string): void {
  rmSync(`${heldDirectory(stateDir)}/${id}`, { recursive: true, force: true });
}

// The record is written last, so a change without one was never taken out of its tree.
function read(directory: string): HeldChange | undefined {
  const text = unlessMissing(() => readFileSync(`${directory}/record.json`, 'utf8'));
  const stored = unlessMalformed((): Omit<HeldChange, 'keptAt'> & { format: number } => JSON.parse(text ?? ''));
  if (!stored) return undefined;
  const { format, ...record } = stored;
  if (format !== FORMAT) throw new Failure(`${directory} was written by a later release`, 'upgrade agint-bash');
  if (record.proposed.kind !== 'file') return { ...record, keptAt: `${directory}/record.json` };
  const keptAt = `${directory}/content`;
  const now = record.settings && readEntry(record.path);
  if (now?.kind === 'file') {
    const content = toBytes(applyChanges(textOf(now), new Map(record.settings)));
    return { ...record, base: digestOf(now), proposed: { ...now, content, times: undefined }, keptAt };
  }
  const content = unlessMissing(() => readFileSync(keptAt));
  return content && { ...record, proposed: { ...record.proposed, content }, keptAt };
}

/** Earlier releases moved files to quarantine/TIME-PID/, under their full paths, and noted no workspace. */
function oldQuarantines(stateDir: string): HeldChange[] {
  return filesBeneath(`${stateDir}/quarantine`).flatMap((keptAt) => {
    const [, batch = '', path] = /^([^/]+)(\/.+)/s.exec(keptAt.slice(`${stateDir}/quarantine/`.length)) ?? [];
    const proposed = readEntry(keptAt);
    if (!path || !proposed || proposed.kind === 'absent') return [];
    const id = idOf(keptAt, digestOf(proposed));
    return { id, time: batch.slice(0, 24), path, workspace: '', proposed, inDoubt: true, keptAt };
  });
}
