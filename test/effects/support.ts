import { findPlaces } from '../../src/boundary/places.js';
import { commandEffects } from '../../src/effects/command.js';
import { liveFacts } from '../../src/paths/live-facts.js';
import { hostView } from '../../src/paths/view.js';

/** The effects of commands in a world, whose files are seen as they are on the host. */
export function effectsIn(world) {
  const cwd = world.workspace;
  const places = findPlaces(world.env, cwd);
  const context = (shell = {}) => ({
    cwd,
    facts: liveFacts(places, hostView(places), { cwd, variables: world.env, ...shell }),
  });
  return { context, effects: (command, shell = {}) => commandEffects(command, context(shell)) };
}
