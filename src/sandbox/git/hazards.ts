// What in a git directory would make the host's git run something. Commands may create, configure and remove
// repositories beside the workspace's own, so these are looked for afterwards instead of being made read-only.

import { basename, resolve } from 'node:path';
import { unlessUnreachable } from '../../base/expected.js';
import { sha256 } from '../../base/hash.js';
import { linkTarget, listOrThrow, look, readRegular, readText } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { formatGitConfig, keyOf, parseGitConfig, type Setting } from '../../protect/git/config.js';
import { repositoryAt } from '../../protect/git/repository.js';

const HARMLESS_KEY = new RegExp(
  `^(?:${[
    'core\\.(?:repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)',
    'core\\.(?:safecrlf|eol|quotepath|abbrev|compression|sparsecheckout|sparsecheckoutcone|longpaths|whitespace)',
    'extensions\\.(?:objectformat|refstorage|worktreeconfig|partialclone|relativeworktrees)',
    'remote\\.\\*\\.(?:url|pushurl|fetch|push|mirror|tagopt|prune|promisor|partialclonefilter)',
    'branch\\.\\*\\.(?:remote|pushremote|merge|rebase|description)',
    'submodule\\.(?:active|\\*\\.(?:url|active|branch|ignore))',
    '(?:user|author|committer)\\.(?:name|email)',
    '(?:advice|color|fetch|index|pack|push|rebase|rerere|status)\\.[a-z]+',
    '(?:commit|tag)\\.gpgsign|gc\\.auto|init\\.defaultbranch|pull\\.(?:rebase|ff)|merge\\.(?:ff|conflictstyle)',
    'diff\\.(?:renames|algorithm)|lfs\\.repositoryformatversion|receive\\.denycurrentbranch',
  ].join('|')})$`,
);

export interface Hazard {
  path: string;
  /** Equal for equal content, wherever it lies, so that a repository can be moved or copied. */
  marks: string[];
  /** What to leave in place of the file, given the marks that may stay. */
  remainder?(isTrusted: (mark: string) => boolean): string;
}

type Test = (path: string) => boolean;

/** The hazards in the git directories that the entries named `.git` and `HEAD` among these paths belong to. */
export function gitHazards(paths: string[], isWritable: Test): Hazard[] {
  const gitDirs = new Set<string>();
  for (const path of paths) {
    const directory = parentOf(path);
    const repository = path.endsWith('/.git') && repositoryAt(directory);
    if (repository) gitDirs.add(repository.gitDir).add(repository.commonDir);
    // Git takes any directory that looks like one for a repository, the workspace itself included.
    if (path.endsWith('/HEAD') && (look(`${directory}/refs`) || look(`${directory}/commondir`))) gitDirs.add(directory);
  }
  const hazards: Hazard[] = [];
  for (const gitDir of gitDirs) {
    if (!isWritable(gitDir)) continue;
    for (const name of ['commondir', 'config', 'config.worktree', 'hooks']) {
      const path = `${gitDir}/${name}`;
      const stats = isWritable(path) && look(path);
      if (!stats) continue;
      if (stats.isSymbolicLink()) hazards.push({ path, marks: [`${name} -> ${linkTarget(path)}`] });
      if (name === 'hooks') hazards.push(...hookHazards(path));
      else if (!stats.isDirectory())
        hazards.push(name === 'commondir' ? commonDirHazard(path) : configHazard(path, isWritable));
    }
  }
  return hazards.filter(({ marks }) => marks.length > 0);
}

function hookHazards(directory: string): Hazard[] {
  const entries = unlessUnreachable(() => listOrThrow(directory));
  if (!entries) return [{ path: directory, marks: [`hooks ${look(directory)?.ctimeMs}`] }];
  return entries
    .filter(({ name }) => !name.endsWith('.sample'))
    .map(({ name }) => {
      const path = `${directory}/${name}`;
      const content = readRegular(path);
      return { path, marks: [`hook ${name} ${content ? sha256(content) : look(path)?.ctimeMs}`] };
    });
}

function commonDirHazard(path: string): Hazard {
  const text = readText(path);
  if (basename(parentOf(parentOf(path))) !== 'worktrees') return { path, marks: [`commondir ${text}`] };
  return { path, marks: text === '../..\n' ? [] : [`commondir ${text}`], remainder: () => '../..\n' };
}

function configHazard(path: string, isWritable: Test): Hazard {
  const text = readText(path);
  const { settings, complete } = parseGitConfig(text ?? '');
  const isHarmless = (entry: Setting): boolean =>
    keyOf(entry) === 'core.worktree'
      ? isWritable(resolve(parentOf(path), entry.value))
      : HARMLESS_KEY.test(keyOf(entry)) && !/^(?:[\w+.-]+::|-\D)/.test(entry.value);
  const markOf = (entry: Setting): string => JSON.stringify(entry);
  const unread = text === undefined ? [`config ${look(path)?.ctimeMs}`] : complete ? [] : [`config ${sha256(text)}`];
  return {
    path,
    marks: [...settings.filter((entry) => !isHarmless(entry)).map(markOf), ...unread],
    remainder: (isTrusted) =>
      formatGitConfig(settings.filter((entry) => isHarmless(entry) || isTrusted(markOf(entry)))),
  };
}
