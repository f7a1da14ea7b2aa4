// What the state directory keeps for each workspace: its private home and /tmp, snapshots, indexes and history.
import { chmodSync, lstatSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { unlessMalformed, unlessMissing, unlessUnreachable } from '../base/expected.js';
import { errorCode } from '../base/failure.js';
import { readAllowances } from '../boundary/allowances.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { listDays } from '../log/layout.js';
import { dayLines } from '../log/lines.js';

export interface StoredWorkspace {
  /** Null if the log does not name it, as when only `doctor` ran there. */
  workspace: string | null;
  directory: string;
  /** `gone` rests on the kernel's word that nothing is there. A path that cannot be looked at is `unknown`. */
  status: 'present' | 'gone' | 'unknown';
  lastUsed: string | null;
  bytes: number;
}

const MEMBER = Buffer.from('"workspace":"');

export function storedWorkspaces(stateDir: string): StoredWorkspace[] {
  const directoryOf = (workspace: string): string => workspaceStateDir({ stateDir, workspace } as Places);
  const parent = dirname(directoryOf(''));
  const directories = new Set((unlessMissing(() => readdirSync(parent)) ?? []).map((name) => join(parent, name)));

  // A directory is named by a hash, so the log is asked whose it is, from the newest day until all are known.
  const known = new Map<string, { workspace: string; lastUsed: string | null }>();
  for (const day of listDays(stateDir).reverse()) {
    if ([...directories].every((directory) => known.has(directory))) break;
    for (const workspace of workspacesOn(stateDir, day)) {
      if (!known.has(directoryOf(workspace))) known.set(directoryOf(workspace), { workspace, lastUsed: day });
    }
  }
  for (const { workspace } of readAllowances(stateDir)) {
    if (workspace === null) continue;
    directories.add(directoryOf(workspace));
    if (!known.has(directoryOf(workspace))) known.set(directoryOf(workspace), { workspace, lastUsed: null });
  }
  return [...directories]
    .map((directory) => {
      const { workspace = null, lastUsed = null } = known.get(directory) ?? {};
      return { workspace, directory, status: statusOf(workspace), lastUsed, bytes: diskUse(Buffer.from(directory)) };
    })
    .sort((one, other) => other.bytes - one.bytes);
}

function workspacesOn(stateDir: string, day: string): string[] {
  const found = new Set<string>();
  for (const { bytes } of dayLines(stateDir, day)) {
    const start = bytes.lastIndexOf(MEMBER);
    const [quoted] = (start >= 0 && /^"(?:[^"\\]|\\.)*"/.exec(bytes.toString('utf8', start + MEMBER.length - 1))) || [];
    if (quoted) found.add(quoted);
  }
  return [...found].flatMap((quoted) => unlessMalformed(() => JSON.parse(quoted) as string) ?? []);
}

function statusOf(workspace: string | null): StoredWorkspace['status'] {
  try {
    return workspace === null ? 'unknown' : statSync(workspace).isDirectory() ? 'present' : 'gone';
  } catch (error) {
    return errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR' ? 'gone' : 'unknown';
  }
}

/** Paths are bytes, since commands name these files. No link is followed. */
function entriesOf(directory: Buffer): Buffer[] {
  const names = unlessUnreachable(() => readdirSync(directory, 'buffer')) ?? [];
  return names.map((name) => Buffer.concat([directory, Buffer.from('/'), name]));
}

function diskUse(path: Buffer): number {
  const stats = unlessUnreachable(() => lstatSync(path));
  const own = (stats?.blocks ?? 0) * 512;
  return stats?.isDirectory() ? entriesOf(path).reduce((sum, entry) => sum + diskUse(entry), own) : own;
}

/** Some tools, such as Go's module cache, leave directories that even their owner may not write. */
function makeRemovable(path: Buffer): void {
  const stats = unlessMissing(() => lstatSync(path));
  if (!stats?.isDirectory()) return;
  if ((stats.mode & 0o700) !== 0o700) chmodSync(path, 0o700);
  for (const entry of entriesOf(path)) makeRemovable(entry);
}

export function removeStored({ directory }: StoredWorkspace): void {
  makeRemovable(Buffer.from(directory));
  rmSync(directory, { recursive: true, force: true });
}

/** Compiled boundaries pile up with each edit and build. The next command compiles the one that it needs. */
export function removeCompiledBoundaries(stateDir: string): void {
  const cache = join(stateDir, 'cache');
  for (const name of unlessMissing(() => readdirSync(cache)) ?? []) {
    if (/^boundary-\w+\.json$/.test(name)) rmSync(join(cache, name), { force: true });
  }
}
