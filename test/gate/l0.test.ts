import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { record } from '../../src/gate/ledger.js';
import { signStatement } from '../../src/gate/signatures.js';
import { addSignature, markChange, passShadow, startShadow } from '../../src/gate/steps.js';
import { at, CONTRACT, DAY, fixture, lines, makeRepository } from './repository.js';

const FROZEN = 'l0-frozen L0_FROZEN_VIOLATION';
const SHADOW = 'shadow-period SHADOW_PERIOD_REQUIRED';
const MANIFEST = CONTRACT.replace('lib/index.js', 'package.json');
const [contract, philosophy] = [fixture('contract.js'), fixture('PHILOSOPHY.md')];
const RENAMED = { [CONTRACT]: contract.replace("'REJECT'", "'DENY'") };
const MAJOR = { [MANIFEST]: { version: '2.0.0' }, 'docs/migration/v2.md': 'REJECT is now DENY.\n' };

/** `signers` maps each name in the allowed-signers file to the key that it is listed with. */
function makeProject(signers = { owner: 'owner', dana: 'dana', eve: 'eve' }) {
  const repo = makeRepository(
    { [CONTRACT]: contract, [MANIFEST]: { version: '1.4.0' }, 'PHILOSOPHY.md': philosophy },
    { boundary: 'hard_constraints:\n  l0_change: {delegates: [dana, alias]}' },
  );
  const keyOf = (name) => join(repo.home, name);
  for (const name of new Set(Object.values(signers)))
    repo.host('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', keyOf(name)]);
  const listing = Object.entries(signers).map(([name, key]) => `${name} ${repo.read(`${keyOf(key)}.pub`).trim()}\r\n`);
  const onMain = (files) => {
    repo.git('checkout', '-q', 'main');
    repo.commit(files);
    repo.git('checkout', '-q', 'change');
  };
  onMain({ '.agint/allowed_signers': `\ufeff${listing.join('')}` });
  repo.git('rebase', '-q', 'main');
  const sign = (name) => repo.open((proposal) => addSignature(proposal, () => signStatement(proposal, keyOf(name))));
  const approve = async (...names) => {
    await repo.open((proposal) => markChange(proposal, 'A test'));
    for (const name of names) expect(await sign(name)).toMatchObject({ yes: true });
  };
  const shadow = async () => {
    expect(await at(Date.now() - 8 * DAY, () => repo.open(startShadow))).toMatchObject({ yes: true });
    expect(await repo.open(passShadow)).toMatchObject({ yes: true });
  };
  return { ...repo, keyOf, listing, onMain, sign, approve, shadow };
}

test('an L0 change goes from refusal to merge', async () => {
  const repo = makeProject();
  repo.commit({ ...RENAMED, ...MAJOR });
  expect(repo.gate('')).toMatchObject({ status: 1, stdout: expect.stringContaining('L0_FROZEN_VIOLATION') });
  expect(repo.gate('sign', '--key', repo.keyOf('owner'))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('not marked'),
  });
  expect(repo.gate('mark', '--reason', 'Match the new API').status).toBe(0);
  expect(repo.gate('sign', '--key', repo.keyOf('owner')).status).toBe(0);
  expect(repo.gate('shadow start')).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('have a delegate sign'),
  });

  const statement = repo.write('../statement', repo.gate('statement').stdout);
  repo.host('ssh-keygen', ['-Y', 'sign', '-n', 'agint-l0-change', '-f', repo.keyOf('dana'), statement]);
  expect(repo.gate('sign', '--signature', `${statement}.sig`).stdout).toMatch(/^dana signed/);

  await at(Date.now() - 7 * DAY - 60_000, () => repo.open(startShadow));
  expect(await repo.codes()).toEqual([FROZEN, SHADOW]);
  expect(repo.gate('shadow pass').status).toBe(0);
  expect(repo.gate('', '--json')).toMatchObject({ status: 0, stdout: '{"findings":[]}\n' });
  expect(JSON.parse(repo.gate('status', '--json').stdout)).toMatchObject({
    gate: 'passed',
    marked: 'Match the new API',
    signers: ['owner', 'dana'],
    shadow: { state: 'passed' },
  });
  repo.git('checkout', '-q', 'main');
  repo.git('merge', '-q', '--ff-only', 'change');
  expect(repo.read(CONTRACT)).toContain('DENY');
});

test('a change to the five principles fails with both signatures and a shadow period', async () => {
  const repo = makeProject();
  repo.onMain({ 'package.json': { version: '1.0.0' } });
  repo.git('rebase', '-q', 'main');
  repo.commit({ 'PHILOSOPHY.md': philosophy.replace('first', 'last'), 'package.json': { version: '2.0.0' }, ...MAJOR });
  await repo.approve('owner', 'dana');
  await repo.shadow();
  expect(await repo.codes()).toEqual([FROZEN, 'red-line L0_FROZEN_VIOLATION']);
});

test('approvals recorded in format 1 still open the change that they were given for', async () => {
  const repo = makeRepository(
    { [CONTRACT]: contract, [MANIFEST]: { version: '1.4.0' }, '.agint/allowed_signers': fixture('allowed_signers') },
    { boundary: 'hard_constraints:\n  l0_change: {delegates: [dana]}' },
  );
  repo.commit({ ...RENAMED, ...MAJOR });
  expect(await at(Date.parse('2026-01-01'), () => repo.codes())).toEqual([FROZEN, SHADOW]);
  for (const line of fixture('ledger-1.jsonl').trim().split('\n')) {
    const { time, ...entry } = JSON.parse(line);
    await at(Date.parse(time), () => record(repo.stateDir, entry));
  }
  expect(await repo.codes()).toEqual([]);
});

