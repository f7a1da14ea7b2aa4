import { chmodSync, chownSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { layerSchema } from '../../src/boundary/layer.js';
import { loadBoundaryFile } from '../../src/boundary/load.js';
import { SHIPPED_BOUNDARY } from '../../src/boundary/source.js';
import { scratchDir } from '../support/world.js';

const shipped = readFileSync(SHIPPED_BOUNDARY, 'utf8');

function save(text, name = 'operator.yaml', directory = scratchDir()) {
  writeFileSync(join(directory, name), text, { mode: 0o644 });
  return join(directory, name);
}
const load = async (text) => (await loadBoundaryFile(save(text))).boundary;
const extended = (text) => load(`extends: default\n${text}`);
async function tightened(text, operator = SHIPPED_BOUNDARY) {
  const workspace = scratchDir();
  save(text, 'security-boundary.yaml', workspace);
  return (await loadBoundaryFile(operator, { workspace })).boundary;
}
const rule = (fields) => `rules:\n  - {id: mine, action: deny, reason: r, ${fields}}`;

describe('a mistake gives the file, the line and the cause', () => {
  test.each([
    ['hard_constraint: {}', /operator\.yaml:2: hard_constraint: unknown key/],
    ['hard_constraints:\n  secrets:\n    path: [a]', /:4: hard_constraints.secrets.path: unknown key/],
    ['sandbox_permissions:\n  max_memory: lots', /:3: .*max_memory: expected a size/],
    ['sandbox_permissions:\n  max_execution_time: 300', /:3: .*expected a time/],
    ['sandbox_permissions:\n  max_execution_time: 0s', /:3: .*expected a time/],
    ['sandbox_permissions:\n  network: {allow: [a.example]}', /:3: .*can never have a network/],
    ['workspace_permissions:\n  network:\n    allow: ["https://a.example"]', /:4: .*expected a host/],
    ['workspace_permissions:\n  readable_paths:\n    - /a\n    - $NOPE/b', /:5: .*may start with/],
    ['hard_constraints:\n  secrets:\n    paths:\n      - *.p12', /:5: .*alias/i],
    ['hard_constraints:\n  change_size:\n    exempt: []', /:4: .*adds to the inherited/],
    ['rules: []\nrules: []', /:3: .*unique/],
    ['rules:\n\t- id: a', /:3: .*[Tt]ab/],
    ['rules:\n  - id: a\n    action: allow\n    reason: r', /:4: rules\[0\].action/],
    ['rules:\n  - id: a\n    action: deny\n    program: x', /:3: rules\[0\].reason: missing/],
    [rule('pattern: "(a"'), /:3: rules\[0\].pattern: .*missing closing/],
    [rule('pattern: "a(?=b)"'), /:3: rules\[0\].pattern/],
    [rule('pattern: a, program: b'), /:3: .*not both/],
    [rule('arguments: [a], tool: bash'), /:3: .*needs a program/],
    [rule('advice: none'), /:3: .*needs a program, paths, a pattern or a tool/],
    ['rules:\n  - {id: bash-touch-etc, action: advisory, reason: r, program: x}', /:3: .*already named/],
    ['disabled_rules: [nothing]', /:2: .*no rule is named nothing/],
    ['replace: [rule]', /:2: .*no list named rule/],
    ['version: 2', /:2: version/],
    ['---\nrules: []', /:2: .*multiple documents/],
  ])('%j', (text, message) => expect(extended(text)).rejects.toThrow(message));

  test('a file that is not complete does not fall back to the defaults', async () => {
    await expect(load('')).rejects.toThrow(/:1: hard_constraints: missing/);
    await expect(load(rule('program: x'))).rejects.toMatchObject({ fix: expect.stringContaining('extends: default') });
    await expect(load('\nextends: Default')).rejects.toThrow(/:2: extends: .*Default does not exist/);
    await expect(load('extends:\u00a0default\nrules: []')).rejects.toMatchObject({
      fix: expect.stringContaining('no-break'),
    });
    await expect(load('- a')).rejects.toThrow(/:1: expected object/);
    await expect(loadBoundaryFile(join(scratchDir(), 'none.yaml'))).rejects.toThrow('does not exist');
  });

  test('text that is not UTF-8, or is too long, is named as such', async () => {
    await expect(load(Buffer.from('\ufeffextends: default', 'utf16le'))).rejects.toThrow('not UTF-8');
    await expect(load(`#${'x'.repeat(2 ** 20)}`)).rejects.toThrow('1 MiB');
  });
});

test('a BOM, CRLF, CR and blank lines change nothing', async () => {
  expect(await load(shipped.replaceAll('\n', '\r'))).toEqual(await load(shipped));
  expect(await load(`\ufeff\n${shipped.replaceAll('\n', '\r\n')}\r\n\r\n`)).toEqual(await load(shipped));
});

test("the specification's own sandbox_permissions block is valid, and is the default", async () => {
  const block = `sandbox_permissions:
  network:         denied
  filesystem:      read-only
  writable_paths:
    - "$AGINT_HOME/eval/scenarios/_runs/"
    - "$TMPDIR/agint-sandbox/"
  process:         no-fork, no-exec
  max_execution_time: 300s
  max_memory:      512MB
  max_cpu:         1.0
  syscall_filter:  default-deny
  user_namespace:  isolated`;
  expect(await extended(block)).toEqual(await load(shipped));
});

test.each(readdirSync('test/fixtures/boundary'))('the stored boundary %s still opens', async (name) => {
  const boundary = await load(readFileSync(join('test/fixtures/boundary', name)));
  expect(boundary.hard_constraints.secrets.paths).toContain('.env');
});

test('the JSON Schema is that of the validator (update it with vitest -u)', async () => {
  const schema = {
    title: 'agint-bash security boundary',
    ...z.toJSONSchema(layerSchema, { io: 'input', target: 'draft-7' }),
  };
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot(
    '../../install/security-boundary.schema.json',
  );
});

describe('extends', () => {
  test('adds to lists, replaces values, and replaces a list or a rule when told to', async () => {
    const boundary = await extended(`replace: [hard_constraints.change_size.exempt]
hard_constraints: {secrets: {paths: [.env, "*.p8"]}, change_size: {exempt: [], max_lines: 900}}
rules: [{id: bash-npm-publish, action: deny, reason: r, program: npm}]`);
    expect(boundary.hard_constraints.secrets.paths).toEqual([
      ...(await load(shipped)).hard_constraints.secrets.paths,
      '*.p8',
    ]);
    expect(boundary.hard_constraints.change_size).toEqual({ exempt: [], max_lines: 900 });
    expect(boundary.rules.map(({ id, action }) => `${id} ${action}`)).toEqual([
      'bash-git-push-force-main ask',
      'remove-git-history ask',
      'dsh-forget-memories ask',
      'dsh-decay-memories ask',
      'bash-npm-publish deny',
    ]);
  });

  test('follows a chain, notices a change in it despite the cache, and refuses a circle', async () => {
    const [directory, stateDir] = [scratchDir(), scratchDir()];
    const top = save('extends: ./team.yaml', 'top.yaml', directory);
    for (const ports of [[1], [2]]) {
      const team = save(`extends: default\nworkspace_permissions: {ports: [${ports}]}`, 'team.yaml', directory);
      const loaded = await loadBoundaryFile(top, { stateDir });
      expect(loaded).toMatchObject({
        boundary: { workspace_permissions: { ports } },
        files: [top, team, SHIPPED_BOUNDARY],
      });
      expect(await loadBoundaryFile(top, { stateDir })).toEqual(loaded);
    }
    save('extends: top.yaml', 'team.yaml', directory);
    await expect(loadBoundaryFile(top, { stateDir })).rejects.toThrow(/team.yaml:1: .*circle/);
  });
});

describe('red lines', () => {
  test.each([
    'bash-touch-root',
    'bash-touch-etc',
    'bash-read-ssh-key',
    'bash-edit-security-boundary',
    'delete-evolution-log',
    'bash-unparseable',
  ])('%s cannot be disabled', (id) => expect(extended(`disabled_rules: [${id}]`)).rejects.toThrow('red line'));

  test('cannot be emptied, but another rule can be turned off', async () => {
    await expect(load(shipped.replace('[/etc]', '[/etc/ssh]'))).rejects.toThrow('/etc must stay');
    await expect(
      extended('replace: [hard_constraints.host_root.paths]\nhard_constraints: {host_root: {paths: []}}'),
    ).rejects.toThrow('red line');
    expect((await extended('disabled_rules: [bash-detach-process]')).disabled_rules).toEqual(['bash-detach-process']);
  });
});

describe("a workspace's file", () => {
  test('can tighten', async () => {
    const operator = save('extends: default\nworkspace_permissions: {network: {allow: [a.example, b.example]}}');
    const boundary = await tightened(
      `hard_constraints: {secrets: {paths: [vault/], except: []}, regression_cases: {minimum: 9}}
workspace_permissions: {max_memory: 1GiB, max_cpu: 2, max_execution_time: 90s, network: {allow: [b.example]}}
${rule('program: x')}`,
      operator,
    );
    expect(boundary).toMatchObject({
      hard_constraints: {
        secrets: { paths: expect.arrayContaining(['.env', 'vault/']), except: [] },
        regression_cases: { minimum: 9 },
      },
      workspace_permissions: {
        max_memory: '1GiB',
        max_cpu: 2,
        max_execution_time: '90s',
        network: { allow: ['b.example'] },
      },
    });
    expect(boundary.rules.at(-1).id).toBe('mine');
  });

  test('may be empty, or a copy of the default', async () => {
    for (const text of ['# nothing yet', shipped]) expect(await tightened(text)).toEqual(await load(shipped));
  });

  test.each([
    'disabled_rules: [bash-read-secret]',
    'hard_constraints: {secrets: {except: [.env]}}',
    'hard_constraints: {detached_processes: {allow: [node]}}',
    'hard_constraints: {change_size: {max_lines: 501}}',
    'hard_constraints: {shadow_period: {days: 1}}',
    'hard_constraints: {l0_change: {owner: agent}}',
    'workspace_permissions: {writable_paths: [/srv]}',
    'workspace_permissions: {environment: [GITHUB_TOKEN]}',
    'workspace_permissions: {network: {allow: [a.example]}}',
    'workspace_permissions: {max_execution_time: 61m}',
    'sandbox_permissions: {runtime_syscalls: [clone]}',
    'rules: [{id: bash-git-push-force-main, action: advisory, reason: r, program: git}]',
    'replace: [rules]\nrules: []',
    'extends: /somewhere.yaml',
    'shadow: /somewhere.yaml',
  ])('cannot loosen: %j', (text) =>
    expect(tightened(text)).rejects.toThrow(/security-boundary.yaml:1: .*can only tighten/),
  );

  test('cannot be a symlink', async () => {
    const workspace = scratchDir();
    symlinkSync(save('private words'), join(workspace, 'security-boundary.yaml'));
    await expect(loadBoundaryFile(SHIPPED_BOUNDARY, { workspace })).rejects.toThrow('it is a symlink');
  });
});

describe('a boundary that others can write is refused, even when it is cached', () => {
  const changes = {
    'writable by all': (file) => chmodSync(file, 0o666),
    'in a directory writable by all': (file) => chmodSync(join(file, '..'), 0o777),
    ...(process.getuid() === 0 && {
      'writable by its group': (file) => chmodSync(file, 0o664),
      "another user's": (file) => chownSync(file, 65534, 65534),
    }),
  };
  test.each(Object.keys(changes))('%s', async (name) => {
    const [file, stateDir] = [save('extends: default'), scratchDir()];
    await loadBoundaryFile(file, { stateDir });
    changes[name](file);
    await expect(loadBoundaryFile(file, { stateDir })).rejects.toThrow(/others can|another user/);
  });
});
