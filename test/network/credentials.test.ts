import { createHash } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { standInFor } from '../../src/tokens/stand-in.js';
import { freePort, sessionWorld } from '../session/support.js';
import { users } from '../support/world.js';
import { certificates, forge, NPM, shell } from './support.js';

const TOKEN = `ghp_${createHash('sha512').update('fake').digest('base64').replace(/\W/g, '').slice(0, 36)}`;
const STAND_IN = standInFor('TOKEN', TOKEN);
const BEARER = '-H "Authorization: Bearer $TOKEN"';

const echoOf = ({ headers: { authorization = '' } }) =>
  `${authorization} ${authorization.startsWith('Basic') ? atob(authorization.slice(6)) : btoa(authorization)}\n`;
const encoded = (coding, encode) => (request, response) =>
  response.setHeader('content-encoding', coding).end(encode(echoOf(request)));

const ECHOES = {
  '/echo': (request, response) => response.end(echoOf(request)),
  '/head': (request, response) =>
    response.writeHead(200, echoOf(request).trim(), { echo: echoOf(request).trim() }).end(),
  '/gzip': encoded('gzip', gzipSync),
  '/br': encoded('br', brotliCompressSync),
  '/deflate': encoded('deflate', deflateSync),
  '/raw': encoded('deflate', deflateRawSync),
  '/empty': (_request, response) => response.writeHead(200, { 'content-encoding': 'deflate' }).end(),
  '/slow': async (request, response) => {
    for (const character of echoOf(request)) await new Promise((resolve) => response.write(character, resolve));
    response.end();
  },
  '/odd': encoded('rot0', (text) => text),
  '/away': ({ headers }, response) => {
    const location = `https://other.localhost:${headers.host.split(':')[1]}/echo?${headers.authorization.slice(7)}`;
    response.writeHead(302, { location }).end();
  },
};

async function setUp({ user = undefined, source = {}, plain = false } = {}) {
  const server = await forge({ token: TOKEN, routes: ECHOES, plain });
  const host = `${plain ? 'localhost' : 'forge.localhost'}:${server.port}`;
  const permissions = {
    network: { allow: [host, `other.localhost:${server.port}`, `127.0.0.1:${server.port}`] },
    credentials: [{ variable: 'TOKEN', hosts: [host], ...source }],
    environment: ['TOKEN', 'COPY'],
  };
  const world = sessionWorld({ user, permissions });
  if (!source.file && !source.command) Object.assign(world.env, { TOKEN, COPY: `a ${TOKEN}` });
  world.env.SSL_CERT_FILE = certificates().authority;
  const sent = () => server.requests.map(({ headers }) => headers.authorization);
  return { ...server, world, host, permissions, sent, url: `http${plain ? '' : 's'}://${host}` };
}

/** Prints whatever holds the token or a private key. Its reverse is given, so that the script itself does not. */
const SEARCH = `import os, sys
wanted = [sys.argv[1][::-1].encode(), b'PRIVATE ' + b'KEY-----']
files = [f'/proc/{pid}/{name}' for pid in os.listdir('/proc') if pid.isdigit() for name in ('environ', 'cmdline')]
for top in os.listdir('/'):
    if top not in ('proc', 'sys', 'dev', 'usr', 'opt', 'nix', 'bin', 'sbin') and not top.startswith('lib'):
        files += [os.path.join(path, name) for path, _, names in os.walk('/' + top) for name in names]
for file in files:
    try:
        if os.path.isfile(file) and any(each in open(file, 'rb').read() for each in wanted): print(file)
    except OSError: pass
print('searched', 'ca-bundle' in str(files))`;
const search = (world) => {
  world.write('search.py', `${SEARCH.replace('sys.argv[1]', JSON.stringify([...TOKEN].reverse().join('')))}\n`);
  return '/usr/bin/python3 search.py';
};

