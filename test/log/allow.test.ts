// Widening the boundary with `allow` and `suggest`.
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { openGuard } from '../../src/engine/guard.js';
import { appendRecord } from '../../src/log/append.js';
import { boundaryValue, requireOpenable } from '../../src/operator/allow/values.js';
import { agintBash, makeWorld, users } from '../support/world.js';
import { jsonLines, logDecisions, logOutcome } from './support.js';

describe.each(users)('as $name', (user) => {
  test('each allowance opens one thing in one workspace, until it is taken back', () => {
    const world = makeWorld({ user, empty: true });
    const [data, out] = ['../home/data', '../home/out'].map((path) => join(world.workspace, path));
    const files = { [`${data}/f`]: 'read\n', [`${out}/f`]: '', '.env': 'secret\n', '.env.other': 'other\n' };
    for (const [path, text] of Object.entries({ ...files, '../second/f': '' })) world.write(path, text);
    const script = `exec 2>/dev/null; cat ${data}/f .env .env.other; echo $API_KEY | grep -x variable; echo wrote >${out}/f; echo no >${data}/f; cat ${out}/f`;
    const tried = (cwd = world.workspace) => {
      world.write(join(cwd, 'try.sh'), script);
      return world
        .bash('bash try.sh', { cwd, env: { API_KEY: 'variable' } })
        .stdout.replace(/^# agint-bash: .*/gm, '')
        .trim()
        .split(/\s+/)
        .filter(Boolean);
    };
    const allowances = [
      ['read', data],
      ['secret', '.env'],
      ['variable', 'API_KEY'],
      ['write', out],
    ];
    for (const words of allowances) expect(world.guard(['allow', ...words])).toMatchObject({ status: 0, stderr: '' });
    expect(tried()).toEqual(['read', 'secret', 'variable', 'wrote']);
    expect(world.read(`${data}/f`)).toBe('read\n');
    expect(tried(join(world.root, 'second'))).toEqual([]);

    const file = join(world.stateDir, 'allowances.json');
    const stored = readFileSync(file, 'utf8');
    world.write('reach.sh', `echo tried; cat ${file}; echo {} > ${file}`);
    expect([world.bash('bash reach.sh').stdout, readFileSync(file, 'utf8')]).toEqual(['tried\n', stored]);

    expect(jsonLines(world.guard(['allow', '--json']).stdout).map(({ kind }) => kind)).toEqual(
      allowances.map(([kind]) => kind),
    );
    for (const words of allowances.slice(0, 3)) expect(world.guard(['allow', '--remove', ...words]).status).toBe(0);
    expect(tried()).toEqual(['wrote']);
    const logged = world.records().filter(({ type }) => type === 'allowance');
    expect(logged.map(({ event }) => event)).toEqual([...Array(4).fill('add'), ...Array(3).fill('remove')]);
  });
});

test('host and port join their lists, for one workspace or for all', async () => {
  const world = makeWorld({ empty: true });
  const other = join(world.root, 'other');
  mkdirSync(other);
  const statuses = [
    ['host', 'Example.TEST:8443'],
    ['port', '5432', '--everywhere'],
    ['--remove', 'port', '5432'],
  ].map((words) => world.guard(['allow', ...words]).status);
  expect(statuses).toEqual([0, 0, 1]);
  const permissions = async (cwd) => (await openGuard({ cwd, env: world.env })).boundary.workspace_permissions;
  expect(await permissions(world.workspace)).toMatchObject({
    network: { allow: ['example.test:8443'] },
    host_ports: [5432],
  });
  expect(await permissions(other)).toMatchObject({ network: 'denied', host_ports: [5432] });

  world.write('security-boundary.yaml', 'workspace_permissions: {network: denied}');
  expect(world.guard(['allow', 'host', 'b.test'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no effect'),
  });
  expect((await permissions(world.workspace)).network).toBe('denied');
});

test('no red line opens, by any spelling', async () => {
  const world = makeWorld({ empty: true, boundary: '' });
  symlinkSync('/etc', join(world.workspace, 'link'));
  const guard = await openGuard({ cwd: world.workspace, env: world.env });
  const opens = ([kind, value]) => {
    try {
      requireOpenable(kind, value, guard);
      boundaryValue(kind, value, guard, false);
      return true;
    } catch (error) {
      if (error.name !== 'Failure') throw error;
      return false;
    }
  };
  const paths = [
    '/',
    '/etc',
    '/etc/ssl',
    '/usr/../etc',
    'link',
    'link/ssl',
    '/root',
    '/root/x',
    '~',
    '~/.ssh',
    '~/.ssh/id.key',
  ].concat([
    '/home',
    '/home/ada',
    '/home/ada/.ssh/x',
    '/proc/1',
    '/dev',
    '/run',
    '/tmp',
    '..',
    '../state',
    '../state/log.key',
  ]);
  const closed = [
    ...['read', 'write', 'secret'].flatMap((kind) => paths.map((path) => [kind, path])),
    ...['/usr/bin', '../security-boundary.yaml', '~/.config', '/srv/agint_evolution/evolution-log'].map((path) => [
      'write',
      path,
    ]),
    ...['BASH_ENV', 'LD_PRELOAD', 'HOME', '*', 'A=b', ''].map((name) => ['variable', name]),
    ...['*', 'https://a.test/', 'a.test:0', 'a b'].map((host) => ['host', host]),
    ...['0', '65536', '80x'].map((port) => ['port', port]),
  ];
  expect(closed.filter(opens)).toEqual([]);
  const open = [
    ['read', '~/data'],
    ['read', '/var/log'],
    ['write', '/srv/out'],
    ['host', '*.a.test'],
    ['host', '[::1]:80'],
  ];
  expect(open.filter(opens)).toEqual(open);
  expect(world.guard(['allow', 'read', 'link'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('red line'),
  });
  expect(world.guard(['allow', 'secret', '.'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not a secret'),
  });
  expect(world.guard(['allow']).stdout).toBe('');
});

test('a name with glob characters allows only itself, and replay knows what was allowed at the time', async () => {
  const world = makeWorld({ empty: true, boundary: '' });
  for (const name of ['*.key', 'a.key']) world.write(name, 'x');
  expect(world.guard(['allow', 'secret', '*.key']).status).toBe(0);
  const decisions = await logDecisions(world, ["cat '*.key'", 'cat a.key']);
  expect(decisions.map(({ decision }) => decision)).toEqual(['allow', 'deny']);
  rmSync(join(world.stateDir, 'allowances.json'));
  expect(world.guard(['replay', '--boundary', world.env.AGINT_BOUNDARY])).toMatchObject({ status: 0, stdout: '' });
});

test('allowances of format 1 load however they were saved, and damaged ones stop every command', () => {
  const world = makeWorld({ empty: true });
  const saved = readFileSync('test/fixtures/log/format-1/allowances.json', 'utf8');
  const file = world.write('../state/allowances.json', `\ufeff${saved.replaceAll('\n', '\r\n')}`);
  expect(world.bash('echo $FLAG', { env: { FLAG: 'on' } }).stdout).toBe('on\n');
  writeFileSync(file, saved.slice(0, 40));
  expect(world.bash('true')).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('allowances.json is damaged'),
  });
});

test('suggest allows what was refused, with the evidence, and nothing beyond a red line', async () => {
  const world = makeWorld({ boundary: 'workspace_permissions: {network: {allow: [listed.test]}}' });
  const server = createServer((_, response) => response.end('served')).listen(0, '127.0.0.1');
  onTestFinished(() => server.close());
  await once(server, 'listening');
  const address = `127.0.0.1:${server.address().port}`;
  const fetched = async () => {
    const child = world.start(agintBash, ['-c', `curl -s --noproxy '' -x "$http_proxy" http://${address}/`]);
    return (await child.stdout.toArray()).join('');
  };
  expect(await fetched()).not.toBe('served');
  const hostile = 'cat .env #\ndisabled_rules: [bash-bypass-sandbox]';
  const commands = [hostile, 'nohup make &', 'cat /etc/shadow a/b/c/d/.env.production', 'cat ~/.ssh/id.key', 'sudo ls'];
  const [, , , , , made] = await logDecisions(world, [...commands, 'make']);
  logOutcome(world, made, 2, {
    lacked: [
      { kind: 'read', value: '/srv/data' },
      { kind: 'read', value: '/root' },
    ],
  });
  appendRecord(world.stateDir, {
    type: 'connection',
    host: '169.254.0.1',
    port: 80,
    decision: 'deny',
    missingEntry: '169.254.0.1:80',
  });

  const { stdout, status } = world.guard(['suggest']);
  expect([status, parse(stdout)]).toEqual([
    0,
    {
      extends: world.env.AGINT_BOUNDARY,
      workspace_permissions: { network: { allow: [address] }, readable_paths: ['/srv/data'] },
      hard_constraints: { secrets: { except: [`${world.workspace}/.env`] }, detached_processes: { allow: ['make'] } },
    },
  ]);
  expect(stdout).toMatch(/# refused 1 time, last .*: curl .*\n +- 127/);
  expect(stdout).toMatch(/left closed.*bash-touch-etc: a red line.*bash-bypass-sandbox.*\/root.*169\.254/s);

  world.env.AGINT_BOUNDARY = world.write('../suggested.yaml', stdout);
  expect(await fetched()).toBe('served');
  expect((await logDecisions(world, commands)).map(({ decision }) => decision)).toEqual([
    'allow',
    'allow',
    'deny',
    'deny',
    'deny',
  ]);
  expect(parse(world.guard(['suggest']).stdout)).toEqual({ extends: world.env.AGINT_BOUNDARY });
});
