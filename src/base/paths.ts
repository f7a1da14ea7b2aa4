/** Whether `path` is `tree` or lies beneath it. Both are absolute and normalised. */
export function isWithin(path: string, tree: string): boolean {
  return path.startsWith(tree) && (path.length === tree.length || path[tree.length] === '/' || tree === '/');
}
