// What git inside the sandbox is told of the user's own settings: who they are, and how they like their files.
import { resolve } from 'node:path';
import { readText } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { PathSet } from '../../boundary/path-set.js';
import type { Environment, Places } from '../../boundary/places.js';
import { keyOf, type Setting } from '../../protect/git/config.js';
import { repositoryAt, settingsIn } from '../../protect/git/repository.js';

const CARRIED =
  /^(?:(?:user|author|committer)\.(?:name|email)|init\.defaultbranch|core\.(?:autocrlf|eol)|pull\.(?:rebase|ff))$/;
const DEEPEST_INCLUDE = 5;

export interface HostGitSettings {
  settings: Setting[];
  /** The text of the user's own ignore file. */
  ignored: string;
}

export function hostGitSettings(places: Places, env: Environment): HostGitSettings {
  const { hostHome, workspace } = places;
  const from = (file: string, path: string): string => resolve(parentOf(file), path.replace(/^~(?=\/)/, hostHome));
  const applies = (condition: string, file: string): boolean => {
    const [, nocase, pattern] = /^gitdir(\/i)?:(.+)$/.exec(condition) ?? [];
    const gitDir = pattern && repositoryAt(workspace)?.gitDir;
    if (!pattern || !gitDir) return false;
    const fold = (path: string): string => (nocase ? path.toLowerCase() : path);
    const glob = /^(?:~|\.)?\//.test(pattern) ? from(file, pattern) : `/**/${pattern}`;
    return new PathSet([fold(glob)], places).covers(fold(gitDir), () => true);
  };
  const read = (file: string, depth: number): Setting[] =>
    settingsIn(file).flatMap((entry) => {
      const key = keyOf(entry);
      const includes = key === 'include.path' || (key === 'includeif.*.path' && applies(entry.subsection ?? '', file));
      return includes && depth < DEEPEST_INCLUDE ? read(from(file, entry.value), depth + 1) : [entry];
    });

  const directory = `${env.XDG_CONFIG_HOME || `${hostHome}/.config`}/git`;
  const own = env.GIT_CONFIG_GLOBAL ? [env.GIT_CONFIG_GLOBAL] : [`${directory}/config`, `${hostHome}/.gitconfig`];
  const all = [...(env.GIT_CONFIG_NOSYSTEM ? [] : ['/etc/gitconfig']), ...own].flatMap((file) => read(file, 0));
  const ignoreFile = all.findLast((entry) => keyOf(entry) === 'core.excludesfile')?.value ?? 'ignore';
  return {
    settings: all.filter((entry) => CARRIED.test(keyOf(entry))),
    ignored: readText(from(`${directory}/config`, ignoreFile))?.replaceAll('\0', '') ?? '',
  };
}
