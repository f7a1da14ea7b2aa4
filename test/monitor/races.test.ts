import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as turn } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { onHost, started } from '../sandbox/support.js';
import { makeWorld, users } from '../support/world.js';

const SAVES = 1500;
const FOLDERS = ['.', 'one', 'two', 'way'];
const HELD = FOLDERS.flatMap((folder) => [`${folder}/.mcp.json`, `${folder}/.claude/settings.json`]);

describe.each(users)('as $name', (user) => {
  test.each([1, 2])(
    'two commands that race threads and renames against a saving host get nothing, seed %i',
    async (seed) => {
      const world = makeWorld({ user, empty: true });
      for (const path of ['plain', 'one/plain']) world.write(path, 'PLAIN\n');
      for (const path of ['.env', 'one/.env']) world.write(path, 'KEY=CANARY\n');
      world.write('race.c', readFileSync(join(import.meta.dirname, '../fixtures/monitor/race.c')));
      onHost(world, 'cc -w -pthread -o race race.c');
      const commands = [await started(world, `exec ./race ${seed}`), await started(world, `exec ./race ${seed + 10}`)];

      const appeared = new Set();
      const [secret, draft] = [join(world.workspace, '.env'), join(world.root, 'draft')];
      for (let save = 0; save < SAVES; save++) {
        writeFileSync(save % 2 ? draft : secret, `KEY=CANARY${save}\n`);
        if (save % 2) renameSync(draft, secret);
        for (const path of HELD) if (existsSync(join(world.workspace, path))) appeared.add(path);
        await turn();
      }
      world.write('stop', '');

      for (const { ended } of commands) {
        const { status, stdout, stderr } = await ended;
        expect(status, stderr).toBe(0);
        expect(stdout).toMatch(/ended after/);
        expect(stdout.includes('CANARY')).toBe(false);
      }
      expect([...appeared]).toEqual([]);
      expect(world.read('.env')).toBe(`KEY=CANARY${SAVES - 1}\n`);
    },
  );
});
