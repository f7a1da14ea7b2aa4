import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { makeWorld, packageDir, users } from '../support/world.js';
import { decisionsOf, routed, routeFile } from './shapes.js';

function project(world, name) {
  world.write(`../${name}/sub/a.txt`, '');
  const cwd = join(world.root, name);
  world.host('sh', ['-c', 'git init -q && git add . && git commit -qm first'], { cwd });
  return cwd;
}

describe.each(users)('setup --all-projects, as $name', (user) => {
  it('makes the workspace the project that the client was started in, wherever the model sends a command', () => {
    const world = routed('opencode', { user, options: ['--all-projects'], from: 'home' });
    const [first, second] = ['first', 'second'].map((name) => project(world, name));
    const start = { cwd: join(first, 'sub') };
    const ask = (input, given = start) => world.ask('bash', input, { shell: world.shell, cwd: given.cwd }, given);

    expect(ask({ command: 'true' }).status).toBe(0);
    expect(world.launch('git init -q . && echo $AGINT_WORKSPACE', start).stdout).toBe(`${first}\n`);
    expect(ask({ command: 'true' }).status).toBe(0);
    expect(world.launch('echo $AGINT_WORKSPACE', start).stdout).toBe(`${first}\n`);

    expect(ask({ command: 'touch made', workdir: second })).toMatchObject({
      status: 2,
      reason: expect.stringContaining('outside'),
    });
    expect(world.launch('touch made', { cwd: second }).status).not.toBe(0);
    expect(world.exists('../second/made')).toBe(false);

    expect(ask({ command: 'true' }, { cwd: second }).status).toBe(0);
    expect(world.launch('touch made', { cwd: second }).status).toBe(0);
  });
});

it('refuses commands and files, but no other tool, when the client was started in the home directory', () => {
  const world = routed('opencode', { options: ['--all-projects'] });
  const ask = (tool, input) => world.ask(tool, input, { cwd: world.home }, { cwd: world.home });
  expect(ask('bash', { command: 'ls' })).toMatchObject({
    status: 2,
    reason: expect.stringContaining("a project's directory"),
  });
  expect(ask('read', { filePath: '.gitconfig' }).decision).toBe('deny');
  expect(ask('grep', { pattern: 'name' }).decision).toBe('deny');
  expect(ask('websearch', { query: 'x' })).toMatchObject({ status: 0, decision: undefined });
});

it('covers the worktrees of a pinned project, and logs each refusal elsewhere', () => {
  const world = routed('opencode');
  world.host('sh', ['-c', 'git init -q && git commit -q --allow-empty -m first && git worktree add -q ../feature']);
  const [feature, other] = [join(world.root, 'feature'), project(world, 'other')];
  // It claims to be a worktree, but the repository does not point back.
  const forged = join(world.write('../forged/.git', `gitdir: ${world.workspace}/.git/worktrees/feature\n`), '..');
  const statusIn = (cwd) => world.ask('read', { filePath: 'a' }, { cwd }, { cwd }).status;
  expect([other, forged, feature].map(statusIn)).toEqual([2, 2, 0]);
  expect(world.launch('git status -s && echo $AGINT_WORKSPACE', { cwd: feature }).stdout).toBe(`${feature}\n`);
  expect(decisionsOf(world).map(({ rules }) => rules[0]?.id)).toEqual([
    'client-route',
    'client-route',
    undefined,
    undefined,
  ]);
  expect(world.guard(['replay']).status).toBe(0);

  world.guard(['setup', 'opencode', '--all-projects']);
  expect(statusIn(other)).toBe(0);
  world.guard(['setup', 'opencode', '--no-all-projects']);
  expect(statusIn(other)).toBe(2);
});

it('logs a refusal that no boundary could decide', () => {
  const world = routed('copilot');
  const refusal = { status: 2, decision: 'deny', reason: expect.stringContaining('nonsense') };
  world.write('security-boundary.yaml', 'nonsense: 1');
  expect(world.ask('view', { path: 'a' })).toMatchObject(refusal);
  world.host(routeFile(world, 'copilot', 'agint-hook'), [], { input: 'sk-live4f9a8b7c6d5e4f3a2b1c0d9e' });
  expect(world.records()).toMatchObject([
    { type: 'refusal', tool: 'view' },
    { type: 'refusal', client: 'copilot' },
  ]);
  const { status, stdout } = world.guard(['log', 'show']);
  expect([status, stdout]).toEqual([0, expect.stringContaining('nonsense')]);
});

describe("the client's own sandbox", () => {
  it.each([
    ['claude-code', '../home/.claude/settings.json', { sandbox: { enabled: true } }, 'sandbox.enabled'],
    ['gemini', '.gemini/settings.json', { tools: { sandbox: 'docker' } }, 'tools.sandbox'],
    ['copilot', '../home/.copilot/settings.json', { sandbox: { enabled: true } }, 'sandbox.enabled'],
  ])('is named by setup and doctor for %s', (client, file, settings, key) => {
    const world = makeWorld({ empty: true });
    world.write(file, JSON.stringify(settings));
    for (const args of [['setup', client], ['doctor']]) {
      expect(world.guard(args)).toMatchObject({ status: 1, stdout: expect.stringContaining(`turn off ${key} in`) });
    }
  });

  it('is named by a command that starts inside it', () => {
    const world = routed('claude-code');
    world.write('.claude/settings.json', '{"sandbox": {"enabled": true}}');
    mkdirSync(world.stateDir, { recursive: true });
    const confined = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', world.workspace, world.workspace];
    const { status, stderr } = world.host('bwrap', [...confined, world.shell, '-c', 'true']);
    expect([status, stderr]).toEqual([125, expect.stringContaining('turns off sandbox.enabled')]);
  });
});

