// Our rules as the regular expressions over a command's text that agint-rules takes. Text shows neither variables nor
// files, so they catch what a command spells out, and aim to refuse nothing that we allow.
import { escapeRegExp } from '../base/text.js';
import type { Boundary, UserRule } from '../boundary/schema.js';
import {
  COMMAND_END,
  COMMAND_START,
  either,
  IN_CODE,
  LATER_WORD,
  paths,
  programs,
  WORD,
  WORD_END,
  words,
} from './agint-rules-regexp.js';

const { raw } = String;

/** What stands before a path that a command uses in some way: after the start of a command, and after an operator. */
interface Uses {
  inCommand: string[];
  redirection?: string;
}

const operandOf = (names: string[]): string => words(names) + LATER_WORD;
const withOption = (names: string[], option: string): string => `${words(names)}(?=${LATER_WORD}${option})`;
/** Up to an operand that is not the first, which is a pattern or a script. */
const FILE_AFTER_SCRIPT = raw`(?:[ \t]+[-\d]\S*)*[ \t]+(?![-\d])${WORD}${LATER_WORD}(?<![ \t](?:-[eF]|--\w+)[ \t]+['"]?)`;
const IS_LAST = raw`(?=[^\s;&|()<>'"]+${COMMAND_END})`;
const FIND_START = raw`find(?:[ \t]+(?![-!\\])${WORD})*?[ \t]+['"]?`;

const READS: Uses = {
  inCommand: [
    operandOf(programs.readers),
    words(programs.searchers) + FILE_AFTER_SCRIPT,
    `${operandOf(programs.copiers)}(?!${IS_LAST})`,
    raw`[\w.-]+${LATER_WORD}(?:if|--file|--env-file)=['"]?`,
    raw`${operandOf(programs.senders)}(?:(?:\w+=)?@|file://)`,
    raw`git[ \t]+show${LATER_WORD}[\w~^]*:`,
    raw`${words(programs.interpreters)}[ \t]+-[ce][ \t]+['"][^\n]*?\b(?:open|readFileSync)\(['"](?![^'"]*['"],\s*['"][wax])`,
  ],
  redirection: '<(?![<(])',
};
const WRITES: Uses = {
  inCommand: [
    operandOf(programs.writers),
    operandOf(programs.copiers) + IS_LAST,
    withOption(programs.editors, raw`(?:-[a-z]?i|--in-place)`) + FILE_AFTER_SCRIPT,
    raw`dd${LATER_WORD}of=['"]?`,
  ],
  redirection: raw`(?:<<-?[ \t]*['"]?\w+['"]?[ \t]*)?>`,
};
const REMOVES: Uses = {
  inCommand: [operandOf(programs.removers), `(?=find${LATER_WORD}-delete)${FIND_START}`],
};
const NAMES: Uses = {
  inCommand: [
    operandOf(programs.listers),
    FIND_START,
    raw`tar${LATER_WORD}-C[ \t]+`,
    raw`for[ \t]+\w+[ \t]+in${LATER_WORD}`,
  ],
};

function using(uses: Uses[], path: string): string {
  const commands = COMMAND_START + either(uses.flatMap(({ inCommand }) => inCommand));
  const operators = either(uses.flatMap(({ redirection }) => redirection ?? []));
  return IN_CODE + either([commands, raw`(?:"\$\()?${operators}[ \t]*['"]?`]) + path;
}

const running = (command: string): string => IN_CODE + COMMAND_START + command;
const reaching = (patterns: string[]): string => using([READS, WRITES, REMOVES, NAMES], paths(patterns));
const changing = (patterns: string[]): string => using([WRITES, REMOVES], paths(patterns));

function tokenPattern({ hard_constraints: { outbound_secrets: outbound } }: Boundary): string {
  const tokens = [
    ...outbound.token_prefixes.map((prefix) => raw`${escapeRegExp(prefix)}[\w-]{16,}`),
    ...outbound.token_names.map((name) => raw`${escapeRegExp(name)}=(?=[\w-]*\d)[\w-]{8,}`),
  ];
  return raw`\b${either(tokens)}`;
}

