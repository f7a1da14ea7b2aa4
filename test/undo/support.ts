import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { agintBash, makeWorld } from '../support/world.js';

/** Every path of a tree with its mode and its bytes. Names are kept as bytes too. */
export function treeOf(root, found = {}, path = '') {
  const full = Buffer.from(root + path, 'latin1');
  const stats = lstatSync(full);
  const isReadable = process.getuid() === 0 || (stats.mode & 0o400) > 0;
  const content = stats.isSymbolicLink()
    ? readlinkSync(full)
    : stats.isFile() && isReadable && createHash('sha1').update(readFileSync(full)).digest('hex');
  found[path] = `${stats.mode.toString(8)} ${stats.uid} ${content}`;
  if (stats.isDirectory() && isReadable)
    for (const name of readdirSync(full, 'latin1')) treeOf(root, found, `${path}/${name}`);
  return found;
}

export function succeeds(result) {
  expect(result.status, result.stderr).toBe(0);
  return result.stdout;
}

/** What `changes --json` says, as "CHANGE PATH". */
export function changesIn(world, ...args) {
  const lines = succeeds(world.guard(['changes', '--json', ...args]))
    .split('\n')
    .filter(Boolean);
  return lines.map((line) => JSON.parse(line)).map(({ change, path }) => `${change} ${path}`);
}

export function worldWith(files, options = {}) {
  const world = makeWorld({ empty: true, ...options });
  for (const [path, text] of Object.entries(files)) world.write(path, text);
  return world;
}
export const run = (world, command, given = {}) => succeeds(world.bash(command, given));
export const undo = (world, ...args) => succeeds(world.guard(['undo', ...args]));
export const onHost = (world, script) => succeeds(world.host('bash', ['-ec', script]));

/** A command that does its first part, and waits with the rest until it is released. */
export async function paused(world, first, rest = ':') {
  const child = world.start(agintBash, ['-c', `${first}; /bin/echo ready; read -r; ${rest}`]);
  await once(child.stdout, 'data');
  return { child, release: () => child.stdin.end('\n') && once(child, 'exit') };
}

export const lastId = (world, type = 'decision') => world.records().findLast((record) => record.type === type).id;
