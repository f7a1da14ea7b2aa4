import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { copyPackage } from '../support/package.js';
import { makeWorld } from '../support/world.js';

test('a new build of the same version does not take the boundary that the last one compiled', () => {
  const [world, copy] = [makeWorld({ empty: true }), copyPackage()];
  const status = () => world.host(join(copy, 'bin/agint-guard'), ['check', '--', 'cat .env']).status;
  const rewrite = (file, change) => writeFileSync(file, change(readFileSync(file, 'utf8')));
  expect(status()).toBe(1);
  const [entry] = readdirSync(join(world.stateDir, 'cache')).filter((name) => name.startsWith('boundary-'));
  rewrite(join(world.stateDir, 'cache', entry), (text) => text.replace('.env', '.old'));
  expect(status()).toBe(0);
  rewrite(join(copy, 'dist/bundle/index.cjs'), (text) => `${text}\n`);
  expect(status()).toBe(1);
});
