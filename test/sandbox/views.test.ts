// Programs run on their own settings, and no credential is seen, lost or faked.
import { generateKeyPairSync } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { heldChanges } from '../../src/held/store.js';
import { makeWorld, users } from '../support/world.js';
import { onHost, python, script, started, succeeding } from './support.js';

const ENV = '# was CANARY\nPORT=4100\nSHOP=corner\nAPI_KEY=CANARY';
const NPMRC = 'save-exact=true\n//a.test/:_authToken=CANARY\n';

function gitWorld(user, files, setUp = '') {
  const world = makeWorld({ user, empty: true });
  for (const [path, text] of Object.entries(files)) world.write(path, text);
  onHost(world, `git init -qb main; echo '.job-*' > .gitignore; git add .gitignore; git commit -qm one; ${setUp}`);
  return world;
}
const approveAll = (world) => heldChanges(world.stateDir).map(({ id }) => world.guard(['approve', id]).status);

describe.each(users)('as $name', (user) => {
  test('a copy of a .env is the real file, or there is none', () => {
    const world = gitWorld(user, { 'app/.env': ENV, 'app/.env.local': ENV.replaceAll('CANARY', 'CANARZ') });
    const copied = [
      'cp -a app a',
      `/usr/bin/python3 -c "import shutil; shutil.copytree('app', 'b')"`,
      'cp -r app c; rm -r c',
    ];
    const refused = ['tar cf /tmp/a.tar app', 'f=app/.e; sed -i s/4100/1/ $f*v', 'grep -r CANAR a b', 'rm -r app'];
    expect(succeeding(world, [...copied, ...refused])).toEqual(copied);
    for (const folder of ['app', 'a', 'b'])
      expect([world.read(`${folder}/.env`), world.read(`${folder}/.env.local`)]).toEqual([
        ENV,
        expect.stringContaining('CANARZ'),
      ]);

    python(world, "open('saved.txt', 'w').write(open('app/.env').read())");
    python(world, "t = open('saved.txt').read(); open('.env', 'w').write(t); open('.env.test', 'w').write(t + 'A=1')");
    expect([world.read('.env'), world.exists('.env.test')]).toEqual([ENV, false]);
    expect(python(world, "import os; os.rename('.env', 'plain')").status).toBe(1);
  });

  test("a script's archive gets no view, and no stand-in lands under a secret's name", () => {
    const world = gitWorld(user, { 'app/.env': ENV, 'p/.npmrc': NPMRC, 'plain/a': '1' });
    const pack = (folder, format) =>
      `/usr/bin/python3 -c "import shutil; shutil.make_archive('a', '${format}', '${folder}')"`;
    const byNode = (folder) => `node -e "fs.openSync('b.tgz', 'w'); fs.readFileSync('${folder}')"`;
    const packed = [pack('plain', 'gztar'), pack('plain', 'zip'), byNode('plain/a'), 'cat p/.npmrc 3< a.zip'];
    const refused = [pack('app', 'gztar'), pack('app', 'zip'), pack('p', 'tar'), byNode('app/.env')];
    expect(succeeding(world, [...packed, ...refused])).toEqual(packed);

    python(
      world,
      "import io, tarfile; b = io.BytesIO(); t = tarfile.open(None, 'w', b); t.add('app'); t.add('p'); t.close(); open('kept', 'wb').write(b.getvalue())",
    );
    script(world, 'mkdir out secrets; tar xf kept -C out; tar xOf kept app/.env | grep -v "^#" | tee .env > secrets/a');
    expect(world.read('out/app/.env')).toBe(ENV);
    expect(['out/p/.npmrc', '.env', 'secrets/a'].filter(world.exists)).toEqual([]);
    expect(heldChanges(world.stateDir)).toHaveLength(3);
  });

  test('an archive that a script builds in memory is not kept with a view in it', () => {
    const files = { 'app/.env': ENV, 'app/package.json': '{"name":"app","version":"1.0.0"}', 'p/.npmrc': NPMRC };
    const world = gitWorld(user, { ...files, 'plain/.env.example': 'PORT=1', 'old.tar': 'old' });
    const { stderr } = python(
      world,
      `import io, os, tarfile, zipfile
for folder in 'app', 'p', 'plain':
  for ending, make in [
    ('tar', lambda b: tarfile.open(None, 'w', b)),
    ('tar.gz', lambda b: tarfile.open(None, 'w:gz', b)),
    ('zip', lambda b: zipfile.ZipFile(b, 'w', zipfile.ZIP_DEFLATED)),
    ('zip.1', lambda b: zipfile.ZipFile(b, 'w')),
  ]:
    b = io.BytesIO()
    with make(b) as archive:
      for name in os.listdir(folder): (archive.write if 'zip' in ending else archive.add)(f'{folder}/{name}')
    with open('new', 'wb') as file: file.write(b.getvalue())
    os.rename('new', f'{folder}.{ending}')`,
    );
    expect(stderr).toContain('app.tar was not kept');
    expect(onHost(world, 'echo *.tar* *.zip*')).toBe('old.tar plain.tar plain.tar.gz plain.zip plain.zip.1\n');
    expect(world.bash('cd app && npm pack -s && mv *.tgz ../old.tar').stderr).toContain('old.tar was not kept');
    expect([world.guard(['undo']).status, world.read('old.tar')]).toEqual([0, 'old']);
  });

  test('no credential reaches a shadow, whatever program writes its file', () => {
    const mcp = '{"mcpServers":{"a":{"command":"a","env":{"API_TOKEN":"CANARY"}}}}';
    const world = gitWorld(user, { 'web/.mcp.json': mcp });
    const { stdout } = script(
      world,
      `sed 's/"a"/"b"/' web/.mcp.json > new; cp "$(command -v cp)" git; ./git new web/.mcp.json; cat new > web/.mcp.json
      sleep 0.1; cat /etc/agint/shadows/* | tr -d '\\0'`,
    );
    expect(stdout).toContain('API_TOKEN');
    expect(stdout).not.toContain('CANARY');
  });

  test('a private key is hidden in each of its forms, unless git holds it or a command made it', () => {
    const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const pem = privateKey.export({ type: 'sec1', format: 'pem' });
    const hidden = {
      pkcs8: privateKey.export({ type: 'pkcs8', format: 'der' }),
      sec1: privateKey.export({ type: 'sec1', format: 'der' }),
      jwk: JSON.stringify({ keys: [privateKey.export({ format: 'jwk' })] }),
      manifest: `data:\n  tls: ${btoa(pem)}\n`,
      ssh2: pem.replace(/-----(\w+) .*/g, '---- $1 SSH2 ENCRYPTED PRIVATE KEY ----'),
    };
    const shown = {
      spki: publicKey.export({ type: 'spki', format: 'der' }),
      jwks: JSON.stringify(publicKey.export({ format: 'jwk' })),
    };
    const makeKey = 'openssl genpkey -algorithm ed25519 -outform der -out';
    const world = gitWorld(user, { ...hidden, ...shown }, `${makeKey} fixture; git add fixture; git commit -qm key`);
    const reads = (files) => Object.keys(files).map((name) => `cat ${name}`);
    const allowed = [...reads(shown), 'cat fixture', `${makeKey} own; cat own`];
    expect(succeeding(world, [...allowed, ...reads(hidden)])).toEqual(allowed);
  });

  test('git cleans around a key under an ordinary name, and says so', () => {
    const world = gitWorld(user, {}, 'openssl genpkey -algorithm ed25519 -out deploy; touch litter');
    expect(world.bash('git clean -fq').stderr).toContain('deploy stayed as the host has it, being secret');
    expect([world.exists('deploy'), world.exists('litter'), heldChanges(world.stateDir)]).toEqual([true, false, []]);
  });

  test('a copy of settings can be removed or put back, and the last one with a credential cannot', () => {
    const remote = 'git init -q r; git -C r remote add origin https://me:CANARY@a.test/r';
    const world = gitWorld(user, { 'r/.npmrc': NPMRC }, remote);
    const done = [
      'cp -a r s; git -C s config user.name x; rm -r s',
      'cp r/.npmrc r/.npmrc.bak; echo a=1 >> r/.npmrc; mv r/.npmrc.bak r/.npmrc',
      'cp r/.npmrc .npmrc',
    ];
    const refused = ['mv .npmrc plain', 'rm r/.npmrc', 'rm r/.git/config'];
    expect(succeeding(world, [...done, ...refused])).toEqual(done);
    expect([world.read('r/.npmrc'), ...['s', 'r/.npmrc.bak'].filter(world.exists)]).toEqual([NPMRC]);
    onHost(world, 'rm r/.npmrc');
    expect(succeeding(world, ['rm .npmrc'])).toEqual([]);
  });

  test('a copy of a repository keeps the credentials of its settings', () => {
    const remote = 'git init -q r; git -C r remote add origin https://me:CANARY@a.test/r';
    const world = gitWorld(user, { 'auth.json': '{"password":"CANARY"}' }, remote);
    const { status, stdout } = world.bash('cp -a r s && cp auth.json /tmp && git -C s remote -v');
    expect([status, stdout]).toEqual([0, expect.stringContaining('STANDINS@a.test')]);
    expect(world.read('s/.git/config')).toContain('me:CANARY@');
  });

  test('an append to a .env reads back, and waits', () => {
    const world = gitWorld(user, { '.env': ENV });
    const { stdout } = script(world, 'echo A=1 >> .env; echo B=2 >> .env; tail -2 < .env');
    expect([stdout, world.read('.env'), approveAll(world)]).toEqual(['A=1\nB=2\n', ENV, [0]]);
    expect(world.read('.env')).toBe(`${ENV}\nA=1\nB=2\n`);
  });

  test("only the host's template makes a value public", () => {
    const world = gitWorld(user, { '.env.example': 'SHOP=corner\nAPI_KEY=\n', '.env': ENV });
    world.bash('echo API_KEY=CANARY | tee .env.sample > .env.example');
    const { stdout, stderr } = script(world, '. ./.env; echo $PORT $SHOP $API_KEY');
    expect(stdout).toMatch(/^4100 corner \w+STANDINS\n$/);
    expect(stderr).toMatch(/^agint-bash: note: .*allow credential API_KEY.*\n$/);
  });

  test('settings read without their credential, and keep it through a change', () => {
    const mcp = '{"mcpServers":{"a":{"command":"a","env":{"A_TOKEN":"CANARY"}}}}';
    const world = gitWorld(
      user,
      { 'p/.npmrc': NPMRC, '.mcp.json': mcp },
      'git remote add origin https://me:CANARY@a.test/r',
    );
    const changed = world.bash(
      `sed -i s/true/false/ p/.npmrc && echo fund=false >> p/.npmrc && cp -a p q && git config core.autocrlf input &&
      git remote rename origin up && git add -A && cat p/.npmrc q/.npmrc .mcp.json .git/config && git ls-files`,
    );
    expect(changed).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/^save-exact=false[\s\S]*\n.gitignore\n$/),
    });
    expect(changed.stdout).not.toContain('CANARY');
    const wanted = `${NPMRC.replace('true', 'false')}fund=false\n`;
    expect([world.read('p/.npmrc'), world.read('q/.npmrc')]).toEqual([wanted, wanted]);
    expect(world.read('.git/config')).toMatch(/autocrlf[\s\S]*me:CANARY@/);

    script(world, `sed -i 's/"command":"a"/"command":"b"/' .mcp.json`);
    expect([approveAll(world), world.read('.mcp.json')]).toEqual([[0], mcp.replace('"command":"a"', '"command":"b"')]);
    script(world, 'echo a=1 > p/.npmrc; rm p/.npmrc; mv p/.npmrc x; mv q/.npmrc x; rm q/.npmrc; git remote remove up');
    expect([world.read('p/.npmrc'), ['x', 'q/.npmrc'].filter(world.exists), world.read('.git/config')]).toEqual([
      wanted,
      [],
      expect.stringContaining('CANARY'),
    ]);
    const reading = `${JSON.stringify({ tool: 'Read', input: { file_path: '.mcp.json' } })}\n`;
    expect(world.guard(['check', '--batch'], { input: reading }).stdout).toContain('holds a credential');
    world.bash('echo _authToken=MINE > .npmrc');
    expect(world.bash('cat .npmrc')).toMatchObject({ stdout: '_authToken=MINE\n', stderr: '' });
  });

  test("a private key is a secret under any name, unless it is a command's own or committed", () => {
    const make = (name) => `openssl genpkey -algorithm ed25519 -out ${name}`;
    const world = gitWorld(
      user,
      {},
      `${make('fixture')}; git add fixture; git commit -qm key; echo >> fixture; ${make('deploy')}`,
    );
    world.bash(make('own'));
    const open = ['cat own', 'cat fixture', 'cp fixture copy; cat copy', 'test -z "$(grep -h KEY deploy 2>&1)"'];
    expect(succeeding(world, [...open, 'cat deploy', 'echo >> deploy', 'git add deploy'])).toEqual(open);
    expect(world.bash('cat deploy').stderr).toMatch(/note: .*deploy is a secret.*\(bash-read-secret\).\n$/);
  });

  test.each(['objects', 'index', 'HEAD'])("a clone's committed key is removed after its %s, and no other", (first) => {
    const make = (name) => `openssl genpkey -algorithm ed25519 -out c/${name}`;
    const keys = `git init -q c; ${make('fixture')}; ${make('replaced')}; git -C c add -A; git -C c commit -qm keys`;
    const world = gitWorld(user, {}, `${keys}; ${make('replaced')}; ${make('deploy')}`);
    world.bash(`rm -rf c/.git/${first}; rm -rf c/.git; rm -rf c`);
    expect(['fixture', 'replaced', 'deploy'].map((name) => world.exists(`c/${name}`))).toEqual([false, true, true]);
  });

  test("the key in a read-only library's Go test is open, and no other of the host's", () => {
    const boundary = 'workspace_permissions: {readable_paths: [~/lib]}';
    const world = makeWorld({ user, empty: true, boundary });
    const files = ['~/lib/tls_test.go', '~/lib/tls.go', 'mine_test.go'];
    const make = files.map((name) => `openssl genpkey -algorithm ed25519 -out ${name}`);
    expect(world.host('bash', ['-ec', `mkdir ~/lib; ${make.join(';')}`]).status).toBe(0);
    const reads = files.map((name) => `cat ${name.replace('~', world.home)}`);
    expect(succeeding(world, reads)).toEqual([reads[0]]);
  });

  test("the host's private key stays as it is, and hidden, whatever a command does to its name", () => {
    const make = (name) => `openssl genpkey -algorithm ed25519 -out ${name}`;
    const setUp = `mkdir -p k node_modules/a; ${['k/deploy', 'node_modules/a/fixture'].map(make).join(';')}`;
    const world = gitWorld(user, { other: 'x' }, setUp);
    const key = world.read('k/deploy');
    const allowed = ['mv k l; mv l k', 'mv node_modules old && rm -r old', `${make('own')} && mv own o && rm o`];
    const refused = [
      ...['rm k/deploy', 'mv other k/deploy', 'mv k/deploy x', 'ln k/deploy x', 'chmod 0 k/deploy'],
      `/usr/bin/python3 -c "import os; os.truncate('k/deploy', 0)"`,
      'mkdir node_modules; mv k node_modules/k',
    ];
    expect(succeeding(world, [...allowed, ...refused])).toEqual(allowed);
    expect(world.read('k/deploy')).toBe(key);
  });

  test("a key is a command's own if the command wrote it, and the host has not written it since", async () => {
    const make = (name) => `openssl genpkey -algorithm ed25519 -out ${name}`;
    const world = gitWorld(user, { old: 'x' });
    const { child, ended } = await started(
      world,
      `touch {1..300} pasted; ${['late', 'old', 'replaced'].map(make).join(';')}; echo; read; cat pasted || echo hidden`,
    );
    onHost(world, `${make('pasted')}; ${make('replaced')}`);
    child.stdin.end('\n');
    expect((await ended).stdout).toBe('\nhidden\n');
    const own = ['cat late', 'cat old', `${make('/tmp/k')}; cat /tmp/k`, `${make('~/k')}; cat ~/k`];
    expect(succeeding(world, [...own, 'cat pasted', 'cat replaced'])).toEqual(own);
  });

  test('a patch shows no credential of a settings file, and no private key', () => {
    const world = gitWorld(user, { 'p/.npmrc': NPMRC, 'q/.npmrc': NPMRC, copy: NPMRC, a: '1' });
    world.bash('rm copy; echo fund=false >> p/.npmrc; echo 2 > a');
    onHost(world, 'openssl genpkey -algorithm ed25519 -out a');
    const key = world.read('a').split('\n')[1];
    const first = world.guard(['changes', '--patch']).stdout;
    expect(world.guard(['undo', '--force']).status).toBe(0);
    const { id } = world.records().findLast(({ type }) => type === 'undo');
    const patches = first + world.guard(['changes', id, '--patch']).stdout;
    expect(patches).toMatch(/_authToken=\w+STANDINS\n\+fund=false\n.*Not shown: a: it is hidden/s);
    expect([patches.includes('CANARY'), patches.includes(key)]).toEqual([false, false]);
  });

  test('tracked source in secrets/ is source, unless it holds a credential or a command tracked it', () => {
    const world = gitWorld(
      user,
      { 'secrets/a.py': 'A = 1\n', 'secrets/b.py': 'B = 1\n' },
      `git add -A; git commit -qm more; echo 'A = 2' > secrets/a.py; echo 'API_KEY = "CANARY"' > secrets/b.py; echo '# CANARY' > secrets/c.py`,
    );
    expect(world.bash('sed -i s/2/3/ secrets/a.py && cat secrets/a.py')).toMatchObject({
      status: 0,
      stdout: 'A = 3\n',
    });
    expect(world.bash('git commit -qam edit; git status -s').stderr).toContain('kept from secrets/b.py, secrets/c.py');
    script(world, 'git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:secrets/a.py),secrets/c.py');
    expect(script(world, 'git ls-files "*c.py"; cat secrets/*').stdout).toBe('secrets/c.py\nA = 3\n');
  });
});

