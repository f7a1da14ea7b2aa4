// Every server here is the test's own, on the loopback. Names under .localhost are never looked up.
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { describe, expect, test } from 'vitest';
import { PROXY_PORT } from '../../src/boundary/allowlist.js';
import { listening, serve, sessionWorld, site } from '../session/support.js';
import { users } from '../support/world.js';
import { certificates, forge } from './support.js';

const allowing = (...allow) => ({ network: { allow } });
const SETTING = 'workspace_permissions.network.allow';

describe.each(users)('as $name', (user) => {
  describe.each([
    ['without a session', ''],
    ['in a session', 'a'],
  ])('%s', (_, session) => {
    test('curl, git clone and npm install reach an allowed server', async () => {
      const [{ port }, cert] = [await forge(), readFileSync(certificates().authority)];
      const world = sessionWorld({ user, permissions: allowing(`*.localhost:${port}`, `127.0.0.1:${port}`) });
      const [url, authority] = [`https://forge.localhost:${port}`, world.write('authority.crt', cert)];
      const command = `set -e; curl -sS --cacert ${authority} ${url}/package/package.json
        GIT_SSL_CAINFO=${authority} git clone -q ${url}/repo.git clone
        npm install --silent --no-audit --no-update-notifier --cafile ${authority} --registry ${url} tiny`;
      expect(await world.run(session, command)).toMatchObject({ status: 0, stdout: expect.stringContaining('tiny') });
      expect(world.exists('clone/package.json')).toBe(true);
      expect(world.exists('node_modules/tiny/package.json')).toBe(true);
      const owner = session ? { session } : { of: world.logged('decision')[0].id };
      const connections = world.logged('connection');
      expect(connections.length).toBeGreaterThanOrEqual(3);
      for (const each of connections) {
        expect(each).toMatchObject({
          decision: 'allow',
          host: 'forge.localhost',
          port,
          addresses: ['127.0.0.1'],
          ...owner,
        });
      }
    });

    test('an unlisted server is refused by name, and nothing gets round the proxy', async () => {
      const [allowed, unlisted] = [await site('allowed'), await site('unlisted')];
      const world = sessionWorld({ user, permissions: allowing(`127.0.0.1:${allowed.port}`) });
      const command = `curl -s 127.0.0.1:${allowed.port}; echo
        curl -s -o refusal -w '%{http_code}\\n' 127.0.0.1:${unlisted.port}
        curl -sp 127.0.0.1:${unlisted.port}; echo $?
        for port in ${allowed.port} ${unlisted.port}; do curl -s --noproxy '*' 127.0.0.1:$port; echo $?; done
        tail -n +3 /proc/net/dev | grep -c ' lo:'; tail -n +2 /proc/net/route | wc -l`;
      const { stdout, stderr } = await world.run(session, command);
      expect(stdout).toBe('allowed\n403\n56\n7\n7\n1\n0\n');
      expect(stderr).toContain(`refused a connection to 127.0.0.1:${unlisted.port}: it is not in ${SETTING}`);
      expect(world.read('refusal')).toBe(stderr.replace(/^agint-bash: note: The host listens .*\n/gm, ''));
      expect([allowed.requests.length, unlisted.requests.length]).toEqual([1, 0]);
      expect(world.logged('connection').map(({ decision }) => decision)).toEqual(['allow', 'deny', 'deny']);
    });
  });
});

test('a listed name that leads to the loopback is refused', async () => {
  const { port, requests } = await site('reached');
  const world = sessionWorld({ permissions: allowing('app.localhost') });
  const { stderr } = await world.run('', `curl -s app.localhost:${port}; curl -sp app.localhost:${port}`);
  expect(stderr).toContain('it leads to the loopback address 127.0.0.1');
  expect(requests).toEqual([]);
});

test('a request cannot name another site than the one that was judged', async () => {
  const { port, requests } = await site('reached');
  const world = sessionWorld({ permissions: allowing(`localhost:${port}`) });
  expect((await world.run('', `curl -s -H 'Host: other.localhost' LOCALHOST:${port}`)).stdout).toBe('reached');
  expect(requests[0].headersDistinct.host).toEqual([`localhost:${port}`]);
});