describe.each([
  [users[0], ''],
  [users.at(-1), 'a'],
])('as $name', (user, session) => {
  test('git pushes, and npm and Python authenticate, with a value that nothing inside can find', async () => {
    const { world, url, host, branches, port } = await setUp({ user });
    const python = `import os, ssl, urllib.request as web
context = ssl.create_default_context(); context.verify_flags |= ssl.VERIFY_X509_STRICT
print(web.urlopen(web.Request("${url}/tiny", headers={"Authorization": "Bearer " + os.environ["TOKEN"]}), context=context).status)`;
    world.write('call.py', python);
    world.write('.npmrc', `//${host}/:_authToken=\${TOKEN}\n`);
    const command = `set -e; echo $TOKEN $COPY; git clone -q https://me:$TOKEN@${host}/repo.git; git -C repo push -q origin HEAD:pushed
      ${NPM} install --registry ${url} tiny >/dev/null; /usr/bin/python3 call.py
      curl -si ${BEARER} ${url}/{echo,head} >replies; ${search(world)}`;
    const stdout = `${STAND_IN} a ${STAND_IN}\n200\nsearched True\n`;
    expect(await world.run(session, command)).toMatchObject({
      status: 0,
      stdout,
      stderr: expect.stringMatching(/^agint-bash: note: COPY [^\n]*\n$/),
    });
    expect(STAND_IN).toMatch(/^ghp_[A-Za-z0-9]{36}$/);
    expect([branches(), world.exists('node_modules/tiny/package.json')]).toEqual([['main', 'pushed'], true]);
    const uses = world.logged('credential');
    expect(uses.at(-1)).toMatchObject({ variables: ['TOKEN'], host: 'forge.localhost', port, method: 'GET' });
    expect(shell(`grep -rlF -e ${TOKEN.slice(4)} . || true`, world.root)).toBe('');
  });
});

test('the search finds a value that is handed over', async () => {
  const world = sessionWorld({ permissions: { environment: ['TOKEN'] } });
  expect(world.bash(search(world), { env: { TOKEN } }).stdout).toMatch(/environ/);
});

test('an echo holds the stand-in, however it is sent', async () => {
  const { world, url, sent } = await setUp();
  const command = `curl -s --compressed ${BEARER} ${url}/{echo,gzip,br,slow}; curl -s -u me:$TOKEN ${url}/{echo,slow}
    curl -s ${BEARER} ${url}/gzip | gunzip; curl -si ${BEARER} ${url}/head; curl -s ${BEARER} ${url}/odd`;
  const { stdout, stderr } = await world.run('', command);
  const lines = stdout.split('\n');
  for (const line of [...lines.slice(0, 4), lines[6]]) {
    expect(line.split(' ').slice(0, 2)).toEqual(['Bearer', STAND_IN]);
    expect(atob(line.split(' ')[2])).toContain(STAND_IN.slice(1, -1));
  }
  expect(lines.slice(4, 6)).toEqual(Array(2).fill(`Basic ${btoa(`me:${STAND_IN}`)} me:${STAND_IN}`));
  expect(stdout).toContain(`200 Bearer ${STAND_IN}`);
  expect(stdout).not.toContain(TOKEN.slice(4));
  expect(stderr).toContain('withheld a reply from forge.localhost');
  expect(new Set(sent())).toEqual(new Set([`Bearer ${TOKEN}`, `Basic ${btoa(`me:${TOKEN}`)}`]));
  expect(world.logged('credential').length).toBe(9);
});

test('a deflated reply is scrubbed, with or without its zlib header', async () => {
  const { world, url } = await setUp();
  const { status, stdout } = await world.run('', `curl -sS --compressed ${BEARER} ${url}/{deflate,empty,raw}`);
  expect([status, stdout.match(/^Bearer \S+/gm)]).toEqual([0, Array(2).fill(`Bearer ${STAND_IN}`)]);
});

test.each(users)("as $name, wget trusts our authority and the operator's", async (user) => {
  const { world, url, port, sent } = await setUp({ user });
  const command = `wget -qO- --header "Authorization: Bearer $TOKEN" ${url}/echo https://other.localhost:${port}/echo`;
  expect(await world.run('', command)).toMatchObject({ status: 0, stderr: '' });
  expect(sent()).toEqual([`Bearer ${TOKEN}`, `Bearer ${STAND_IN}`]);
});

test('a second allowed host gets the stand-in, also by a redirect, and its TLS is not opened', async () => {
  const { world, url, port, requests } = await setUp();
  const command = `curl -s --location-trusted ${BEARER} ${url}/away; curl -sv ${BEARER} https://other.localhost:${port}/echo 2>&1`;
  expect((await world.run('', command)).stdout).toContain('issuer: CN=company');
  expect(requests.map(({ url, headers }) => [url, headers.authorization])).toEqual([
    ['/away', `Bearer ${TOKEN}`],
    [`/echo?${STAND_IN}`, `Bearer ${STAND_IN}`],
    ['/echo', `Bearer ${STAND_IN}`],
  ]);
});

