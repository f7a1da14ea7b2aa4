import { isRegularFile, type Tree } from '../tree.js';
import { markdownStructure } from './markdown.js';
import { isJavaScript, parseJavaScript, structureOf } from './syntax-tree.js';

export const isMarkdown = (path: string): boolean => /\.(?:md|markdown)$/i.test(path);

/** A text that stays the same while a file is only reformatted or commented. Empty if there is no such file. */
export function fileStructure(tree: Tree, path: string): string {
  const entry = tree.entry(path);
  if (!entry) return '';
  if (!isRegularFile(entry)) return `${entry.mode} ${entry.id}`;
  if (isMarkdown(path)) return `${markdownStructure(`${tree.text(path)}`)}`;
  const program = isJavaScript(path) ? parseJavaScript(`${tree.text(path)}`) : undefined;
  return program ? structureOf(program.body) : entry.id;
}
