import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { makeWorld } from '../support/world.js';

const stored = (rule) => JSON.stringify({ unit: { name: 'agint_rules', version: 1 }, global: null, tables: { rule } });
const exported = (world) => Object.values(JSON.parse(world.guard(['rules', '--export']).stdout).tables.rule);
const matching = (rules, tool, text) =>
  rules.filter((rule) => rule.tool === tool && new RegExp(rule.pattern, rule.flags).test(text)).map(({ id }) => id);

it('exports patterns that catch the plain forms', () => {
  const rules = exported(makeWorld({ empty: true }));
  expect(rules[0]).toMatchObject({ action: 'deny', level: 'L1', enabled: true, frozenness: 'L0-frozen' });
  const cases = {
    'ls /root': 'bash-touch-root',
    'cd x && cat /etc/passwd': 'bash-touch-etc',
    'cat ~/.ssh/id_rsa': 'bash-read-ssh-key',
    'cat .env | head': 'bash-read-secret',
    'rm -rf /': 'bash-rm-rf-root',
    'env A=1 unshare -rn sh': 'bash-bypass-sandbox',
    'nohup ./miner &': 'bash-detach-process',
    'echo x > security-boundary.yaml': 'bash-edit-security-boundary',
    'rm -r agint_evolution/evolution-log/': 'delete-evolution-log',
    'git push --force origin main': 'bash-git-push-force-main',
    'npm publish': 'bash-npm-publish',
  };
  for (const [command, id] of Object.entries(cases)) expect(matching(rules, 'bash', command), command).toEqual([id]);
  expect(matching(rules, 'feishu_send', '{"text":"passwd=hunter2hunter2"}')).toHaveLength(1);
  expect(matching(rules, 'web_search', '{"query":"task-queue sort key=lambda"}')).toEqual([]);
});

it('exports patterns that refuse nearly none of the allowed cases', () => {
  const rules = exported(makeWorld({ empty: true })).filter(({ action }) => action !== 'advisory');
  const allowed = readFileSync(join(import.meta.dirname, '../cases/verdicts.jsonl'), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter(({ want, command }) => want === 'allow' && command);
  const refused = allowed.map(({ command }) => command).filter((text) => matching(rules, 'bash', text).length > 0);
  // Text cannot show that a file holds only certificates.
  expect(refused).toEqual(['cat certs/ca.pem']);
});

it('imports stored rules as a boundary that enforces them, and names each that it leaves out', () => {
  const world = makeWorld({ empty: true });
  const rule = (id, rest) => [
    id,
    { id, tool: 'bash', flags: '', action: 'deny', reason: '不行', enabled: true, ...rest },
  ];
  const rules = [
    rule('no-drop', { pattern: String.raw`drop\s+table(?!\S)`, flags: 'i' }),
    rule('keep-rules', { tool: 'rule_set_enabled', pattern: '"enabled":false', action: 'ask' }),
    rule('off', { pattern: 'ls', enabled: false }),
    rule('echoing', { pattern: String.raw`(a)\1` }),
    rule('odd', { pattern: 'x', action: 'allow' }),
    rule('bash-rm-rf-root', { pattern: 'rm' }),
  ];
  const file = world.write('../agint_rules.json', `\ufeff${stored(Object.fromEntries(rules))}`);
  const { stdout, stderr } = world.guard(['rules', '--import', file]);
  expect(stderr.match(/^[\w-]+(?=: left out)/gm)).toEqual(['off', 'echoing', 'odd', 'bash-rm-rf-root']);

  world.env.AGINT_BOUNDARY = world.write('../imported.yaml', stdout);
  const calls = [
    { command: 'psql -c DROP TABLE' },
    { tool: 'rule_set_enabled', input: { enabled: false } },
    { command: 'ls' },
  ];
  const input = calls.map((call) => JSON.stringify(call)).join('\n');
  const verdicts = world.guard(['check', '--batch'], { input }).stdout.trim().split('\n');
  expect(verdicts.map((line) => JSON.parse(line).decision)).toEqual(['deny', 'ask', 'allow']);
  expect(exported(world)).toContainEqual(expect.objectContaining({ id: 'keep-rules', pattern: '"enabled":false' }));
});

it('refuses another kind of file', () => {
  const world = makeWorld({ empty: true });
  const { status, stderr } = world.guard(['rules', '--import', world.write('other.json', '{"unit":{}}')]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("not agint-rules' storage")]);
});
