// Files that the sandbox has, but keeps from being changed.
import { look } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import { PathSet } from '../../boundary/path-set.js';
import { Protection, type Restriction } from '../../protect/protection.js';
import { changes } from './paths.js';
import { type Evidence, openedBy, reported, type Wall } from './wall.js';

/** The kernel's own error for a change to a mask is "Read-only file system" or "Device or resource busy". */
export function secretWalls({ guard: { boundary, places }, scene: { files, facts }, failed }: Evidence): Wall[] {
  const changed = failed ? files.filter(({ effect }) => changes(effect)) : [];
  if (changed.length === 0) return [];
  const { secrets } = Protection.of(boundary, places);
  const names = new PathSet(boundary.hard_constraints.secrets.paths, places);
  return changed
    .filter(({ target }) => names.covers(target, () => true) && look(target) && secrets.covers(target, facts))
    .map(({ target }) => {
      const fact = `${target} is a secret of the host's, and cannot be changed or removed from the sandbox (bash-read-secret).`;
      return openedBy(`${fact} It may be only a fixture.`, 'secret', names.covering(target, () => true)[0] ?? target);
    });
}

/** Git's settings are a mount, over which nothing can be renamed. */
export function replacementWalls(evidence: Evidence): Wall[] {
  return reported(evidence, 'busy')
    .filter((path) => /\/\.git\/(?:.*\/)?config(?:\.worktree)?$/.test(path))
    .map((path) => ({ text: `${path} can be written here, but not replaced, as by sed -i or mv. Use git config.` }));
}

const FROZEN_BECAUSE: Partial<Record<Restriction, string>> = {
  frozen: 'the security boundary freezes it',
  hostRun: 'the host runs what it says (edit-host-executed)',
};

/** For a script's write, which no verdict saw. */
export function frozenWalls(evidence: Evidence): Wall[] {
  const { guard, scene } = evidence;
  const refused = (['write', 'mkdir', 'busy'] as const).flatMap((kind) => reported(evidence, kind));
  // Git's files have notes of their own.
  return refused
    .filter((path) => isWithin(path, guard.places.workspace) && !path.includes('/.git/'))
    .flatMap((path) => {
      const restriction = Protection.of(guard.boundary, guard.places).restrictionOn(path, scene.facts);
      const reason = restriction && FROZEN_BECAUSE[restriction];
      return reason
        ? { text: `${path} is read-only here, because ${reason}. Ask the operator to make the change.` }
        : [];
    });
}
