// What the state directory keeps for each workspace: its private home and /tmp, indexes and undo's store.
import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode } from '../base/errors.js';
import { filesBeneath, list, tryLstat } from '../base/files.js';
import { parentOf } from '../base/paths.js';
import { readAllowances } from '../boundary/allowances.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { workspaceOf } from '../log/entries.js';
import { listDays } from '../log/layout.js';
import { dayLines } from '../log/lines.js';
import { recordsOf } from '../log/read.js';

export interface StoredWorkspace {
  /** Null if the log does not name it, as when only `doctor` ran there. */
  workspace: string | null;
  directories: string[];
  /** `gone` rests on the kernel's word that nothing is there. A path that cannot be looked at is `unknown`. */
  status: 'present' | 'gone' | 'unknown';
  lastUsed: string | null;
  bytes: number;
}

/** Each holds a directory for every workspace, under the same name. The second has undo's store. */
const PARENTS = ['workspaces', 'history'];

export function storedWorkspaces(stateDir: string): StoredWorkspace[] {
  const nameOf = (workspace: string): string => basename(workspaceStateDir({ stateDir, workspace }));
  const parents = PARENTS.map((parent) => join(stateDir, parent));
  const names = new Set(parents.flatMap((parent) => list(parent).map(({ name }) => name)));

  // A directory is named by a hash, so the log is asked whose it is, from the newest day until all are known.
  const known = new Map<string, { workspace: string; lastUsed: string | null }>();
  const learn = (workspace: string | undefined, lastUsed: string | null): void => {
    if (workspace && !known.has(nameOf(workspace))) known.set(nameOf(workspace), { workspace, lastUsed });
  };
  for (const day of listDays(stateDir).reverse()) {
    if ([...names].every((name) => known.has(name))) break;
    for (const record of recordsOf(dayLines(stateDir, day))) learn(workspaceOf(record), day);
  }
  for (const workspace of readAllowances(stateDir).flatMap((allowance) => allowance.workspace ?? [])) {
    names.add(nameOf(workspace));
    learn(workspace, null);
  }
  return [...names]
    .map((name) => {
      const { workspace = null, lastUsed = null } = known.get(name) ?? {};
      const directories = parents.map((parent) => join(parent, name)).filter((directory) => existsSync(directory));
      const bytes = directories
        .flatMap(filesBeneath)
        .reduce((sum, file) => sum + 512 * (tryLstat(file)?.blocks ?? 0), 0);
      return { workspace, directories, status: statusOf(workspace), lastUsed, bytes };
    })
    .sort((one, other) => other.bytes - one.bytes);
}

function statusOf(workspace: string | null): StoredWorkspace['status'] {
  try {
    return workspace === null ? 'unknown' : statSync(workspace).isDirectory() ? 'present' : 'gone';
  } catch (error) {
    const isMissing = errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
    return isMissing && !mayBeUnmounted(workspace as string) ? 'gone' : 'unknown';
  }
}

/** A drive that is not mounted leaves an empty folder, or none where the desktop mounts drives. */
function mayBeUnmounted(path: string): boolean {
  if (!tryLstat(path)) return mayBeUnmounted(parentOf(path));
  return (
    /^\/(?:mnt|Volumes|(?:run\/)?media(?:\/[^/]+)?)$/.test(path) ||
    (tryLstat(path)?.isDirectory() === true && list(path).length === 0)
  );
}
