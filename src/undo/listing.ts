// Changes in words.

import { isUtf8 } from 'node:buffer';
import { createTwoFilesPatch } from 'diff';
import { printable } from '../base/text.js';
import { counted } from '../base/wording.js';
import { gitDirectoryOf } from './git-files.js';
import type { Reason } from './plan.js';
import { type Change, changeName, chunksOf, describe, isLeftOut, isWork, kindOf, type State } from './state.js';
import type { Store } from './store.js';

const MOST_EDITS = 5000;

export const REASONS: Record<Reason, string> = {
  rebuildable: 'it can be rebuilt, so it is not saved (undo.rebuildable)',
  large: 'it is too large to be saved (undo.largest_file)',
  full: 'the store had no room for it (undo.store_size)',
  unreadable: 'it could not be read',
  special: 'a pipe or a device is not saved',
  'held back': 'it was held back from the command',
  'moved secret': 'it is a secret that was moved, and commands could read it there (--force restores it)',
  protected: 'it is protected, so only `agint-guard undo` writes it',
  'not empty': 'it holds later work',
};

export function leftOutReason([, before, after]: Change): Reason | undefined {
  return kindOf([before, after].find(isLeftOut)) as Reason | undefined;
}

/** A line for each path, and one for all of a repository's own files. */
export function changeLines(changes: Change[], verbs: Record<ReturnType<typeof changeName>, string>): string[] {
  const lines: string[] = [];
  const inGit = new Map<string, number>();
  for (const change of changes.filter(isWork)) {
    const [path, before, after] = change;
    const [git, reason] = [gitDirectoryOf(path), leftOutReason(change)];
    const slash = /^(?:directory|rebuildable) /.test(after ?? before ?? '') ? '/' : '';
    const remark = reason && verbs.added === 'added' ? `  (${REASONS[reason]})` : '';
    if (git && git !== path) inGit.set(git, (inGit.get(git) ?? 0) + 1);
    else lines.push(`  ${verbs[changeName(change)].padEnd(8)} ${printable(path)}${slash}${remark}`);
  }
  const gitLines = Array.from(
    inGit,
    ([git, count]) => `  ${verbs.modified.padEnd(8)} ${printable(git)}/  (${counted(count, 'path')} of git's own)`,
  );
  return [...lines, ...gitLines];
}

/** One change as a unified diff. Git's own files and directories have none. */
export function patchOf({ objects }: Store, change: Change, isHidden: boolean): string {
  const [path, before, after] = change;
  const name = printable(path);
  if (gitDirectoryOf(path) || [before, after].every((state) => state === null || kindOf(state) === 'directory'))
    return '';
  const reason = leftOutReason(change);
  if (isHidden || reason) return `Not shown: ${name}: ${reason ? REASONS[reason] : 'it is hidden by the boundary'}\n`;
  const contentOf = (state: State): Buffer =>
    kindOf(state) === 'link'
      ? Buffer.from(`link to ${describe(state as string).data}\n`)
      : Buffer.concat(chunksOf(state).map((id) => objects.get(id)));
  const modes = before && after ? [before, after].map((state) => describe(state).mode.toString(8)) : [];
  const heading = modes[0] === modes[1] ? '' : `Mode of ${name}: ${modes[0]} to ${modes[1]}\n`;
  const [old, now] = [contentOf(before), contentOf(after)];
  if (before && after && old.equals(now)) return heading;
  const isText = [old, now].every((bytes) => isUtf8(bytes) && !bytes.includes(0));
  const [from, to] = [before ? `a/${name}` : '/dev/null', after ? `b/${name}` : '/dev/null'];
  const options = { context: 3, maxEditLength: before && after ? MOST_EDITS : Number.POSITIVE_INFINITY };
  const patch = isText
    ? createTwoFilesPatch(from, to, old.toString(), now.toString(), undefined, undefined, options)
    : undefined;
  return heading + (patch?.replace(/^=+\n/, '') ?? `${isText ? 'Files' : 'Binary files'} ${from} and ${to} differ\n`);
}
