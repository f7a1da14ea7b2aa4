// Behind a real proxy, with a company's own authority.
import { expect, test } from 'vitest';
import { sessionWorld } from '../session/support.js';
import { users } from '../support/world.js';
import { certificates, forge, NPM, tinyproxy } from './support.js';

const PASSWORD = 'proxy-Passw0rd';

async function company(settings, login, user = undefined) {
  const [secure, plain, proxy] = [await forge(), await forge({ plain: true }), await tinyproxy(settings)];
  const hosts = [secure, plain].map(({ port }) => `127.0.0.1:${port}`);
  const world = sessionWorld({ user, permissions: { network: { allow: hosts }, environment: ['*_proxy', '*_PROXY'] } });
  const url = `http://${login}127.0.0.1:${proxy.port}`;
  Object.assign(world.env, { https_proxy: url, HTTP_PROXY: url, NODE_EXTRA_CA_CERTS: certificates().authority });
  return { world, proxy, hosts, secure };
}

test.each([
  ['without a password', '', '', users[0], ''],
  ['with a password', `BasicAuth me ${PASSWORD}`, `me:${PASSWORD}@`, users.at(-1), 'a'],
])('curl, git and npm work %s', async (_, settings, login, user, session) => {
  const { world, proxy, hosts, secure } = await company(settings, login, user);
  const command = `set -e; curl -fsS https://${hosts[0]}/package/package.json http://${hosts[1]}/package/package.json
    git clone -q https://${hosts[0]}/repo.git; git -C repo push -q origin HEAD:pushed; git clone -q http://${hosts[1]}/repo.git plain
    ${NPM} install --registry https://${hosts[0]} tiny >/dev/null; env; cat /proc/*/environ /proc/*/cmdline /run/agint/* 2>/dev/null || true`;
  const { status, stdout, stderr } = await world.run(session, command);
  expect([status, stderr]).toEqual([0, '']);
  expect(stdout).toMatch(/^(?:\{"name":"tiny".*\n){2}/);
  expect(['plain/package.json', 'node_modules/tiny/package.json'].map(world.exists)).toEqual([true, true]);
  expect(secure.branches()).toEqual(['main', 'pushed']);
  expect(proxy.log()).toContain(`CONNECT ${hosts[0]}`);
  expect(proxy.log()).toContain(`GET http://${hosts[1]}/package/package.json`);
  expect(new Set(world.logged('connection').map(({ upstream }) => upstream))).toEqual(
    new Set([`127.0.0.1:${proxy.port}`]),
  );
  expect(stdout + JSON.stringify(world.records())).not.toContain(PASSWORD);
});

test('a missing password is named, and no_proxy goes round the proxy', async () => {
  const { world, hosts } = await company(`BasicAuth me ${PASSWORD}`, '');
  for (const url of [`https://${hosts[0]}/tiny`, `http://${hosts[1]}/tiny`]) {
    const { status, stderr } = await world.run('', `curl -fs ${url}`);
    expect([status === 0, stderr]).toEqual([false, expect.stringMatching(/answered 407.*\n.*name and password/)]);
    expect((await world.run('', `curl -fs ${url}`, { env: { no_proxy: '127.0.0.0/8' } })).status).toBe(0);
  }
});

test('a credential is put in before the proxy', async () => {
  const { world, proxy } = await company('', '');
  const TOKEN = 'f3a9c1d27be04856a1b2';
  const host = `127.0.0.1:${(await forge({ token: TOKEN })).port}`;
  world.permit({ network: { allow: [host] }, credentials: [{ variable: 'TOKEN', hosts: [host] }] });
  const command = `curl -fsS -u me:$TOKEN https://${host}/tiny`;
  expect(await world.run('', command, { env: { TOKEN } })).toMatchObject({ status: 0, stderr: '' });
  expect(proxy.log()).toContain(`CONNECT ${host}`);
});
