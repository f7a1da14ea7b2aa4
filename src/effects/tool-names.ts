// Which entry of rules/tools.yaml a tool's name stands for.
import data from '../../rules/tools.yaml';
import type { Access } from './effect.js';

export interface ToolEntry {
  names: string[];
  only_if?: Record<string, string>;
  access?: Access[];
  globs?: string[];
  searches?: boolean;
  patch?: string[];
  memory_id?: string[];
  also_paths?: string[];
  base?: [plugin: string, folder: string];
  files?: string[];
  runs_code?: boolean;
}

export const toolTable = data as {
  shell: Record<'names' | 'command' | 'directory' | 'words', string[]>;
  tools: ToolEntry[];
  path_handling: Record<string, string[]>;
  search_arguments: Record<string, [path: string, glob: string]>;
} & Record<
  | 'path_arguments'
  | 'credential_arguments'
  | 'changing_words'
  | 'output_arguments'
  | 'saved_outputs'
  | 'scratch_folders',
  string[]
>;

export interface ToolName {
  /** What stands before the listed name, such as an MCP server's. All of it, if no name is listed. */
  prefix: string;
  /** The listed name that it ends with, or empty. */
  name: string;
  /** Whether the name is surely the whole of the tool's own: `upload_list` need not be a `list`. */
  isCertain: boolean;
}

const MOST_WORDS = 8;

const folded = (name: string): string => name.toLowerCase().replace(/[-_]/g, '');
const LISTED = new Set([toolTable.shell, ...toolTable.tools].flatMap(({ names }) => names.map(folded)));

export function isOneOf(names: string[] | undefined, name: string): boolean {
  return names?.some((other) => folded(other) === folded(name)) ?? false;
}

export function splitToolName(tool: string): ToolName {
  const starts = [0, ...[...tool.matchAll(/(?<=[-_./:])[^-_./:]/g)].slice(-MOST_WORDS).map(({ index }) => index)];
  const start = starts.find((index) => LISTED.has(folded(tool.slice(index)))) ?? tool.length;
  const [prefix, name] = [tool.slice(0, start), tool.slice(start)];
  const isWhole = /(?:^|__|[./:])$/.test(prefix);
  return { prefix, name, isCertain: name !== '' && (isWhole || (/[-_]/.test(name) && !hasChangingWord(prefix))) };
}

export function hasChangingWord(name: string): boolean {
  return toolTable.changing_words.some((word) => name.toLowerCase().includes(word));
}

/** Whether the tool is a client's own shell, which `agint-bash` stands in for, or that of `agint-guard mcp`. */
export function isShellTool(tool: string): boolean {
  const { prefix, name } = splitToolName(tool);
  return isOneOf(toolTable.shell.names, name) && (prefix === '' || prefix.toLowerCase().includes('agint'));
}

/** Whether a tool of this name, if it is given a command, runs it. */
export function isNamedLikeShell(tool: string): boolean {
  const words = tool.slice(tool.lastIndexOf('__') + 1).split(/[-_./:]|(?<=[a-z])(?=[A-Z][a-z])/);
  const { names, words: running } = toolTable.shell;
  return isOneOf(names, splitToolName(tool).name) || words.some((word) => isOneOf(running, word));
}
