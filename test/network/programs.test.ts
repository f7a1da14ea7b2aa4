// Programs that ignore the proxy variables.
import { createHmac } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllowlist } from '../../src/boundary/allowlist.js';
import { keysOfAllowedHosts } from '../../src/network/clients/ssh.js';
import { freePort, sessionWorld } from '../session/support.js';
import { scratchDir, users } from '../support/world.js';
import { certificates, daemon, forge, shell } from './support.js';

async function sshd(publicKey) {
  const [root, port] = [scratchDir(), await freePort()];
  shell("ssh-keygen -qt ed25519 -N '' -f host; git init -q --bare repo.git", root);
  writeFileSync(join(root, 'keys'), publicKey);
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  const settings = [`ListenAddress=127.0.0.1:${port}`, `HostKey=${root}/host`, `AuthorizedKeysFile=${root}/keys`];
  settings.push(
    'StrictModes=no',
    'PidFile=none',
    'PasswordAuthentication=no',
    'PermitUserRC=no',
    `SetEnv=HOME=${root}`,
  );
  await daemon(port, '/usr/sbin/sshd', ['-D', '-f', '/dev/null', ...settings.map((each) => `-o${each}`)]);
  return { root, port, url: `ssh://${userInfo().username}@git.localhost:${port}${root}/repo.git` };
}

/** A world whose operator has an agent with one key. */
async function withAgent(user) {
  const world = sessionWorld({ user });
  const socket = join(world.home, 'agent');
  await daemon(socket, 'ssh-agent', ['-D', '-a', socket], user.ids);
  world.env.SSH_AUTH_SOCK = socket;
  const setUp = "mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f id; ssh-add -q id; ssh-keygen -lf id";
  const fingerprint = world.host('bash', ['-ec', setUp]).stdout.split(' ')[1];
  return { world, fingerprint, publicKey: readFileSync(join(world.home, '.ssh/id.pub'), 'utf8').trim() };
}

test.each([
  [users[0], ''],
  [users.at(-1), 'a'],
])("as $name, git signs a commit and pushes it to a real sshd through the operator's agent", async (user, session) => {
  const { world, fingerprint, publicKey } = await withAgent(user);
  const { root, port, url } = await sshd(publicKey);
  const network = { allow: [`git.localhost:${port}`, `127.0.0.1:${port}`] };
  const command = `git init -q; git -c gpg.format=ssh -c user.signingkey="key::${publicKey}" commit -qS --allow-empty -m signed &&
    git push -q ${url} HEAD:refs/heads/pushed`;
  world.permit({ network });
  expect((await world.run(session, command)).status).not.toBe(0);
  world.permit({ network, ssh_agent: true });
  const { status, stderr } = await world.run(session, command);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/^(?:Warning: Permanently added .*\s+)?$/)]);
  expect(shell('git -C repo.git cat-file commit pushed', root)).toContain('BEGIN SSH SIGNATURE');
  expect(world.logged('signature')).toMatchObject([
    { fingerprint, purpose: 'sign for git' },
    { fingerprint, purpose: `log in as ${userInfo().username}` },
  ]);

  world.write('../home/.ssh/known_hosts', `[git.localhost]:${port} ${publicKey}\n`);
  const changed = await world.run(
    session,
    `git -c core.sshCommand='ssh -oUserKnownHostsFile=/dev/null' ls-remote ${url}`,
  );
  expect(changed.stderr).toContain('HOST IDENTIFICATION HAS CHANGED');
});

test('of the agent, only listing and signing pass', async () => {
  const { world, fingerprint } = await withAgent(users[0]);
  world.permit({ ssh_agent: true });
  const command = `ssh-keygen -qt ed25519 -N '' -f own; for option in own -D '-d own'; do ssh-add -q $option || echo refused; done; ssh-add -l`;
  const { stdout, stderr } = await world.run('', command);
  expect(stdout.split('\n')).toEqual([...Array(3).fill('refused'), expect.stringContaining(fingerprint), '']);
  expect(stderr).toContain('lets commands list keys and sign, and nothing else');
  expect(shell('find . -type s -path "*/network/*"', world.stateDir)).toBe('');
});

test("of the operator's known hosts, only the allowed ones are shown", async () => {
  const hashed = (name) => `|1|${btoa('salt')}|${createHmac('sha1', 'salt').update(name).digest('base64')}`;
  const names = ['a.test,private.test', '[x.b.test]:2222', 'private.test', hashed('a.test'), hashed('private.test')];
  const known = names.map((name) => `${name} ssh-ed25519 AAAA a comment\r\n`).join('');
  expect(await keysOfAllowedHosts(known, parseAllowlist(['a.test', '*.b.test']))).toBe(
    ['a.test', names[1], names[3]].map((name) => `${name} ssh-ed25519 AAAA\n`).join(''),
  );
});

test('Java and Maven go through the proxy, and trust it for a credential', async () => {
  const TOKEN = 'f3a9c1d27be04856a1b2';
  const project = (rest) => `<project><modelVersion>4.0.0</modelVersion>${rest}<packaging>pom</packaging></project>`;
  const parent = '<groupId>t</groupId><artifactId>parent</artifactId><version>1</version>';
  const routes = { '/t/parent/1/parent-1.pom': (_, response) => response.end(project(parent)) };
  const [secure, plain] = [await forge({ token: TOKEN }), await forge({ plain: true, routes })];
  const [api, repository] = [`forge.localhost:${secure.port}`, `localhost:${plain.port}`];
  const allow = [api, repository, `127.0.0.1:${secure.port}`];
  const world = sessionWorld({
    permissions: { network: { allow }, credentials: [{ variable: 'TOKEN', hosts: [api] }] },
  });
  world.write(
    'Call.java',
    `import java.net.*; import java.net.http.*;
    class Call { public static void main(String[] given) throws Exception {
      var call = HttpRequest.newBuilder(URI.create(given[0])).header("Authorization", "Bearer " + System.getenv("TOKEN"));
      System.out.println(HttpClient.newHttpClient().send(call.build(), HttpResponse.BodyHandlers.discarding()).statusCode());
      System.out.println(((HttpURLConnection) new URL(given[1]).openConnection()).getResponseCode());
      System.out.println(new Socket("forge.localhost", ${secure.port}).isConnected());
    } }`,
  );
  const repositories = `<repositories><repository><id>central</id><url>http://${repository}</url></repository></repositories>`;
  world.write('pom.xml', project(`<parent>${parent}</parent><artifactId>child</artifactId>${repositories}`));
  const command = `java Call.java https://${api}/tiny http://${repository}/tiny && mvn -B validate >&2`;
  const env = { TOKEN, SSL_CERT_FILE: certificates().authority };
  const { status, stdout, stderr } = await world.run('', command, { env });
  expect({ status, stdout, stderr }).toEqual({
    status: 0,
    stdout: '200\n200\ntrue\n',
    stderr: expect.not.stringMatching(/agint|Picked/),
  });
  expect(plain.requests.map(({ url }) => url)).toContain('/t/parent/1/parent-1.pom');
}, 120_000);
