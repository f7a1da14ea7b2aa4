// Changes in words, path by path.
import { isWithin } from '../base/paths.js';
import { counted, printable } from '../base/text.js';
import type { Changes } from '../log/entries.js';
import { gitDirectoryOf } from './git-files.js';
import type { Reason } from './plan.js';
import { type Change, isDirectory, isSame } from './state.js';

const [MOST_NAMED, MOST_FILES] = [20, 1000];

export const REASONS: Record<Reason, string> = {
  rebuildable: 'it can be rebuilt, and was not kept (undo.rebuildable)',
  extended: 'it was only added to, so it was not copied (undo.largest_file), and it has changed since',
  full: 'the store had no room for it (undo.store_size), or has lost it',
  special: 'a pipe or a device is not kept',
  'moved secret': 'it holds a secret, which commands could read there (--force moves it)',
  protected: 'it is protected, so only `agint-guard undo` writes it',
  'not empty': 'it holds later work',
};

export interface PathChange {
  /** Relative to the workspace if it lies there. */
  name: string;
  kind: 'added' | 'modified' | 'removed';
  /** The changes that took something from the path, and that brought something there. */
  left?: Change | undefined;
  came?: Change | undefined;
}

export function nameIn(workspace: string, path: string): string {
  return isWithin(path, workspace) ? path.slice(workspace.length + 1) || '.' : path;
}

/** A rename counts as a removal and an addition. What lies in a renamed directory is listed only if it changed. */
export function byPath(changes: Change[], workspace: string): PathChange[] {
  const paths = new Map<string, PathChange>();
  const at = (path: string): PathChange => {
    const known = paths.get(path) ?? { name: nameIn(workspace, path), kind: 'modified' };
    paths.set(path, known);
    return known;
  };
  for (const change of changes) {
    const { from, to, isMoved } = change;
    if (from) at(isMoved || !to ? from : to).left = change;
    if (to) at(to).came = change;
  }
  const all = [...paths.values()].filter(
    ({ left, came }) => left?.isMoved || came?.isMoved || !isSame(left?.before, came?.after),
  );
  for (const each of all) each.kind = !each.left ? 'added' : each.came ? 'modified' : 'removed';
  return all.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** For the log. Git's own directory is named once among the first few. */
export function summaryOf(changes: Change[], workspace: string): Changes | undefined {
  const counts = { added: 0, modified: 0, removed: 0 };
  const files: Record<PathChange['kind'], string[]> = { added: [], modified: [], removed: [] };
  const all = byPath(changes, workspace);
  const paths = new Set<string>();
  for (const { name, kind } of all) {
    counts[kind]++;
    if (paths.size < MOST_NAMED) paths.add(gitDirectoryOf(name) ?? name);
  }
  const inGit = ({ name }: PathChange): boolean => name.includes('.git/');
  const named = [...all.filter((each) => !inGit(each)), ...all.filter(inGit)].slice(0, MOST_FILES);
  for (const { name, kind } of named) files[kind].push(name);
  return all.length > 0 ? { ...counts, paths: [...paths], files } : undefined;
}

/** A line for each path, and one for all of a repository's own files. */
export function changeLines(
  changes: PathChange[],
  verbs: Record<PathChange['kind'], string>,
  leftOut: (change: PathChange) => Reason | undefined = () => undefined,
): string[] {
  const lines: string[] = [];
  const inGit = new Map<string, number>();
  for (const change of changes) {
    const { name, kind, left, came } = change;
    const [git, reason] = [gitDirectoryOf(name), leftOut(change)];
    const slash = isDirectory(came?.after ?? left?.before) ? '/' : '';
    if (git && git !== name) inGit.set(git, (inGit.get(git) ?? 0) + 1);
    else lines.push(`  ${verbs[kind].padEnd(8)} ${printable(name)}${slash}${reason ? `  (${REASONS[reason]})` : ''}`);
  }
  const gitLines = Array.from(
    inGit,
    ([git, count]) => `  ${verbs.modified.padEnd(8)} ${printable(git)}/  (${counted(count, 'path')} of git's own)`,
  );
  return [...lines, ...gitLines];
}
