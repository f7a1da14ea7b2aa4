// The repository's other worktrees keep their index, HEAD and branch in the git directory that commands can write.

import { constants } from 'node:os';
import { basename } from 'node:path';
import { readText } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import { targetOf } from '../paths/git/refs.js';
import type { Repository } from '../paths/git/repository.js';
import { otherWorktrees } from '../paths/git/worktrees.js';
import type { Survey } from '../paths/survey.js';
import type { File, Refusal, Rule } from '../sandbox/monitor/policy.js';

/** With its index's lock refused, git stops before it changes anything. `gc` needs the lock of HEAD. */
const READ_ONLY = ['HEAD', 'index', 'index.lock', 'gitdir', 'commondir', 'config.worktree'];
const TEMPORARY = /\.lock$|\.(?:ref|log|temp)\.\w+$/;

function readOnlyWorktrees(survey: Survey): Repository[] {
  const isReadOnly = ({ workTree, gitDir }: Repository): boolean => workTree === gitDir || !survey.isWritable(workTree);
  return otherWorktrees(survey.protection.places.workspace).filter(isReadOnly);
}

export function otherWorktreeNames(survey: Survey): string[] {
  return readOnlyWorktrees(survey).flatMap(({ gitDir, commonDir }) => [
    ...(gitDir === commonDir ? READ_ONLY.map((name) => `${gitDir}/${name}`) : [`${gitDir}/`]),
    ...['refs/heads/', 'logs/refs/heads/'].map((name) => `${commonDir}/${name}`),
  ]);
}

export function otherWorktreeRule({ path, survey, kind }: File): Rule | undefined {
  for (const { workTree, gitDir, commonDir } of readOnlyWorktrees(survey)) {
    if (!isWithin(path, commonDir) || path === commonDir) return undefined;
    const refusal: Refusal = {
      errno: constants.errno.EROFS,
      note: `The worktree ${workTree} is read-only here, with its index and its branch (workspace_permissions.writable_paths). Work in your own, or ask the operator.`,
    };
    if (path === `${gitDir}/${basename(path)}` && READ_ONLY.includes(basename(path)))
      return { refusal, pinned: refusal };
    const branch = path.includes('/refs/heads/') ? targetOf(gitDir, 'HEAD') : undefined;
    // `gc` removes a branch's file once it has packed it.
    if (branch && path === `${commonDir}/${branch}`) return { refusal };
    const isCompacted = path.endsWith('.ref') && !readText(`${gitDir}/reftable/tables.list`)?.includes(basename(path));
    const isKept = gitDir !== commonDir && isWithin(path, gitDir) && !TEMPORARY.test(path) && !isCompacted;
    if (isKept && kind === 'directory') return { pinned: refusal };
    // `gc` replaces logs. Renaming a branch begins with its log, and removing a worktree ends with these files.
    const isLog = (branch && path === `${commonDir}/logs/${branch}`) || (isKept && /\/(?:logs|reftable)\//.test(path));
    if (isLog && kind === 'file')
      return { pinned: refusal, accept: ({ entry, put }) => (put(entry) ? 'settled' : 'draft') };
    if (isKept) return { refusal, pinned: refusal };
  }
  return undefined;
}
