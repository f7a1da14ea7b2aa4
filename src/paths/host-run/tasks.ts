// The commands that an editor's or mise's settings run unasked. Their other tasks wait for a person, and do not count.
import { parse as parseJson } from 'jsonc-parser';
import { shellWord } from '../../base/quote.js';

type Fields = Record<string, unknown>;

const MISE_COMMAND =
  /\b(?:enter|leave|cd|(?:pre|post)install|script|source|run)["']?\s*=\s*\[?\s*(?:"""([\s\S]*?)"""|'''([\s\S]*?)'''|"((?:[^"\\]|\\.)*)"|'([^']*)')/g;

export function automaticCommands(text: string, path: string): string[] {
  if (text === '') return [];
  if (path.endsWith('.toml')) {
    const withoutTasks = text.split(/^(?=\s*\[)/m).filter((table) => !/^\s*\[tasks\b/.test(table));
    const found = [...withoutTasks.join('').matchAll(MISE_COMMAND)];
    return found.map(([all, ...texts]) => `${all.startsWith('source') ? '. ' : ''}${texts.join('')}`);
  }
  const { initializeCommand, tasks }: Fields = Object(parseJson(text.replace(/^\ufeff/, '')));
  // A command is a line, a list of words, or an object of those.
  const isMany = typeof initializeCommand === 'object' && !Array.isArray(initializeCommand);
  const initial = isMany ? Object.values(initializeCommand ?? {}) : [initializeCommand];
  return [...initial.map(lineOf), ...automaticTasks(Object(tasks).tasks ?? tasks).flatMap(linesOfTask)];
}

function automaticTasks(tasks: unknown): Fields[] {
  const all: Fields[] = Array.isArray(tasks) ? tasks.map(Object) : [];
  const started = new Set(all.filter(({ runOptions }) => !/^default$/i.test(Object(runOptions).runOn ?? 'default')));
  for (const { dependsOn } of started)
    for (const task of all) if (task.label && [dependsOn].flat().includes(task.label)) started.add(task);
  return [...started];
}

function linesOfTask(task: Fields): string[] {
  const plain = (word: unknown): unknown => Object(word).value ?? word;
  return [task, { ...task, ...Object(task.linux) }, { ...task, ...Object(task.osx) }].map(
    ({ command, args }) => `${lineOf(plain(command))} ${lineOf([args ?? []].flat().map(plain))}`,
  );
}

function lineOf(command: unknown): string {
  if (Array.isArray(command)) return command.map((word) => shellWord(String(word))).join(' ');
  return typeof command === 'string' ? command : '';
}
