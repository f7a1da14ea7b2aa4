// A path that does not exist cannot be made read-only without leaving a placeholder in the user's tree. So what the host
// would run, and a command has created, is moved out of the tree when the command ends. Nothing is deleted.

import {
  chmodSync,
  constants,
  cpSync,
  mkdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { UNWRITABLE, unless } from '../base/expected.js';
import { errorCode } from '../base/failure.js';
import { list, look, O_PATH, trace, withDescriptor } from '../base/look.js';
import { fromBytes, fsPath, parentOf, toBytes } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import type { Search } from '../protect/search.js';
import { type Scope, type Trees, treeOf, type VisibleTree } from '../protect/trees.js';
import { gitHazards, type Hazard } from './git/hazards.js';
import type { Quarantined } from './part.js';
import { COARSE_TICK_MS } from './scan/stamps.js';
import type { Survey } from './scan/survey.js';
import { refreshIndex, type TreeIndex } from './scan/tree-index.js';

/** How things stood before the command. It is plain JSON, so that another process can finish the job. */
export interface Baseline {
  startedAt: number;
  quarantine: string;
  trees: VisibleTree[];
  /** Behind the private $HOME and /tmp, where a `.git` file could point. */
  privateDir: string;
  frozen: string[];
  absent: string[];
  /** The marks of the git hazards that were there already, or null if the boundary leaves git alone. */
  trusted: string[] | null;
}

export function takeBaseline({ boundary, places }: Scope, trees: Trees, survey: Survey, startedAt: number): Baseline {
  const baseline: Baseline = {
    startedAt,
    quarantine: join(places.stateDir, 'quarantine'),
    trees: trees.shown,
    privateDir: workspaceStateDir(places),
    frozen: survey.frozen,
    // `git init` must work. What it writes is judged by its content.
    absent: survey.absent.filter((path) => !/\/(?:\.git\/(?:config|hooks)|config\.worktree)$/.test(path)),
    trusted: null,
  };
  if (boundary.disabled_rules.includes('edit-host-executed')) return baseline;
  return { ...baseline, trusted: hazardsIn(survey.indexes.values(), baseline, []).flatMap(({ marks }) => marks) };
}

/** `indexes` only save time. */
export function sweep(baseline: Baseline, search: Search, indexes = new Map<string, TreeIndex>()): Quarantined[] {
  const { trees, frozen, absent, trusted, quarantine, startedAt } = baseline;
  const destination = join(quarantine, `${new Date().toISOString()}-${process.pid}`);
  // What another command planted before this one began was taken for the user's own. Its sweep has shown otherwise.
  const recent = list(quarantine).filter(({ name }) => Date.parse(name.slice(0, 24)) >= startedAt);
  const wasPlanted = (path: string): boolean => recent.some(({ name }) => look(join(quarantine, name, path)));
  const planted = frozen.filter(wasPlanted);

  const moved: Quarantined[] = [];
  for (const path of [...absent, ...planted]) {
    const { stats, links } = trace(path, treeOf(trees, path)?.path);
    if (stats || links[0]) moved.push(moveOut(links[0] ?? path, destination));
  }
  if (trusted === null) return moved;

  const writable = trees.filter((tree) => tree.writable && look(tree.path)?.isDirectory());
  const current = writable.map(({ path }) => searchAgain(path, search, indexes.get(path), startedAt));
  for (const { path, marks, remainder } of hazardsIn(current, baseline, planted)) {
    const isTrusted = (mark: string): boolean => trusted.includes(mark) && !wasPlanted(path);
    const followsMovedLink = moved.some((link) => isWithin(path, link.path));
    if (!marks.every(isTrusted) && !followsMovedLink) moved.push(moveOut(path, destination, remainder?.(isTrusted)));
  }
  return moved;
}

/** Git can pass through a directory that cannot be listed. Those that a command has made so are opened again. */
function searchAgain(root: string, search: Search, old: TreeIndex | undefined, startedAt: number): TreeIndex {
  const index = refreshIndex(root, search, old);
  const opened = index.closed.filter((directory) => {
    const { mode = 0, ctimeMs = 0 } = look(directory) ?? {};
    const isNew = ctimeMs >= startedAt - COARSE_TICK_MS && !old?.closed.includes(directory);
    return isNew && (mode & 0o500) === 0o100 && inDirectory(directory, (held) => chmodSync(held, mode | 0o400));
  });
  return opened.length > 0 ? searchAgain(root, search, index, startedAt) : index;
}

function hazardsIn(indexes: Iterable<TreeIndex>, { trees, frozen, privateDir }: Baseline, thawed: string[]): Hazard[] {
  const isWritable = (path: string): boolean =>
    (treeOf(trees, path)?.writable === true || isWithin(path, privateDir)) &&
    !frozen.some((tree) => isWithin(path, tree) && !thawed.includes(tree));
  return gitHazards(
    [...indexes].flatMap(({ found }) => found),
    isWritable,
  );
}

function moveOut(path: string, destination: string, remainder?: string): Quarantined {
  const keptAt = join(destination, path);
  const done = inDirectory(parentOf(path), (parent) => {
    const source = `${parent}/${basename(path)}`;
    // Taking away its own write permission must not let a command keep what it planted.
    const { mode } = statSync(parent);
    unless(['EPERM', 'EROFS'], () => chmodSync(parent, mode | 0o300));
    inDirectory(path, (held) => chmodSync(held, 0o700));
    mkdirSync(fsPath(parentOf(keptAt)), { recursive: true, mode: 0o700 });
    move(source, keptAt);
    if (remainder !== undefined) writeFileSync(fsPath(source), toBytes(remainder), { flag: 'wx' });
    unless(['EPERM', 'EROFS'], () => chmodSync(parent, mode));
  });
  return { path, keptAt: done ? keptAt : null };
}

/** Another command may be swapping directories for links, so this one is held open and checked. False on any failure. */
function inDirectory(directory: string, act: (held: string) => void): boolean {
  const use = (descriptor: number): boolean => {
    const held = `/proc/self/fd/${descriptor}`;
    if (fromBytes(readlinkSync(held, 'buffer')) !== directory) return false;
    act(held);
    return true;
  };
  return (
    unless([...UNWRITABLE, 'EBUSY', 'ENOTEMPTY'], () =>
      withDescriptor(directory, O_PATH | constants.O_DIRECTORY, use),
    ) ?? false
  );
}

function move(source: string, target: string): void {
  try {
    renameSync(fsPath(source), fsPath(target));
  } catch (error) {
    if (errorCode(error) !== 'EXDEV') throw error;
    cpSync(source, target, { recursive: true, verbatimSymlinks: true });
    rmSync(source, { recursive: true });
  }
}
