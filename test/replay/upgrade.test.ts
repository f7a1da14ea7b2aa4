// Logs that earlier releases wrote, judged by this one.
import { expect, test } from 'vitest';
import { appendRecord } from '../../src/log/append.js';
import { jsonLines, releasedLog } from '../log/support.js';

const BY_TEXT = /^Judged by the text where an earlier release .*: \d+ decisions\.$/m;

function replay(world, yaml = undefined, ...args) {
  const candidate = yaml === undefined ? [] : ['--boundary', world.write('../new.yaml', `extends: default\n${yaml}`)];
  return world.guard(['replay', ...candidate, ...args]);
}

test.each(['release-b479995', 'release-920072d'])('%s replays with nothing undecidable', (fixture) => {
  const world = releasedLog(undefined, fixture);
  expect(world.guard(['log', 'verify']).status).toBe(0);
  for (const yaml of [undefined, '', 'hard_constraints: {secrets: {except: [.env.test]}}']) {
    expect(replay(world, yaml)).toMatchObject({
      status: 0,
      stdout: '',
      stderr: expect.stringContaining('Judged 8 decisions: 0 changed, 0 undecidable.'),
    });
  }
});

test('replay says what it judged by the text, and a new rule still sees such a command', () => {
  const world = releasedLog(undefined, 'release-b479995');
  expect(replay(world).stderr).toMatch(BY_TEXT);
  const yaml = 'rules: [{id: keep, action: deny, paths: [kept], reason: No.}]';
  expect(replay(world, yaml, '--text', 'kept').stdout).toMatch(
    /^allow → deny {2}keep .* \[judged by its text\] echo x/,
  );
  expect(jsonLines(replay(world, yaml, '--text', 'kept', '--json').stdout)).toMatchObject([{ byText: true }]);
});

test("a fact that only the operator's new rule wants is not guessed", () => {
  const world = releasedLog(undefined, 'release-b479995');
  const yaml = 'rules: [{id: keep-sql, action: deny, paths: ["*.sql"], access: [remove], reason: No.}]';
  const { status, stdout } = replay(world, yaml, '--text', '-delete');
  expect([status, stdout]).toEqual([3, expect.stringContaining('allow → undecidable')]);
});

test('what an older search found still counts when the patterns have changed', () => {
  const world = releasedLog(undefined, 'release-b479995');
  const { format, id, time, seq, prev, hash, ...denied } = world
    .records()
    .find(({ command }) => command === 'rm -r plugins');
  const older = Object.entries(denied.facts).map(([question, answer]) => [
    question.replace(/^(findBeneath .*)\]\]$/, '$1,"dropped"]]'),
    answer,
  ]);
  appendRecord(world.stateDir, { ...denied, session: 'older', facts: Object.fromEntries(older) });
  expect(replay(world, undefined, '--session', 'older')).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/0 changed, 0 undecidable.*by the text.*: 1 decision/s),
  });
});
