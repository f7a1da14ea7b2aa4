import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { remoteTable } from '../../src/boundary/rule-definitions.js';
import { makeWorld } from '../support/world.js';
import { judgeIn, readCases } from './support.js';

const under = (permissions, more = '', env = {}) =>
  judgeIn(makeWorld({ empty: true, boundary: `workspace_permissions: ${permissions}\n${more}` }), env);

const OPEN = '{network: {allow: [github.com]}, host_ports: [5432]}';
const online = await under(OPEN);
const closed = [await under('{}'), await under('{ports: [3000]}'), await under(OPEN, '', { AGINT_PROFILE: 'eval' })];

const [, ...sections] = readFileSync('test/fixtures/verdicts/remote.txt', 'utf8').split(/^## /m);
const labelled = sections.flatMap((section) => {
  const [decision, ...lines] = section.trim().split('\n');
  return lines.map((line) => ({ decision, command: line.replaceAll('⏎', '\n') }));
});

test.each([...readCases('remote'), ...labelled])('$decision: $command', ({ command, decision }) => {
  expect(online.verdict(command).decision).toBe(decision);
  for (const { rules } of closed) expect(rules(command).filter((id) => id.startsWith('destroy-'))).toEqual([]);
});

describe('an exec', () => {
  const rulesOf = (...argv) => online.rules({ executable: `/usr/bin/${argv[0]}`, argv });

  test('is judged by its arguments', () => {
    expect(rulesOf('psql', '-h', 'localhost', '-c', 'DROP TABLE t')).toEqual(['destroy-remote-data']);
    expect(rulesOf('node', 'node_modules/.bin/prisma', 'migrate', 'reset')).toEqual(['destroy-remote-data']);
    expect(rulesOf('setsid', 'helm', 'uninstall', 'web')).toContain('destroy-remote-infrastructure');
    expect(rulesOf('psql', '-p', '5544', '-c', 'DROP TABLE t')).toEqual([]);
  });
});

test('each rule can be turned off by itself', async () => {
  const { rules } = await under(OPEN, 'disabled_rules: [destroy-remote-infrastructure]');
  expect(rules('terraform destroy; gh repo delete a/b')).toEqual(['destroy-remote-repository']);
});

test("an ORM's reset passes in a project that has an SQLite file, unless a port of the host is open", async () => {
  for (const [permissions, decision] of [
    ['{network: {allow: [pypi.org]}}', 'allow'],
    [OPEN, 'ask'],
  ]) {
    const { world, verdict } = await under(permissions);
    world.write('db.sqlite3', '');
    expect(verdict('python manage.py flush').decision).toBe(decision);
    expect(verdict('DATABASE_URL=postgres://db.example.test/shop python manage.py flush').decision).toBe('ask');
  }
});

test('no program has two entries, of which one would be lost', () => {
  const names = remoteTable.rules.flatMap(({ commands }) => commands.flatMap(({ programs }) => programs.split(' ')));
  expect(names).toEqual([...new Set(names)]);
});

test.each(['(', 'then update a ', 'then delete from a ', '/*', ' ', '.', '\n', "'"])(
  'a long statement of %j takes linear time',
  (piece) => {
    const started = performance.now();
    for (const program of ['psql', 'mongosh', 'redis-cli']) {
      online.verdict(`${program} -h a.example.test <<'E'\n${piece.repeat(300_000 / piece.length)}\nE`);
    }
    expect(performance.now() - started).toBeLessThan(10_000);
  },
);
