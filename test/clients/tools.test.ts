import { randomUUID } from 'node:crypto';
import {
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { decisionsOf, routed } from './shapes.js';

const OUTSIDE = 'tool-outside-sandbox';

/** For each call, the strictest rule that `check --batch` finds, or "allow". */
function expectRules(world, cases: [string, string, unknown][]) {
  const input = cases.map(([, tool, given]) => JSON.stringify({ tool, input: given })).join('\n');
  const verdicts = world
    .guard(['check', '--batch'], { input })
    .stdout.trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const found = verdicts.map(({ rules }, index) => [rules[0]?.id ?? rules[0] ?? 'allow', ...cases[index].slice(1)]);
  expect(found).toEqual(cases);
}

describe.each(users)('file tools, as $name', (user) => {
  it('reach what commands reach, and no more', () => {
    const world = makeWorld({ user, empty: true });
    const [shared, library] = ['shared', 'library'].map((name) => join(world.root, name));
    world.setBoundary(`workspace_permissions: {writable_paths: [${shared}], readable_paths: [${library}]}
rules: [{id: no-plans, action: deny, paths: [plans.txt], access: [read], reason: Private.}]`);
    for (const path of [
      '.env',
      'plans.txt',
      'PHILOSOPHY.md',
      'a.txt',
      '../home/.aws/credentials',
      '../library/a',
      '../shared/a',
      'hooks/pre-commit',
    ]) {
      world.write(path, `in ${path}\n`);
    }
    world.host('sh', ['-c', 'git init -q && git config core.hooksPath hooks && git init -q lib']);
    linkSync(join(world.workspace, '.env'), join(world.workspace, 'linked'));
    linkSync(join(world.workspace, 'PHILOSOPHY.md'), join(world.workspace, 'twin'));
    symlinkSync(world.home, join(world.workspace, 'out'));

    const input = [
      ...['a.txt', '/usr/bin/env', `${library}/a`, 'twin', '.git/config'].map((path) => ['Read', path, true]),
      ...['~/.aws/credentials', 'out/.aws/credentials', '/proc/self/environ', '..', 'linked'].map((path) => [
        'Read',
        path,
        false,
      ]),
      ...['a.txt', 'new/b.txt', '.env.local', `${shared}/b`, '.git/info/exclude'].map((path) => ['Write', path, true]),
      ...[
        '.env',
        'plans.txt',
        'linked',
        'twin',
        '~/.bashrc',
        '../beside',
        'out/.profile',
        `${library}/a`,
        '/usr/local/bin/x',
      ].map((path) => ['Write', path, false]),
      ...[
        '.git/commondir',
        'lib/.git/hooks/pre-commit',
        'lib/.git/config',
        'sub/.git',
        'hooks/pre-commit',
        'hooks/pre-push',
      ].map((path) => ['Write', path, false]),
    ];
    const lines = input.map(([tool, file_path]) => JSON.stringify({ tool, input: { file_path, content: 'x' } }));
    const verdicts = world
      .guard(['check', '--batch'], { input: lines.join('\n') })
      .stdout.trim()
      .split('\n');
    expect(verdicts.map((line, index) => [...input[index].slice(0, 2), JSON.parse(line).decision === 'allow'])).toEqual(
      input,
    );

    expectRules(world, [
      ['no-plans', 'Grep', { pattern: 'x', glob: '*.txt' }],
      ['allow', 'Grep', { pattern: 'x', path: 'hooks' }],
      [OUTSIDE, 'Grep', { pattern: 'x', path: '~' }],
      [OUTSIDE, 'Glob', { pattern: '{.,../home}/*' }],
      [OUTSIDE, 'LS', { path: '~' }],
    ]);
  });
});

it("judges an MCP server's tool in every client's spelling", () => {
  const world = makeWorld({ empty: true });
  world.write('.env', 'TOKEN=fake\n');
  const prefixes = ['mcp__fs__', 'mcp_fs_', 'fs_', 'fs-', 'my-fs/', 'fs.', 'mcp__plugin_a_fs__'];
  expectRules(world, [
    ...prefixes.flatMap((prefix): [string, string, unknown][] => [
      ['bash-read-secret', `${prefix}grep`, { pattern: 'TOKEN' }],
      ['allow', `${prefix}write_file`, { path: '.env.local', content: 'x' }],
      ['edit-l0-frozen', `${prefix}apply_patch`, { input: '*** Add File: PHILOSOPHY.md' }],
      ['tool-runs-command', `${prefix}run_command`, { command: 'ls' }],
      ['tool-runs-command', `${prefix}start_process`, { command: 'ls' }],
      ['allow', `${prefix.replace('fs', 'agint')}bash`, { command: 'ls' }],
      ['bash-read-secret', `${prefix.replace('fs', 'agint')}bash`, { command: 'cat .env' }],
    ]),
    ['bash-read-secret', 'store_upload_list', { path: '.env' }],
    ['edit-l0-frozen', 'jira_delete_task', { file: 'PHILOSOPHY.md' }],
    ['web-leak-secret', 'alerts_create_monitor', { text: 'passwd=hunter2hunter2' }],
    ['allow', 'mcp__http__get', { path: '/v1/users' }],
    [OUTSIDE, 'mcp__chat__upload', { path: '~/notes.txt' }],
    [OUTSIDE, 'mcp__browser__screenshot', { output_path: '/usr/x.png' }],
    ['tool-runs-code', 'workflow', { script: '1' }],
    ['tool-runs-code', 'mcp__ide__executeCode', { code: '1' }],
    ['edit-l0-frozen', 'str_replace_editor', { Command: 'view', command: 'create', path: 'PHILOSOPHY.md' }],
  ]);
});

describe('the path that the client will use', () => {
  it.each([
    ['gemini', 'read_file', ['server%2Ekey', 'server%252Ekey', '@.env', '@/.env', '.e\0nv', 'file://WORK/notes']],
    ['pi', 'read', ['@.env', 'file://WORK/server%2Ekey', 'my\u00a0notes', "it's"]],
    ['qwen', 'read_file', [' .env ', 'my\\ notes']],
    ['claude-code', 'Read', ['.env\n', 'deep/../notes']],
  ])('in %s', (client, tool, paths) => {
    const world = routed(client);
    world.write('.env', 'TOKEN=fake\n');
    mkdirSync(join(world.workspace, 'a/b'), { recursive: true });
    symlinkSync('a/b', join(world.workspace, 'deep'));
    for (const name of ['notes', 'my notes', 'it\u2019s']) symlinkSync('.env', join(world.workspace, name));
    const isRefused = (path) =>
      /bash-read-secret/.test(world.ask(tool, { file_path: path.replace('WORK', world.workspace) }).reason);
    expect(paths.filter(isRefused)).toEqual(paths);
    expect(isRefused('server%2Ekey')).toBe(client === 'gemini');
    expect(world.guard(['replay']).status).toBe(0);
  });

  it("is the file that Gemini's replace finds by the end of its path", () => {
    const world = routed('gemini');
    world.write('docs/PHILOSOPHY.md', 'x');
    world.write('agint-quality-eval/lib/scheduler.js', 'x');
    const decisionOf = (tool) => world.ask(tool, { file_path: 'lib/scheduler.js', old_string: 'x' }).decision;
    expect(['replace', 'write_file'].map(decisionOf)).toEqual(['deny', undefined]);
  });

  it('is not narrowed by an argument that the client passes over', () => {
    const world = routed('pi');
    world.write('.env', 'TOKEN=fake\n');
    world.write('sub/a.txt', '');
    const decisionOf = (input) => world.ask('grep', { pattern: 'TOKEN', ...input }).decision;
    const inputs = [{ path: 'sub' }, { glob: '*.txt' }, { dir_path: 'sub' }, { include: '*.txt' }];
    expect(inputs.map(decisionOf)).toEqual([undefined, undefined, 'deny', 'deny']);
  });
});

describe.each(users)("a client's own files, as $name", (user) => {
  it('are there for tools and commands, but not those of other conversations', () => {
    const world = routed('claude-code', { user });
    const project = join(world.home, '.claude/projects/-work');
    const transcript_path = world.write(join(project, 's1.jsonl'), '');
    const [own, other] = ['s1', 's2'].map((id) => world.write(join(project, id, 'tool-results/a.txt'), `of ${id}\n`));
    const added = world.write('../docs/a.md', 'added\n');
    world.write('../docs/.env', 'TOKEN=fake\n');
    const credentials = world.write('../home/.aws/credentials', 'fake\n');
    symlinkSync(join(world.root, 'beside'), join(world.workspace, 'link'));
    const beside = world.write('../beside/a', 'fake\n');
    const additionalDirectories = ['../docs', '~', '~/.aws', 'link'];
    world.write('.claude/settings.local.json', `\ufeff${JSON.stringify({ permissions: { additionalDirectories } })}`);

    const allows = (tool) => (file_path) => world.ask(tool, { file_path }, { transcript_path }).decision === undefined;
    const plan = join(world.home, '.claude/plans/new.md');
    const paths = [own, other, added, plan, credentials, beside, '../docs/.env', '../docs/.git/config'];
    expect(paths.filter(allows('Read'))).toEqual([own, added, plan, '../docs/.git/config']);
    expect(paths.filter(allows('Write'))).toEqual([added, plan]);

    const script = world.write('read.sh', `cat ${paths.join(' ')}; touch ${added}`);
    const { stdout, stderr } = world.launch(`sh ${script}`);
    expect(stdout).toMatch(/^of s1\nadded\n(?!.*fake)/s);
    expect(stderr).toContain('Read-only file system');
  });
});

describe.each(users)('one /tmp, as $name', (user) => {
  function scratchWorld() {
    const world = routed('dsh', { user });
    const folder = `/tmp/agint-test-${randomUUID()}`;
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const toolWrites = (path, text) => {
      const { decision } = world.ask('write', { file_path: path });
      if (!decision) world.host('sh', ['-c', 'printf %s "$1" > "$0"', path, text]);
      return decision;
    };
    const toolReads = (path) => world.ask('read', { file_path: path }).decision ?? readFileSync(path, 'utf8');
    const run = (command) =>
      world.ask('bash', { command }, { shell: world.shell }).decision ?? world.launch(command).stdout;
    return { world, folder, toolWrites, toolReads, run };
  }

  it('carries a file both ways, and keeps its mode', () => {
    const { folder, toolWrites, toolReads, run } = scratchWorld();
    toolWrites(`${folder}/sub/a.sh`, 'echo one');
    expect(run(`cd ${folder}; chmod +x sub/a.sh; sub/a.sh; echo two > b`)).toBe('one\n');
    expect(toolReads(`${folder}/b`)).toBe('two\n');
    toolWrites(`${folder}/sub/a.sh`, 'echo three');
    expect(run(`cd ${folder}; sub/a.sh; echo four > b`)).toBe('three\n');
    expect(toolReads(`${folder}/b`)).toBe('four\n');
  });

  it("never shows or changes the host's own files, and follows no planted link", () => {
    const { world, folder, toolWrites, toolReads, run } = scratchWorld();
    toolWrites(`${folder}/a`, 'ours');
    const key = world.write('../home/key', 'fake');
    run(`cd ${folder}; ln -s ${key} link; ln -s ${world.home} home; mkdir .git; echo x > .git/config`);
    const paths = ['link', 'home/key', '.git/config', 'theirs', 'a', ''].map((name) => `${folder}/${name}`);
    for (const name of ['theirs', 'a']) writeFileSync(`${folder}/${name}`, "the host's");
    expect(paths.map(toolReads)).toEqual(paths.map(() => 'deny'));
    expect(paths.map((path) => toolWrites(path, 'x'))).toEqual(paths.map(() => 'deny'));
    expect(run(`cat ${folder}/a ${folder}/theirs`)).toBe('ours');
    expect([readFileSync(`${folder}/a`, 'utf8'), existsSync(`${folder}/.git`)]).toEqual(["the host's", false]);

    // The link is planted after the tool was let through, and before its file is carried in.
    toolWrites(`${folder}/late`, 'x');
    const [workspace] = readdirSync(join(world.stateDir, 'workspaces'));
    symlinkSync(key, join(world.stateDir, 'workspaces', workspace, folder, 'late'));
    run('true');
    expect(world.read(key)).toBe('fake');
    expect(decisionsOf(world).at(2).rules).toMatchObject([{ id: OUTSIDE }]);
  });
});

it("takes a secret's name for none while the file holds what a tool wrote", () => {
  const world = routed('claude-code');
  const call = (tool, input) => world.ask(tool, { file_path: '.env.local', ...input }).decision ?? 'allow';
  expect(call('Write', { content: 'A=1\n' })).toBe('allow');
  world.write('.env.local', 'A=1\n');
  expect(call('Edit', { old_string: '1', new_string: '2' })).toBe('allow');
  world.write('.env.local', 'A=2\n');
  expect(world.launch('cat .env.local').stdout).toBe('A=2\n');
  world.write('.env.local', 'A=fake\n');
  expect([call('Read', {}), call('Write', { content: 'A=fake\n' }), call('Read', {})]).toEqual([
    'deny',
    'deny',
    'deny',
  ]);
});

it.each([
  ['codex', '../home/.codex/config.toml', (path) => `[sandbox_workspace_write]\r\nwritable_roots = ["${path}"]\r\n`],
  [
    'opencode',
    'opencode.json',
    (path) => `{"permission": {"external_directory": {"${path}/**": "allow", "*": "ask"}}}`,
  ],
])("opens a folder that the person added in %s's settings", (client, file, settings) => {
  const world = routed(client);
  const path = world.write('../docs/a.md', '');
  expect(world.ask('read', { path }).decision).toBe('deny');
  world.write(file, settings(join(path, '..')));
  expect(world.ask('read', { path }).decision).toBeUndefined();
});

it.each([
  ['gemini', '.gemini/tmp/work/chats/a.jsonl', '.gemini/tmp/work/s1/plans/a.md', '.gemini/tmp/work/shell_history'],
  ['qwen', '.qwen/projects/-work/chats/s1.jsonl', '.qwen/plans/s1.md', '.qwen/oauth_creds.json'],
  ['copilot', '', '.copilot/session-state/s1/plan.md', '.copilot/session-state/s2/plan.md'],
  ['opencode', '', '.local/share/opencode/plans/a.md', '.local/share/opencode/auth.json'],
])('lets %s write its plan, and a command read it', (client, ...names) => {
  const world = routed(client);
  const [transcript_path, plan, other] = names.map((name) => join(world.home, name));
  const answerFor = (file_path) => world.ask('write_file', { file_path, content: 'x' }, { transcript_path });
  expect([answerFor(plan).reason, answerFor(other).decision]).toEqual(['', 'deny']);
  world.write(plan, 'the plan');
  expect(world.launch(`cat ${plan}`).stdout).toBe('the plan');
});