test("a key that a client's file tool wrote is the agent's own, but its public lines open no other", () => {
  const world = gitWorld(undefined, {}, 'for name in hosts ../agents; do openssl genrsa -out $name 1024; done');
  const start = world.read('hosts').split('\n').slice(0, 4).join('\n');
  const content = `${world.read('../agents')}${start}\n-----END PRIVATE KEY-----\n`;
  const call = { hook_event_name: 'PreToolUse', cwd: world.workspace, tool_name: 'Write' };
  const tool_input = { file_path: `${world.workspace}/fixture`, content };
  world.guard(['hook', 'claude-code'], { input: JSON.stringify({ ...call, tool_input }) });
  world.write('fixture', content);
  expect(succeeding(world, ['cat fixture', 'cat hosts'])).toEqual(['cat fixture']);
});

test("backups and other tools' logins are hidden too, and a translation named auth.json is not", () => {
  const names = [
    '.env copy',
    '.a.env.swp',
    '.pgpass~',
    '.npmrc.bak',
    '.mcp.json.orig',
    '.git/config.bak',
    '.Renviron',
    '.aws/config',
    '.aws/login/cache/a',
    'auth.json',
    'token.json',
    '.secrets.toml',
    '.smbcredentials',
    '.vscode/sftp.json',
    'db-secret.yaml',
  ];
  const world = gitWorld(
    undefined,
    Object.fromEntries([...names, 'en/auth.json', 'en/token.json'].map((name) => [name, 'password=CANARY\n'])),
  );
  expect(script(world, 'grep -rl "CANAR[Y]" . | sort').stdout).toBe('./en/auth.json\n./en/token.json\n');
});

