import { posix } from 'node:path';

/** Whether `path` is `tree` or lies beneath it. Both are absolute and normalised. */
export function isWithin(path: string, tree: string): boolean {
  return path.startsWith(tree) && (path.length === tree.length || path[tree.length] === '/' || tree === '/');
}

/** Normalises an absolute path. Most need nothing, and node:path is slow to find that out before it is compiled. */
export function tidyPath(path: string): string {
  return /\/\.{0,2}(?:\/|$)/.test(path) ? posix.resolve(path) : path;
}
