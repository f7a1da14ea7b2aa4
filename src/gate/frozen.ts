import type { Constraints } from '../boundary/schema.js';
import { touchedEntries } from './change.js';
import { coveredBy, type Proposal } from './proposal.js';
import { declarationStructure } from './structure/declarations.js';
import { fileStructure } from './structure/file.js';
import { markdownStructure } from './structure/markdown.js';
import { parseJavaScript } from './structure/syntax-tree.js';
import type { Tree } from './tree.js';

type FrozenFile = Constraints['l0_frozen']['files'][number];

export interface FrozenChange {
  path: string;
  /** A sentence without its full stop: "HARMSchema in lib/index.js changes". */
  description: string;
  redLine: boolean;
}

interface Part {
  name: string;
  /** Empty where the part is absent. */
  structureIn(tree: Tree): string;
}

const known = new WeakMap<Proposal, FrozenChange[]>();

/** The frozen parts whose structure the change alters. Several checks ask, and the search covers the whole tree. */
export function frozenChanges(proposal: Proposal): FrozenChange[] {
  const changes = known.get(proposal) ?? findFrozenChanges(proposal);
  known.set(proposal, changes);
  return changes;
}

function findFrozenChanges(proposal: Proposal): FrozenChange[] {
  const { change, constraints } = proposal;
  const { before, after } = change;
  return constraints.l0_frozen.files.flatMap((frozen) => {
    // A declaration can change through what it imports, while its own file stays as it is.
    const entries = [...touchedEntries(change), ...(frozen.declarations ? before.entries() : [])];
    const paths = new Set(entries.filter(coveredBy(proposal, [frozen.path])).map(({ path }) => path));
    return [...paths].flatMap((path) =>
      partsOf(frozen, path, before).flatMap(({ name, structureIn }) => {
        const [old, now] = [structureIn(before), structureIn(after)];
        if (old === now) return [];
        const happening = old === '' ? 'is added' : now === '' ? 'is removed, moved or no longer readable' : 'changes';
        return { path, description: `${name} ${happening}`, redLine: frozen.red_line === true && old !== '' };
      }),
    );
  });
}

/** A file that does not parse, or a document without the named part, is frozen whole. */
function partsOf({ declarations, table, section }: FrozenFile, path: string, before: Tree): Part[] {
  const whole = { name: path, structureIn: (tree: Tree): string => fileStructure(tree, path) };
  const text = before.text(path);
  if (text === undefined && before.entry(path)) return [whole];
  if (declarations) {
    if (!parseJavaScript(text ?? '')) return [whole];
    return declarations.map((name) => ({
      name: `${name} in ${path}`,
      structureIn: (tree) => declarationStructure(path, name, (file) => tree.text(file)),
    }));
  }
  const structureIn = (tree: Tree): string => markdownStructure(tree.text(path) ?? '', { table, section }) ?? '';
  const names = [table && `table ${table}`, section && `the section "${section}"`].filter(Boolean);
  return names.length > 0 && structureIn(before) ? [{ name: [...names, path].join(' of '), structureIn }] : [whole];
}
