// The other worktrees of the workspace's repository.
import { basename } from 'node:path';
import { FileCache } from '../../base/file-cache.js';
import { list } from '../../base/files.js';
import { isWithin, parentOf } from '../../base/paths.js';
import { isTooWide, type Places } from '../../boundary/places.js';
import { isTrue, keyOf } from './config.js';
import { outsideGitDir, pointer, type Repository, repositoryAt, settingsIn } from './repository.js';

const found = new FileCache<Repository[]>();

/** A command can forge the pointer to a worktree, but not the one back. */
export function linkedWorktrees(commonDir: string): Repository[] {
  return found.get(['linked', commonDir], () =>
    list(`${commonDir}/worktrees`).flatMap(({ name }) => {
      const gitDir = `${commonDir}/worktrees/${name}`;
      const gitFile = pointer(`${gitDir}/gitdir`);
      const isReal = gitFile?.endsWith('/.git') && repositoryAt(parentOf(gitFile))?.gitDir === gitDir;
      return gitFile && isReal ? { workTree: parentOf(gitFile), gitDir, commonDir } : [];
    }),
  );
}

/** The git directory that all worktrees of the workspace's repository share. It may not exist yet. */
export function ownCommonDir(workspace: string): string {
  return outsideGitDir(workspace) ?? `${workspace}/.git`;
}

/** Those that lie outside the workspace, the main one first. */
export function otherWorktrees(workspace: string): Repository[] {
  return found.get([workspace], () => {
    const commonDir = ownCommonDir(workspace);
    if (repositoryAt(workspace)?.gitDir === commonDir)
      return linkedWorktrees(commonDir).filter(({ workTree }) => !isWithin(workTree, workspace));
    const isBare = settingsIn(`${commonDir}/config`).some((each) => keyOf(each) === 'core.bare' && isTrue(each.value));
    const workTree = basename(commonDir) === '.git' ? parentOf(commonDir) : commonDir;
    const all = [...(isBare ? [] : [{ workTree, gitDir: commonDir, commonDir }]), ...linkedWorktrees(commonDir)];
    return all.filter((each) => !isWithin(each.workTree, workspace));
  });
}

/** See Places.otherWorktrees. */
export function worktreesToShow({ workspace, hostHome, stateDir }: Places): string[] | undefined {
  const mayBeShown = ({ workTree, gitDir }: Repository): boolean =>
    workTree !== gitDir &&
    !isTooWide(workTree, hostHome) &&
    !isWithin(workTree, stateDir) &&
    (!isWithin(workTree, '/root') || isWithin(workspace, '/root'));
  const shown = otherWorktrees(workspace).filter(mayBeShown);
  return shown.length > 0 ? shown.map(({ workTree }) => workTree) : undefined;
}
