import { chownSync, existsSync, readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { EVENTUALLY } from '../sandbox/support.js';
import { freePort, listening, serve, sessionWorld, site } from '../session/support.js';
import { scratchDir, users } from '../support/world.js';
import { CLEAN, daemon, shell } from './support.js';

async function redis() {
  const port = await freePort();
  await daemon(port, 'redis-server', ['--port', `${port}`, '--bind', '127.0.0.1', '--save', ''], { cwd: scratchDir() });
  return port;
}

/** Debian keeps the server's programs off the PATH, and it does not run as root. */
async function postgres() {
  const versions = existsSync('/usr/lib/postgresql') ? readdirSync('/usr/lib/postgresql') : [];
  const PATH = [...versions.map((version) => `/usr/lib/postgresql/${version}/bin`), CLEAN.PATH].join(':');
  const [root, port, { ids }] = [scratchDir(), await freePort(), users.at(-1)];
  if (ids.uid) chownSync(root, ids.uid, ids.gid);
  const options = { env: { PATH }, cwd: root, ...ids };
  shell('initdb --no-sync -A trust -U tester data', root, options);
  await daemon(port, 'postgres', ['-D', join(root, 'data'), '-p', `${port}`, '-h', '127.0.0.1', '-k', ''], options);
  await expect.poll(() => shell(`pg_isready -h 127.0.0.1 -p ${port} || true`), EVENTUALLY).toContain('accepting');
  return port;
}

test('psql and redis-cli reach a real server on a listed port, and not one on another', async () => {
  const [database, cache] = [await postgres(), await redis()];
  const calls = `psql -h localhost -p ${database} -U tester -Atc 'select 6*7' postgres
    echo $?; redis-cli -p ${cache} ping; echo $?`;
  for (const user of users) {
    for (const session of ['', 'a']) {
      const world = sessionWorld({ user, permissions: { host_ports: [database] } });
      expect((await world.run(session, calls)).stdout).toMatch(/^42\n0\n(?:Could not connect.*\n)?1\n$/);
      world.permit({ host_ports: [cache] });
      expect((await world.run(session, calls)).stdout).toMatch(/2\nPONG\n0\n$/);
      const logged = world.logged('connection').map(({ host, port, decision }) => [host, port, decision]);
      expect(logged).toEqual([database, cache].map((port) => ['localhost', port, 'allow']));
    }
  }
});

test('what a command writes as it ends is delivered, over either address', async () => {
  const received = [];
  const port = await listening(createServer(async (socket) => received.push((await text(socket)).length)));
  const world = sessionWorld({ permissions: { host_ports: [port] } });
  await world.run('', `printf last >/dev/tcp/::1/${port}`);
  await world.run('', `head -c 20000000 /dev/zero >/dev/tcp/127.0.0.1/${port}`);
  await expect.poll(() => received, EVENTUALLY).toEqual([4, 20_000_000]);
});

/** Fills every buffer on the way, prints how much that took, and ends. */
const FILL = `import socket, sys
out = socket.create_connection(('127.0.0.1', int(sys.argv[1]))); out.settimeout(0.5); sent = 0
try:
    while True: sent += out.send(bytes(65536))
except TimeoutError: print(sent)`;

test.each(users)('as $name, it is delivered to a server that reads only long after the end', async (user) => {
  const received = [];
  const port = await listening(
    createServer(async (socket) => received.push((await sleep(7000).then(() => text(socket))).length)),
  );
  const world = sessionWorld({ user, permissions: { host_ports: [port] } });
  world.write('fill.py', FILL);
  const { stdout } = await world.run('', `/usr/bin/python3 fill.py ${port}`);
  expect(Number(stdout)).toBeGreaterThan(100_000);
  await expect.poll(() => received, EVENTUALLY).toEqual([Number(stdout)]);
});

test('so is each of many connections that were made at the very end', async () => {
  let received = '';
  const port = await listening(createServer((socket) => socket.on('data', (bytes) => (received += bytes))));
  const world = sessionWorld({ permissions: { host_ports: [port] } });
  await world.run('', `for _ in {1..200}; do printf x >/dev/tcp/127.0.0.1/${port}; done`);
  await expect.poll(() => received.length, EVENTUALLY).toBe(200);
});

test('a port on which the host has no server is named', async () => {
  const port = await freePort();
  const world = sessionWorld({ permissions: { host_ports: [port], ports: [port] } });
  const { status, stderr } = await world.run('', `curl -s localhost:${port}`);
  expect(status).not.toBe(0);
  expect(stderr).toBe(`agint-bash: cannot connect to the host's localhost:${port} (ECONNREFUSED)\n`);
});

test.each(users)('as $name, a port below 1024 can be listed', (user) => {
  const world = sessionWorld({ user, permissions: { host_ports: [80] } });
  expect(world.bash('grep -c ":0050 .* 0A " /proc/net/tcp; grep CapEff /proc/self/status')).toMatchObject({
    stdout: '1\nCapEff:\t0000000000000000\n',
    stderr: '',
  });
});

test("a session lists only its own servers, and says when one holds the host's port", async () => {
  const [{ port }, taken] = [await site('host'), await freePort()];
  const world = sessionWorld({ permissions: { host_ports: [port] } });
  world.in('a', serve(taken));
  expect(world.sessions()[0].listening).toEqual([taken]);
  world.permit({ host_ports: [taken] });
  const { stdout, stderr } = world.in('a', `curl -s localhost:${taken}/page`);
  expect(stdout).toContain('served');
  expect(stdout + stderr).toContain(`port ${taken} of workspace_permissions.host_ports does not lead to the host`);
});

test("the eval profile has none, and a workspace's file can only take away", async () => {
  const { port, requests } = await site('host');
  const credentials = [{ variable: 'TOKEN', hosts: ['localhost:1'] }];
  const world = sessionWorld({ permissions: { host_ports: [port], credentials, environment: ['TOKEN'] } });
  const env = { TOKEN: 'real-value-1234567890' };
  await world.run('', `: </dev/tcp/127.0.0.1/${port} && echo reached`, { env: { AGINT_PROFILE: 'eval' } });
  expect(world.logged('connection')).toEqual([]);
  const own = (permissions) =>
    world.write('security-boundary.yaml', JSON.stringify({ workspace_permissions: permissions }));
  own({ host_ports: [], credentials: [], ssh_agent: false, env_stand_ins: false });
  expect((await world.run('', `curl -s localhost:${port}; echo $? $TOKEN`, { env })).stdout).toMatch(/^7 .*stand/);
  expect(requests).toEqual([]);
  const wider = [{ host_ports: [1] }, { ssh_agent: true }, { env_public: ['*'] }];
  for (const permissions of [...wider, { credentials: [{ variable: 'TOKEN', hosts: ['localhost:2'] }] }]) {
    own(permissions);
    expect(world.bash('true')).toMatchObject({ status: 125, stderr: expect.stringContaining('can only tighten') });
  }
});
