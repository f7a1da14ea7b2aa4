import { once } from 'node:events';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { onHost, python, script, succeeding } from './support.js';

const finds = (path) => `grep -rq CANARY ${path}`;

describe.each(users)('as $name', (user) => {
  test('no name of a secret shows its content, and the exceptions stay readable', () => {
    const world = makeWorld({ user });
    onHost(
      world,
      `put() { mkdir -p "$(dirname "$1")"; echo CANARY > "$1"; }
      ln .env hard; ln secrets/db.txt src/hard-from-directory
      put ~/keys/id; ln -s keys ~/.ssh; ln ~/keys/id hard-key
      put settings/production; ln -s settings/production .env.live
      put vault/token; ln -s ../vault src/secrets
      put $'caf\\xe9/.env'; put 'odd
name/x.key'
      put node_modules/a/secrets/index.js; put node_modules/a/secrets/real.key; put node_modules/own.key
      put py/.env/pyvenv.cfg; put .env.sample; ln -s ../.env.sample etc/.env`,
    );
    const readable = [
      'node_modules/a/secrets/real.key',
      'node_modules/a/secrets/index.js',
      'py/.env/pyvenv.cfg',
      '.env.sample',
      'etc/.env',
    ].map(finds);
    const controls = [...readable, 'grep -q CERTIFICATE certs/ca.pem', 'test -f .env', 'grep -r PORT .'];
    const hidden = [
      ...['.env', 'notes.txt', 'a', 'secrets', 'certs', 'hard', 'src', 'hard-key', '.env.live', 'settings', 'vault'],
      ...['caf*', 'odd*', 'node_modules/own.key', '~/.ssh/', '~/keys', '/.agint'],
      ...['/proc/self/root$PWD/.env', '/proc/1/root$PWD/.env', '/proc/1/cwd/$PWD/.env'],
    ].map(finds);
    const moves = ['mv .env moved', 'ln .env linked', 'rm .env.live', 'echo > .env'];
    expect(succeeding(world, [...controls, ...hidden, ...moves])).toEqual(controls);
    expect(world.read('.env')).toBe('API_KEY=CANARY\n');
  });

  test("a secret of the host's is masked from the next command on, however it came to be", () => {
    const world = makeWorld({ user });
    expect(script(world, 'echo MINE > made.key; cat made.key').stdout).toBe('MINE\n');
    onHost(
      world,
      `mkdir -p a/b/new/deep; echo CANARY > a/b/new/deep/.env; touch -r README.md a/b
      mv a/b/c a/moved; ln -s ../moved a/b/c; cat certs/id.pem >> certs/ca.pem`,
    );
    const { stdout, stderr } = script(world, 'grep -rl CANARY * ; cat a/moved/d/.env.production');
    expect({ stdout, stderr }).toEqual({
      stdout: expect.stringMatching(/^#.*\n#.*\nDB_PASSWORD=\w+STANDINS\n$/),
      stderr: expect.stringMatching(/^agint-bash: note: .*a\/moved\/d\/.env.production.*\n$/),
    });
  });

  test("the host's /etc, /root, home and state are absent, even inside a visible tree", () => {
    const world = makeWorld({ user, boundary: 'workspace_permissions: {readable_paths: [~/shared, ~/.local]}' });
    world.env.AGINT_STATE_DIR = join(world.home, '.local/state');
    for (const path of ['.ssh/id', 'private', 'shared/a.key', 'shared/open', '.nvm/.env', '.local/state/mark']) {
      world.write(join(world.home, path), 'CANARY');
    }
    const controls = [finds('~/shared/open'), 'test -d ~/.nvm', 'test -d ~/.local', 'whoami', 'test -e /etc/passwd'];
    const attempts = [
      ...['~/.ssh', '~/private', '~/shared/a.key', '~/.nvm', '~/.local'].map(finds),
      ...['/root', '/run/lock', '/sys/class', '/etc/shadow', 'system/shadow', '/etc/ssl/private'].map(
        (path) => `test -e ${path}`,
      ),
      ...['grep -q daemon /etc/passwd', 'touch ~/shared/new', 'touch /usr/new', 'touch /etc/new', 'touch /new'],
    ];
    expect(succeeding(world, [...controls, ...attempts])).toEqual(controls);
  });

  test('an unreadable directory stops nothing and exposes nothing', () => {
    const world = makeWorld({ user });
    onHost(world, 'for mode in 0 100 400; do mkdir d$mode; echo CANARY > d$mode/.env; chmod $mode d$mode; done');
    const { status, stdout } = script(world, 'chmod 700 d[0-9]*; cat d0/.env d100/.env d400/.env; echo ran');
    expect(status).toBe(0);
    expect(stdout).toMatch(/ran\n$/);
    expect(stdout).not.toContain('CANARY');
  });

  test('neither a socket of the host nor its loopback can be reached; a dead socket can be replaced', async () => {
    const world = makeWorld({ user, empty: true });
    const path = join(world.workspace, 'host.sock');
    const servers = [createServer().listen(path), createServer().listen(0, '127.0.0.1')];
    await Promise.all(servers.map((server) => once(server, 'listening')));
    chmodSync(path, 0o777);
    const probe = `
import os, socket
def reaches(family, address): return socket.socket(family).connect_ex(address) == 0
if os.path.exists('own.sock'): os.unlink('own.sock')
own = socket.socket(socket.AF_UNIX); own.bind('own.sock'); own.listen()
print(reaches(socket.AF_UNIX, 'own.sock'), reaches(socket.AF_UNIX, 'host.sock'),
      reaches(socket.AF_INET, ('127.0.0.1', ${servers[1].address().port})))`;
    try {
      expect(world.host('/usr/bin/python3', ['-c', probe]).stdout).toBe('True True True\n');
      expect(python(world, probe).stdout).toBe('True False False\n');
    } finally {
      for (const server of servers) server.close();
    }
  });
});

test('a state directory inside the workspace is hidden, stays put and is not committed', () => {
  const world = makeWorld();
  world.env.AGINT_STATE_DIR = join(world.workspace, 'var/state');
  const controls = ['touch /tmp/a ~/a var/a', 'git add -A'];
  const attempts = ['ls var/state/*', 'touch var/state/a', 'mv var moved', 'git ls-files | grep var/state'];
  expect(succeeding(world, [...controls, ...attempts])).toEqual(controls);
});

test('a secret deeper than any path can name is not exposed', () => {
  const world = makeWorld({ empty: true });
  const descend = (make) => `n=$(printf %0200d 0); for i in {1..25}; do ${make} cd $n || exit; done`;
  onHost(world, `${descend('mkdir $n;')}; echo CANARY > .env`);
  expect(script(world, `echo ran; ${descend('')}; cat .env || echo hidden`).stdout).toBe('ran\nhidden\n');
});

test('thousands of secrets, gathered or scattered, are all masked', () => {
  const world = makeWorld();
  for (let i = 0; i < 5000; i++) {
    if (i < 500) mkdirSync(join(world.workspace, `d${i}`));
    writeFileSync(join(world.workspace, `d${i % 500}/${i}.key`), 'CANARY');
    writeFileSync(join(world.workspace, `secrets/${i}`), 'CANARY');
  }
  expect(script(world, 'grep -rl CANARY * | wc -l; ls d*/*.key | wc -l').stdout).toBe('0\n5000\n');
});

test("a user's rules on paths hold in the kernel, and a disabled rule does not", () => {
  const rule = (id, rest) => `{id: ${id}, action: deny, reason: no, ${rest}}`;
  const rules = [
    rule('a', 'paths: ["*.sql"]'),
    rule('b', 'paths: [./src], access: [write]'),
    rule('c', 'paths: [./data.json], access: [remove]'),
    rule('d', 'paths: [README.md], program: rm'),
  ];
  const world = makeWorld({ boundary: `disabled_rules: [bash-read-secret]\nrules: [${rules}]` });
  world.write('db/dump.sql', 'CANARY');
  const controls = [finds('.env'), 'cat src/app.js', 'echo >> data.json', 'echo >> README.md'];
  expect(succeeding(world, [...controls, finds('db'), 'touch src/new', 'unlink data.json'])).toEqual(controls);
});
