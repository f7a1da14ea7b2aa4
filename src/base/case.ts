import { basename } from 'node:path';
import { list, look } from './look.js';
import { parentOf } from './names.js';

const otherCase = (name: string): string =>
  name.replace(/[a-z]/gi, (letter) => (letter < 'a' ? letter.toLowerCase() : letter.toUpperCase()));

/** Whether names in a directory are found in any case. Nothing is written. On macOS they are taken to be. */
export function ignoresCase(directory: string): boolean {
  if (process.platform === 'darwin') return true;
  if (look(`${directory}/.git`) && !look(`${directory}/.GIT`)) return false; // spares most commands the listing
  const names = new Set(list(directory).map(({ name }) => name));
  const sample = [...names].find((name) => !names.has(otherCase(name)));
  if (sample !== undefined) return look(`${directory}/${otherCase(sample)}`) !== undefined;
  // An empty directory is like its parent, unless it is a mount's root.
  const parent = parentOf(directory);
  const isUnknown = names.size === 0 && basename(directory) !== '' && look(parent)?.dev === look(directory)?.dev;
  return isUnknown && ignoresCase(parent);
}
