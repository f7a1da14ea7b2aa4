// The matchers of the rules that a boundary lists under `rules`.

import { wildcard } from '../base/wildcard.js';
import type { Places } from '../boundary/places.js';
import type { UserRule } from '../boundary/schema.js';
import { compileUserPattern } from '../boundary/user-pattern.js';
import type { FileEffect, Origin, RunEffect } from '../effects/effect.js';
import { execFiles } from '../effects/exec.js';
import { PRIVATE } from '../effects/programs/git-push.js';
import { isShellTool } from '../effects/tool-call.js';
import { protectedFiles } from './constraints.js';
import { evidence, type Matcher, runEvidence, type Scene, touchedFiles } from './scene.js';
import type { Evidence, Subject, ToolSubject } from './verdict.js';

export function userRuleMatcher(rule: UserRule, places: Places): Matcher {
  const isForTool = wildcard(rule.tool ?? '*', true);
  const matcher =
    rule.pattern === undefined ? structuralMatcher(rule, places) : patternMatcher(rule.pattern, rule.flags);
  return (scene) => (toolNames(scene.subject).some(isForTool) ? matcher(scene) : []);
}

function toolNames(subject: Subject): string[] {
  if (!('tool' in subject)) return ['bash'];
  return [subject.tool, ...(isShellTool(subject.tool) ? ['bash'] : [])];
}

function callEvidence({ tool }: ToolSubject): Evidence[] {
  return [evidence({ start: 0, end: 0, words: tool }, `calls ${tool}`)];
}

function patternMatcher(pattern: string, flags: string | undefined): Matcher {
  // Loading the engine takes 20 ms, and a rule for another tool is never asked about a command.
  let compiled: ReturnType<typeof compileUserPattern> | undefined;
  const matches = (text: string): boolean => {
    compiled ??= compileUserPattern(pattern, flags);
    return compiled(text);
  };
  const matchesAsWritten = remembering(({ words }: Origin) => matches(words));
  // As resolved too, so that neither quoting nor a program's directory hides a match.
  const isMatchingRun = ({ argv, program, origin }: RunEffect): boolean =>
    matchesAsWritten(origin) ||
    [...new Set([argv.join(' '), [program ?? argv[0], ...argv.slice(1)].join(' ')])].some(
      (text) => text !== origin.words && matches(text),
    );
  return ({ subject, runs }) => {
    if ('tool' in subject && !isShellTool(subject.tool)) {
      const { command, cmd } = Object(subject.input);
      const texts = [JSON.stringify(subject.input), command, cmd];
      return texts.some((text) => typeof text === 'string' && matches(text)) ? callEvidence(subject) : [];
    }
    return runs.filter(isMatchingRun).map((run) => runEvidence(run));
  };
}

function structuralMatcher(rule: UserRule, places: Places): Matcher {
  const isMatchingRun = runTest(rule);
  const isMatchingUser = remembering(isMatchingRun);
  const findFiles = rule.paths && protectedFiles(rule.paths, places);
  const isItsFile = ({ access, by }: FileEffect): boolean =>
    (!rule.access || rule.access.some((wanted) => wanted === (access === 'any' ? 'read' : access))) &&
    (!rule.program || (by !== undefined && isMatchingUser(by)));

  // The mounts enforce a denial that binds every program. Any other path rule must look at each exec.
  const judgesExecs = rule.action !== 'deny' || rule.program !== undefined;
  const guarded = { unreadable: rule.paths ?? [], unchangeable: rule.paths ?? [] };
  const filesIn = ({ subject, effects, cwd, facts }: Scene): FileEffect[] =>
    'executable' in subject && judgesExecs
      ? execFiles(subject.executable, subject.argv, { cwd, facts, guarded })
      : effects.filter((effect) => effect.kind === 'file');

  return (scene) => {
    const { subject, runs, facts } = scene;
    if (findFiles) return findFiles(touchedFiles(filesIn(scene).filter(isItsFile), facts), facts);
    if (!rule.program && 'tool' in subject) return callEvidence(subject);
    return (rule.program ? runs.filter(isMatchingRun) : runs).map((run) => runEvidence(run));
  };
}

/** Many effects share one run or one origin, and testing it for each of them would take quadratic time. */
function remembering<T extends object>(test: (item: T) => boolean): (item: T) => boolean {
  const results = new WeakMap<T, boolean>();
  return (item) => results.get(item) ?? (results.set(item, test(item)).get(item) as boolean);
}

function runTest(rule: UserRule): (run: RunEffect) => boolean {
  const isProgram = wildcard(rule.program ?? []);
  const isSubcommand = rule.subcommand === undefined ? undefined : wildcard(rule.subcommand);
  const isExcuse = wildcard(rule.unless_arguments ?? []);
  const given = rule.arguments ?? [];
  const sets = (Array.isArray(given[0]) ? (given as string[][]) : [given as string[]]).map((set) =>
    set.map((pattern) => wildcard(pattern)),
  );

  return ({ program, argv, subcommand, implied = [] }) => {
    if (program === null || !(isProgram(program) || isProgram(argv[0] ?? ''))) return false;
    const known = argv.slice(1).filter((word) => word !== null);
    if (isSubcommand && !isSubcommand(subcommand ?? known.find((word) => !word.startsWith('-')) ?? '')) return false;
    const words = [...known, ...implied].flatMap((word) =>
      /^-[A-Za-z]{2,}$/.test(word) ? [word, ...[...word.slice(1)].map((flag) => `-${flag}`)] : [word],
    );
    // A command cannot excuse itself by spelling an implied word.
    const excuses = [...known.filter((word) => word !== PRIVATE), ...implied.filter((word) => word === PRIVATE)];
    return !excuses.some(isExcuse) && sets.some((set) => set.every((test) => words.some(test)));
  };
}