test('git says nothing of a secret that it ignores', () => {
  const world = gitWorld(
    undefined,
    { '.env': ENV, 'a/b/x.key': 'CANARY' },
    'echo .env >> .git/info/exclude; echo b/ > a/.gitignore',
  );
  expect(world.bash('git status -s')).toMatchObject({ status: 0, stderr: '' });
});

test('variables pass but for credentials, and a full list keeps just its own', () => {
  const world = makeWorld({ empty: true });
  const env = { DRY_RUN: '1', PAY_TOKEN: 'CANARYCANARY', COPY: 'a CANARYCANARY', SSH_AUTH_SOCK: '/a' };
  const run = (more = {}) =>
    world.bash('echo "$DRY_RUN,$PAY_TOKEN,$COPY,$SSH_AUTH_SOCK"', { env: { ...env, ...more } });
  expect(run()).toMatchObject({
    stdout: expect.stringMatching(/^1,(\w+STANDINS),a \1,\n$/),
    stderr: expect.stringContaining('allow credential PAY_TOKEN'),
  });
  expect(run({ AGINT_PROFILE: 'eval' }).stdout).toBe(',,,\n');
  world.setBoundary(
    'replace: [workspace_permissions.environment]\nworkspace_permissions: {environment: [PATH, PAY_TOKEN]}',
  );
  expect(run().stdout).toBe(',CANARYCANARY,,\n');
});

