import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { isRunning, untilOutput } from '../sandbox/support.js';
import { agintBash, makeWorld } from '../support/world.js';

const SERVER = `import http.server, socket, sys
class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ':' in sys.argv[1] else socket.AF_INET
Server((sys.argv[1], int(sys.argv[2])), http.server.SimpleHTTPRequestHandler).serve_forever()
`;

/** A command that starts a server for the workspace's files, which logs each request, and waits until it listens. */
export const serve = (port, host = '127.0.0.1') =>
  `/usr/bin/python3 server.py ${host} ${port} & until (: </dev/tcp/${host}/${port}) 2>/dev/null; do sleep 0.05; done`;

/** A world whose sessions are stopped after the test. `permissions` are its workspace_permissions. */
export function sessionWorld({ user = undefined, permissions = {} } = {}) {
  const world = makeWorld({ user, empty: true });
  const permit = (given) => world.setBoundary(`workspace_permissions: ${JSON.stringify(given)}`);
  const within = (name, given) => ({ ...given, env: { AGINT_SESSION: name, ...given?.env } });
  permit(permissions);
  world.write('server.py', SERVER);
  world.write('page', 'served');
  onTestFinished(() => void world.guard(['session', 'stop', '--all']));
  return Object.assign(world, {
    permit,
    in: (name, command, given = undefined) => world.bash(command, within(name, given)),
    /** Settles at the command's first output. With no name, it is outside any session. */
    begin: (name, command, given = undefined) =>
      untilOutput(world.start(agintBash, ['-c', command], within(name, given))),
    /** Leaves this process free to serve. */
    run: async (name, command, given = undefined) => (await world.begin(name, command, given)).ended,
    sessions: () => JSON.parse(world.guard(['session', 'list', '--json']).stdout),
    logged: (type) => world.records().filter((record) => record.type === type),
  });
}

let sleepers = 0;

/** A command that lasts, and can be found among the host's processes. */
export function sleeper() {
  const seconds = `900.${process.pid}0${sleepers++}`;
  const isIt = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `sleep\0${seconds}\0` && isRunning(pid);
    } catch {
      return false;
    }
  };
  return { command: `sleep ${seconds}`, lives: () => readdirSync('/proc').some(isIt) };
}

/** Listens on the host's loopback until the test ends. */
export async function listening(server, port = 0) {
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections?.();
    server.close();
  });
  return server.address().port;
}

/** A server that answers with its text, and keeps the requests. */
export async function site(text) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    response.end(text);
  });
  return { port: await listening(server), requests, server };
}

export async function freePort() {
  const { port, server } = await site('');
  await once(server.close(), 'close');
  return port;
}