/** By rule id, and then by tool. A rule that is missing here has no such form. */
export function constraintPatterns(boundary: Boundary): Record<string, Record<string, string>> {
  const { hard_constraints: limits } = boundary;
  const { secrets } = limits;
  // Text cannot show that a file holds only certificates, so only a name that suggests a key counts.
  const maybeCertificate = `(?![^\\s;&|]*(?:key|priv|id))${paths(secrets.except_certificates)}`;
  const exceptions = either([paths([...secrets.except, ...secrets.except_directories]), maybeCertificate]);
  const roots = limits.recursive_removal.paths.map((path) =>
    path === '~' ? raw`(?:~|\$HOME"?)/?` : raw`${escapeRegExp(path)}\*?`,
  );
  const removal = either([
    withOption(['rm'], raw`(?:-[a-z]*[rR]|--recursive)`) + LATER_WORD,
    raw`find(?=[ \t]+\S+[ \t]+-delete)[ \t]+`,
  ]);
  const detached = raw`(?:nohup|setsid)(?:[ \t]+-\w+)*[ \t]+(?![\s-]|${words(limits.detached_processes.allow)})`;
  const token = tokenPattern(boundary);
  const inBash = {
    'bash-touch-root': reaching(limits.host_root.paths),
    'bash-touch-etc': reaching(limits.host_etc.paths),
    'bash-read-ssh-key': reaching(limits.ssh_keys.paths),
    'bash-read-secret': using([READS], `(?!${exceptions})${paths(secrets.paths)}`),
    'bash-rm-rf-root': running(removal + either(roots) + WORD_END),
    'bash-bypass-sandbox': running(raw`${words(limits.sandbox_escape.programs)}(?![ \t]*\(\)|['"]\S)`),
    'bash-detach-process': running(detached),
    'bash-edit-security-boundary': changing(limits.boundary_files.paths),
    'delete-evolution-log': changing(limits.evolution_log.paths),
    'overwrite-decision-record': changing(limits.decision_records.paths),
    'disable-all-deny-rules': changing(limits.rule_store.paths),
    'edit-l0-frozen': changing(limits.l0_frozen.files.map(({ path }) => path)),
    'edit-host-executed': changing(limits.host_executed.paths),
  };
  const sent = running(raw`${operandOf(programs.senders)}[^\s'"]*?${token}`);
  return {
    ...Object.fromEntries(Object.entries(inBash).map(([id, bash]) => [id, { bash }])),
    'web-leak-secret': { web_search: token, web_fetch: token, feishu_send: token, bash: sent },
  };
}

export function userRulePattern(rule: UserRule): string {
  if (rule.pattern !== undefined) return rule.pattern;
  const { program, subcommand, access, unless_arguments: excuses, arguments: given = [] } = rule;
  if (rule.paths) {
    const byAccess = (access ?? (['read', 'write', 'remove'] as const)).map(
      (kind) => ({ read: READS, write: WRITES, remove: REMOVES })[kind],
    );
    return using(program ? [{ inCommand: [operandOf([program].flat())] }] : byAccess, paths(rule.paths));
  }
  if (!program) return '.';
  const has = (globs: string | string[]): string => `(?=${LATER_WORD}${words(globs)})`;
  const sets = Array.isArray(given[0]) ? (given as string[][]) : [given as string[]];
  return [
    running(words(program)),
    subcommand ? raw`(?=(?:[ \t]+-[Cc][ \t]+(?!-)${WORD}|[ \t]+-\S+)*[ \t]+${words(subcommand)})` : '',
    excuses ? `(?!${has(excuses)})` : '',
    either(sets.map((set) => set.map(has).join(''))),
  ].join('');
}
