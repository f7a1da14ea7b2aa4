import type { Boundary } from '../boundary/schema.js';
import type { Protection } from '../paths/protection.js';
import { visibleTrees } from '../paths/trees.js';
import { fileEvidence, type Matcher } from './scene.js';
import { treeHolding } from './tool-rules.js';

/** Changes to what the host runs in any folder. Outside the workspace's own folder, such a file can be removed. */
export function listedInAnyFolder({ inventory, places }: Protection, boundary: Boundary): Matcher {
  const trees = visibleTrees(boundary, places, 'workspace');
  return ({ files, facts, subject }) => {
    // The rest of what a command sees is its own.
    const reachesHost = (path: string): boolean =>
      'tool' in subject || treeHolding(path, trees, facts.realPath) !== undefined;
    return fileEvidence(
      files.filter(({ target }) => reachesHost(target)),
      (name, { access }) =>
        (access === 'write' ? inventory?.kindOf(name) === 'whole' : access === 'remove' && inventory?.isFrozen(name)) &&
        name,
    );
  };
}
