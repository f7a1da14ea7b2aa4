// Real servers on the loopback, each with a clean environment, which last until the test ends.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer as createPlainServer } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { EVENTUALLY } from '../sandbox/support.js';
import { freePort, listening } from '../session/support.js';
import { scratchDir } from '../support/world.js';

export const CLEAN = { PATH: '/usr/bin:/bin:/usr/sbin' };
export const NPM = 'npm --no-audit --no-fund --no-update-notifier --fetch-retries 0 --loglevel error';

export const shell = (script, cwd, options = {}) =>
  execFileSync('bash', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe', env: CLEAN, ...options });

const accepts = (address) => {
  const socket = connect(address);
  return once(socket, 'connect').then(
    () => Boolean(socket.destroy()),
    () => false,
  );
};

/** Starts a program, and waits until it listens on a port or a path. */
export async function daemon(address, program, args, options = {}) {
  const child = spawn(program, args, { env: CLEAN, stdio: 'ignore', ...options });
  const exited = once(child, 'exit');
  onTestFinished(() => child.kill('SIGINT') && exited);
  const target = typeof address === 'number' ? { port: address, host: '127.0.0.1' } : { path: address };
  await expect.poll(() => accepts(target), EVENTUALLY).toBe(true);
}

let made = null;

/** An authority's file, and a server's certificate for the loopback's names. */
export function certificates() {
  if (made) return made;
  const root = scratchDir();
  const request = 'openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';
  shell(
    `${request} -subj /CN=company -keyout ca.key -out ca.crt
    ${request} -subj /CN=forge -CA ca.crt -CAkey ca.key -keyout key -out crt -addext basicConstraints=CA:FALSE \
      -addext subjectAltName=DNS:forge.localhost,DNS:other.localhost,DNS:localhost,IP:127.0.0.1`,
    root,
  );
  const [cert, key] = ['crt', 'key'].map((name) => readFileSync(join(root, name)));
  made = { authority: join(root, 'ca.crt'), tls: { cert, key } };
  return made;
}

/** Git's smart HTTP for /repo.git, an npm registry with `tiny`, and files. `routes` add paths; `token` is required. */
export async function forge({ token = undefined, routes = {}, plain = false } = {}) {
  const root = scratchDir();
  shell(
    `mkdir package; echo '{"name":"tiny","version":"1.0.0"}' >package/package.json; tar czf tiny.tgz package
    cd package; git init -qb main; git add .; git -c user.name=T -c user.email=t@example.com commit -qm first
    git clone -q --bare . ../repo.git`,
    root,
  );
  const requests = [];
  const serve = async (request, response) => {
    requests.push(request);
    const { url, headers, method } = request;
    const [path, query = ''] = url.split('?');
    if (routes[path]) return routes[path](request, response);
    const [scheme, given = ''] = headers.authorization?.split(' ') ?? [];
    if (token && (scheme === 'Basic' ? atob(given).split(':')[1] : given) !== token) {
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="forge"' }).end('who are you?');
    }
    if (path.startsWith('/repo.git/')) {
      const env = { GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'u', PATH_INFO: path };
      Object.assign(env, { REQUEST_METHOD: method, QUERY_STRING: query, CONTENT_TYPE: headers['content-type'] ?? '' });
      const options = { input: await buffer(request), env: { ...CLEAN, ...env }, encoding: 'latin1' };
      const [, head, body] = /^(.*?)\r\n\r\n(.*)$/s.exec(shell('git http-backend', root, options));
      return response.setHeader('content-type', /Content-Type: (.*)/.exec(head)[1]).end(body, 'latin1');
    }
    const tarball = `http${plain ? '' : 's'}://${headers.host}/tiny.tgz`;
    const versions = { '1.0.0': { name: 'tiny', version: '1.0.0', dist: { tarball } } };
    if (path === '/tiny') response.end(JSON.stringify({ name: 'tiny', 'dist-tags': { latest: '1.0.0' }, versions }));
    else if (existsSync(join(root, path))) createReadStream(join(root, path)).pipe(response);
    else response.writeHead(404).end();
  };
  const server = plain ? createPlainServer(serve) : createServer(certificates().tls, serve);
  const branches = () => shell("git -C repo.git branch --format='%(refname:short)'", root).trim().split('\n');
  return { port: await listening(server), root, requests, server, branches };
}

export async function tinyproxy(settings = '') {
  const [root, port] = [scratchDir(), await freePort()];
  const [config, log] = [join(root, 'config'), join(root, 'log')];
  writeFileSync(config, `Port ${port}\nListen 127.0.0.1\nLogFile "${log}"\nLogLevel Connect\n${settings}\n`);
  await daemon(port, 'tinyproxy', ['-d', '-c', config]);
  return { port, log: () => readFileSync(log, 'utf8') };
}
