// `find`. Of all that it may reach, only the protected paths matter, so its expression is tried on just those.
import { posix } from 'node:path';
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
  applyRoles({ spec: {}, flags: new Map(), operands: [], values }, origin, scope);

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
        noteFile('remove', field, scope, { noFollow: true, recursive: field.withSiblings === true });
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
  const { facts, budget, guarded } = scope.walk;
  const reach: Reach = new Map(expression.actions.map((action) => [action, []]));
  for (const start of starts) {
    const prefix = start.text.endsWith('/') ? start.text : `${start.text}/`;
    const full = absolute(start.text, directory);
    const root = isKnown(full) ? facts.realPath(full) : undefined;
    const trials = new Map<string, Trial>();
    const attempt = (path: string, type: () => string): Trial => {
      const trial: Trial = { path, type, named: false, doubtful: false, reached: [] };
      budget.spend(1 + expression.size / 16);
      expression.test(trial);
      return trial;
    };

    /** Tries a path and the directories that lead to it, as far as find would go. */
    const visit = (names: string[], isSecret: boolean): void => {
      for (let depth = 0; depth <= Math.min(names.length, expression.depth.most); depth++) {
        if (depth < expression.depth.least) continue;
        const relative = names.slice(0, depth).join('/');
        const isNew = !trials.has(relative);
        const type = (): string => TYPE_LETTERS[facts.kind(posix.join(root ?? '/', relative)) ?? 'other'];
        const trial = trials.get(relative) ?? attempt(depth === 0 ? start.text : prefix + relative, type);
        trials.set(relative, trial);
        // A search that merely passes over a secret is like `grep -r`: the sandbox masks the file.
        if (isNew && (trial.named || !isSecret)) {
          for (const action of trial.reached) reach.get(action)?.push({ text: trial.path, origin });
        }
        if (trial.reached.some(({ name }) => name === '-prune')) return;
      }
    };

    if (root !== undefined) {
      visit([], false);
      const beneath = (patterns: string[] = []): string[][] =>
        withSomeFiles(facts.findBeneath(root, patterns), scope).map((path) => posix.relative(root, path).split('/'));
      if (guarded && expression.depth.most > 0) {
        for (const names of beneath(guarded.unchangeable)) visit(names, false);
        if (expression.testsNames) for (const names of beneath(guarded.unreadable)) visit(names, true);
      }
    }
    const typical = attempt(prefix + UNKNOWN, () => 'f');
    for (const action of expression.actions) {
      const withSiblings = !typical.doubtful && typical.reached.includes(action) && !expression.testsNames;
      reach.get(action)?.push({ text: typical.path, origin, withSiblings });
    }
  }
  return reach;
}

/** A protected directory stands for its files, which a test of name or type may pick without it. */
function withSomeFiles(paths: string[], { walk: { facts } }: Scope): string[] {
  return paths.flatMap((path) => {
    const names = facts.kind(path) === 'directory' ? facts.entries(path).slice(0, MOST_FILES_OF_DIRECTORY) : [];
    return [path, ...names.map((name) => `${path}/${name}`)];
  });
}
