// Files that the sandbox has, but keeps from being changed.
import { look } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import { Protection, type Restriction } from '../../paths/protection.js';
import { changes } from './paths.js';
import { type Evidence, openedBy, reported, type Wall } from './wall.js';

/** The kernel's own error for a change to a mask is "Read-only file system" or "Device or resource busy". */
export function secretWalls(evidence: Evidence): Wall[] {
  if (!evidence.failed) return [];
  const { boundary, places } = evidence.guard;
  const { files, facts } = evidence.scene;
  const { secrets } = Protection.of(boundary, places);
  const patterns = boundary.hard_constraints.secrets.paths;
  // What is still in a folder that was to be removed is what kept it there.
  const leftIn = (target: string): string[] =>
    facts.kind(target) === 'directory' ? facts.findBeneath(target, patterns) : [];
  const named = files
    .filter(({ effect }) => changes(effect))
    .flatMap(({ effect, target }) => [
      target,
      ...(effect.access === 'remove' && effect.recursive ? leftIn(target) : []),
    ]);
  return [...named, ...reported(evidence, 'busy'), ...reported(evidence, 'write')]
    .filter((path) => secrets.paths.covers(path, () => true) && look(path) && secrets.covers(path, facts))
    .map((path) => {
      const fact = `${path} is a secret of the host's, and cannot be changed or removed from the sandbox (bash-read-secret).`;
      const whole = secrets.paths.covering(path, () => true)[0] ?? path;
      return openedBy(`${fact} It may be only a fixture.`, 'secret', whole);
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
