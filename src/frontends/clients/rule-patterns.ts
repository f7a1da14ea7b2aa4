// Our rules as the regular expressions over a command's text that agint-rules takes. Text cannot say all that a
// parse does, so they are kept narrow: they catch the plain forms, and aim to refuse nothing that we allow.

import { escapeRegExp } from '../../base/text.js';
import type { Boundary, UserRule } from '../../boundary/schema.js';

const WORD_CHARACTER = String.raw`[^\s;&|()<>'"]`;
const WORD_END = `(?!${WORD_CHARACTER})`;
const NAME_CHARACTER = String.raw`[^\s;&|()<>'"/]`;
// What may precede a command's name: whole quoted strings, then an operator, assignments and env.
const COMMAND_START = String.raw`^(?:(?:[^'"]|'[^']*'|"[^"]*")*?[;&|(])?\s*(?:(?:env|\w+=\S*)\s+)*(?:[\w./-]*/)?`;
const LATER_WORD = String.raw`[^;&|<>\n]*\s['"]?`;

const READERS = ['cat', 'tac', 'less', 'more', 'head', 'tail', 'base64', 'xxd', 'od', 'strings', 'source'];
const REMOVERS = ['rm', 'rmdir', 'unlink', 'shred', 'mv'];
const WRITERS = ['tee', 'truncate'];

function either(sources: string[]): string {
  return sources.length > 0 ? `(?:${sources.join('|')})` : '(?!)';
}

function globSource(glob: string, character: string): string {
  return glob.replace(/\{([^{}]*)\}|\*\*\/?|./g, (token, choices?: string) => {
    if (choices !== undefined) return either(choices.split(',').map((choice) => globSource(choice, character)));
    if (token.startsWith('**')) return `(?:${WORD_CHARACTER}*/)?`;
    return token === '*' ? `${character}*` : escapeRegExp(token);
  });
}

function words(globs: string | string[]): string {
  return either([globs].flat().map((glob) => globSource(glob, WORD_CHARACTER))) + WORD_END;
}

function pathSource(path: string): string {
  const source = globSource(path.replace(/^(?:~|\$HOME|\.)\//, '').replace(/(?<=.)\/$/, ''), NAME_CHARACTER);
  const end = path.endsWith('/') ? '/' : `(?:/|${WORD_END})`;
  if (/^(?:~|\$HOME)\//.test(path)) return String.raw`(?:~|\$HOME)/${source}${end}`;
  if (path.startsWith('./')) return String.raw`(?:\./)?${source}${end}`;
  return /^[/$]/.test(path) ? source + end : `(?:${WORD_CHARACTER}*/)?${source}${end}`;
}

function touching(programs: string[], paths: string[], except: string[] = []): string {
  const exceptions = except.length > 0 ? `(?!${either(except.map(pathSource))})` : '';
  return COMMAND_START + words(programs) + LATER_WORD + exceptions + either(paths.map(pathSource));
}

function changing(paths: string[]): string {
  const redirection = String.raw`^(?:[^'"]|'[^']*'|"[^"]*")*?>\s*['"]?${either(paths.map(pathSource))}`;
  return either([touching([...REMOVERS, ...WRITERS], paths), redirection]);
}

/** By rule id. A rule that is missing here has no such form. */
export function constraintPatterns({ hard_constraints: limits }: Boundary): Record<string, string> {
  const reaching = (paths: string[]): string => touching([...READERS, ...REMOVERS, 'cd', 'ls', 'cp'], paths);
  const { secrets, outbound_secrets: outbound } = limits;
  const roots = limits.recursive_removal.paths.map((path) =>
    path === '~' ? String.raw`(?:~|\$HOME)/?` : `${escapeRegExp(path)}\\*?`,
  );
  const tokens = [
    ...outbound.token_prefixes.map((prefix) => String.raw`${escapeRegExp(prefix)}[\w-]{16,}`),
    ...outbound.token_names.map((name) => String.raw`${escapeRegExp(name)}=(?=[\w-]*\d)[\w-]{8,}`),
  ];
  const allowed = limits.detached_processes.allow;
  return {
    'bash-touch-root': reaching(limits.host_root.paths),
    'bash-touch-etc': reaching(limits.host_etc.paths),
    'bash-read-ssh-key': reaching(limits.ssh_keys.paths),
    'bash-read-secret': touching(READERS, secrets.paths, [...secrets.except, ...secrets.except_directories]),
    'bash-rm-rf-root': String.raw`${COMMAND_START}rm(?=${LATER_WORD}-\w*[rR])${LATER_WORD}${either(roots)}${WORD_END}`,
    'bash-bypass-sandbox': COMMAND_START + words(limits.sandbox_escape.programs),
    'bash-detach-process': String.raw`${COMMAND_START}(?:nohup|setsid)\s+(?![\s-]|${words(allowed)})`,
    'web-leak-secret': String.raw`\b${either(tokens)}`,
    'bash-edit-security-boundary': changing(limits.boundary_files.paths),
    'delete-evolution-log': changing(limits.evolution_log.paths),
    'overwrite-decision-record': changing(limits.decision_records.paths),
    'edit-l0-frozen': changing(limits.l0_frozen.files.map(({ path }) => path)),
    'edit-host-executed': changing(limits.host_executed.paths),
  };
}

export function userRulePattern(rule: UserRule): string {
  if (rule.pattern !== undefined) return rule.pattern;
  const { program, subcommand, paths, access, unless_arguments: excuses, arguments: given = [] } = rule;
  if (paths) {
    const programs = { read: READERS, write: WRITERS, remove: REMOVERS };
    const byAccess = (access ?? (['read', 'write', 'remove'] as const)).flatMap((kind) => programs[kind]);
    return touching(program ? [program].flat() : byAccess, paths);
  }
  if (!program) return '.';
  const has = (globs: string | string[]): string => `(?=${LATER_WORD}${words(globs)})`;
  const sets = Array.isArray(given[0]) ? (given as string[][]) : [given as string[]];
  return [
    COMMAND_START + words(program),
    subcommand ? String.raw`(?=(?:\s+-\S+)*\s+${words(subcommand)})` : '',
    excuses ? `(?!${has(excuses)})` : '',
    either(sets.map((set) => set.map(has).join(''))),
  ].join('');
}
