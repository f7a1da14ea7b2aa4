// A private copy of a directory of hooks. The host's changes flow in, and nothing flows out.

import { chmodSync, copyFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { unless, unlessUnreachable } from '../../base/expected.js';
import { linkTarget, list, look } from '../../base/look.js';
import { fsPath } from '../../base/names.js';
import { Reuse } from '../../base/reuse.js';
import { readOwn, uniqueName } from './files.js';

const DEEPEST = 8;

/** For each entry of a directory, a text that changes when it does. */
export type Stamps = Record<string, string>;

/** The private configuration lies among the hooks, under names that begin so. */
export const CONFIG_NAME = '.config';

const known = new Reuse<Stamps>();

export function stampsOf(directory: string): Stamps {
  return known.get([directory], () => takeStamps(directory, 0));
}

function takeStamps(directory: string, depth: number): Stamps {
  const entries = list(directory).filter(({ name }) => !name.startsWith(CONFIG_NAME));
  return Object.fromEntries(
    entries.map(({ name }) => {
      const stats = look(`${directory}/${name}`);
      const within = stats?.isDirectory() && depth < DEEPEST ? takeStamps(`${directory}/${name}`, depth + 1) : '';
      return [name, `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}${within && JSON.stringify(within)}`];
    }),
  );
}

export function changedNames(before: Stamps, after: Stamps): string[] {
  return Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
}

/**
 * Makes these entries of the copy what they are on the host. A command may be at work in the copy, so each is built
 * in `scratch`, which no command sees, and only then renamed.
 */
export function copyEntries(
  names: string[],
  { host, copy, scratch }: { host: string; copy: string; scratch: string },
  isHidden: (path: string) => boolean,
): void {
  const build = (source: string, target: string): void => {
    const stats = isHidden(source) ? undefined : look(source);
    if (stats?.isSymbolicLink()) symlinkSync(fsPath(linkTarget(source) ?? '.'), fsPath(target));
    else if (stats?.isFile()) unlessUnreachable(() => copyFileSync(fsPath(source), fsPath(target)));
    else if (stats?.isDirectory()) {
      mkdirSync(fsPath(target));
      for (const { name } of list(source)) build(`${source}/${name}`, `${target}/${name}`);
    }
  };
  mkdirSync(scratch, { recursive: true });
  chmodSync(copy, 0o755);
  for (const name of names) {
    const [fresh, old, target] = [`${scratch}/${uniqueName()}`, `${scratch}/${uniqueName()}`, `${copy}/${name}`];
    build(`${host}/${name}`, fresh);
    if (!look(fresh)?.isFile() || look(target)?.isDirectory())
      unless(['ENOENT', 'EACCES'], () => renameSync(fsPath(target), old));
    if (look(fresh)) renameSync(fresh, fsPath(target));
    // A directory stays in `scratch`: a command that has it open could lead a recursive removal astray.
    if (!look(old)?.isDirectory()) rmSync(old, { force: true });
  }
}

/** Whether git would do something else with the copy's entry than with the host's. */
export function differs(name: string, host: string, copy: string): boolean {
  if (name.endsWith('.sample')) return false;
  const describe = (path: string): string => {
    const stats = look(path);
    return `${stats && stats.mode & 0o170100} ${stats?.isFile() ? readOwn(path) : linkTarget(path)}`;
  };
  return describe(`${host}/${name}`) !== describe(`${copy}/${name}`);
}
