// A path that does not exist cannot be made read-only without leaving a placeholder in the user's tree. So what the host
// would run, and a command has created, is moved out of the tree when the command ends. Nothing is deleted.
import { constants, cpSync, mkdirSync, readlinkSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode } from '../base/failure.js';
import { isWithin } from '../base/paths.js';
import type { VisibleTree } from '../boundary/protection.js';
import { attempt, list, look, O_PATH, trace, withDescriptor } from './files/look.js';
import { fromBytes, fsPath, parentOf, toBytes } from './files/names.js';
import type { Survey } from './files/survey.js';
import { refreshIndex, type Search, type TreeIndex } from './files/tree-index.js';
import { type Scope, type Trees, treeOf } from './files/trees.js';
import { gitHazards, type Hazard } from './git/hazards.js';
import type { Quarantined } from './request.js';

/** How things stood before the command. It is plain JSON, so that another process can finish the job. */
export interface Baseline {
  startedAt: number;
  quarantine: string;
  trees: VisibleTree[];
  frozen: string[];
  absent: string[];
  /** The marks of the git hazards that were there already, or null if the boundary leaves git alone. */
  trusted: string[] | null;
}

export function workTreesIn(indexes: Iterable<TreeIndex>): string[] {
  return [...indexes].flatMap(({ found }) => found.filter((path) => path.endsWith('/.git')).map(parentOf));
}

export function takeBaseline({ boundary, places }: Scope, trees: Trees, survey: Survey, startedAt: number): Baseline {
  const baseline: Baseline = {
    startedAt,
    quarantine: join(places.stateDir, 'quarantine'),
    trees: trees.shown,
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
  const current = writable.map(({ path }) => refreshIndex(path, search, indexes.get(path)));
  for (const { path, marks, remainder } of hazardsIn(current, baseline, planted)) {
    const isTrusted = (mark: string): boolean => trusted.includes(mark) && !wasPlanted(path);
    const followsMovedLink = moved.some((link) => isWithin(path, link.path));
    if (!marks.every(isTrusted) && !followsMovedLink) moved.push(moveOut(path, destination, remainder?.(isTrusted)));
  }
  return moved;
}

function hazardsIn(indexes: Iterable<TreeIndex>, { trees, frozen }: Baseline, thawed: string[]): Hazard[] {
  const isWritable = (path: string): boolean =>
    treeOf(trees, path)?.writable === true && !frozen.some((tree) => isWithin(path, tree) && !thawed.includes(tree));
  return gitHazards(workTreesIn(indexes), isWritable);
}

// Another command may be swapping directories for links meanwhile, so the parent is held open and checked.
function moveOut(path: string, destination: string, remainder?: string): Quarantined {
  const keptAt = join(destination, path);
  const done = attempt(() =>
    withDescriptor(parentOf(path), O_PATH | constants.O_DIRECTORY, (descriptor) => {
      const parent = `/proc/self/fd/${descriptor}`;
      if (fromBytes(readlinkSync(parent, 'buffer')) !== parentOf(path)) return false;
      const source = `${parent}/${basename(path)}`;
      mkdirSync(fsPath(parentOf(keptAt)), { recursive: true, mode: 0o700 });
      move(source, keptAt);
      if (remainder !== undefined) writeFileSync(fsPath(source), toBytes(remainder), { flag: 'wx' });
      return true;
    }),
  );
  return { path, keptAt: done ? keptAt : null };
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
