// One answer for many things.
import { describe, expect, test } from 'vitest';
import { hold } from '../../src/held/store.js';
import { appendRecord } from '../../src/log/append.js';
import { makeWorld, users } from '../support/world.js';
import { holdFrom, jsonLines, linesOf, logDecisions } from './support.js';

const asks = (world, ...args) => linesOf(world.guard(['asks', ...args]).stdout);

describe.each(users)('as $name', (user) => {
  test("a command's held changes are one line, and its id applies them all", () => {
    const world = makeWorld({ user, empty: true });
    world.write('plant.sh', 'echo {} > .mcp.json; mkdir .claude; echo "[1]" > .claude/settings.json');
    world.bash('sh plant.sh');
    const [{ id }] = world.records();
    expect(asks(world)).toEqual([expect.stringMatching(new RegExp(`^${id} .*write \\.mcp.*held from: sh plant.sh$`))]);
    expect(jsonLines(world.guard(['asks', '--json']).stdout)).toMatchObject([{ of: id }, { of: id }]);
    expect(world.guard(['asks', id]).stdout).toContain('  │ +[1]\n');
    expect(world.guard(['approve', id])).toMatchObject({ status: 0, stdout: expect.stringContaining('+[1]') });
    expect([world.read('.mcp.json'), world.read('.claude/settings.json'), asks(world)]).toEqual(['{}\n', '[1]\n', []]);
    expect(world.guard(['reject', id])).toMatchObject({ status: 2, stderr: expect.stringContaining('is settled') });
  });
});

test("several ids are answered at once, a job's changes with its command, and no others", async () => {
  const world = makeWorld({ empty: true });
  const names = Array.from({ length: 53 }, (_, index) => `hooks/${index}`);
  const [many, other, push] = await logDecisions(world, ['make hooks', 'make other', 'git push -f origin main']);
  const [first] = holdFrom(world, many, names);
  holdFrom(world, other, ['other']);
  holdFrom(world, many, ['late'], { type: 'session', event: 'quarantine', session: 's' });
  expect(asks(world)).toEqual([
    expect.stringContaining('git push'),
    expect.stringMatching(/: (write hooks\/\d+,? ){3}and 51 more; held from: make hooks$/),
    expect.stringContaining('write other; held from: make other'),
  ]);
  expect(world.guard(['reject', first, many.record, push.record, '--reason', 'No'])).toMatchObject({
    status: 0,
    stderr: '',
  });
  expect(world.records().filter(({ reason }) => reason === 'No')).toHaveLength(55);
  expect(asks(world)).toEqual([expect.stringContaining(other.record)]);
});

test('a wrong id, or a file that was saved since, fails by itself', async () => {
  const world = makeWorld({ empty: true });
  const [command] = await logDecisions(world, ['make']);
  const [outrun] = holdFrom(world, command, ['a', 'b']);
  world.write('a', 'mine');
  expect(world.guard(['approve', 'nothing', command.record])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/under the id nothing.*a has changed since/s),
  });
  expect([world.read('a'), world.read('b')]).toEqual(['mine', 'new\n']);
  expect(jsonLines(world.guard(['asks', '--json']).stdout)).toMatchObject([{ id: outrun }]);
});

test('watch asks once for all that a command had held', async () => {
  const world = makeWorld({ empty: true });
  const [command] = await logDecisions(world, ['make']);
  holdFrom(world, command, ['a', 'b']);
  expect(world.guard(['watch'], { input: 'y\n' }).stdout.match(/Approve it\?/g)).toHaveLength(1);
  expect([world.read('a'), world.read('b')]).toEqual(['new\n', 'new\n']);
});

test('--workspace lists only what waits there, of every kind', async () => {
  const world = makeWorld({ empty: true });
  const [here] = await logDecisions(world, ['git push -f origin main']);
  const path = world.write('../other/.envrc', '');
  const workspace = `${world.root}/other`;
  const change = hold(world.stateDir, { path, workspace, proposed: { kind: 'absent' } });
  const queued = appendRecord(world.stateDir, { type: 'gate-deploy-queued', head: 'abc', repository: workspace });
  const ids = (directory) => asks(world, '--workspace', directory).map((line) => line.split(' ')[0]);
  expect([ids('.'), ids('../other/').sort(), ids('..')]).toEqual([[here.record], [change.id, queued.id].sort(), []]);
});
