// What programs do with their arguments. The data is in rules/programs, and docs/verdicts.md describes its format.
import archives from '../../../rules/programs/archives.yaml';
import builtins from '../../../rules/programs/builtins.yaml';
import development from '../../../rules/programs/development.yaml';
import files from '../../../rules/programs/files.yaml';
import git from '../../../rules/programs/git.yaml';
import interpreters from '../../../rules/programs/interpreters.yaml';
import network from '../../../rules/programs/network.yaml';
import text from '../../../rules/programs/text.yaml';
import wrappers from '../../../rules/programs/wrappers.yaml';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';

export const ROLES = [
  'text',
  'name',
  'read',
  'write',
  'create',
  'edit',
  'remove',
  'move',
  'link',
  'destination',
  'archive',
  'any',
  'package',
  'revision',
  'directory',
  'command',
  'script',
  'program',
  'code',
  'module',
  'sent',
  'login',
  'url',
  'download',
  'data',
  'upload',
  'remote',
] as const;

export type Role = (typeof ROLES)[number];

export interface Spec {
  /** The options that take values, as a list of names under the roles of their values. */
  options?: Record<string, string>;
  /** Short options whose value, if they have one, is joined to them. */
  joined?: string;
  /** Options after which there are only operands. */
  final?: string;
  /** Options that take every argument up to the next option as a pattern. */
  patterns?: string;
  leading?: Role[];
  operands?: Role;
  last?: Role;
  /** Options end at the first operand. */
  ordered?: boolean;
  /** Options are whole words after one dash. */
  singleDash?: boolean;
  /** The first argument holds options even without a dash. */
  bareOptions?: boolean;
  /** `NAME=value` operands come before the command. */
  assigns?: boolean;
  /** What it does to its archive, if not read it. */
  archive?: 'write';
  recursive?: boolean;
  noFollow?: boolean;
  /** What changes when one of these options is given. */
  when?: Record<string, Spec>;
  subcommands?: Record<string, Spec>;
  builtin?: boolean;
  detaches?: boolean;
  /** It runs its command without an exec. */
  loads?: boolean;
  /** Its standard input, and the files that it reads, leave the machine. */
  sends?: boolean;
  /** The language of its inline code. */
  language?: string;
  /** The reader for its code, if that is a sed script or the like. */
  smallLanguage?: string;
  /** The printer that works out its output. */
  prints?: string;
  /** The code that follows a program too irregular for a table. */
  handler?: 'find' | 'xargs' | 'shell';
}

/** Keys list names with spaces between them. */
export const TABLES = [archives, builtins, development, files, git, interpreters, network, text, wrappers] as Record<
  string,
  Spec
>[];

const UNLISTED: Spec = {
  options: { text: '--exclude --exclude-dir --ignore --ignore-pattern --skip --grep --message --title --description' },
  operands: 'any',
};

const indexes = new WeakMap<object, Map<string, unknown>>();

/** Looks a name up in a table whose keys are lists of names. */
export function lookUp<T>(table: Record<string, T>, name: string): T | undefined {
  let index = indexes.get(table);
  if (!index) {
    index = new Map();
    for (const [names, value] of Object.entries(table)) for (const each of names.split(' ')) index.set(each, value);
    indexes.set(table, index);
  }
  return index.get(name) as T | undefined;
}

const PROGRAMS: Record<string, Spec> = Object.assign({}, ...TABLES);

export function specFor(program: string | null): Spec {
  if (program === null) return UNLISTED;
  return lookUp(PROGRAMS, program) ?? lookUp(PROGRAMS, program.replace(/-?\d[\d.]{0,8}$/, '')) ?? UNLISTED;
}

export function programName(word: string = UNKNOWN): string | null {
  const name = word.slice(word.lastIndexOf('/') + 1);
  return isKnown(name) ? name : null;
}
