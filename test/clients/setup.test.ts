import { chmodSync, lstatSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { describe, expect, it } from 'vitest';
import { planLaunch } from '../../src/clients/launch.js';
import { diagnoseClients } from '../../src/clients/setup/diagnose.js';
import { makeWorld } from '../support/world.js';
import { routeFile } from './shapes.js';

const THEIR_HOOK = '[\n      { "matcher": "X", "hooks": [{ "type": "command", "command": "theirs" }] } // why\n    ]';

const SETTINGS = {
  'claude-code': {
    '.claude/settings.json': `{\n  // why\n  "env": { "CLAUDE_CODE_SHELL": "/theirs" },\n  "hooks": {\n    "PreToolUse": ${THEIR_HOOK}\n  }\n}\n`,
  },
  codex: {
    '.codex/hooks.json': `{\n  "hooks": {\n    "PreToolUse": ${THEIR_HOOK}\n  }\n}`,
    '.codex/config.toml': '# why\nmodel = "theirs"\n\n[features]\nx = true\n',
  },
  gemini: { '.gemini/settings.json': '{\n\t"theme": "theirs" // why\n}\n' },
  opencode: { '.config/opencode/opencode.jsonc': '{\n    /* why */\n    "model": "theirs",\n}\n' },
  dsh: { '.dsh/cordis.patch.yml': '# why\n- id: theirs\n  config:\n    root: !!js process.cwd()\n' },
  pi: { '.pi/agent/settings.json': '{\n  // why\n  "theme": "theirs"\n}\n' },
  qwen: { '.qwen/settings.json': `{\n  "hooks": {\n    "PreToolUse": ${THEIR_HOOK}\n  }\n}` },
};

const filesIn = (directory) =>
  Object.fromEntries(
    readdirSync(directory, { recursive: true, encoding: 'utf8' }).map((name) => {
      const path = join(directory, name);
      return [name, statSync(path).isFile() ? readFileSync(path, 'utf8') : null];
    }),
  );

function homeWith(files, respell = (text) => text) {
  const world = makeWorld({ empty: true });
  for (const [path, text] of Object.entries(files)) world.write(join(world.home, path), respell(text));
  return Object.assign(world, { setting: (path) => world.read(join(world.home, path)) });
}

describe.each(Object.entries(SETTINGS))('setup %s', (client, settings) => {
  it('changes nothing on a dry run or a second run, and undoes to the last directory', () => {
    const world = homeWith({});
    const before = filesIn(world.home);
    expect(world.guard(['setup', client, '--dry-run']).stdout).toContain('would create');
    expect(filesIn(world.home)).toEqual(before);
    expect(world.guard(['setup', client]).status).toBe(0);
    const after = filesIn(world.home);
    expect(world.guard(['setup', client]).stdout).toContain('Nothing to change');
    world.guard(['setup', client, '--undo', '--dry-run']);
    expect(filesIn(world.home)).toEqual(after);
    world.guard(['setup', client, '--undo']);
    expect(filesIn(world.home)).toEqual(before);
  });

  it('keeps comments, a BOM and CRLF, and gives back the very bytes', () => {
    const world = homeWith(settings, (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`);
    const before = filesIn(world.home);
    expect(world.guard(['setup', client]).status).toBe(0);
    for (const path of Object.keys(settings)) {
      expect(world.setting(path)).toMatch(/^\ufeff.*why/s);
      expect(world.setting(path)).toMatch(/theirs.*(?:agint|trusted_hash)/s);
      expect(world.setting(path)).not.toMatch(/[^\r]\n/);
    }
    world.guard(['setup', client, '--undo']);
    expect(filesIn(world.home)).toEqual(before);
  });

  it('undoes only its own part of a file that has changed since', () => {
    const world = homeWith(settings);
    world.guard(['setup', client]);
    const edited = (text) => text.replace('why', 'why, later');
    for (const path of Object.keys(settings)) world.write(join(world.home, path), edited(world.setting(path)));
    world.guard(['setup', client, '--undo']);
    for (const [path, text] of Object.entries(settings)) {
      const squeezed = (spaced) => spaced.replace(/\s/g, '');
      expect(squeezed(world.setting(path))).toBe(squeezed(edited(text)));
    }
  });

  it('refuses a malformed file by name, and changes nothing', () => {
    const world = homeWith(settings, (text) => `${text}\n{[ =`);
    const before = filesIn(world.home);
    expect(world.guard(['setup', client])).toMatchObject({ status: 2, stderr: expect.stringContaining(world.home) });
    expect(filesIn(world.home)).toEqual(before);
  });

  it('is found broken when a setting is lost, and mended by running it again', () => {
    const world = homeWith(settings);
    const failures = () =>
      JSON.parse(world.guard(['doctor', '--json']).stdout).findings.filter(({ status }) => status === 'fail');
    world.guard(['setup', client]);
    expect(failures()).toEqual([]);
    const [path, text] = Object.entries(settings).at(-1);
    world.write(join(world.home, path), text);
    chmodSync(routeFile(world, client, 'agint-bash'), 0o600);
    expect(failures().map(({ fix }) => fix)).toEqual(Array(2).fill(`run: agint-guard setup ${client}`));
    world.guard(['setup', client]);
    expect(failures()).toEqual([]);
  });
});

it.each([
  ['claude-code', '.claude/settings.json', 'PreToolUse'],
  ['codex', '.codex/hooks.json', 'PreToolUse'],
  ['gemini', '.gemini/settings.json', 'BeforeTool'],
])("finds an earlier release's hook of %s, and replaces it", (client, path, event) => {
  const world = homeWith({});
  world.guard(['setup', client]);
  const current = JSON.parse(world.setting(path));
  const hook = { type: 'command', command: `${routeFile(world, client, 'agint-hook')} || exit 2`, timeout: 600 };
  const hooks = { [event]: [{ matcher: '.*', hooks: [hook] }] };
  world.write(join(world.home, path), JSON.stringify({ ...current, hooks }));
  const failures = () => diagnoseClients(world.env, world.workspace).filter(({ status }) => status === 'fail');
  expect(failures()).toMatchObject([{ fix: `run: agint-guard setup ${client}` }]);
  world.guard(['setup', client]);
  expect([failures(), JSON.parse(world.setting(path))]).toEqual([[], current]);
});

it('writes through a symlink and keeps the mode', () => {
  const world = homeWith({ '.gemini/.keep': '' });
  const [link, target] = [join(world.home, '.gemini/settings.json'), world.write('../dotfiles/g.json', '{}', 0o640)];
  symlinkSync(target, link);
  world.guard(['setup', 'gemini']);
  expect([lstatSync(link).isSymbolicLink(), statSync(target).mode & 0o777]).toEqual([true, 0o640]);
  expect(parseJson(world.read(target)).hooks.BeforeTool).toHaveLength(1);
});

it("trusts Codex's hook at its place in the list, under CODEX_HOME", () => {
  const world = homeWith({ 'cx/hooks.json': SETTINGS.codex['.codex/hooks.json'] });
  world.guard(['setup', 'codex'], { env: { CODEX_HOME: join(world.home, 'cx') } });
  const keys = Object.keys(parseToml(world.setting('cx/config.toml')).hooks.state);
  expect(keys).toEqual([`${world.home}/cx/hooks.json:pre_tool_use:1:0`]);
  world.guard(['setup', 'codex', '--undo']);
  expect(readdirSync(join(world.home, 'cx'))).toEqual(['hooks.json']);
});

it('works with quotes and spaces in every path', () => {
  const world = homeWith({});
  const odd = (name) => dirname(world.write(`../it's "a" $${name}/.keep`, ''));
  const given = { cwd: odd('work'), env: { HOME: odd('home') } };
  for (const client of Object.keys(SETTINGS)) expect(world.guard(['setup', client], given).status).toBe(0);
});

it('undoes the settings even if its own files were deleted', () => {
  const world = homeWith(SETTINGS.opencode);
  world.guard(['setup', 'opencode']);
  rmSync(join(world.home, '.config/agint'), { recursive: true });
  world.guard(['setup', 'opencode', '--undo']);
  expect(JSON.stringify(filesIn(world.home))).not.toContain('agint');
});

it("installs and removes the gate's hooks for git", () => {
  const world = makeWorld();
  const isInstalledAfter = (...options) => {
    expect(world.guard(['setup', 'git', ...options]).stdout).toContain('pre-commit');
    return world.exists('.git/hooks/pre-commit');
  };
  expect([isInstalledAfter('--dry-run'), isInstalledAfter(), isInstalledAfter('--undo')]).toEqual([false, true, false]);
});

it('refuses to pin the home directory', () => {
  const world = homeWith({});
  expect(world.guard(['setup', 'dsh'], { cwd: world.home }).stderr).toContain('cannot be the workspace');
});

it('reports a setting that turns the route off, a launcher that cannot start, and a project not set up', () => {
  const world = homeWith({});
  world.env.AGINT_DAEMON = 'off'; // a daemon that is still running would answer for the broken launcher
  world.guard(['setup', 'claude-code']);
  const findings = (cwd = world.workspace) => diagnoseClients(world.env, cwd).map((it) => `${it.status} ${it.detail}`);
  expect(findings(dirname(world.write('../other/file', '')))).toEqual([expect.stringMatching(/^warn .*other/)]);
  world.write('.claude/settings.local.json', '{"disableAllHooks": true}');
  const hook = routeFile(world, 'claude-code', 'agint-hook');
  world.write(hook, world.read(hook).replace('bin/agint-guard', 'bin/gone'));
  expect(findings()).toEqual([
    expect.stringMatching(/^fail .*does not start/),
    expect.stringMatching(/^fail disableAll/),
  ]);
});

it('names a session for each conversation unless told not to', () => {
  const world = homeWith({});
  const sessionOf = (id) =>
    planLaunch(routeFile(world, 'codex', ''), ['-c', 'ls'], {
      env: { CODEX_THREAD_ID: id },
      cwd: world.workspace,
      parent: process.pid,
    }).env.AGINT_SESSION;
  world.guard(['setup', 'codex']);
  expect(sessionOf('a')).toMatch(/^codex-\w+$/);
  expect(new Set(['a', 'a', 'b'].map(sessionOf)).size).toBe(2);
  for (const options of [['--no-session'], [], ['--all-projects']]) {
    world.guard(['setup', 'codex', ...options]);
    expect(sessionOf('a')).toBeUndefined();
  }
});

it('reads a route of version 1', () => {
  const { env } = planLaunch(join(import.meta.dirname, '../fixtures/clients/route-v1'), [], {
    env: {},
    cwd: '/srv/second/src',
    parent: process.pid,
  });
  expect(env).toMatchObject({ AGINT_WORKSPACE: '/srv/second', AGINT_STATE_DIR: '/home/user/.local/state/agint' });
});

it('undoes from a record of version 1', () => {
  const world = homeWith({ '.config/opencode/opencode.json': '{}' });
  const record = readFileSync(join(import.meta.dirname, '../fixtures/clients/route-v1/undo.json'), 'utf8');
  world.write(routeFile(world, 'opencode', 'undo.json'), record.replace('/home/user', world.home));
  world.guard(['setup', 'opencode', '--undo']);
  expect(world.setting('.config/opencode/opencode.json')).toBe('{ "model": "theirs" }');
});
