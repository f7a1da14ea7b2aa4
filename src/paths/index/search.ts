import type { Dirent } from 'node:fs';
import { PathSet } from '../../boundary/path-set.js';
import { splitAnchor } from '../../boundary/places.js';
import type { Protection } from '../protection.js';

/** What a scan of a tree looks for. */
export interface Search {
  /** Differs whenever the answers below would. */
  key: string;
  wants(path: string, entry: Pick<Dirent, 'name' | 'isFile'>): boolean;
  skips(directory: string): boolean;
}

/** Finds what the patterns match, but for their fixed paths, as well as what the host runs and repositories. */
export function searchFor({ allPatterns, places, inventory, secrets }: Protection): Search {
  const anchorOf = (pattern: string): string | undefined => splitAnchor(pattern, places).anchor;
  const loose = [...allPatterns, ...secrets.settingsPatterns].filter(
    (pattern) => anchorOf(pattern) === undefined || /[*?[{]/.test(pattern),
  );
  let paths: PathSet | undefined;
  return {
    key: JSON.stringify([places.workspace, loose, loose.map(anchorOf), inventory?.key]),
    wants(path, entry) {
      paths ??= new PathSet(loose, places);
      // A symlink may lead to a directory.
      const matches = paths.mayEndWith(entry.name) && paths.matches(path, () => !entry.isFile());
      return matches || inventory?.isWorthFinding(path) || entry.name === '.git' || entry.name === 'HEAD';
    },
    // A branch may be called secrets/fix.
    skips: (directory) => directory.endsWith('/.git/refs') || directory.endsWith('/.git/logs'),
  };
}
