import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { requestDigest, takeApproval } from '../../src/log/approvals.js';
import { agintBash, agintGuard, makeWorld, users } from '../support/world.js';
import { editLines, logDecisions, logFiles, logText } from './support.js';

afterEach(() => vi.useRealTimers());

const ASK = 'rules: [{id: ask-touch, action: ask, program: touch, reason: Ask first.}]';
const idIn = ({ stderr }) => /agint-guard approve (\w+)/.exec(stderr)[1];

async function approved(command, boundary = ASK, ...options) {
  const world = makeWorld({ boundary });
  const [{ record }] = await logDecisions(world, [command]);
  expect(world.guard(['approve', record, ...options]).status).toBe(0);
  const permits = async (...commands) => (await logDecisions(world, commands)).map(({ permitted }) => permitted);
  return { world, permits };
}

describe.each(users)('as $name', (user) => {
  test('an approval is logged and lets the command run once', () => {
    const world = makeWorld({ user, empty: true, boundary: ASK });
    const refused = world.bash('touch a');
    expect([refused.status, world.exists('a')]).toEqual([126, false]);
    expect(world.guard(['approve', idIn(refused)]).status).toBe(0);
    expect([world.bash('touch a').status, world.exists('a'), world.bash('touch a').status]).toEqual([0, true, 126]);

    const [asked, grant, used] = world.records();
    expect(grant).toMatchObject({ type: 'approval', of: asked.id });
    expect(used).toMatchObject({ decision: 'ask', approval: grant.id });
  });

  test('it cannot be given from inside the sandbox', () => {
    const world = makeWorld({ user, empty: true, boundary: ASK });
    const id = idIn(world.bash('touch a'));
    const approve = `AGINT_STATE_DIR=${world.stateDir} ${agintGuard} approve ${id}`;
    world.write('approve.sh', `echo tried; ${approve}`);
    expect(world.bash(approve).status).not.toBe(0);
    expect(world.bash('bash approve.sh')).toMatchObject({ stdout: 'tried\n' });
    expect(world.records().filter(({ type }) => type === 'approval')).toEqual([]);
    expect(world.bash('touch a').status).toBe(126);
  });
});

test('it is for the exact text and directory, even where the log shows only a placeholder', async () => {
  const { world, permits } = await approved('touch token=abcd1234efgh');
  expect(
    await permits('touch token=zzzz9999yyyy', 'touch  token=abcd1234efgh', 'touch token=REDACTED_VALUE_1'),
  ).toEqual([false, false, false]);
  const [elsewhere] = await logDecisions(
    world,
    ['touch token=abcd1234efgh'],
    {},
    { shell: { cwd: `${world.workspace}/src` } },
  );
  expect(elsewhere.permitted).toBe(false);
  expect(await permits('touch token=abcd1234efgh')).toEqual([true]);
  expect(logText(world.stateDir)).not.toContain('abcd1234efgh');
});

test('it expires', async () => {
  const { permits } = await approved('touch a', ASK, '--within', '10m');
  vi.setSystemTime(Date.now() + 10 * 60_000);
  expect(await permits('touch a')).toEqual([false]);
});

test('it never opens a deny, nor an ask that the approver did not see', async () => {
  const { world, permits } = await approved('touch a');
  const [denied] = await logDecisions(world, ['cat .env']);
  expect(world.guard(['approve', denied.record])).toMatchObject({ status: 2, stderr: expect.stringContaining('deny') });
  world.setBoundary(ASK.replace('action: ask', 'action: deny'));
  expect(await permits('touch a')).toEqual([false]);
  world.setBoundary(ASK.replace('ask-touch', 'another'));
  expect(await permits('touch a')).toEqual([false]);
});

test('a record that was edited cannot be approved', async () => {
  const world = makeWorld({ boundary: ASK });
  const [{ record }] = await logDecisions(world, ['touch harmful']);
  editLines(logFiles(world.stateDir)[0], ([line]) => [line.replaceAll('harmful', 'benign')]);
  expect(world.guard(['approve', record]).status).toBe(2);
});

test('of commands that race for it, one gets it', async () => {
  const { world } = await approved('touch a');
  const racers = Array.from({ length: 5 }, () => once(world.start(agintBash, ['-c', 'touch a']), 'exit'));
  expect((await Promise.all(racers)).map(([status]) => status).sort()).toEqual([0, 126, 126, 126, 126]);
});

test('a grant of format 1 still lets its command through', () => {
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse('2025-01-02T13:00:00Z') });
  const world = makeWorld({ empty: true });
  cpSync('test/fixtures/log/format-1/state', world.stateDir, { recursive: true });
  world.write('../state/log.key', `${'0'.repeat(64)}\n`);
  const request = requestDigest(world.stateDir, { command: 'touch a' }, '/home/ada/project', 'workspace');
  expect(takeApproval(world.stateDir, request, ['ask-touch'])).toBe('fd86622f05e4');
});