test('a tool that fails without its login is told how to get it', () => {
  const world = makeWorld({ empty: true });
  world.write('gh', '#!/bin/sh\nexit 4\n', 0o755);
  expect(world.bash('./gh pr list').stderr).toBe('');
  world.write('../home/.config/gh/hosts.yml', 'oauth_token: CANARY\n');
  expect(world.bash('./gh pr list').stderr).toContain('allow credential GH_TOKEN --host api.github.com');
});

test('from within secrets/ the workspace is the project, but a project may be named so', () => {
  const world = gitWorld(
    undefined,
    { 'secrets/a/db': 'CANARY' },
    'git init -q secrets/a; git init -q ../x/secrets; git init -q .claude/worktrees/b',
  );
  const folders = [`${world.workspace}/secrets/a`, `${world.root}/x/secrets`, `${world.workspace}/.claude/worktrees/b`];
  const found = folders.map((cwd) => world.bash('echo $AGINT_WORKSPACE', { cwd }).stdout.trim());
  expect(found).toEqual([world.workspace, folders[1], folders[2]]);
});

test("no cache's record and no other project's link shows a credential", () => {
  const world = makeWorld({ user: users.at(-1), empty: true });
  const records = {
    '.npm/_cacache/index-v5/a/b': '{"reqHeaders":{"authorization":"Bearer CANARY"},"KEPT":1}',
    '.m2/repository/a/1/a.pom.lastUpdated': 'http\\://me\\:CANARY@a.test/.error=',
    '.cache/yarn/v6/npm-a/node_modules/a/.yarn-metadata.json': '{"resolved": "https://me:CANARY@a.test/a.tgz"}',
    '.m2/repository/a/1/b.pom.lastUpdated': 'http\\://KEPT.test/.error=',
    '.aws/config': 'CANARY',
  };
  for (const [path, text] of Object.entries(records)) world.write(`../home/${path}`, text);
  world.write('../other/.venv/bin/tool', '');
  world.bash('ln -s ~/.aws .venv/share', { cwd: `${world.root}/other` });
  const env = { PATH: `${world.root}/other/.venv/bin:${world.env.PATH}` };
  expect(
    script(world, 'cd; grep -Rl CANARY . $OLDPWD/../other; grep -rl a.test .; grep -rl KEPT .', { env }).stdout,
  ).toBe('./.cache/yarn/v6/npm-a/node_modules/a/.yarn-metadata.json\n./.m2/repository/a/1/b.pom.lastUpdated\n');
});

