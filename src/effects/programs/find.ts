// `find`. Of all that it may reach, only the protected paths matter, so its expression is tried on just those.
import { posix } from 'node:path';
import { isWithin } from '../../base/paths.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { absolute, deeper, type Field, noteFile, type Scope } from '../scope.js';
import { type Action, type Expression, parseExpression, type Trial } from './find-expression.js';
import { applyRoles } from './roles.js';
import { runProgram } from './run.js';
import { substitute } from './xargs.js';

const TYPE_LETTERS = { file: 'f', directory: 'd', symlink: 'l', other: 'p' };
const MOST_FILES_OF_DIRECTORY = 64;

type Reach = Map<Action, Field[]>;

export function runFind(args: Field[], origin: Origin, outer: Scope): void {
  const scope = deeper(outer);
  const indexFrom = (from: number, wanted: (text: string) => boolean): number => {
    const index = args.findIndex(({ text }, at) => at >= from && wanted(text));
    return index === -1 ? args.length : index;
  };
  const first = indexFrom(0, (text) => !/^-(?:[HLPE-]|O\d)$/.test(text));
  const end = indexFrom(first, (text) => /^(?:-.|[(!]$)/.test(text));
  const starts = end > first ? args.slice(first, end) : [{ text: '.', origin }];
  const expression = parseExpression(args.slice(end), scope.walk.budget);
  const values = [...starts.map((field) => ({ role: 'name' as const, field })), ...expression.values];
  const noFollow = !args.slice(0, first).some(({ text }) => text === '-H' || text === '-L');
  applyRoles({ spec: { noFollow }, flags: new Map(), operands: [], values }, origin, scope);

  const { directory } = scope.walk.shell;
  let reach: Reach | undefined;
  const reachedBy = (action: Action): Field[] => {
    reach ??= search(starts, expression, directory, origin, scope);
    return reach.get(action) ?? [];
  };
  for (const action of expression.actions) {
    const { name, command } = action;
    if (name === '-delete') {
      for (const field of reachedBy(action)) {
        noteFile('remove', field, scope, {
          noFollow: true,
          recursive: field.withSiblings === true && expression.depth.most > 1,
        });
      }
    } else if (command.length > 0) {
      for (const field of reachedBy(action)) runProgram(substitute(command, '{}', field, scope), origin, scope);
    } else if (name === '-print' || name === '-print0') {
      const ending = name === '-print' ? '\n' : '\0';
      scope.stdout?.push(() => reachedBy(action).reduce((output, { text }) => output + text + ending, ''));
    } else if (name !== '-prune') scope.stdout?.push(() => UNKNOWN);
  }
}

/** For each action, the protected paths that reach it, and an unknown one beneath each start for all the others. */
function search(starts: Field[], expression: Expression, directory: string, origin: Origin, scope: Scope): Reach {
  const reach: Reach = new Map(expression.actions.map((action) => [action, []]));
  for (const { text } of starts.filter((start) => start.text !== '')) {
    const full = absolute(text, directory);
    const trials = isKnown(full) ? tryProtected(text, scope.walk.facts.realPath(full), expression, scope) : [];
    for (const { path, reached } of trials)
      for (const action of reached) reach.get(action)?.push({ text: path, origin });

    const other = attempt(beneath(text, UNKNOWN), () => 'f', expression, scope);
    const takesAll = !other.doubtful && !expression.testsNames;
    for (const action of expression.actions) {
      reach.get(action)?.push({ text: other.path, origin, withSiblings: takesAll && other.reached.includes(action) });
    }
  }
  return reach;
}

function beneath(start: string, relative: string): string {
  return relative === '' || start.endsWith('/') ? start + relative : `${start}/${relative}`;
}

function attempt(path: string, type: () => string, expression: Expression, scope: Scope): Trial {
  const trial: Trial = { path, type, doubtful: false, reached: [] };
  scope.walk.budget.spend(1 + expression.size / 16);
  expression.test(trial);
  return trial;
}

/** Tries the start and what is protected beneath it, and keeps the trials that show an aim at their path. */
function tryProtected(start: string, root: string, expression: Expression, scope: Scope): Set<Trial> {
  const { facts, guarded, cwd } = scope.walk;
  const tried = new Map<string, Trial>();
  const kept = new Set<Trial>();

  // The directories that lead to a path are tried first, since find may prune one or act on it.
  const visit = (path: string, isAimedAt: (trial: Trial) => boolean): void => {
    const names = path === root ? [] : posix.relative(root, path).split('/');
    for (let depth = expression.depth.least; depth <= Math.min(names.length, expression.depth.most); depth++) {
      const relative = names.slice(0, depth).join('/');
      const type = (): string => TYPE_LETTERS[facts.kind(posix.join(root, relative)) ?? 'other'];
      const trial = tried.get(relative) ?? attempt(beneath(start, relative), type, expression, scope);
      tried.set(relative, trial);
      if (isAimedAt(trial)) kept.add(trial);
      if (trial.reached.some(({ name }) => name === '-prune')) return;
    }
  };

  // A sweep of the whole project by age or owner shows nothing about any one file.
  const isShown = ({ doubtful, named }: Trial): boolean => !doubtful || named !== undefined || !isWithin(cwd, root);
  visit(root, isShown);
  if (!guarded || expression.depth.most === 0) return kept;
  for (const path of facts.findBeneath(root, guarded.unchangeable)) {
    for (const each of [path, ...someFilesIn(path, scope)]) visit(each, isShown);
  }
  // A search that merely passes over a secret is like `grep -r`: the sandbox masks the file.
  for (const path of expression.testsNames ? facts.findBeneath(root, guarded.unreadable) : []) {
    visit(path, ({ named }) => named !== undefined);
    for (const file of someFilesIn(path, scope)) visit(file, ({ named }) => named === 'exactly');
  }
  return kept;
}

/** A test of name or type may pick a protected directory's files without the directory. */
function someFilesIn(path: string, { walk: { facts } }: Scope): string[] {
  const names = facts.kind(path) === 'directory' ? facts.entries(path) : [];
  return names.slice(0, MOST_FILES_OF_DIRECTORY).map((name) => `${path}/${name}`);
}
