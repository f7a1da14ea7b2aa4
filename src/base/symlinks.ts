const MOST_SYMLINKS = 40;

export interface Resolved {
  /** The path with `..` and every symlink resolved; the part that does not exist is kept as written. */
  real: string;
  /** The symlinks on the way. */
  links: string[];
}

/**
 * Follows an absolute path as the kernel would, in whatever file system `targetOf` describes.
 * `known` is a leading part of the path that holds no symlink.
 */
export function resolveSymlinks(path: string, targetOf: (link: string) => string | undefined, known = ''): Resolved {
  const pending = path.slice(known.length).split('/').reverse();
  const links: string[] = [];
  let real = known === '/' ? '' : known;
  const parent = (): string => real.slice(0, Math.max(0, real.lastIndexOf('/')));
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    real = name === '..' ? parent() : `${real}/${name}`;
    const target = name !== '..' && links.length < MOST_SYMLINKS ? targetOf(real) : undefined;
    if (target === undefined) continue;
    links.push(real);
    pending.push(...target.split('/').reverse());
    real = target.startsWith('/') ? '' : parent();
  }
  return { real: real || '/', links };
}
