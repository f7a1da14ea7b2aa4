// The repository's other worktrees keep their index, HEAD and branch in the git directory that commands can write.

import { constants } from 'node:os';
import { basename } from 'node:path';
import { type Entry, textOf } from '../base/entry.js';
import { readText } from '../base/files.js';
import { isWithin } from '../base/paths.js';
import { gitRules } from '../paths/git/keys.js';
import { refsIn, targetOf, wholeText } from '../paths/git/refs.js';
import type { Repository } from '../paths/git/repository.js';
import { otherWorktrees } from '../paths/git/worktrees.js';
import type { Survey } from '../paths/survey.js';
import type { File, FileRule, Refusal } from '../sandbox/monitor/policy.js';

/** Each holds many references, and git replaces it to change any. */
const REF_LISTS = ['packed-refs', 'reftable/tables.list'];
/** These change what any commit holds, in every worktree. */
const REPLACEMENTS = 'refs/replace';
/** With its index's lock refused, git stops before it changes anything. `gc` needs the other locks. */
const TEMPORARY = /(?<!\/index)\.lock$|\/FETCH_HEAD$|\.(?:ref|log|temp)\.\w+$/;

function readOnlyWorktrees(survey: Survey): Repository[] {
  const isReadOnly = ({ workTree, gitDir }: Repository): boolean => workTree === gitDir || !survey.isWritable(workTree);
  return otherWorktrees(survey.protection.places.workspace).filter(isReadOnly);
}

/** The main worktree keeps its state among what all of them share. */
function ownPaths({ gitDir, commonDir }: Omit<Repository, 'workTree'>): string[] {
  return gitDir === commonDir ? gitRules.worktree_state.map((name) => `${gitDir}/${name}`) : [gitDir];
}

export function otherWorktreeNames(survey: Survey): string[] {
  return readOnlyWorktrees(survey).flatMap(({ gitDir, commonDir }) => [
    ...ownPaths({ gitDir, commonDir }).map((path) => `${path}/`),
    ...['refs/heads/', 'logs/refs/heads/', `${REPLACEMENTS}/`, ...REF_LISTS].map((name) => `${commonDir}/${name}`),
  ]);
}

export function otherWorktreeRule({ path, survey, kind }: File): FileRule | undefined {
  const worktrees = readOnlyWorktrees(survey).filter(
    ({ commonDir }) => isWithin(path, commonDir) && path !== commonDir,
  );
  const isRefList = (gitDir: string): boolean => REF_LISTS.some((name) => path === `${gitDir}/${name}`);
  if (worktrees.some(({ gitDir, commonDir }) => isRefList(gitDir) || isRefList(commonDir))) {
    return {
      // Only a removal needs this, and it parses the list twice.
      get pinned() {
        return refusalIfMoved(worktrees, path);
      },
      accept({ entry, put }) {
        const refusal = refusalIfMoved(worktrees, path, entry);
        if (refusal) throw Object.assign(new Error(refusal.note.slice(0, -1)), { code: 'EROFS' });
        if (!put(entry)) throw new Error('the host changed the file meanwhile');
        return 'settled';
      },
    };
  }
  for (const worktree of worktrees) {
    const [{ gitDir, commonDir }, refusal] = [worktree, refusalFor(worktree)];
    const branch = path.includes('/refs/heads/') && !path.endsWith('.lock') ? targetOf(gitDir, 'HEAD') : undefined;
    // `gc` removes a branch's file once it has packed it.
    const isReplacement =
      kind !== 'directory' && path.startsWith(`${commonDir}/${REPLACEMENTS}/`) && !TEMPORARY.test(path);
    if (isReplacement || (branch && path === `${commonDir}/${branch}`))
      return { refusal, pinned: refusalIfMoved([worktree], path) };
    const isCompacted = path.endsWith('.ref') && !readText(`${gitDir}/reftable/tables.list`)?.includes(basename(path));
    const isKept = ownPaths(worktree).some((own) => isWithin(path, own)) && !TEMPORARY.test(path) && !isCompacted;
    if (isKept && kind === 'directory' && /\/(?:logs|refs)$/.test(path)) return { pinned: refusal };
    // `gc` replaces logs. Renaming a branch begins with its log, and removing a worktree ends with these files.
    const isLog =
      (branch && path === `${commonDir}/logs/${branch}`) ||
      (isKept && /\/(?:logs|reftable)\//.test(path.slice(commonDir.length)));
    // What is appended to a log tells of an update that is about to be refused.
    if (isLog && kind === 'file')
      return { pinned: refusal, accept: ({ entry, put, from }) => (!from || put(entry) ? 'settled' : 'draft') };
    if (isKept) return { refusal, pinned: refusal };
  }
  return undefined;
}

function refusalFor({ workTree }: Repository): Refusal {
  return {
    errno: constants.errno.EROFS,
    note: `The worktree ${workTree} is read-only here, with its index and its branch (workspace_permissions.writable_paths). Work in your own, or ask the operator.`,
  };
}

/** If a worktree would have another HEAD or the like, or its branch another commit, once the file has become this or has gone. */
function refusalIfMoved(worktrees: Repository[], path: string, entry?: Entry): Refusal | undefined {
  const checkedOut = (read: typeof wholeText): string[] => {
    const own = worktrees.map(({ gitDir }) =>
      [...refsIn(gitDir, ['HEAD'], read)].filter(([name]) => !name.startsWith('refs/')),
    );
    const branches = own.map((refs) => new Map(refs).get('HEAD')?.replace('ref: ', '') ?? 'HEAD');
    const shared = refsIn(worktrees[0]?.commonDir ?? '', [...branches, REPLACEMENTS], read);
    const replacements = [...shared].filter(([name]) => name.startsWith(`${REPLACEMENTS}/`)).sort();
    return branches.map((branch, i) => `${own[i]?.sort()} ${shared.get(branch)} ${replacements}`);
  };
  const [before, after] = [
    checkedOut(wholeText),
    checkedOut((file) => (file === path ? textOf(entry) : wholeText(file))),
  ];
  const moved = worktrees.find((_, i) => before[i] !== after[i]);
  return moved && refusalFor(moved);
}
