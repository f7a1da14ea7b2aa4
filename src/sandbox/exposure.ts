// What a running sandbox has lost or never had: the kernel drops a mount when the host removes or replaces its file.
// Each is found by looking inside, since a new file often gets the inode number of the one that it replaces.

import type { Stats } from 'node:fs';
import { unlessUnreachable } from '../base/expected.js';
import { look, O_PATH, readText, withDescriptor } from '../base/look.js';
import { parentOf } from '../base/names.js';
import type { Views } from './launch.js';
import { identityOf } from './scan/hard-links.js';

/** How this process reaches a path of the sandbox's. */
export function insidePath({ root }: Views, path: string): string {
  return `/proc/self/fd/${root}${path}`;
}

/** Those of the host's secrets that the sandbox sees as they are. */
export function exposedSecrets<Hidden extends { stats: Stats }>(
  views: Views,
  hidden: Map<string, Hidden>,
): Map<string, Hidden> {
  const isExposed = ([path, { stats }]: [string, Hidden]): boolean => {
    const seen = stats.isSocket() ? undefined : look(insidePath(views, path));
    return seen !== undefined && identityOf(seen) === identityOf(stats);
  };
  return new Map([...hidden].filter(isExposed));
}

/** Those of the paths that were mounted read-only which still exist, but are no longer mounts. */
export function thawedPaths(views: Views, frozen: string[]): string[] {
  const mountOf = (path: string): string | undefined =>
    unlessUnreachable(() =>
      withDescriptor(insidePath(views, path), O_PATH, (descriptor) => {
        return /^mnt_id:.*/m.exec(readText(`/proc/self/fdinfo/${descriptor}`) ?? '')?.[0];
      }),
    );
  return frozen.filter((path) => {
    const mount = mountOf(path);
    return mount !== undefined && mount === mountOf(parentOf(path));
  });
}
