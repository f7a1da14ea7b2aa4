// Every server here is the test's own, on the loopback. Names under .localhost are never looked up.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { PROXY_PORT } from '../../src/network/settings.js';
import { listening, serve, sessionWorld, site } from '../session/support.js';
import { scratchDir, users } from '../support/world.js';

const allowing = (...allow) => ({ network: { allow } });
const SETTING = 'workspace_permissions.network.allow';

/** A git repository and an npm registry, over TLS. */
async function forge() {
  const root = scratchDir();
  const build = `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=forge \
      -addext subjectAltName=DNS:forge.localhost -keyout key -out certificate
    mkdir package; echo '{"name":"tiny","version":"1.0.0"}' >package/package.json; tar czf tiny.tgz package
    cd package; git init -q; git add .; git -c user.name=T -c user.email=t@example.com commit -qm first
    git update-server-info`;
  execFileSync('bash', ['-ec', build], { cwd: root, stdio: 'ignore', env: { PATH: process.env.PATH } });
  const cert = readFileSync(join(root, 'certificate'));
  const server = createTlsServer({ cert, key: readFileSync(join(root, 'key')) }, ({ url, headers }, response) => {
    const file = join(root, url.split('?')[0]);
    const version = { name: 'tiny', version: '1.0.0', dist: { tarball: `https://${headers.host}/tiny.tgz` } };
    const packument = { name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': version } };
    if (url === '/tiny') response.setHeader('content-type', 'application/json').end(JSON.stringify(packument));
    else if (existsSync(file)) createReadStream(file).pipe(response);
    else response.writeHead(404).end();
  });
  return { port: await listening(server), cert };
}

describe.each(users)('as $name', (user) => {
  describe.each([
    ['without a session', ''],
    ['in a session', 'a'],
  ])('%s', (_, session) => {
    test('curl, git clone and npm install reach an allowed server', async () => {
      const { port, cert } = await forge();
      const world = sessionWorld({ user, permissions: allowing(`*.localhost:${port}`, `127.0.0.1:${port}`) });
      const [url, authority] = [`https://forge.localhost:${port}`, world.write('authority.crt', cert)];
      const command = `set -e; curl -sS --cacert ${authority} ${url}/package/package.json
        GIT_SSL_CAINFO=${authority} git clone -q ${url}/package/.git clone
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
      expect(world.read('refusal')).toBe(stderr);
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