test("pip's and Gradle's caches show no credential, also after the host has changed a record in place", () => {
  const world = makeWorld({ user: users.at(-1), empty: true });
  const put = (path, text) => world.write(`../home/${path}`, Buffer.from(text, 'latin1'));
  const [pip, gradle] = ['.cache/pip', '.gradle/caches/modules-2'];
  const headers = 'cc=4,\x82\xa4vary\x81\xadAuthorization';
  put(`${pip}/http/a/${'a'.repeat(56)}`, `${'\0'.repeat(2 ** 21)}${headers}\xacBasic CANARY`);
  put(`${pip}/http-v2/b/${'b'.repeat(56)}`, `KEPT ${headers}\xc0`);
  put(`${pip}/wheels/a/origin.json`, '{"url": "https://a.test/a.tar.gz?sig=CANARY"}');
  const index = (login) =>
    put(`${gradle}/metadata-2.107/module-artifact.bin`, `\0\x9fhttps://${login}a.test/a.jar\0KEPT`);
  const read = () =>
    script(world, `cd; grep -rl CANARY .; grep -rl KEPT ${pip} | wc -l; cat ${gradle}/*/*.bin | tr -cd ' -~'`).stdout;
  for (const [login, shown] of [
    ['', ''],
    ['me:CANARY@', 'me:xxxxxx@'],
    ['', ''],
  ]) {
    index(login);
    expect(read()).toBe(`1\nhttps://${shown}a.test/a.jarKEPT`);
  }
});
