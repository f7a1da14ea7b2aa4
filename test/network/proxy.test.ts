// The proxy alone. Its resolver is the test's, and leads only to the test's own server.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { parseAllowlist } from '../../src/network/allowlist.js';
import { createProxy } from '../../src/network/proxy.js';
import { listening, site } from '../session/support.js';

async function setUp({ resolve = vi.fn(async () => ['127.0.0.1']), record = vi.fn() } = {}) {
  const { port, requests } = await site('reached');
  const allowlist = parseAllowlist([`app.localhost:${port}`, `app.test:${port}`, `127.0.0.1:${port}`]);
  const options = { allowlist: () => allowlist, inside: { connect: async () => undefined }, record, notify: vi.fn() };
  const proxyPort = await listening(createServer(await createProxy(options, resolve)));
  const exchange = async (request) => {
    const socket = connect(proxyPort, '127.0.0.1');
    await once(socket, 'connect');
    socket.write(request);
    return text(socket);
  };
  const get = (host) => exchange(`GET http://${host}:${port}/ HTTP/1.0\r\n\r\n`);
  const tunnel = (host) => exchange(`CONNECT ${host}:${port} HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n`);
  return { port, requests, resolve, record, exchange, get, tunnel };
}

test.each(['get', 'tunnel'])('%s: a name is resolved once, and the judged address is used', async (method) => {
  const proxy = await setUp();
  expect(await proxy[method]('App.Test.')).toMatch(/reached$/);
  expect(proxy.resolve.mock.calls).toEqual([['app.test']]);
  expect(proxy.record.mock.calls).toMatchObject([[{ host: 'app.test', addresses: ['127.0.0.1'] }]]);
});

test.each(['get', 'tunnel'])('%s: odd spellings of an address are that address', async (method) => {
  const proxy = await setUp();
  for (const host of ['2130706433', '0x7f.1', '127.0.0.1.']) expect(await proxy[method](host)).toMatch(/reached$/);
  expect(proxy.record.mock.calls.map(([{ host }]) => host)).toEqual(Array(3).fill('127.0.0.1'));
  expect(proxy.resolve).not.toHaveBeenCalled();
});

test('a connection that cannot be logged is not made', async () => {
  const record = vi.fn(() => {
    throw new Error('cannot write the log');
  });
  const proxy = await setUp({ record });
  expect(await proxy.tunnel('app.test')).toMatch(/^HTTP\/1.1 503.*cannot write the log/s);
  expect(proxy.requests).toEqual([]);
});

test('a name that does not resolve is logged, and the client is told', async () => {
  const proxy = await setUp({ resolve: vi.fn().mockRejectedValue({ code: 'ENOTFOUND' }) });
  expect(await proxy.get('app.test')).toMatch(/^HTTP\/1.1 502.*cannot resolve app.test \(ENOTFOUND\)/s);
  expect(proxy.record.mock.calls).toMatchObject([[{ addresses: [], error: 'ENOTFOUND' }]]);
});

test.each([
  'nonsense\r\n\r\n',
  'GET / HTTP/1.0\r\n\r\n',
  'GET ftp://app.localhost/ HTTP/1.0\r\n\r\n',
  'CONNECT app.localhost HTTP/1.1\r\n\r\n',
  'CONNECT app.localhost:99999 HTTP/1.1\r\n\r\n',
  'CONNECT a%1b.localhost:1 HTTP/1.1\r\n\r\n',
])('%j is a bad request', async (request) => {
  const proxy = await setUp();
  expect(await proxy.exchange(request)).toMatch(/^HTTP\/1.1 400/);
  expect(await proxy.get('app.localhost')).toMatch(/reached$/);
});
