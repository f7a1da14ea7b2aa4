// A client's search tool reads a whole tree on the host, where nothing masks a secret. Refusing every search of a
// project that has a .env would be useless, so a search is taken to read a secret only if it would print from it.
import { readFileSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { filesBeneath, look } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import { wildcard } from '../base/wildcard.js';
import { compileUserPattern } from '../boundary/user-pattern.js';
import { liveFacts } from '../paths/live-facts.js';
import { Protection } from '../paths/protection.js';
import { hostView } from '../paths/view.js';
import { isHiddenIn, toolTrees, treeHolding } from '../policy/tool-rules.js';
import type { Guard } from './guard.js';
import { rulesForTools } from './tool-obstacles.js';

const BY_EXTENSION = /^[\w*./-]*\*\.(?:\w+|\{[\w,]+\})$/;
const LARGEST_SECRET = 2 ** 20;
// Set operations, inline flags and the rarer escapes differ between the clients' engines and ours.
const DIALECT = /\[[^\]]*(?:\[|&&|--|~~)|\(\?(?!:)|\\(?![wWsSdDb])[\w<>]/;

export interface Search {
  roots: string[];
  globs: string[];
  pattern: unknown;
}

/** A file or root that commands cannot read, and that the search would print from. */
export function searchedSecret(guard: Guard, { roots, globs, pattern }: Search): string | undefined {
  const { boundary, places, profile, cwd } = guard;
  const facts = liveFacts(places, hostView(places), { cwd, variables: {} });
  const protection = Protection.of(boundary, places);
  const trees = toolTrees(boundary, places, profile);
  const isSelected = nameTest(globs);
  const rules = rulesForTools(guard);
  const masks = rules?.concealedPaths();

  for (const path of roots) {
    const root = facts.realPath(resolve(cwd, path.replace(/^~(?=\/|$)/, places.hostHome)));
    const tree = treeHolding(root, trees, facts.realPath);
    if (!tree && path === '.') return root;
    if (!tree) continue;
    const hidden = masks
      ? masks.filter(
          (file) => isWithin(file, root) && rules?.ruleOf(file, false).refusal && rules.ruleOf(file, false).view,
        )
      : filesBeneath(root).filter((file) => isHiddenIn(tree, file, protection, facts));
    const found = hidden.find((file) => isSelected(basename(file)) && look(file)?.isFile() && mayMatch(pattern, file));
    if (found) return found;
  }
  return undefined;
}

/** Only globs that plainly select by extension narrow the search. */
function nameTest(globs: string[]): (name: string) => boolean {
  if (globs.length === 0 || !globs.every((glob) => BY_EXTENSION.test(glob))) return () => true;
  return wildcard(
    globs.map((glob) => basename(glob)),
    true,
  );
}

function mayMatch(pattern: unknown, file: string): boolean {
  if (typeof pattern !== 'string' || DIALECT.test(pattern)) return true;
  try {
    if (statSync(file).size > LARGEST_SECRET) return true;
    const text = readFileSync(file, 'utf8');
    // As generously as any client might read it: as plain text, in either case, across lines.
    return text.toLowerCase().includes(pattern.toLowerCase()) || compileUserPattern(pattern, 'ims')(text);
  } catch {
    return true;
  }
}
