import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { jsonLines, logDecisions, logOutcome } from '../log/support.js';
import { site } from '../session/support.js';
import { agintGuard, makeWorld, users } from '../support/world.js';

/** Logs a session in which each command ended with the given status. */
async function logSession(world, statuses, call) {
  for (const [subject, status] of statuses) {
    const [judged] = await logDecisions(world, [subject], { AGINT_SESSION: 'job' }, call);
    if (judged.permitted) logOutcome(world, judged, status);
  }
  world.write('../tmp/.keep', ''); // hands the state directory to the world's user too
}

function rerun(world, ...args) {
  const env = { TMPDIR: join(world.root, 'tmp') };
  const { status, stdout, stderr } = world.guard(['replay', '--run', '--session', 'job', '--json', ...args], { env });
  expect(readdirSync(env.TMPDIR)).toEqual(['.keep']);
  return { status, stderr, results: jsonLines(stdout) };
}

describe.each(users)('as $name', (user) => {
  test('allowed commands run again on a copy, in order, and differences are reported', async () => {
    const world = makeWorld({ user });
    await logDecisions(world, ['exit 9'], { AGINT_SESSION: 'another' });
    await logSession(world, [
      [`mkdir made && echo 1 > ${world.workspace}/made/a && rm README.md`, 0],
      ['test -f made/a && chmod 0 made', 0],
      ['test -f gone.txt', 0],
      ['cat .env', 126],
      ['echo token=abcd1234efgh', 0],
      [{ command: 'false; exit "$1"', arguments: ['sh', '5'], options: ['errexit', 'extglob', 'login'] }, 1],
      [{ command: 'exit "$1"', arguments: ['sh', '5'] }, 5],
    ]);
    expect(rerun(world)).toMatchObject({
      status: 1,
      stderr: '4 the same, 1 different, 1 skipped.\n',
      results: [
        { result: 'same', now: 'exit 0' },
        { result: 'same', now: 'exit 0' },
        { result: 'different', command: 'test -f gone.txt', was: 'exit 0', now: 'exit 1' },
        { result: 'skipped', note: expect.stringContaining('redacted') },
        { result: 'same', now: 'exit 1' },
        { result: 'same', now: 'exit 5' },
      ],
    });
    expect([world.exists('made'), world.exists('README.md')]).toEqual([false, true]);
    expect(world.records().at(-1)).toMatchObject({ type: 'rerun', session: 'job', commands: 6 });
  });
});

test("a second run does not reach the host's ports", async () => {
  const { port, requests } = await site('reached');
  const world = makeWorld({ empty: true, boundary: `workspace_permissions: {host_ports: [${port}]}` });
  const guard = (...args) => promisify(execFile)(agintGuard, args, { cwd: world.workspace, env: world.env });
  const command = `curl -s localhost:${port}`;
  await promisify(execFile)(join(agintGuard, '../agint-bash'), ['-c', command], {
    cwd: world.workspace,
    env: world.env,
  });
  await logSession(world, [[command, 0]]);
  await expect(guard('replay', '--run', '--session', 'job')).rejects.toMatchObject({
    stdout: expect.stringContaining('exit 0 → exit 7'),
  });
  expect(requests).toHaveLength(1);
});

test('each is judged afresh, and another directory can be the start', async () => {
  const world = makeWorld({ empty: true });
  await logSession(world, [
    ['cat notes', 0],
    ['touch a', 0],
  ]);
  world.write('../snapshot/notes', '');
  const strict = world.write(
    '../strict.yaml',
    'extends: default\nrules: [{id: no-touch, action: deny, program: touch, reason: No.}]',
  );
  expect(rerun(world, '--workspace', join(world.root, 'snapshot'), '--boundary', strict).results).toMatchObject([
    { result: 'same' },
    { result: 'different', note: 'now deny: no-touch' },
  ]);
});

test("it cannot write to the boundary's other writable paths", async () => {
  const world = makeWorld({ empty: true });
  const shared = join(world.root, 'shared');
  mkdirSync(shared);
  world.setBoundary(`workspace_permissions: {writable_paths: [${shared}]}`);
  expect(world.bash(`touch ${shared}/control`).status).toBe(0);
  await logSession(world, [[`touch ${shared}/again`, 0]]);
  expect(rerun(world).results).toMatchObject([{ result: 'different', now: 'exit 1' }]);
  expect(readdirSync(shared)).toEqual(['control']);
});

test('an interruption removes the copy', async () => {
  const world = makeWorld({ empty: true });
  await logSession(world, [['touch begun; sleep 600', 0]]);
  const TMPDIR = join(world.root, 'tmp');
  const child = world.start(agintGuard, ['replay', '--run', '--session', 'job'], { env: { TMPDIR } });
  const hasBegun = (name) => existsSync(join(TMPDIR, name, 'work/work/begun'));
  await vi.waitUntil(() => readdirSync(TMPDIR).some(hasBegun), 60_000);
  child.kill('SIGINT');
  expect(await once(child, 'exit')).toEqual([2, null]);
  expect(readdirSync(TMPDIR)).toEqual(['.keep']);
});

test('it needs a session that is in the log', () => {
  const world = makeWorld({ empty: true });
  expect(world.guard(['replay', '--run']).status).toBe(2);
  expect(world.guard(['replay', '--run', '--session', 'none']).stderr).toContain('no allowed command');
});
