// A copy of the package that has no dist/native. Another system is simulated only by `process.platform`, which takes
// our own branches for it; its file locks and paths are not tested.
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { answerOf, hookMessage } from '../clients/shapes.js';
import { lines, makeRepository } from '../gate/repository.js';
import { copyPackage } from '../support/package.js';
import { makeWorld } from '../support/world.js';

const copy = copyPackage();
rmSync(join(copy, 'dist/native'), { recursive: true });

function onPlatform(platform, world) {
  const preload = join(world.root, 'platform.cjs');
  writeFileSync(preload, `Object.defineProperty(process, 'platform', { value: '${platform}' });`);
  const argsOf = (program, args) => ['--require', preload, join(copy, 'bin', program), ...args];
  const guard = (args, given?) => world.host(process.execPath, argsOf('agint-guard', args), given);
  return {
    guard,
    bash: (command) => world.host(process.execPath, argsOf('agint-bash', ['-c', command])),
    hook: (client, command) => answerOf(guard(['hook', client], { input: hookMessage(world, 'Bash', { command }) })),
    startGuard: (args) => world.start(process.execPath, argsOf('agint-guard', args)),
  };
}

describe.each(['darwin', 'linux'])('on %s', (platform) => {
  test('check, hook, the log and replay work, and no command runs', () => {
    const world = makeWorld();
    const { guard, bash, hook } = onPlatform(platform, world);
    expect(['ls', 'cat .env'].map((command) => guard(['check', command]).status)).toEqual([0, 1]);
    expect(hook('claude-code', 'ls')).toMatchObject({ status: 0, decision: undefined });
    expect(hook('claude-code', 'cat .env').decision).toBe('deny');
    expect(guard(['log', 'verify']).stdout).toBe('The log verifies: 2 records.\n');
    expect(guard(['replay']).status).toBe(0);
    world.setBoundary('rules: [{id: no-ls, action: deny, program: ls, reason: No.}]');
    expect(guard(['replay', '--boundary', world.env.AGINT_BOUNDARY]).stdout).toContain('allow → deny  no-ls');
    expect([bash('touch made').status, world.exists('made')]).toEqual([125, false]);
  });

  test('the gate works', () => {
    const repository = makeRepository();
    const gate = () => onPlatform(platform, repository).guard(['gate', '--base', 'main']);
    repository.commit({ 'a.txt': lines(500) });
    expect(gate().status).toBe(0);
    repository.commit({ 'b.txt': lines(1) });
    expect(gate()).toMatchObject({ status: 1, stdout: expect.stringContaining('CHANGE_TOO_LARGE') });
  });
});

test('off Linux, no command is sent to a shell that cannot run it', () => {
  const world = makeWorld({ empty: true });
  const { guard, hook } = onPlatform('darwin', world);
  expect(hook('codex', 'ls')).toMatchObject({ status: 0, decision: undefined, input: undefined });
  expect(guard(['setup', 'codex'])).toMatchObject({ status: 2, stderr: expect.stringContaining('hook codex') });
  expect(world.exists('../home/.codex')).toBe(false);
});

test('on Linux, writers still take turns', async () => {
  const world = makeWorld({ empty: true });
  const hooks = Array.from({ length: 8 }, () => onPlatform('linux', world).startGuard(['hook', 'dsh']));
  for (const { stdin } of hooks) stdin.end(hookMessage(world, 'read', { path: 'a' }));
  await Promise.all(hooks.map((hook) => once(hook, 'exit')));
  expect(world.guard(['log', 'verify']).stdout).toBe('The log verifies: 8 records.\n');
});
