// Whose file is it? A held call can be made to do other than it said, so what counts is only whether any was under way
// while the file was made or changed. Its birth and change times tell that, and no program can set them.
import { constants } from 'node:fs';
import { UNREACHABLE, unless } from '../../base/expected.js';
import { isOnLocalFileSystem } from '../../base/file-systems.js';
import { look, withDescriptor } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { addon } from '../../base/native.js';
import { COARSE_TICK_MS } from '../../base/time.js';
import { treeOf } from '../../paths/trees.js';
import type { Journal } from './journal.js';

/** How far the clock that stamps files lags, at most. */
const CLOCK_TICK_MS = 10;

/**
 * False only if someone else put the path there as it is. An old file can also be brought to life by a change in one
 * of `directories`, which takes no held call.
 */
export function mayBeTheSandboxs(journal: Journal, path: string, directories: string[] = []): boolean {
  const stats = look(path);
  journal.update();
  if (!stats) return false;
  const { startedAt, trees } = journal.baseline;
  const slack = stats.ctimeMs % 1000 !== 0 && isOnLocalFileSystem(parentOf(path)) ? 0 : COARSE_TICK_MS;
  const wasBusy = (from: number, to: number, onlyMoves = false): boolean =>
    journal.periods.some(
      ({ start, end, moved }) => start <= to + slack && end >= from - slack && (moved || !onlyMoves),
    );
  const lastChange = (paths: string[]): number => Math.max(0, ...paths.map((each) => look(each)?.ctimeMs ?? 0));

  const earliest = startedAt - CLOCK_TICK_MS;
  if (stats.ctimeMs < earliest && wasBusy(earliest, lastChange(directories))) return true;
  const seen = journal.untouched.get(path);
  if (seen?.inode === stats.ino) return wasBusy(seen.at, stats.ctimeMs);

  // Where a file system keeps no birth time, Node gives 0 or the change time.
  const since = Math.max(earliest, slack > 0 && stats.birthtimeMs === stats.ctimeMs ? 0 : stats.birthtimeMs);
  const above: string[] = [];
  const top = treeOf(trees, path)?.path ?? '/';
  for (let directory = parentOf(path); directory.length > top.length; directory = parentOf(directory))
    above.push(directory);
  return wasBusy(since, stats.ctimeMs) || wasBusy(since, lastChange(above), true);
}

/** Whether nothing can write to the file without first opening it. */
export function hasNoWriter(path: string): boolean {
  const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
  const ask = (): boolean => withDescriptor(path, flags, addon().hasNoWriter);
  return look(path)?.isFile() === true && unless([...UNREACHABLE, 'EAGAIN', 'ENXIO'], ask) === true;
}

/**
 * The sandbox could keep a file open from an early call, and write to it much later. Seeing that it has not lets the
 * operator edit the file in place from now on. Returns the inodes of the files that were seen so.
 */
export function untouchedFiles(journal: Journal, paths: Iterable<string>): Record<string, number> {
  const files: Record<string, number> = {};
  for (const path of paths) {
    const inode = look(path)?.ino;
    if (inode !== undefined && hasNoWriter(path) && !mayBeTheSandboxs(journal, path)) files[path] = inode;
  }
  return files;
}
