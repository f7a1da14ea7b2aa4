import { once } from 'node:events';
import { connect } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { EVENTUALLY } from '../sandbox/support.js';
import { freePort, serve, sessionWorld, site } from '../session/support.js';
import { users } from '../support/world.js';

const page = (port) =>
  fetch(`http://127.0.0.1:${port}/page`).then(
    (response) => response.text(),
    (error) => error.cause.code,
  );

describe.each(users)('as $name', (user) => {
  test("a declared port leads from the host to a session's server, and no other port does", async () => {
    const [declared, other] = [await freePort(), await freePort()];
    const world = sessionWorld({ user, permissions: { ports: [declared] } });
    world.in('a', `${serve(declared)}; ${serve(other)}`);
    expect([await page(declared), await page(other)]).toEqual(['served', 'ECONNREFUSED']);
    const sockets = world.host('ss', ['-Htln', `sport = :${declared}`]).stdout;
    expect(sockets.match(/\S+:\d+/g)).toEqual([`127.0.0.1:${declared}`]);
    world.guard(['session', 'stop', 'a']);
    expect(await page(declared)).toBe('ECONNREFUSED');
  });

  test("it works without a session, up to a server's last answer", async () => {
    const port = await freePort();
    const world = sessionWorld({ user, permissions: { ports: [port] } });
    const echoOnce = `import socket
server = socket.create_server(('::1', ${port}), family=socket.AF_INET6); print(flush=True)
client = server.accept()[0]; client.sendall(client.makefile('rb').read() * 1000000)`;
    world.write('echo.py', echoOnce);
    const { ended } = await world.begin('', '/usr/bin/python3 echo.py');
    expect((await buffer(connect(port, '127.0.0.1').end('12345'))).length).toBe(5_000_000);
    expect(await ended).toMatchObject({ status: 0, stderr: '' });
  });
});

test('a port that the host uses troubles only a command that serves on it, and is taken once it is free', async () => {
  const { port, server } = await site('the host');
  const world = sessionWorld({ permissions: { ports: [port] } });
  expect(world.bash('sleep 0.3')).toMatchObject({ status: 0, stderr: '' });
  const { child, output } = await world.begin('a', `${serve(port)}; echo; wait`);
  await expect.poll(() => output.stderr, EVENTUALLY).toContain(`port ${port} of the host is in use`);
  await once(server.close(), 'close');
  await expect.poll(() => page(port), EVENTUALLY).toBe('served');
  child.kill();
});

test('a session with no server gives the port up to one that has', async () => {
  const port = await freePort();
  const world = sessionWorld({ permissions: { ports: [port] } });
  world.in('idle', 'true');
  world.in('busy', serve(port));
  await expect.poll(() => page(port), EVENTUALLY).toBe('served');
});
