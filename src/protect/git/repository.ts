// Where a repository keeps its files.
import { basename, resolve } from 'node:path';
import { list, look, readText, trace } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import type { Places } from '../../boundary/places.js';
import { keyOf, parseGitConfig, type Setting } from './config.js';

export interface Repository {
  workTree: string;
  gitDir: string;
  /** What a linked worktree shares with the main one; otherwise `gitDir`. */
  commonDir: string;
}

/** Where a file that holds one path, such as `commondir`, points. */
function pointer(file: string, prefix = ''): string | undefined {
  const text = readText(file)?.replace(/[\r\n]+$/, '');
  if (!text?.startsWith(prefix)) return undefined;
  const path = text.slice(prefix.length);
  return trace(path.startsWith('/') ? path : `${parentOf(file)}/${path}`).real;
}

/** Believes what `.git` says, as git would. */
export function repositoryAt(workTree: string): Repository | undefined {
  const { real, stats } = trace(`${workTree}/.git`, workTree);
  const gitDir = stats?.isDirectory() ? real : stats && pointer(`${workTree}/.git`, 'gitdir: ');
  return gitDir ? { workTree, gitDir, commonDir: pointer(`${gitDir}/commondir`) ?? gitDir } : undefined;
}

/** A file that holds none of the `wanted` words, which are in lower case, is not parsed. */
export function settingsIn(file: string, wanted: string[] = ['']): Setting[] {
  const text = readText(file) ?? '';
  return text && wanted.some((word) => text.toLowerCase().includes(word)) ? parseGitConfig(text).settings : [];
}

/**
 * The git directory outside the workspace that a linked worktree or a submodule needs. A command can forge `.git`,
 * but not the pointer back to the workspace, which lies where it cannot write.
 */
export function outsideGitDir(workspace: string): string | undefined {
  const repository = look(`${workspace}/.git`)?.isFile() ? repositoryAt(workspace) : undefined;
  if (!repository) return undefined;
  const { gitDir, commonDir } = repository;
  if (isWithin(gitDir, workspace) || isWithin(commonDir, workspace) || !look(`${commonDir}/objects`)) return undefined;
  const pointsBack =
    gitDir === commonDir
      ? settingsIn(`${gitDir}/config`).some(
          (entry) => keyOf(entry) === 'core.worktree' && resolve(gitDir, entry.value) === workspace,
        )
      : gitDir === `${commonDir}/worktrees/${basename(gitDir)}` && pointer(`${gitDir}/gitdir`) === `${workspace}/.git`;
  return pointsBack ? commonDir : undefined;
}

/** A hook is often a link to a script in the work tree. */
function withLinksIn(directory: string): string[] {
  return [
    directory,
    ...list(directory).flatMap((entry) => (entry.isSymbolicLink() ? `${directory}/${entry.name}` : [])),
  ];
}

/** The files of the workspace's own repository that decide what git runs on the host. */
export function hostRunGitFiles({ workspace, hostHome }: Places): string[] {
  const repository = repositoryAt(workspace);
  if (!repository) return [];
  const { gitDir, commonDir } = repository;
  const files = [`${commonDir}/config`, ...withLinksIn(`${commonDir}/hooks`), `${gitDir}/config.worktree`];
  const configs = new Set([`${commonDir}/config`, `${gitDir}/config.worktree`, `${hostHome}/.gitconfig`]);
  for (const config of configs) {
    for (const entry of settingsIn(config, ['hookspath', 'include'])) {
      const from = (directory: string): string => resolve(directory, entry.value.replace(/^~(?=\/)/, hostHome));
      if (keyOf(entry) === 'core.hookspath' && from(workspace) !== workspace)
        files.push(...withLinksIn(from(workspace)));
      if (entry.name === 'path' && entry.section.startsWith('include') && configs.size < 50) {
        configs.add(from(parentOf(config)));
        files.push(from(parentOf(config)));
      }
    }
  }
  if (gitDir !== `${workspace}/.git` && look(`${workspace}/.git`)?.isFile()) files.push(`${workspace}/.git`);
  if (gitDir === commonDir) return files;
  // The other worktrees are not this command's to change.
  const others = list(`${commonDir}/worktrees`).map(({ name }) => `${commonDir}/worktrees/${name}`);
  const theirs = [`${commonDir}/HEAD`, `${commonDir}/index`, ...others.filter((path) => path !== gitDir)];
  return [...files, `${gitDir}/commondir`, `${gitDir}/gitdir`, ...theirs.filter(look)];
}
