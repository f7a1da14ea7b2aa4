// Changes that were held back, because the host would act on them, until the operator applies or rejects them.
// Each is a directory in the state directory, with a record and the proposed content.

import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { ABSENT, digestOf, type Entry, isSameEntry, readEntry, textOf, writeEntry } from '../base/entry.js';
import { unlessMalformed, unlessMissing } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { list, look } from '../base/look.js';
import { fsPath, toBytes } from '../base/names.js';
import { applyChanges } from '../paths/git/config-changes.js';
import { unmark } from './index-marks.js';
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
}

const heldDirectory = (stateDir: string): string => `${stateDir}/held`;
const idOf = (...parts: unknown[]): string => `h${sha256(JSON.stringify(parts)).slice(0, 11)}`;

/** Records the change durably, and leaves the path alone. */
export function hold(stateDir: string, proposal: Proposal): HeldChange {
  const { path, proposed } = proposal;
  const base = digestOf(readEntry(path) ?? ABSENT);
  const id = proposal.settings
    ? idOf(path, proposal.settings)
    : idOf(path, digestOf(proposed), proposed.kind === 'file' && proposed.mode, base);
  const directory = `${heldDirectory(stateDir)}/${id}`;
  const record = { ...proposal, id, time: new Date().toISOString(), base };
  const put = (name: string, content: string | Buffer): void => {
    const draft = `${directory}/${name}.${process.pid}`;
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    renameSync(draft, `${directory}/${name}`);
  };
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  if (proposed.kind === 'file') put('content', proposed.content);
  put(
    'record.json',
    JSON.stringify({ format: FORMAT, ...record, proposed: { ...proposed, content: undefined, times: undefined } }),
  );
  return { ...record, keptAt: `${directory}/${proposed.kind === 'file' ? 'content' : 'record.json'}` };
}

/** Oldest first, and without those that are no longer needed. */
export function heldChanges(stateDir: string): HeldChange[] {
  const held = storedChanges(stateDir).filter((change) => !hasLapsed(change));
  return [...oldQuarantines(stateDir), ...held].sort((one, other) => one.time.localeCompare(other.time));
}

export function storedChanges(stateDir: string): HeldChange[] {
  return list(heldDirectory(stateDir)).flatMap(({ name }) => read(`${heldDirectory(stateDir)}/${name}`) ?? []);
}

export function isHeld(stateDir: string, id: string): boolean {
  return look(`${heldDirectory(stateDir)}/${id}`) !== undefined;
}

export function hasLapsed({ path, folder, proposed }: HeldChange): boolean {
  return (folder !== undefined && !look(folder)) || isSameEntry(readEntry(path), proposed);
}

/** Makes the change, unless that would overwrite what has been saved since. */
export function applyHeld(stateDir: string, change: HeldChange): void {
  const { id, path, workspace, proposed, base, keptAt } = change;
  const now = readEntry(path);
  if (!now || ![base ?? digestOf(now), digestOf(proposed)].includes(digestOf(now))) {
    throw new Failure(
      `${path} has changed since ${id} was held back`,
      `merge ${keptAt} into it by hand, then run: agint-guard reject ${id}`,
    );
  }
  writeEntry(path, proposed);
  if (workspace) noteApproval(stateDir, workspace, path, proposed);
  rejectHeld(stateDir, change);
}

export function rejectHeld(stateDir: string, { id, path, base, keptAt }: HeldChange): void {
  unmark(stateDir, [path]);
  if (base === undefined) rmSync(fsPath(keptAt), { force: true });
  else dropHeld(stateDir, id);
}

export function dropHeld(stateDir: string, id: string): void {
  rmSync(`${heldDirectory(stateDir)}/${id}`, { recursive: true, force: true });
}

function readRecord(file: string): (Omit<HeldChange, 'keptAt'> & { format: number }) | undefined {
  return unlessMalformed(() => unlessMissing(() => JSON.parse(readFileSync(file, 'utf8'))));
}

// The record is written last, so a change without one was never taken out of its tree.
function read(directory: string): HeldChange | undefined {
  const stored = readRecord(`${directory}/record.json`);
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
  return list(`${stateDir}/quarantine`).flatMap(({ name: batch }) => {
    const root = `${stateDir}/quarantine/${batch}`;
    const beneath = (path: string): HeldChange[] => {
      const keptAt = root + path;
      if (look(keptAt)?.isDirectory()) return list(keptAt).flatMap(({ name }) => beneath(`${path}/${name}`));
      const proposed = readEntry(keptAt);
      if (!path || !proposed || proposed.kind === 'absent') return [];
      const id = idOf(keptAt, digestOf(proposed));
      return [{ id, time: batch.slice(0, 24), path, workspace: '', proposed, inDoubt: true, keptAt }];
    };
    return beneath('');
  });
}
