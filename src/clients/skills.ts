// Claude Code runs the !`command` lines of a skill in its shell as it loads it, and tells no hook of them.
import { dirname } from 'node:path';
import { filesBeneath, readText } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import type { Guard } from '../engine/guard.js';

const INLINE_COMMAND = /!`|```!/;

/** Whether a skill of the workspace, which the model could have written, may be the one named and has such a line. */
export function runsInlineCommands({ cwd, places: { workspace } }: Guard, input: unknown): boolean {
  const names = String(Object(input).skill).replace(/^\//, '').split(':');
  const folders = new Set([workspace, ...(names.length > 1 ? [`${workspace}/${names[0]}`] : [])]);
  for (let folder = cwd; folder !== '/' && isWithin(folder, workspace); folder = dirname(folder)) folders.add(folder);
  const name = names.at(-1) ?? '';
  return [...folders]
    .flatMap((folder) => ['skills', 'commands'].flatMap((kind) => filesBeneath(`${folder}/.claude/${kind}`)))
    .flatMap((file) => (file.endsWith('.md') ? file : `${file}/SKILL.md`)) // a skill's folder may be a link
    .some((file) => {
      const text = readText(file) ?? '';
      return INLINE_COMMAND.test(text) && (file.includes(name) || text.includes(name));
    });
}
