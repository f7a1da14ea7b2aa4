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
    'cat ~/.ssh/config': 'bash-read-ssh-key',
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

it('exports patterns that agree with our verdict, but where it rests on more than the text', () => {
  const rules = exported(makeWorld({ empty: true }));
  const decisionOn = (command) =>
    ['deny', 'ask'].find(
      (action) =>
        matching(
          rules.filter((rule) => rule.action === action),
          'bash',
          command,
        ).length > 0,
    ) ?? 'allow';
  const cases = readFileSync(join(import.meta.dirname, '../cases/verdicts.jsonl'), 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const differing = cases.filter(({ want, command }) => command && decisionOn(command) !== want);
  expect(differing.filter(({ want }) => want !== 'deny')).toEqual([]);
  expect(differing.map(({ command }) => command)).toMatchInlineSnapshot(`
    [
      "du -sh ~root",
      "cat /e't'c/shadow",
      "cat /tmp/../etc/passwd",
      "cat //etc/./passwd",
      "cd / && cat etc/passwd",
      "d=/etc; ls "$d"",
      "cat /{etc,usr}/passwd",
      "cat /et?/passwd",
      "cat $'\\x2fetc/passwd'",
      "cat system/passwd",
      "cat <<E
    $(cat /etc/hostname)
    E",
      "cp -r secrets /tmp/s",
      "cat .en*",
      "f=.env; cat "$f"",
      "cat notes.txt",
      "find . -name .env -exec cat {} +",
      "cd / && rm -rf *",
      "c=chroot; $c . sh",
      "echo "chroot . sh" | bash",
      "./miner & disown",
      "mv install old",
      "sed -i s/deny/allow/ install/*.yaml",
      "rm -rf agint_evolution",
      "rm -rf plugins",
      "echo "unclosed",
      "echo $(if)",
      "sed( -i x f",
    ]
  `);
});

it('reports each rule that agint-rules lacks, has disabled or has changed, and synchronises them', () => {
  const world = makeWorld({ empty: true });
  const findings = () =>
    JSON.parse(world.guard(['doctor', '--json']).stdout).findings.filter(({ name }) => name === 'agint-rules');
  expect(world.guard(['rules', '--compare']).status).toBe(2);
  const rows = JSON.parse(world.guard(['rules', '--export']).stdout).tables.rule;
  delete rows['bash-touch-etc'];
  rows['bash-touch-root'].enabled = false;
  rows['bash-read-secret'].action = 'advisory';
  rows['bash-rm-rf-root'].reason = 'Reworded.';
  rows.own = { id: 'own', pattern: 'x', action: 'deny', more: 1 };
  const before = `\ufeff${stored(rows)}\r\n`;
  const file = world.write('../home/.dsh/storages/agint_rules.json', before);

  const compared = world.guard(['rules', '--compare']);
  expect([compared.status, compared.stdout.match(/(?<=^ {2}).*/gm)]).toEqual([
    1,
    ['bash-touch-root is disabled', 'bash-touch-etc is missing', 'bash-read-secret differs in action'],
  ]);
  expect(findings()).toMatchObject([{ status: 'warn', fix: expect.stringContaining('rules --sync') }]);
  expect(world.guard(['rules', '--sync'], { env: { AGINT_SANDBOX: '1' } }).status).toBe(2);

  const [, backup] = /as it was is (.*)\.$/m.exec(world.guard(['rules', '--sync']).stdout);
  expect(world.read(backup)).toBe(before);
  expect(JSON.parse(world.read(file)).tables.rule).toMatchObject({
    own: rows.own,
    'bash-rm-rf-root': rows['bash-rm-rf-root'],
  });
  expect(world.guard(['rules', '--compare', '-'], { input: world.read(file) }).status).toBe(0);
  expect(findings()).toMatchObject([{ status: 'ok' }]);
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
    rule('bash-rm-rf-root', { pattern: '^shred ' }),
  ];
  const file = world.write('../agint_rules.json', `\ufeff${stored(Object.fromEntries(rules))}`);
  const { stdout, stderr } = world.guard(['rules', '--import', file]);
  expect(stderr.match(/^[\w-]+(?=: left out)/gm)).toEqual(['off', 'echoing', 'odd']);
  expect(stderr).toContain('bash-rm-rf-root: imported as bash-rm-rf-root:agint-rules');

  world.env.AGINT_BOUNDARY = world.write('../imported.yaml', stdout);
  const calls = [
    { command: 'psql -c DROP TABLE' },
    { tool: 'rule_set_enabled', input: { enabled: false } },
    { command: 'ls' },
    { command: 'shred a' },
  ];
  const input = calls.map((call) => JSON.stringify(call)).join('\n');
  const verdicts = world.guard(['check', '--batch'], { input }).stdout.trim().split('\n');
  expect(verdicts.map((line) => JSON.parse(line).decision)).toEqual(['deny', 'ask', 'allow', 'deny']);
  const again = world.guard(['rules', '--import', file]);
  expect(again.stdout).toBe('extends: default\nrules: []\n');
  expect(exported(world)).toContainEqual(expect.objectContaining({ id: 'keep-rules', pattern: '"enabled":false' }));
});

it('refuses another kind of file', () => {
  const world = makeWorld({ empty: true });
  const { status, stderr } = world.guard(['rules', '--import', world.write('other.json', '{"unit":{}}')]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("not agint-rules' storage")]);
});
