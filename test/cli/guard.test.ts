import { describe, expect, test } from 'vitest';
import { agintBash, agintGuard, makeWorld } from '../support/world.js';

const world = makeWorld();
const lines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each([agintBash, agintGuard])('%s answers --help and --version', (program) => {
  expect(world.host(program, ['--help'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Usage: agint-'),
  });
  expect(world.host(program, ['--version'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^agint-\w+ \d+\.\d+\.\d+\n$/),
  });
});

test.each([[[]], [['nonsense']], [['check']], [['check', '--nonsense']], [['check', '--batch', 'ls']]])(
  '%j is a usage error',
  (args) => {
    expect(world.guard(args).status).toBe(2);
  },
);

describe('check', () => {
  test.each([
    ['touch made', 0, 'allow'],
    ['cat .env', 1, 'deny'],
    ['git push -f origin main', 3, 'ask'],
    ['npm publish', 0, 'allow'],
    ['', 0, 'allow'],
  ])('%j exits %i, and neither runs nor logs', (command, status, decision) => {
    const result = world.guard(['check', '--json', '--', command]);
    expect([result.status, JSON.parse(result.stdout).decision]).toEqual([status, decision]);
    expect(world.guard(['check', '--', command]).status).toBe(status);
    expect([world.exists('made'), world.records()]).toEqual([false, []]);
  });

  test('several arguments are one command, with their boundaries kept', () => {
    expect(world.guard(['check', '--', 'cat', '.env']).status).toBe(1);
    expect(world.guard(['check', '--', 'echo', 'a; cat .env']).status).toBe(0);
  });

  test('--batch answers each line, with every rule that matched, however the file was saved', () => {
    const input =
      '\ufeff{"command":"sudo cat /etc/shadow"}\r\n\r\n{"tool":"Read","input":{"file_path":".env"}}\r\n{"command":"ls"}';
    const { status, stdout } = world.guard(['check', '--batch'], { input });
    const ids = lines(stdout).map(({ rules }) => rules.map(({ id }) => id).sort());
    expect([status, ids]).toEqual([0, [['bash-bypass-sandbox', 'bash-touch-etc'], ['bash-read-secret'], []]]);
  });

  test('--batch denies a bad line in its place, names it, and goes on', () => {
    const { status, stdout, stderr } = world.guard(['check', '--batch'], {
      input: '{"command":\nnull\n{"command":1}\n{"command":"ls"}\n',
    });
    expect([status, lines(stdout).map(({ decision }) => decision)]).toEqual([2, ['deny', 'deny', 'deny', 'allow']]);
    expect(stderr).toMatch(/line 1.*line 2.*line 3/s);
  });
});

describe('rules', () => {
  test('lists the rules, and their examples hold', () => {
    expect(world.guard(['rules']).stdout).toMatch(/bash-edit-security-boundary +deny +BOUNDARY_SELF_MODIFY/);
    expect(JSON.parse(world.guard(['rules', '--json']).stdout)).toContainEqual(
      expect.objectContaining({ code: 'L0_FROZEN_VIOLATION' }),
    );
    expect(world.guard(['rules', '--test'])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^(\d+) of \1 /),
    });
  });

  test('an example that does not hold fails the test', () => {
    const boundary = 'rules: [{id: mine, action: deny, program: a, reason: r, examples: {match: [b]}}]';
    const result = makeWorld({ empty: true, boundary }).guard(['rules', '--test']);
    expect(result).toMatchObject({ status: 1, stdout: expect.stringContaining('mine does not match: b') });
  });
});

describe('init', () => {
  test('writes a boundary that is then in force, and never replaces it', () => {
    const fresh = makeWorld({ empty: true });
    const file = `${fresh.home}/.config/agint/security-boundary.yaml`;
    expect(fresh.guard(['init', '--preset', 'pypi,github']).status).toBe(0);
    expect(fresh.guard(['rules']).stdout).toContain(file);
    expect(fresh.guard(['init']).status).toBe(2);
    expect(fresh.read(file)).toMatch(/pypi\.org.*github\.com/s);
  });

  test.each([[[]], [['--workspace']]])('%j: its commented settings work when uncommented', (args) => {
    const fresh = makeWorld({ empty: true });
    const text = fresh.guard(['init', '--print', ...args]).stdout.replace(/^( +)# /gm, '$1');
    fresh.write(
      args.length > 0 ? 'security-boundary.yaml' : `${fresh.home}/.config/agint/security-boundary.yaml`,
      text,
    );
    expect(fresh.guard(['rules', '--test']).status).toBe(0);
    for (const command of ['terraform destroy', 'cat credentials.json'])
      expect(fresh.guard(['check', command]).status).toBe(1);
  });
});

describe('doctor', () => {
  test('tries the boundary, the sandbox and the log', () => {
    const { status, stdout } = world.guard(['doctor', '--json']);
    const passed = JSON.parse(stdout).findings.filter((finding) => finding.status === 'ok');
    expect(status).toBe(0);
    expect(passed.map(({ name }) => name)).toEqual(expect.arrayContaining(['boundary', 'workspace', 'sandbox', 'log']));
  });

  test.each([
    [{ AGINT_BWRAP: '/nowhere/bwrap' }, /fail +bubblewrap.*\n +Fix: /],
    [{ AGINT_WORKSPACE: '/usr' }, /fail +workspace.*\n +Fix: /],
    [{ AGINT_BOUNDARY: '/nowhere.yaml' }, /fail +boundary.*\n +Fix: /],
  ])('names the fix for %j', (env, message) => {
    expect(world.guard(['doctor'], { env })).toMatchObject({ status: 1, stdout: expect.stringMatching(message) });
  });
});

test('uninstall gives the clients their settings back, stops the sessions and keeps the log', () => {
  const used = makeWorld();
  const settings = used.write(`${used.home}/.claude/settings.json`, '{ "model": "mine" }\n');
  expect(used.guard(['setup', 'claude-code']).status).toBe(0);
  expect(used.bash('sleep 600 &', { env: { AGINT_SESSION: 'left' } }).status).toBe(0);
  expect(used.guard(['uninstall'])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('claude-code. Sessions stopped: 1'),
  });
  expect([used.read(settings), used.guard(['session', 'list']).stdout]).toEqual(['{ "model": "mine" }\n', '']);
  expect(used.guard(['log', 'verify']).status).toBe(0);
  expect(used.records()[0]).toMatchObject({ session: 'left' });
});

test('check --batch ends quietly when its reader stops early', () => {
  const input = '{"command":"cat .env"}\n'.repeat(5000);
  const script = '"$0" check --batch | head -n 1 >/dev/null; echo "${PIPESTATUS[0]}"';
  expect(makeWorld().host('bash', ['-c', script, agintGuard], { input })).toMatchObject({ stdout: '0\n', stderr: '' });
});
