// Our sandbox cannot nest in Codex's, so a rule of Codex's lets the launcher run outside it. Codex then sees only
// the launcher, so what it would have done about the model's command is worked out here and carried along.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RunEffect } from '../effects/effect.js';

const CODEX_RULES_FILE = 'agint-guard.rules';

export interface CodexPolicy {
  readOnly: boolean;
  /** Codex would have asked the person. */
  confirm: boolean;
  /** The file of a rule by which Codex would have refused. */
  forbiddenBy: string | undefined;
}

interface PrefixRule {
  file: string;
  /** Each position lists the words that may stand there. */
  pattern: string[][];
  decision: string;
}

interface Turn {
  approval_policy?: unknown;
  sandbox_policy?: { type?: string };
}

const STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`;

/** The patch, if the command is nothing but `apply_patch` with a here-document. Codex applies that itself. */
export function patchIn(command: string): string | undefined {
  const [first = '', ...lines] = command.trim().split('\n');
  const [, delimiter] = /^apply_patch <<\s?'(\w+)'$/.exec(first) ?? [];
  const isWhole = delimiter !== undefined && lines.length > 0 && lines.indexOf(delimiter) === lines.length - 1;
  return isWhole ? lines.slice(0, -1).join('\n') : undefined;
}

export function codexPolicyFor(
  runs: RunEffect[],
  transcript: string | undefined,
  ruleDirectories: string[],
): CodexPolicy {
  const turn = transcript === undefined ? {} : latestTurn(transcript);
  const rules = ruleDirectories.flatMap(rulesIn);
  const matching = (run: RunEffect): PrefixRule[] => rules.filter((rule) => startsWith(run, rule.pattern));
  const matched = runs.flatMap(matching);
  const isUnattended = turn.approval_policy === 'never' && turn.sandbox_policy?.type === 'danger-full-access';
  const asksAnyway = (run: RunEffect): boolean =>
    turn.approval_policy === 'untrusted' || (isForcedRemoval(run) && !isUnattended);
  return {
    readOnly: turn.sandbox_policy?.type === 'read-only',
    confirm:
      matched.some(({ decision }) => decision === 'prompt') ||
      runs.some((run) => asksAnyway(run) && matching(run).length === 0),
    forbiddenBy: matched.find(({ decision }) => decision === 'forbidden')?.file,
  };
}

// The hook message does not say which sandbox mode is in force; the transcript does, for each turn.
function latestTurn(transcript: string): Turn {
  if (!existsSync(transcript)) return {};
  const bytes = readFileSync(transcript);
  // Inside a JSON string these quotes would be escaped, so no output can imitate the record.
  const found = bytes.lastIndexOf('"type":"turn_context"');
  if (found === -1) return {};
  const end = bytes.indexOf('\n', found);
  return JSON.parse(bytes.toString('utf8', bytes.lastIndexOf('\n', found) + 1, end === -1 ? undefined : end)).payload;
}

function isForcedRemoval({ program, argv }: RunEffect): boolean {
  return program === 'rm' && argv.some((word) => /^(?:-[a-zA-Z]*f|--force$)/.test(word ?? ''));
}

function startsWith({ program, argv }: RunEffect, pattern: string[][]): boolean {
  return pattern.every((words, index) => words.some((word) => word === argv[index] || (!index && word === program)));
}

function rulesIn(directory: string): PrefixRule[] {
  const names = existsSync(directory) ? readdirSync(directory) : [];
  return names
    .filter((name) => name.endsWith('.rules') && name !== CODEX_RULES_FILE)
    .flatMap((name) => prefixRules(join(directory, name)));
}

/** The rules that a Starlark file writes with literals. */
function prefixRules(file: string): PrefixRule[] {
  const tokens = readFileSync(file, 'utf8').match(new RegExp(String.raw`${STRING}|#.*|\w+|[[\]]`, 'g')) ?? [];
  const rules: PrefixRule[] = [];
  let [argument, depth] = ['', 0];
  for (const token of tokens) {
    const rule = rules.at(-1);
    const text = /^["']/.test(token) ? token.slice(1, -1).replace(/\\(.)/g, '$1') : undefined;
    if (token === 'prefix_rule') {
      rules.push({ file, pattern: [], decision: 'allow' });
      argument = 'pattern';
    } else if (token === ']') depth--;
    else if (/^\w/.test(token)) argument = token;
    else if (token === '[') {
      if (++depth === 2 && argument === 'pattern') rule?.pattern.push([]);
    } else if (rule && text !== undefined && argument === 'decision') rule.decision = text;
    else if (rule && text !== undefined && argument === 'pattern') {
      if (depth === 1) rule.pattern.push([text]);
      else rule.pattern.at(-1)?.push(text);
    }
  }
  return rules.filter(({ pattern }) => pattern.length > 0);
}