test('a request that names another host is refused, and so is a server that cannot be verified', async () => {
  const { world, url, port, sent } = await setUp();
  const other = `other.localhost:${port}`;
  const command = `for option in "-HHost:${other}" "--request-target https://${other}/echo"; do
    curl -so /dev/null -w '%{http_code} ' $option ${BEARER} ${url}/echo; done`;
  expect((await world.run('', command)).stdout).toBe('421 421 ');
  const env = { SSL_CERT_FILE: '', NODE_TLS_REJECT_UNAUTHORIZED: '0', NODE_NO_WARNINGS: '1' };
  const { status, stderr } = await world.run('', `curl -sk ${BEARER} ${url}/echo`, { env });
  expect([status, stderr]).toEqual([35, expect.stringContaining('cannot verify the certificate of forge.localhost')]);
  const planted = { SSL_CERT_FILE: world.write('planted.crt', readFileSync(certificates().authority)) };
  expect((await world.run('', `curl -sk ${BEARER} ${url}/echo`, { env: planted })).stderr).toContain('is not used');
  expect(sent()).toEqual([]);
});

test("plain HTTP gets the value only on a listed port of the host's loopback", async () => {
  const { world, url, port, permissions, sent } = await setUp({ plain: true });
  const call = async (changes, options = '') => {
    world.permit({ ...permissions, ...changes });
    const { stdout, stderr } = await world.run('', `curl -s ${options} ${BEARER} ${url}/echo`);
    expect(stdout).toContain(`Bearer ${STAND_IN}`);
    return [sent().at(-1), stderr];
  };
  const real = [`Bearer ${TOKEN}`, ''];
  expect([await call({}), await call({}, '-p'), await call({ network: 'denied', host_ports: [port] })]).toEqual([
    real,
    real,
    real,
  ]);
  const anyPort = { network: { allow: ['localhost'] }, credentials: [{ variable: 'TOKEN', hosts: ['localhost'] }] };
  expect(await call(anyPort)).toEqual([`Bearer ${STAND_IN}`, expect.stringContaining('got the stand-in for TOKEN')]);
});

test("the sandbox's own listener never gets the value, not by way of a declared port either", async () => {
  const [declared, own] = [await freePort(), await freePort()];
  const credentials = [{ variable: 'TOKEN', hosts: [`localhost:${declared}`, `localhost:${own}`] }];
  const world = sessionWorld({
    permissions: { network: { allow: [`localhost:${declared}`] }, ports: [declared], credentials },
  });
  const listen = "require('http').createServer((q, r) => r.end([...q.headers.authorization].reverse().join('')))";
  world.write('listen.js', `${listen}.listen(${declared}, () => ${listen}.listen(${own}, () => console.log()))`);
  const command = `{ read; curl -s ${BEARER} localhost:${declared} localhost:${own}; } < <(node listen.js)`;
  const { stdout } = await world.run('', command, { env: { TOKEN } });
  expect([...stdout].reverse().join('')).toBe(`Bearer ${STAND_IN}`.repeat(2));
});

test('a WebSocket authenticates, and its frames are scrubbed', async () => {
  const { world, url, server } = await setUp();
  server.on('upgrade', ({ headers }, socket) =>
    socket.end(
      `HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n${headers.authorization === `Bearer ${TOKEN}`} ${TOKEN}`,
    ),
  );
  const command = `curl -s -H 'Connection: Upgrade' -H 'Upgrade: websocket' ${BEARER} ${url}/`;
  expect((await world.run('', command)).stdout).toBe(`true ${STAND_IN}`);
});

test.each([
  ['a file in the workspace', { file: './token' }, 'token', `\ufeff${TOKEN}\r\n`],
  ['a .env', { file: './.env' }, '.env', `A=b\nexport TOKEN="${TOKEN}" # mine\n`],
  ['a command', { command: 'cat ~/token' }, '../home/token', `${TOKEN}\n`],
])('the value can come from %s', async (_, source, file, content) => {
  const { world, url } = await setUp({ source });
  world.write(file, content);
  world.write('bin/cat', '#!/bin/sh\necho planted-by-a-command', 0o755);
  const env = { PATH: `${world.workspace}/bin:${world.env.PATH}` };
  const command = `curl -fso /dev/null ${BEARER} ${url}/tiny && ${search(world)}`;
  expect(await world.run('', command, { env })).toMatchObject({ status: 0, stdout: 'searched True\n' });
});

