// A command may have closed a directory even to its owner.
import { chmodSync } from 'node:fs';
import { unless } from '../base/expected.js';
import { look } from '../base/look.js';
import { fsPath, parentOf } from '../base/names.js';

/** Opens this directory and those above it to their owner, while `act` runs. */
export function withAccess<T>(directory: string, act: () => T): T {
  const stats = look(directory);
  const isOpen = (mode: number): boolean => (mode & 0o700) === 0o700;
  if (directory === '/' || (stats && (!stats.isDirectory() || isOpen(stats.mode)))) return act();
  const open = (): T => {
    const found = look(directory);
    if (!found?.isDirectory() || isOpen(found.mode)) return act();
    const setMode = (mode: number): void =>
      unless(['EPERM', 'EROFS', 'ENOENT'], () => chmodSync(fsPath(directory), mode));
    setMode(found.mode | 0o700);
    try {
      return act();
    } finally {
      setMode(found.mode);
    }
  };
  return stats ? open() : withAccess(parentOf(directory), open);
}