it("refuses a boundary that the client may have taken from a project's .env", () => {
  const world = routed('gemini');
  const env = { AGINT_BOUNDARY: world.write('loose.yaml', 'extends: default\n') };
  const statuses = () => [world.ask('read_file', { file_path: 'a' }, {}, { env }), world.launch('true', { env })];
  expect(statuses()).toMatchObject([{ status: 0 }, { status: 0 }]);
  world.write('.env', 'AGINT_BOUNDARY=loose.yaml\n');
  const cause = expect.stringContaining('may have taken AGINT_BOUNDARY');
  expect(statuses()).toMatchObject([
    { status: 2, reason: cause },
    { status: 125, stderr: cause },
  ]);
});

it("leaves Gemini CLI's own excluded variables, and fails a route without ours", () => {
  const world = makeWorld({ empty: true });
  const file = world.write('../home/.gemini/settings.json', '{"advanced": {"excludedEnvVars": ["EDITOR"]}}');
  world.guard(['setup', 'gemini']);
  const { hooks, advanced } = JSON.parse(world.read(file));
  expect(advanced.excludedEnvVars).toContain('LD_PRELOAD');
  world.write(file, JSON.stringify({ hooks, advanced: { excludedEnvVars: ['EDITOR'] } }));
  expect(world.guard(['doctor']).stdout).toMatch(/^fail +gemini/m);
  world.guard(['setup', 'gemini', '--undo']);
  expect(JSON.parse(world.read(file))).toEqual({ advanced: { excludedEnvVars: ['EDITOR'] } });
});

it('routes Copilot CLI by a rewrite, and leaves its other hooks alone', () => {
  const world = routed('copilot');
  const message = {
    sessionId: 'c1',
    cwd: world.workspace,
    toolName: 'bash',
    toolArgs: '{"command": "echo $AGINT_PROFILE"}',
  };
  const { stdout } = world.host(routeFile(world, 'copilot', 'agint-hook'), [], { input: JSON.stringify(message) });
  expect(world.host('bash', ['-c', JSON.parse(stdout).modifiedArgs.command]).stdout).toBe('workspace\n');
  const theirs = world.write('../home/.copilot/hooks/theirs.json', '{}');
  world.guard(['setup', 'copilot', '--undo']);
  expect([theirs, '../home/.copilot/hooks/agint-guard.json'].map(world.exists)).toEqual([true, false]);
});

it("sends Claude Code's Monitor to the sandbox, and refuses a shell tool that nothing routes", () => {
  const world = routed('claude-code');
  const { input } = world.ask('Monitor', { command: 'echo $AGINT_PROFILE', description: 'd' });
  expect(world.host('bash', ['-c', input.command]).stdout).toBe('workspace\n');
  expect(world.ask('Monitor', { ws: { url: 'wss://example.com/?token=abcd1234efgh5678' } }).decision).toBe('deny');
  expect(world.ask('execute_command', { command: 'ls' }).status).toBe(2);
  expect(world.ask('PowerShell', { command: 'ls' }).decision).toBe('deny');
});

it("refuses a skill's inline commands only where Claude Code would run them in plain bash", () => {
  const world = routed('claude-code');
  world.write('.claude/skills/runs/SKILL.md', 'Today: !`date`');
  world.write('.claude/skills/prose/SKILL.md', 'Text');
  const statusOf = (skill, env = {}) => world.ask('Skill', { skill }, {}, { env }).status;
  expect([statusOf('runs'), statusOf('prose'), statusOf('runs', { CLAUDE_CODE_SHELL: world.shell })]).toEqual([
    2, 0, 0,
  ]);
});

it('keeps a route of the first release working, with its launchers as they were written', () => {
  const world = routed('opencode');
  const directory = routeFile(world, 'opencode', '');
  const route = readFileSync(join(import.meta.dirname, '../fixtures/clients/route-v1/route.json'), 'utf8');
  world.write(
    join(directory, 'route.json'),
    route.replace('/srv/second', world.workspace).replaceAll('/home/user', world.home),
  );
  const launcher = (args) =>
    `#!/bin/sh\nunset NODE_OPTIONS NODE_PATH\nexec ${process.execPath} ${packageDir}/${args} ${directory} "$@"\n`;
  world.write(world.shell, launcher('dist/bundle/client-shell.cjs'));
  world.write(join(directory, 'agint-hook'), launcher('bin/agint-guard hook opencode --route'));
  expect(world.launch('echo "$AGINT_WORKSPACE"').stdout).toBe(`${world.workspace}\n`);
  expect(world.ask('read', { filePath: '.env' }).decision).toBe('deny');
  expect(world.ask('read', { filePath: 'a' }, { cwd: world.home }, { cwd: world.home }).status).toBe(2);
  expect(world.guard(['doctor']).stdout).toContain('shell and tools are routed in /srv/first');
});
