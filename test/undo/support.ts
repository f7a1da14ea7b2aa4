import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect } from 'vitest';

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

export const lastId = (world, type = 'decision') => world.records().findLast((record) => record.type === type).id;
