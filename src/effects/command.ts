import { basename, resolve } from 'node:path';
import type { Facts } from '../boundary/facts.js';
import { nodesOf } from '../syntax/parse.js';
import type { Effect } from './effect.js';

export interface CommandContext {
  cwd: string;
  facts: Facts;
  arguments?: string[];
  options?: string[];
}

/** What the command would run, read, write, remove and send. */
export function commandEffects(command: string, { cwd }: CommandContext): Effect[] {
  return nodesOf(command).flatMap((node): Effect[] => {
    const origin = { start: node.pos, end: node.end, words: command.slice(node.pos, node.end) };
    if (node.type === 'Script')
      return (node.errors ?? []).map(({ message }) => ({ kind: 'unparseable', cause: message, origin }));
    if (node.type === 'Redirect' && node.target) {
      const access = node.operator.startsWith('<') ? 'read' : 'write';
      return [{ kind: 'file', access, path: resolve(cwd, node.target.value), recursive: false, origin }];
    }
    if (node.type !== 'Command' || !node.name) return [];
    const args = node.args.map((word) => (word.type === 'Word' ? word.value : word.text));
    const paths = node.name.value === 'echo' ? [] : args.map((text) => resolve(cwd, text));
    return [
      { kind: 'run', argv: [node.name.value, ...args], program: basename(node.name.value), detached: false, origin },
      ...paths.map((path): Effect => ({ kind: 'file', access: 'any', path, recursive: false, origin })),
    ];
  });
}
