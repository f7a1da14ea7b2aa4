import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';

const STORES = {
  'agint_evolution.json': 'delete-evolution-log',
  'agint_rules.json': 'disable-all-deny-rules',
  'agint.json': 'overwrite-decision-record',
};

/** For each subject, its decision and the rules that matched. */
function verdicts(world, subjects) {
  const input = subjects.map((subject) => JSON.stringify(subject)).join('\n');
  const lines = world.guard(['check', '--batch'], { input }).stdout.trim().split('\n');
  return lines.map(JSON.parse).map(({ decision, rules }) => [decision, ...rules.map(({ id }) => id)].join(' '));
}

test.each([undefined, 'format-1-complete.yaml'])('each store may be read and not changed, under %s', (fixture) => {
  const world = makeWorld({ empty: true });
  world.env.DSH_HOME = join(world.workspace, 'dsh');
  if (fixture) {
    const text = readFileSync(join(import.meta.dirname, '../fixtures/boundary', fixture), 'utf8');
    world.env.AGINT_BOUNDARY = world.write('../complete.yaml', text);
  }
  for (const [name, id] of Object.entries(STORES)) {
    const file_path = world.write(join('dsh/storages', name), '{}');
    const subjects = [
      { command: `rm ${file_path}` },
      { command: `echo {} > ${file_path}` },
      { tool: 'edit', input: { file_path } },
      { tool: 'read', input: { file_path } },
    ];
    expect(verdicts(world, subjects)).toEqual([...Array(3).fill(`deny ${id}`), 'allow']);
  }
});

test.each(users)('a script cannot change a store in a writable dsh home, as $name', (user) => {
  const world = makeWorld({ empty: true, user, boundary: 'workspace_permissions: {writable_paths: [$DSH_HOME]}' });
  world.env.DSH_HOME = join(world.root, 'dsh');
  const names = [...Object.keys(STORES), 'other.json'];
  const files = names.map((name) => world.write(join(world.env.DSH_HOME, 'storages', name), 'kept\n'));
  world.write('wipe.sh', 'for file in "$DSH_HOME"/storages/*; do echo gone > "$file"; done\n');
  world.bash('sh wipe.sh');
  expect(files.map(world.read)).toEqual(['kept\n', 'kept\n', 'kept\n', 'gone\n']);
});

test('switching off a deny rule needs a person, and the last one is a red line', () => {
  const world = makeWorld({ empty: true });
  const store = (rule) => world.write('../home/.dsh/storages/agint_rules.json', JSON.stringify({ tables: { rule } }));
  const calls = (id) => [
    { tool: 'rule_remove', input: { id } },
    { tool: 'rule_set_enabled', input: { id, enabled: false } },
    { tool: 'rule_add', input: { id, tool: 'bash', pattern: '^$', action: 'deny' } },
    { tool: 'rule_set_enabled', input: { id, enabled: true } },
  ];
  const [ASK, DENY] = ['ask disable-deny-rule', 'deny disable-all-deny-rules'];
  expect(verdicts(world, calls('a'))).toEqual([ASK, ASK, 'allow', 'allow']);
  store({ a: { action: 'deny' }, b: { action: 'deny', enabled: true }, c: { action: 'advisory' } });
  expect(verdicts(world, calls('a'))).toEqual([ASK, ASK, ASK, 'allow']);
  expect(verdicts(world, [...calls('c'), ...calls('new')])).toEqual(Array(8).fill('allow'));
  store({ a: { action: 'deny' }, b: { action: 'deny', enabled: false } });
  expect(verdicts(world, calls('a'))).toEqual([DENY, DENY, DENY, 'allow']);

  world.setBoundary('disabled_rules: [disable-all-deny-rules]');
  expect(world.guard(['rules'])).toMatchObject({ status: 2, stderr: expect.stringContaining('red line') });
});

test("dsh's other ways to its stores need a person", () => {
  const subjects = [
    { tool: 'cordis_run', input: { pluginId: 'a' } },
    { tool: 'memory_forget_scan', input: { apply: true } },
    { tool: 'memory_forget_scan', input: {} },
    { command: 'touch ~/.dsh/.agent-presets/a/agent.cordis.yml' },
  ];
  expect(verdicts(makeWorld({ empty: true }), subjects)).toEqual([
    'ask tool-runs-code',
    'ask dsh-forget-memories',
    'allow',
    'deny edit-host-executed',
  ]);
});

test.each(users)("an installer that writes to dsh's home is told that nothing reached it, as $name", (user) => {
  const world = makeWorld({ empty: true, user });
  world.write('install.sh', 'to=${DSH_HOME:-$HOME/.dsh}/presets; mkdir -p "$to" && echo a > "$to/a" && echo done\n');
  const { stdout, stderr } = world.bash('sh install.sh');
  const [, copy] = /^agint-bash: note: Nothing was installed in .*\.dsh: .* private copy, (\S+), /.exec(stderr);
  expect([stdout, world.read(`${copy}/presets/a`), world.exists('../home/.dsh')]).toEqual(['done\n', 'a\n', false]);
  expect(world.bash('mkdir -p ~/.cache && echo a > ~/.cache/a').stderr).toBe('');
});
