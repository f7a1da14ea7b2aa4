// The effects of a call to one of an agent's other tools, as rules/tools.yaml describes them.

import { posix } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import data from '../../rules/tools.yaml';
import { shellLine } from '../base/quote.js';
import { wildcard } from '../base/wildcard.js';
import { commandEffects } from './command.js';
import type { Access, Effect, FileEffect, Origin } from './effect.js';
import { inPatch } from './programs/small-languages.js';
import type { Context } from './scope.js';

interface ToolEntry {
  names: string[];
  only_if?: Record<string, string>;
  access?: Access[];
  globs?: string[];
  patch?: string[];
  memory_id?: string[];
}

const table = data as {
  shell: { names: string[]; command: string[]; directory: string[] };
  path_arguments: string[];
  credential_arguments: string[];
  tools: ToolEntry[];
  changing_words: string[];
};

/** A string anywhere in the input, with the name of the argument that holds it. */
interface Argument {
  name: string;
  value: string;
}

// Short enough that its braces cannot multiply far.
const LONGEST_GLOB = 48;

const folded = (name: string): string => name.toLowerCase().replace(/[-_]/g, '');
const isOneOf = (names: string[] | undefined, name: string): boolean =>
  names?.some((other) => folded(other) === folded(name)) ?? false;
const originOf = (words: string): Origin => ({ start: 0, end: 0, words });

/** Whether the tool is a client's own shell, which `agint-bash` stands in for. */
export function isShellTool(tool: string): boolean {
  return isOneOf(table.shell.names, tool.replace(/^mcp__.*__/, ''));
}

export function toolEffects(tool: string, input: unknown, context: Context): Effect[] {
  const given = argumentsOf(input);
  const values = (names: string[] | undefined): string[] =>
    given.filter(({ name }) => isOneOf(names, name)).map(({ value }) => value);
  if (isShellTool(tool)) return shellEffects(values(table.shell.command), values(table.shell.directory)[0], context);

  const entry = table.tools.find(
    ({ names, only_if = {} }) =>
      isOneOf(names, tool.replace(/^mcp__.*__/, '')) &&
      Object.entries(only_if).every(([name, value]) => values([name])[0] === value),
  );
  const changes = table.changing_words.some((word) => tool.toLowerCase().includes(word));
  const access: Access[] = entry ? (entry.access ?? []) : changes ? ['read', 'write', 'remove'] : ['read'];
  const paths = values(table.path_arguments);
  const globs = values(entry?.globs).filter((glob) => !glob.startsWith('!'));
  const fileUrls = entry ? [] : given.flatMap(({ value }) => fileUrlPaths(value));
  const isOutside = !entry || tool.startsWith('mcp__');

  return [
    ...paths.flatMap((path) => fileEffects(path, access, context, !entry)),
    ...fileUrls.flatMap((path) => fileEffects(path, ['read'], context)),
    ...globs.flatMap((glob) => globEffects(glob, access, { ...context, cwd: absolute(paths[0] ?? '.', context) })),
    ...values(entry?.patch).flatMap((patch) => patchEffects(patch, context)),
    ...values(entry?.memory_id).map((id): Effect => ({ kind: 'memory-write', id, origin: originOf(id) })),
    ...(isOutside ? given.map(sendEffect) : []),
  ];
}

function argumentsOf(input: unknown): Argument[] {
  const found: Argument[] = [];
  const queue: [string, unknown][] = [['input', input]];
  for (const [name, value] of queue) {
    if (typeof value === 'string' || typeof value === 'number') found.push({ name, value: String(value) });
    else if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) queue.push([Array.isArray(value) ? name : key, inner]);
    }
  }
  return found;
}

function shellEffects(words: string[], directory: string | undefined, context: Context): Effect[] {
  // Some clients pass an argv, such as ["bash", "-lc", "…"], instead of source.
  const command = words.length === 1 ? (words[0] as string) : shellLine(words);
  return [
    ...(directory === undefined ? [] : fileEffects(directory, ['name'], context)),
    ...commandEffects(command, { ...context, cwd: absolute(directory ?? '.', context) }),
  ];
}

function absolute(path: string, { cwd, facts }: Context): string {
  if (path === '.') return cwd;
  if (/^~(?:\/|$)/.test(path)) return `${facts.variable('HOME')}${path.slice(1)}`;
  return path.startsWith('/') ? path : `${cwd}/${path}`;
}

function fileEffects(path: string, access: Access[], context: Context, sent: boolean = false): FileEffect[] {
  const effect = { kind: 'file', path: absolute(path, context), sent, origin: originOf(path) } as const;
  return access.map((how) => ({ ...effect, access: how, recursive: how === 'remove' }));
}

/** A glob counts as a path, and as each secret that it picks out by name: no sandbox masks those for this tool. */
function globEffects(glob: string, access: Access[], context: Context): FileEffect[] {
  const { facts, guarded, cwd } = context;
  const name = glob.slice(glob.lastIndexOf('/') + 1);
  const isSpecific = access.includes('read') && /\w/.test(name) && name.length <= LONGEST_GLOB;
  const secrets = isSpecific && guarded ? facts.findBeneath(facts.realPath(cwd), guarded.unreadable) : [];
  const isPicked = wildcard(isSpecific ? name : '');
  const picked = secrets.filter((path) => isPicked(posix.basename(path)));
  const origin = originOf(glob);
  return [glob, ...picked].flatMap((path) =>
    fileEffects(path, access, context).map((effect) => ({ ...effect, origin })),
  );
}

/** Only its name shows that the value of an argument such as `password` is a secret. */
function sendEffect({ name, value }: Argument): Effect {
  const text = isOneOf(table.credential_arguments, name) ? `${name}=${value}` : value;
  return { kind: 'send', text, origin: originOf(name) };
}

function fileUrlPaths(text: string): string[] {
  return /^file:/i.test(text) && URL.canParse(text) ? [percentDecoded(new URL(text).pathname)] : [];
}

function patchEffects(patch: string, context: Context): FileEffect[] {
  return inPatch(patch).flatMap(([how, path]) =>
    fileEffects(path, how === 'edit' ? ['read', 'write'] : [how], context),
  );
}
