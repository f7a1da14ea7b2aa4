// What release 920072d stored after one command, which set an alias and a hook in two repositories, and wrote
// web/.mcp.json and .env. The fixture has its workspace and those parts of its state directory.
import { mkdirSync, statSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { workspaceStateDir } from '../../src/boundary/private-dirs.js';
import fixture from '../fixtures/held/release-920072d.json';
import { makeWorld, users } from '../support/world.js';
import { onHost } from './support.js';

function upgraded(user) {
  const world = makeWorld({ user, empty: true, daemon: 'off' });
  onHost(world, 'for r in . lib; do git init -q --template= $r; mkdir $r/.git/hooks; done; mkdir web');
  const { ino, birthtimeMs } = statSync(`${world.workspace}/.git`);
  for (const [name, { text, mode, link }] of Object.entries(fixture.files)) {
    const path = `${world.root}/${name}`.replace(/^.*\/state\/workspaces\/\w+/, workspaceStateDir(world));
    mkdirSync(dirname(path), { recursive: true });
    // That release knew a repository by its inode.
    const here = text
      ?.replaceAll(fixture.root, world.root)
      .replace(/(?<="identity":)\[.*?\]/, `[${ino},${birthtimeMs}]`);
    if (link) symlinkSync(link, path);
    else world.write(path, here, mode);
  }
  return world;
}

test.each(users)('as $name, private settings and hooks still work inside, and only there', (user) => {
  const world = upgraded(user);
  const use = 'for r in . lib; do git -C $r hi 2>/dev/null; git -C $r commit -q --allow-empty -m x 2>&1; done';
  const inside = 'hi from .\nhook of .\nhi from lib\nhook of lib\n';
  expect([world.bash(use).stdout, world.bash(use).stdout, world.host('bash', ['-c', use]).stdout]).toEqual([
    inside,
    inside,
    '',
  ]);
  expect(world.read('lib/.git/config')).not.toContain('include');
});

test.each(users)("as $name, a held change can still be approved, and a command's own .env stays open", (user) => {
  const world = upgraded(user);
  expect(world.bash('cat .env')).toMatchObject({ status: 0, stdout: 'OWN=made-inside\n' });
  const { id } = JSON.parse(world.guard(['asks', '--json']).stdout);
  expect(world.guard(['approve', id])).toMatchObject({ status: 0, stderr: '' });
  expect(world.read('web/.mcp.json')).toBe('{"held": true}\n');
  world.write('.env', 'OWN=CANARY\n');
  expect(world.bash('cat .env').status).toBe(126);
});
