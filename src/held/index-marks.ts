// While git's version of a file is held, the index has that version and the host has another. Such a file is marked
// "assume unchanged", so that the host's `commit -a` neither deletes nor reverts it. Unlike `skip-worktree`, that mark
// needs no new layout of the index, and a sparse checkout leaves it on.
import { type Entry, readEntry, replaceEntry } from '../base/entry.js';
import { readTable, updateTable } from '../base/json-file.js';
import { look } from '../base/look.js';
import { withGitLock } from '../paths/git/files.js';
import { type Repository, repositoryAround } from '../paths/git/repository.js';
import { LARGEST_INDEX, markUnchanged } from '../paths/git/tracked.js';

/** The paths whose mark is ours, and so may be taken off. It is false for those whose index was locked at the time. */
const tableOf = (stateDir: string): string => `${stateDir}/index-marks.json`;

/** `lock` is the next index of one work tree, which its git has written and is about to rename. */
export function mark(stateDir: string, paths: string[], lock?: string): void {
  const marked = change(paths, true, lock).changed;
  updateTable(tableOf(stateDir), new Map(marked.map((path) => [path, true])));
}

/** Tries again with those that had to wait. */
export function unmark(stateDir: string, paths: string[]): void {
  const ours = Object.entries(readTable<boolean>(tableOf(stateDir)));
  const due = ours.flatMap(([path, isWanted]) => (isWanted && !paths.includes(path) ? [] : path));
  const { locked } = change(due, false);
  updateTable(tableOf(stateDir), new Map(due.map((path) => [path, locked.includes(path) ? false : undefined])));
}

/** A copy of an index without some of our marks, if it has any of them. */
export function withoutMarks(stateDir: string, index: string, isWanted: (path: string) => boolean): Entry | undefined {
  const group = byIndex(Object.keys(readTable(tableOf(stateDir))).filter(isWanted)).get(index);
  const entry = group && readEntry(index, LARGEST_INDEX);
  const isChanged =
    group && entry?.kind === 'file' && markUnchanged(entry.content, group.repository, group.paths, false).length > 0;
  return isChanged ? entry : undefined;
}

/** After a work tree has moved. */
export function moveMark(stateDir: string, from: string, to: string): void {
  const isWanted = readTable<boolean>(tableOf(stateDir))[from];
  if (isWanted !== undefined)
    updateTable(
      tableOf(stateDir),
      new Map([
        [from, undefined],
        [to, isWanted],
      ]),
    );
}

function byIndex(paths: string[]): Map<string, { repository: Repository; paths: string[] }> {
  const groups = new Map<string, { repository: Repository; paths: string[] }>();
  for (const path of paths) {
    const repository = repositoryAround(path);
    const index = `${repository?.gitDir}/index`;
    if (repository) groups.set(index, { repository, paths: [...(groups.get(index)?.paths ?? []), path] });
  }
  return groups;
}

function change(paths: string[], isOn: boolean, lock?: string): { changed: string[]; locked: string[] } {
  const [changed, locked]: [string[], string[]] = [[], []];
  for (const [index, { repository, paths: own }] of byIndex(paths)) {
    if (lock ? lock !== `${index}.lock` : !look(index)) continue;
    const rewrite = (file: string): string[] => {
      const before = readEntry(file, LARGEST_INDEX);
      if (before?.kind !== 'file') return [];
      // Its time stays, since git judges by that which entries to trust.
      const after = { ...before, content: Buffer.from(before.content) };
      const done = markUnchanged(after.content, repository, own, isOn);
      return done.length > 0 && replaceEntry(file, after, before) ? done : [];
    };
    const done = lock ? rewrite(lock) : withGitLock(index, () => rewrite(index));
    if (done) changed.push(...done);
    else locked.push(...own);
  }
  return { changed, locked };
}
