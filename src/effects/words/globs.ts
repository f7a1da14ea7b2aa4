import { Pattern } from '../../syntax/pattern.js';
import { isKnown } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { absolute, type Field, noteFile, type Scope } from '../scope.js';

/** The paths that a pattern matches in the real tree, or undefined if the word stays as it is. */
export function expandGlob(source: string, text: string, origin: Origin, scope: Scope): Field[] | undefined {
  const { shell, facts, budget } = scope.walk;
  const names = source.split('/');
  const literals = names.map((name) => new Pattern(name, budget).literal);
  const fixed = literals.indexOf(undefined);
  if (fixed === -1 || shell.isOn('noglob')) return undefined;
  const start = fixed === 0 ? '' : `${literals.slice(0, fixed).join('/')}/`;
  const directory = start.startsWith('/') ? '/' : shell.directory;
  if (!isKnown(directory + source)) return undefined;
  noteFile('name', { text: start, origin }, scope);

  const showsHidden = shell.isOn('dotglob');
  const list = (prefix: string, hidden: boolean): string[] => {
    const entries = facts.entries(absolute(prefix.slice(0, -1) || prefix || '.', directory));
    budget.spend(1 + entries.length / 8);
    return hidden ? entries : entries.filter((entry) => !entry.startsWith('.'));
  };
  const descend = (prefix: string): string[] => {
    const found = [prefix];
    for (const parent of found) {
      for (const entry of list(parent, showsHidden)) {
        if (facts.kind(absolute(parent + entry, directory)) === 'directory') found.push(`${parent}${entry}/`);
      }
    }
    return found;
  };

  // Each path but the finished ones ends in a slash.
  let paths = [start];
  for (let index = fixed; index < names.length; index++) {
    const [name, literal] = [names[index] as string, literals[index]];
    const slash = index < names.length - 1 ? '/' : '';
    budget.spend(paths.length);
    if (literal !== undefined) {
      paths = paths.map((prefix) => prefix + literal + slash);
      continue;
    }
    if (name === '**' && shell.isOn('globstar')) {
      paths = paths.flatMap(descend);
      if (slash) continue;
    }
    const pattern = new Pattern(name, budget, shell.isOn('nocaseglob'));
    const hidden = showsHidden || /^(?:[?*+@]\((?:[^|]*\|)*?)?\\?\./.test(name);
    paths = paths.flatMap((prefix) =>
      list(prefix, hidden)
        .filter((entry) => name === '*' || pattern.matches(entry))
        .map((entry) => prefix + entry + slash),
    );
  }
  if (literals.at(-1) !== undefined) paths = paths.filter((path) => exists(absolute(path, directory), scope));

  const withSiblings = /^\*+\/?$/.test(names.slice(fixed).join('/'));
  if (paths.length === 0 && !shell.isOn('nullglob')) paths = [text];
  budget.spend(paths.length);
  return paths.sort().map((path) => ({ text: path, origin, withSiblings }));
}

function exists(path: string, { walk: { facts } }: Scope): boolean {
  return path.endsWith('/') ? facts.kind(facts.realPath(path)) === 'directory' : facts.kind(path) !== null;
}