test("the sandbox's own servers stay reachable, whether or not their name is listed", async () => {
  const { port } = await site('outside');
  const world = sessionWorld({ permissions: allowing(`127.0.0.1:${port}`) });
  const calls = 'curl -s localhost:8000/page; curl -s 127.0.0.1:8000/page; curl -sp 127.0.0.1:8000/page';
  expect((await world.run('', `${serve(8000)}; ${calls}`)).stdout).toBe('served'.repeat(3));
  expect(world.logged('connection')).toEqual([]);
});

test("a session follows the newest command's allowlist, for open connections too", async () => {
  const server = createServer((_, response) => response.write('endless'));
  const port = await listening(server);
  const world = sessionWorld({ permissions: allowing(`127.0.0.1:${port}`) });
  const requested = once(server, 'request');
  await world.run('a', `curl -sp 127.0.0.1:${port} &`);
  const closed = once((await requested)[1], 'close');
  world.permit({ network: 'denied' });
  const { stdout } = await world.run('a', `echo $http_proxy; curl -s -x 127.0.0.1:${PROXY_PORT} 127.0.0.1:${port}`);
  expect(stdout).toMatch(/^\nagint-bash: refused a connection/);
  await closed;
});

test('by default, and in the eval profile, there is no proxy and no session', () => {
  const world = sessionWorld();
  const probe = 'echo "$http_proxy"; while read -r line; do echo socket; done </proc/net/tcp';
  expect(world.bash(probe).stdout).toBe('\nsocket\n');
  world.permit(allowing('localhost:1'));
  expect(world.bash(probe).stdout).toBe(`http://127.0.0.1:${PROXY_PORT}\nsocket\nsocket\n`);
  expect(world.in('a', probe, { env: { AGINT_PROFILE: 'eval' } }).stdout).toBe('\nsocket\n');
  expect(world.sessions()).toEqual([]);
  world.setBoundary('sandbox_permissions: {network: {allow: [localhost]}}');
  expect(world.bash('true')).toMatchObject({ status: 125, stderr: expect.stringContaining('never have a network') });
});

test("all of 127.0.0.0/8 is the sandbox's own, also by way of the proxy", async () => {
  const { port } = await site('outside');
  const world = sessionWorld({ permissions: allowing(`localhost:${port}`) });
  const own = `curl -s 127.0.0.9:8000/page; for proxy in $http_proxy $ALL_PROXY; do no_proxy=x curl -s -x $proxy 127.0.0.9:8000/page; done`;
  const command = `${serve(8000, '127.0.0.9')}; ${own}; curl -s localhost:${port}; curl -s -x $ALL_PROXY localhost:${port}`;
  expect((await world.run('', command)).stdout).toBe(`${'served'.repeat(3)}outsideoutside`);
});

test('a large transfer arrives whole: in bursts, to a slow reader, and upwards', async () => {
  const bytes = randomBytes(12e6);
  const digest = (hash) => `${hash.digest('hex')}  -\n`;
  const server = createServer(async (request, response) => {
    const hash = createHash('md5');
    for await (const chunk of request) hash.update(chunk);
    if (request.method === 'PUT') return response.end(digest(hash));
    // The pause is longer than the kernel's relay waits, so Node takes the socket back.
    response.write(bytes.subarray(0, 5e6), () => setTimeout(() => response.end(bytes.subarray(5e6)), 300));
  });
  const url = `127.0.0.1:${await listening(server)}`;
  const world = sessionWorld({ permissions: allowing(url) });
  const command = `curl -s ${url} | tee got | md5sum; curl -sp ${url} | (sleep 0.4; md5sum); curl -sp -T got ${url}
    curl -sp ${url} | head -c 3000000 | wc -c`;
  const stdout = `${digest(createHash('md5').update(bytes)).repeat(3)}3000000\n`;
  expect(await world.run('', command)).toMatchObject({ stdout, stderr: '' });
});
