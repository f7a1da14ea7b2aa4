import { expect, test } from 'vitest';
import { compileBoundary } from '../../src/boundary/compile.js';
import { allowHosts } from '../../src/boundary/presets.js';
import { networkPresets, operatorStarter } from '../../src/boundary/starter.js';
import { makeWorld } from '../support/world.js';

const source = (text) => ({ path: '/boundary.yaml', text });
const permissionsOf = (text) => compileBoundary(source(text)).boundary.workspace_permissions;
const comments = (text) =>
  text
    .match(/#.*/g)
    ?.map((each) => each.trim())
    .sort();

test.each([
  ['extends: default', []],
  ['extends: default # mine\r\nworkspace_permissions:\r\n  network: denied # for now\r\n  ports: [1]\r\n', []],
  ['\ufeffextends: default\nworkspace_permissions: {network: {allow: [a.test, crates.io]}}', ['a.test']],
  [operatorStarter([]), []],
  [operatorStarter(['go']), networkPresets.go],
])('a preset is added, and nothing else changes: %#', (before, earlier) => {
  const { text } = allowHosts(source(before), networkPresets.crates);
  expect(permissionsOf(text)).toEqual({
    ...permissionsOf(before),
    network: { allow: [...earlier, ...networkPresets.crates] },
  });
  expect([comments(text), text.includes('\r\n')]).toEqual([comments(before), before.includes('\r\n')]);
});

test('init adds presets to the boundary in force, once, and leaves a faulty one alone', () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {ports: [3000]}' });
  const add = () => world.guard(['init', '--preset', 'crates.io,go,maven,gitlab']);
  expect(add()).toMatchObject({ status: 0, stdout: expect.stringMatching(/^Added to .*crates.io.*gitlab.com/) });
  expect(add()).toMatchObject({ status: 0, stdout: expect.stringContaining('already') });
  expect(world.bash('echo $https_proxy').stdout).toMatch(/^http:/);
  world.setBoundary('nonsense: 1');
  expect([add().status, world.read(world.env.AGINT_BOUNDARY)]).toEqual([2, 'extends: default\nnonsense: 1\n']);
});
