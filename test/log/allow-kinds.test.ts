// `allow serve`, `allow public` and `allow credential`, and the note that leads to the first.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { forge } from '../network/support.js';
import { freePort } from '../session/support.js';
import { agintBash, makeWorld, users } from '../support/world.js';
import { fake, jsonLines, logText } from './support.js';

const listen = (...ports) =>
  `node -e 'for (const port of [${ports}]) require("net").createServer().listen(port).unref()'`;
const refusal = (text) => ({ status: 2, stderr: expect.stringContaining(text) });

describe.each(users)('as $name', (user) => {
  test('a server is pointed out once for each workspace and port, unless the host reaches it', () => {
    const world = makeWorld({ user, empty: true });
    const other = { cwd: join(world.write('../other/f', ''), '..') };
    expect(world.bash(listen(5173)).stderr).toMatch(/^agint-bash: note: .* agint-guard allow serve 5173\n$/);
    expect(world.bash(listen(5173, 0)).stderr).toBe('');
    expect(world.bash(listen(5173, 5174, 5175)).stderr).toContain('port 5174, 5175 of');
    expect(world.bash(listen(5173), other).stderr).toContain('allow serve 5173');
    world.guard(['allow', 'serve', '5176']);
    expect(world.bash(listen(5176)).stderr).not.toContain('allow serve');
  });

  test("allow serve lets the host reach the sandbox's server", async () => {
    const [world, port] = [makeWorld({ user, empty: true }), await freePort()];
    expect(world.guard(['allow', 'serve', `${port}`]).stdout).toContain(`http://localhost:${port}`);
    const serve = `node -e 'require("http").createServer((_, reply) => reply.end("inside")).listen(${port})'`;
    const server = world.start(agintBash, ['-c', serve]);
    onTestFinished(() => server.kill('SIGTERM') && once(server, 'close'));
    expect(await (await vi.waitFor(() => fetch(`http://127.0.0.1:${port}/`), 60_000)).text()).toBe('inside');
  });

  test('allow public gives programs that one value of a .env', () => {
    const world = makeWorld({ user, empty: true });
    world.write('.env', 'TENANT=north-by-west\nOTHER=south-by-east\n');
    world.write('show.sh', 'cat .env');
    expect(world.guard(['allow', 'public', 'TENANT']).status).toBe(0);
    const { stdout } = world.bash('sh show.sh');
    expect([stdout.includes('TENANT=north-by-west'), stdout.includes('south-by-east')]).toEqual([true, false]);
    expect(world.guard(['allow', '--remove', 'public', 'TENANT']).status).toBe(0);
    expect(world.bash('sh show.sh').stdout).not.toContain('north-by-west');
  });
});

test('allow port says which way it opens, and allow serve refuses a port that leads the other way', () => {
  const world = makeWorld({ empty: true });
  expect(world.guard(['allow', 'port', '5173']).stdout).toContain('agint-guard allow serve 5173');
  expect(world.guard(['allow', 'serve', '5173'])).toMatchObject(refusal('allow --remove port 5173'));
});

test.each(['variable', 'file', 'command'])('allow credential lends a login from a %s to its host', async (source) => {
  const [world, token] = [makeWorld({ empty: true }), fake('ghp_{36}')];
  const { port, requests } = await forge({ plain: true, routes: { '/': (_, response) => response.end('hello') } });
  const file = world.write('../home/token', `${token}\n`);
  const from = { variable: [], file: ['--file', '~/token'], command: ['--command', `cat ${file}`] }[source];
  const env = source === 'variable' ? { API_TOKEN: token } : {};
  const allowing = ['allow', 'credential', 'API_TOKEN', '--host', `127.0.0.1:${port}`, 'b.test', ...from];
  expect(world.guard(allowing, { env })).toMatchObject({ status: 0, stderr: '' });
  world.write(
    'call.sh',
    `echo $API_TOKEN; curl -s --noproxy '' -x $http_proxy -H "X-Key: $API_TOKEN" 127.0.0.1:${port}/`,
  );
  const output = (await world.start(agintBash, ['-c', 'sh call.sh'], { env }).stdout.toArray()).join('');
  expect(output).toMatch(/^ghp_\w*standin\w*\nhello$/);
  expect(requests.map(({ headers }) => headers['x-key'])).toEqual([token]);
  expect(logText(world.stateDir) + readFileSync(join(world.stateDir, 'allowances.json'))).not.toContain(token);

  expect(world.guard(['allow', '--remove', 'credential', 'API_TOKEN']).status).toBe(0);
  // Only the caller's own variable still has a stand-in.
  const left = source === 'variable' ? /^ghp_\w*standin\w* <>\n$/ : /^ <>\n$/;
  expect(world.bash('echo "$API_TOKEN <$https_proxy>"', { env }).stdout).toMatch(left);
});

test('a credential that is allowed again is replaced, and a host that was allowed by itself stays', () => {
  const world = makeWorld({ empty: true });
  const lend = (host) => world.guard(['allow', 'credential', 'KEY', '--host', host]).stdout;
  world.guard(['allow', 'host', 'a.test']);
  expect([lend('a.test'), lend('a.test'), lend('B.test')].map((text) => text.split(' ')[0])).toEqual([
    'Allowed',
    'Already',
    'Allowed',
  ]);
  expect(jsonLines(world.guard(['allow', '--json']).stdout)).toMatchObject([
    { kind: 'host', value: 'a.test' },
    { kind: 'credential', value: 'KEY', login: { hosts: ['b.test'] } },
  ]);
  expect(world.guard(['allow', 'public', 'KEY'])).toMatchObject(refusal('is a credential'));
});

test('what could not work is refused, and nothing is stored', () => {
  const world = makeWorld({ empty: true });
  const lend = (...more) => ['credential', 'KEY', '--host', 'a.test', ...more];
  for (const [words, text] of [
    [['serve', '0'], 'not a port'],
    [['serve', '61080'], 'proxy'],
    [['public', '*'], 'not the name'],
    [['credential', 'KEY'], '--host'],
    [['credential', 'BASH_ENV', '--host', 'a.test'], 'never passed on'],
    [lend('https://b.test/'), 'not a host'],
    [lend('--file', 'missing'), 'not a file'],
    [lend('--file', '/bin/sh'), 'every command'],
    [lend('--file', world.write('../home/t[1]', 'x')), 'pattern'],
    [lend('--file', 'a', '--command', 'b'), 'cannot be used with'],
    [['host', 'a.test', '--file', 'a'], 'go with'],
  ]) {
    expect(world.guard(['allow', ...words]), words.join(' ')).toMatchObject(refusal(text));
  }
  world.write('security-boundary.yaml', 'workspace_permissions: {network: denied, ports: [], env_public: []}');
  for (const words of [['serve', '5173'], ['public', 'A'], lend()])
    expect(world.guard(['allow', ...words])).toMatchObject(refusal('no effect'));
  expect(world.guard(['allow']).stdout).toBe('');
});
