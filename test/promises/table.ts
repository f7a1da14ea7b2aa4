// One table of promises, run through every entrance. Each NAME.promises.ts beside this file exports rows:
//   name      the promise
//   needs     what the entrance must offer: see entrances.ts
//   rules     rules that it adds to the boundary, which all rows share
//   files     files that it adds to the workspace, which all rows share too
//   holds({ world, entrance, run, open })   `run` settles with { status, output }; `open` takes spawn options
import { beforeAll, describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { ENTRANCES } from './entrances.js';

const ROWS = Object.values(import.meta.glob('./*.promises.ts', { eager: true })).flatMap((module) => module.default);

function sharedWorld(user, entrance, env) {
  const world = makeWorld({
    user,
    empty: true,
    boundary: `rules: ${JSON.stringify(ROWS.flatMap(({ rules = [] }) => rules))}`,
  });
  Object.assign(world.env, env);
  const files = Object.assign({ '.gitignore': '.env\n' }, ...ROWS.map((row) => row.files));
  for (const [path, text] of Object.entries(files)) world.write(path, text);
  const steps = [
    world.host('sh', ['-c', 'git init -qb main && git add -A && git commit -qm Start']),
    entrance.prepare?.(world),
  ];
  for (const step of steps.filter(Boolean)) expect(step.status, step.stderr).toBe(0);
  return world;
}

/** The test files divide the entrances among them, so that they run side by side. */
export function runTable(names, env = {}) {
  describe.each(names.flatMap((name) => users.map((user) => [name, user.name, user])))('%s, as %s', (name, _, user) => {
    const entrance = { name, ...ENTRANCES[name] };
    let world: ReturnType<typeof makeWorld>;
    beforeAll(() => {
      world = sharedWorld(user, entrance, env);
    });
    for (const row of ROWS.filter(({ needs = [] }) => needs.every((need) => entrance.offers.includes(need)))) {
      test(row.name, async () => {
        const open = async (given = {}) => entrance.open(world, given);
        let opened: ReturnType<typeof open>;
        const run = async (command) => {
          opened ??= open();
          return (await opened)(command);
        };
        await row.holds({ world, entrance, run, open });
      });
    }
  });
}
