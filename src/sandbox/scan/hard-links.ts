// A protected file may have other names.
import type { Stats } from 'node:fs';
import { filesBeneath, look } from '../../base/look.js';
import type { Search } from '../../paths/search.js';
import { CURRENT_DIRECTORY, linkCount, stampAt, stampPaths } from './stamps.js';

export function identityOf({ dev, ino }: Stats): string {
  return `${dev}:${ino}`;
}

/** The identities of the files, at or beneath these paths, that also have a name elsewhere. */
export function linkedElsewhere(paths: Iterable<[string, Stats]>): Set<string> {
  const linked: Stats[] = [];
  let beneath: string[] = [];
  for (const [path, stats] of paths) {
    if (stats.isDirectory()) beneath = beneath.concat(filesBeneath(path));
    else if (stats.nlink > 1) linked.push(stats);
  }
  const stamps = stampPaths(CURRENT_DIRECTORY, beneath);
  beneath.forEach((path, position) => {
    const stats = linkCount(stampAt(stamps, position)) > 1 && look(path);
    if (stats) linked.push(stats);
  });
  // Package managers make all empty files one.
  return new Set(linked.filter((stats) => stats.size > 0 || stats.isSocket()).map(identityOf));
}

export function searchForIdentities(identities: Set<string>): Search {
  return {
    key: [...identities].sort().join(),
    wants(path, entry) {
      const stats = !entry.isDirectory() && look(path);
      return stats ? identities.has(identityOf(stats)) : false;
    },
    skips: () => false,
  };
}
