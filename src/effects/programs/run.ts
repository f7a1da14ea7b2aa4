// Programs, and the programs that they run.
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Origin, RunEffect } from '../effect.js';
import { absolute, deeper, type Field, noteFile, type Scope } from '../scope.js';
import { resolveDirectory } from '../shell/directories.js';
import { inSubshell, runInNewShell } from '../shell/scripts.js';
import { OPTION_LETTERS } from '../shell/variable-builtins.js';
import { contentOf, Input, unknownStream } from '../streams.js';
import { type Arguments, parseArguments } from './arguments.js';
import { runFind } from './find.js';
import { rewrittenBranches } from './git-push.js';
import { noteOpenedFiles } from './inline-code.js';
import { outputOf } from './printers.js';
import { noteDestruction } from './remote.js';
import { applyRoles } from './roles.js';
import { followConfigured } from './settings.js';
import { SMALL_LANGUAGES } from './small-languages.js';
import { programName, type Role, specFor } from './table.js';
import { runParallel, runXargs } from './xargs.js';

export function noteRun(argv: Field[], program: string | null, origin: Origin, scope: Scope): RunEffect {
  const words = argv.map(({ text }) => (isKnown(text) ? text : null));
  const effect: RunEffect = { kind: 'run', argv: words, program, detached: false, origin };
  scope.walk.budget.spend(argv.length / 2);
  scope.walk.effects.push(effect);
  return effect;
}

/** Follows an external program: neither a builtin nor a function. */
export function runProgram(argv: Field[], origin: Origin, outer: Scope): void {
  const first = argv[0];
  if (!first) return;
  const args = argv.slice(1);
  const program = programName(first.text);
  const effect = noteRun(argv, program, origin, outer);
  const scope = { ...outer, run: effect };
  if (first.text.includes('/')) noteFile('read', first, scope);
  noteDestruction(program, args, origin, scope);

  const spec = specFor(program);
  let passesOn = false;
  if (spec.handler === 'find') runFind(args, origin, scope);
  else {
    const parsed = parseArguments(spec, args);
    if (parsed.subcommand !== undefined && isKnown(parsed.subcommand)) effect.subcommand = parsed.subcommand;
    if (parsed.spec.handler === 'push') {
      const { shell, facts, effects, budget } = scope.walk;
      budget.spend(effects.length / 16);
      effect.implied = rewrittenBranches(parsed, shell.directory, facts, effects);
    }
    passesOn = follow(parsed, origin, scope);
  }
  if (passesOn) return;
  effect.detached = scope.detached;
  scope.job?.push(effect);
}

function valuesOf({ values }: Arguments, role: Role): Field[] {
  return values.filter((value) => value.role === role).map(({ field }) => field);
}

/** Says whether the program only passes control to others, which have been followed. */
function follow(parsed: Arguments, origin: Origin, scope: Scope): boolean {
  const { spec } = parsed;
  const [module] = valuesOf(parsed, 'module');
  if (module) {
    // A module takes its arguments as the program of the same name does.
    applyRoles(parseArguments(specFor(module.text), parsed.operands), origin, scope);
    scope.stdout?.push(unknownStream);
    return false;
  }
  if (spec.smallLanguage) addMentions(spec.smallLanguage, parsed, origin, scope);
  if (spec.settings || spec.variables) followConfigured(parsed, origin, scope);
  applyRoles(parsed, origin, scope);
  if (spec.handler === 'parallel') return runParallel(parsed, origin, scope);
  if (spec.handler === 'shell') return runShell(parsed, origin, scope);
  if (spec.handler === 'xargs') return runXargs(parsed, origin, scope);
  if (spec.language) noteOpenedFiles(spec.language, codeOf(parsed, origin, scope), scope);

  const [command, scripts] = [valuesOf(parsed, 'command'), valuesOf(parsed, 'script')];
  const runsOthers = command.length > 0 || scripts.length > 0;
  const passesOn = runsOthers && (spec.operands === 'command' || spec.operands === 'script');
  if (!passesOn) scope.stdout?.push(outputOf(parsed, scope));
  if (!runsOthers) return false;
  inSubshell({ ...deeper(scope), detached: scope.detached || spec.detaches === true }, (inner) => {
    const { shell } = scope.walk;
    for (const { text } of valuesOf(parsed, 'directory')) {
      shell.journal.set(shell.cwd, [resolveDirectory(absolute(text, shell.directory))]);
    }
    // Several operands usually make one script, as for `watch`; each option's value is a script of its own.
    const joined = [{ text: [...scripts, ...command].map(({ text }) => text).join(' '), origin }];
    const isOneScript = (spec.operands === 'script' && !spec.separate) || (scripts.length > 0 && command.length > 0);
    for (const script of isOneScript ? joined : scripts) runInNewShell(script, [], [], inner);
    if (!isOneScript) runProgram(spec.assigns ? withoutAssignments(command, inner) : command, origin, inner);
    return {};
  });
  return passesOn;
}

/** Adds what the program's code names to its arguments. Several pieces of code are the lines of one. */
function addMentions(language: string, parsed: Arguments, origin: Origin, scope: Scope): void {
  const pieces = codeOf(parsed, origin, scope);
  const code = pieces.map(({ text }) => text).join('\n');
  scope.walk.budget.spendOnText(code);
  for (const [role, text] of SMALL_LANGUAGES[language]?.(code) ?? []) {
    parsed.values.push({ role, field: { text, origin: (pieces.length === 1 && pieces[0]?.origin) || origin } });
  }
}

function withoutAssignments(command: Field[], { walk: { shell } }: Scope): Field[] {
  let count = 0;
  for (const { text } of command) {
    const equals = text.indexOf('=');
    if (equals === -1 && text !== '-') break;
    count++;
    shell.assign(text.slice(0, equals), text.slice(equals + 1));
    shell.setAttributes(text.slice(0, equals), { exported: true });
  }
  return command.slice(count);
}

/** An interpreter's code: given in an option, or else in the file that it is told to run, or its standard input. */
function codeOf(parsed: Arguments, origin: Origin, scope: Scope): Field[] {
  const inline = valuesOf(parsed, 'code');
  const [first] = parsed.spec.leading ?? [];
  if (inline.length > 0 || (first !== 'program' && first !== 'code')) return inline;
  return [{ text: contentOf(valuesOf(parsed, 'program')[0]?.text ?? '-', scope)(), origin }];
}

function runShell(parsed: Arguments, origin: Origin, scope: Scope): boolean {
  const { flags, operands } = parsed;
  const texts = operands.map(({ text }) => text);
  const options = [...flags].flatMap(([flag, value]) =>
    flag.startsWith('-') ? (OPTION_LETTERS[flag.slice(1)] ?? (value || [])) : [],
  );
  const [first] = operands;
  if (flags.has('-c')) {
    if (first) runInNewShell(first, texts.slice(1), options, scope);
    return true;
  }
  const args = flags.has('-s') || !first ? ['-', ...texts] : texts;
  const text = flags.has('-n') ? UNKNOWN : contentOf(args[0] as string, scope)();
  if (text === UNKNOWN) {
    scope.stdout?.push(unknownStream);
    return false;
  }
  runInNewShell({ text: text.replaceAll('\0', ''), origin }, args, options, { ...scope, stdin: Input.unknown() });
  return true;
}
