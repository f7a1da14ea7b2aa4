import { renameSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findPlaces } from '../../src/boundary/places.js';
import { KnownSecrets } from '../../src/paths/known-secrets.js';
import { makeWorld } from '../support/world.js';

test('a folder that a scan met under two paths is remembered with its one secret', () => {
  const world = makeWorld({ empty: true });
  const { workspace: tree } = world;
  world.write('a/.env', 'CANARY');
  const folder = statSync(`${tree}/a`);
  const places = findPlaces(world.env, tree);
  const secrets = ['a', 'much/longer'].map((name) => ({ path: `${tree}/${name}/.env`, folder, tree }));
  new KnownSecrets(places).remember(secrets, () => true);
  renameSync(`${tree}/a`, `${tree}/b`);
  expect([...new KnownSecrets(places).origins.keys()]).toEqual([`${tree}/b/.env`]);
});