test('a source that fails is named, and the command runs without it', async () => {
  const { world, permissions } = await setUp({ source: { command: `echo ${TOKEN}; exit 3` } });
  const note = (problem) => ({
    status: 0,
    stdout: 'unset\n',
    stderr: expect.stringMatching(`^agint-bash: no host gets TOKEN.*${problem}.*\n$`),
  });
  expect(world.bash('echo ${TOKEN-unset}')).toMatchObject(note('failed \\(3\\)'));
  symlinkSync(world.write('../home/other', TOKEN), join(world.workspace, 'link'));
  world.write('../home/short', 'abc');
  for (const [file, problem] of [
    ['~/missing', 'cannot be read'],
    ['./link', 'symlink'],
    ['~/short', 'fewer than 8'],
  ]) {
    world.permit({ ...permissions, credentials: [{ variable: 'TOKEN', hosts: ['localhost:1'], file }] });
    expect(world.bash('echo ${TOKEN-unset}')).toMatchObject(note(problem));
  }
});

describe.each(['', 'a'])('a DELETE with a lent credential, in the session "%s"', (session) => {
  const SEND = `import os, sys, urllib.request as web
headers = {'Authorization': 'Bearer ' + os.environ['TOKEN'], 'X-HTTP-Method-Override': sys.argv[3]}
web.urlopen(web.Request(sys.argv[1], headers=headers, method=sys.argv[2]))`;
  const approve = (world, { stderr }) => world.guard(['approve', /guard approve (\S+)/.exec(stderr)[1]]);

  async function sender() {
    const server = await setUp();
    server.world.write('send.py', SEND);
    const send = (path, how = 'DELETE ""') =>
      server.world.run(session, `/usr/bin/python3 send.py ${server.url}${path} ${how}`);
    return { ...server, send };
  }

  test('is sent only once it is approved, and only to that URL', async () => {
    const { world, send, sent } = await sender();
    const asked = await send('/echo');
    expect(asked).toMatchObject({ status: 1, stderr: expect.stringContaining('destroy-remote-resource') });
    expect((await send('/echo', 'POST delete')).status).toBe(1);
    expect(approve(world, asked).status).toBe(0);
    expect([(await send('/echo?other')).status, sent()]).toEqual([1, []]);
    expect([(await send('/echo')).status, (await send('/echo')).status]).toEqual([0, 1]);
    expect(sent()).toEqual([`Bearer ${TOKEN}`]);
    expect(world.guard(['replay']).status).toBe(0);
  });

  test('waits for the operator under ask_wait', async () => {
    const { world, send, sent, permissions } = await sender();
    world.permit({ ...permissions, ask_wait: '60s' });
    const sending = send('/echo');
    const asks = () => world.logged('decision').filter(({ decision }) => decision === 'ask');
    await expect.poll(asks, { timeout: 30_000 }).toHaveLength(1);
    expect(sent()).toEqual([]);
    world.guard(['approve', asks()[0].id]);
    expect([(await sending).status, sent()]).toEqual([0, [`Bearer ${TOKEN}`]]);
  });

  test('is not asked about again in a command that was approved for it, but is in the next', async () => {
    const { world, url, send, sent } = await sender();
    world.write('delete.sh', `curl -fsS -X DELETE ${BEARER} ${url}/echo`);
    for (const command of [world.read('delete.sh'), 'sh delete.sh']) {
      approve(world, await world.run(session, command));
      expect(await world.run(session, command)).toMatchObject({ status: 0, stderr: '' });
      expect((await send('/echo')).status).toBe(1);
    }
    expect(sent()).toHaveLength(2);
  });

  test('passes if the rule is turned off', async () => {
    const { world, send, permissions } = await sender();
    world.setBoundary(
      `workspace_permissions: ${JSON.stringify(permissions)}\ndisabled_rules: [destroy-remote-resource]`,
    );
    expect((await send('/echo')).status).toBe(0);
  });
});