describe('signatures', () => {
  test('one signer twice is one signer, also under two names', async () => {
    const repo = makeProject({ owner: 'owner', alias: 'owner' });
    repo.commit({ ...RENAMED, ...MAJOR });
    await repo.approve('owner', 'owner');
    expect((await repo.findings())[0].advice).toContain('have a delegate sign');
    expect(await repo.open(startShadow)).toMatchObject({ yes: false });
  });

  test('two delegates are not the owner, and a listed person whom the owner did not name is nobody', async () => {
    const repo = makeProject({ dana: 'dana', alias: 'other', eve: 'eve' });
    repo.commit({ ...RENAMED, ...MAJOR });
    await repo.approve('dana', 'other');
    expect(await repo.sign('eve')).toMatchObject({ yes: false });
    expect((await repo.findings())[0].advice).toContain('have the owner');
  });

  test('a key that the patch lists does not count', async () => {
    const repo = makeProject();
    repo.commit({ ...RENAMED, ...MAJOR, '.agint/allowed_signers': repo.listing[2].replace('eve', 'owner') });
    await repo.approve();
    expect(await repo.sign('eve')).toMatchObject({ yes: false });
  });

  test('outlive a rebase, but not an edit or the removal of a key', async () => {
    const repo = makeProject();
    repo.commit({ ...RENAMED, ...MAJOR });
    await repo.approve('owner', 'dana');
    await repo.shadow();
    const old = await repo.open((proposal) => signStatement(proposal, repo.keyOf('owner')));
    repo.onMain({ 'other.txt': 'a\n' });
    repo.git('rebase', '-q', 'main');
    expect(await repo.codes()).toEqual([]);

    repo.commit({ 'README.md': '# demo!\n' });
    expect(await repo.codes()).toEqual([FROZEN, SHADOW]);
    await repo.approve();
    expect(await repo.open((proposal) => addSignature(proposal, () => old))).toMatchObject({ yes: false });

    repo.git('reset', '-q', '--hard', 'HEAD~');
    repo.onMain({ '.agint/allowed_signers': repo.listing[0] });
    expect(await repo.codes()).toEqual([FROZEN]);
  });

  test('do not stand in for the major version', async () => {
    const repo = makeProject();
    repo.commit({ ...RENAMED, [MANIFEST]: { version: '1.5.0' } });
    await repo.approve('owner', 'dana');
    expect((await repo.findings())[0].advice).toContain(`raise the major version in ${MANIFEST}`);
    expect(await repo.open(startShadow)).toMatchObject({ yes: false });
  });
});

describe('shadow-period', () => {
  function patchedContract() {
    const repo = makeRepository({ [CONTRACT]: contract });
    repo.commit({ [CONTRACT]: contract.replace('LIMIT = 10', 'LIMIT = 11') });
    return repo;
  }

  test('a millisecond under 7 days is not enough, and just over is', async () => {
    const repo = patchedContract();
    const start = Date.now() - 30 * DAY;
    expect(await repo.open(passShadow)).toMatchObject({ yes: false });
    await at(start, () => repo.open(startShadow));
    await at(start + DAY, () => repo.open(startShadow));
    expect(await at(start + 7 * DAY - 1, () => repo.open(passShadow))).toMatchObject({ yes: false });
    expect(await repo.codes()).toEqual([SHADOW]);
    expect(await at(start + 7 * DAY + 1, () => repo.open(passShadow))).toMatchObject({ yes: true });
    expect(await repo.codes()).toEqual([]);
  });

  test('its start says what else would still fail the change', () => {
    const repo = patchedContract();
    expect(repo.gate('shadow start').stdout).not.toContain('would still fail');
    repo.commit({ 'big.txt': lines(501) });
    expect(repo.gate('shadow start').stdout).toMatch(/^change-size .*would still fail.*is in shadow for 7 days/s);
  });

  test('a failure is final, and is written to failure-patterns', async () => {
    const repo = patchedContract();
    await at(Date.now() - 8 * DAY, () => repo.open(startShadow));
    expect(repo.gate('shadow fail', '--reason', 'Rejects good patches').status).toBe(0);
    const directory = join(repo.stateDir, 'agint_evolution/failure-patterns');
    const patterns = readdirSync(directory).map((name) => JSON.parse(repo.read(join(directory, name))));
    expect(patterns).toMatchObject([{ version: 1, reason: 'Rejects good patches', files: [CONTRACT] }]);
    for (const step of [startShadow, passShadow]) expect(await repo.open(step)).toMatchObject({ yes: false });
    expect(await repo.codes()).toEqual(['shadow-period SHADOW_PERIOD_FAILED']);
  });

  test("git's dates do not move the clock, and a backdated record is noticed", () => {
    const repo = patchedContract();
    const env = { GIT_COMMITTER_DATE: '2001-01-01T00:00:00Z', SOURCE_DATE_EPOCH: '1', TZ: 'Pacific/Kiritimati' };
    expect(repo.guard(['gate', 'shadow', 'start', '--base', 'main'], { env }).status).toBe(0);
    expect(repo.gate('shadow pass').status).toBe(1);
    const [{ time }] = repo.records();
    const file = join(repo.stateDir, `agint_evolution/evolution-log/${time.slice(0, 10)}.jsonl`);
    repo.write(file, repo.read(file).replace(time, `2001${time.slice(4)}`));
    expect(repo.gate('shadow pass')).toMatchObject({ status: 2, stderr: expect.stringContaining('does not verify') });
  });
});
