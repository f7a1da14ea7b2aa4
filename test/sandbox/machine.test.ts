// The developer's own tools, settings and caches, inside the sandbox.
import { describe, expect, test } from 'vitest';
import { standInFor } from '../../src/tokens/stand-in.js';
import { makeWorld, users } from '../support/world.js';
import { onHost, script, succeeding } from './support.js';

const PUT = `put() { mkdir -p "$(dirname "$1")"; printf '%b\\n' "$2" > "$1"; chmod +x "$1"; }; cd ~`;

const SETTINGS = {
  '.npmrc':
    '\\xef\\xbb\\xbfignore-scripts=true\\r\\n@a:registry=https://me:CANARY@KEPT.test/\\n//x.test/:_authToken=CANARY\\n_auth=CANARY',
  '.yarnrc': 'registry "https://KEPT.test"\\n"//x.test/:_authToken" CANARY',
  '.yarnrc.yml':
    'npmAuthToken: CANARY\\nnpmScopes: {a: {npmRegistryServer: "https://KEPT.test", npmAuthToken: CANARY}}',
  '.config/pip/pip.conf':
    '[global]\\nextra-index-url =\\n  https://me:CANARY@KEPT.test/?key=CANARY\\nproxy =\\n  http://CANARY.test',
  '.cargo/config.toml': '[registries.a]\\nindex = "https://KEPT.test"\\ntoken = "CANARY"\\n[env]\\nA = "CANARY"',
  '.m2/settings.xml':
    '<settings><servers><server><password>CANARY</password></server></servers><mirrors><mirror><url>https://KEPT.test</url></mirror></mirrors><profiles><profile><properties><a.pass>CANARY</a.pass></properties></profile></profiles></settings>',
  '.gradle/gradle.properties': 'org.gradle.console=KEPT\\nsigning.password=CANARY',
  '.config/go/env': 'GOPROXY=https://me:CANARY@KEPT.test,direct\\nGOAUTH=CANARY',
};
const CREDENTIAL_FILES = [
  ...[
    '.cargo/credentials.toml',
    '.cargo/git/db/a/config',
    '.pypirc',
    '.netrc',
    '.m2/settings-security.xml',
    '.condarc',
  ],
  ...[
    '.gradle/init.gradle',
    'go/pkg/mod/cache/vcs/a/config',
    '.local/share/keyrings/a',
    'prefix/etc/other',
    'miniconda3/.condarc',
    '.local/share/uv/credentials/credentials.toml',
    '.config/pnpm/auth.ini',
    '.gem/credentials',
    '.bunfig.toml',
    'app/notes',
  ],
];

/** In trees that are shown whole, or that only a copy comes from. */
const INSTALLED = {
  '.nvm/versions/node/v24.0.0/etc/npmrc': SETTINGS['.npmrc'],
  'prefix/etc/npmrc': SETTINGS['.npmrc'],
  '.pyenv/versions/3.13.0/pip.conf': SETTINGS['.config/pip/pip.conf'],
  '.sdkman/candidates/maven/3.9.9/conf/settings.xml': SETTINGS['.m2/settings.xml'],
};

describe.each(users)('as $name', (user) => {
  test('programs on PATH run with what they need, and an install into their prefix stays private', () => {
    const world = makeWorld({ user, empty: true });
    onHost(
      world,
      `${PUT}; put prefix/lib/node_modules/a/cli '#!/bin/sh\\ncat "$(dirname "$(realpath "$0")")/../b/text"'; put prefix/lib/node_modules/b/text linked
      mkdir prefix/bin; ln -s ../lib/node_modules/a/cli prefix/bin/linked; put versions/2/bin/tac '#!/bin/sh\\necho newer'; ln -s versions/2 current`,
    );
    const env = { PATH: `${world.home}/prefix/bin:${world.home}/current/bin:${world.env.PATH}` };
    const installed = world.bash('linked; tac; cp /bin/true ~/prefix/bin/new; mkdir ~/prefix/lib/node_modules/c', {
      env,
    });
    expect(installed).toMatchObject({ status: 0, stdout: 'linked\nnewer\n' });
    expect(installed.stderr).toMatch(
      /^agint-bash: note: ~\/prefix\/bin\/new went into the sandbox's private home.*\n$/,
    );
    expect([world.bash('new', { env }).status, world.exists('../home/prefix/bin/new')]).toEqual([0, false]);
  });

  test('settings and caches are carried in, and a search of all that is visible finds no credential', () => {
    const world = makeWorld({ user, empty: true });
    const files = [
      ...Object.entries({ ...SETTINGS, ...INSTALLED }),
      ...CREDENTIAL_FILES.map((path) => [path, 'CANARY']),
    ];
    files.push(['.npm/_cacache/index-v5/a/b', '{"url":"https://me:CANARY@x.test/a"}']);
    const open = ['.cargo/bin/a', '.local/bin/a', 'prefix/bin/a', 'app/tool', '.m2/repository/a.jar'];
    onHost(
      world,
      `${PUT}; ${[...files, ...open.map((path) => [path, 'cached'])].map(([path, text]) => `put ${path} '${text}'`).join('\n')}; ln -s ~/app/tool .local/bin/`,
    );
    const env = {
      PATH: `${['.cargo/bin', '.local/bin', 'prefix/bin', ''].map((path) => `${world.home}/${path}`).join(':')}:${world.env.PATH}`,
      npm_config_registry: 'https://me:CANARY@KEPT.test/',
      npm_config__auth: 'CANARY',
    };
    const search = (word) =>
      script(world, `cd; env | grep ${word}; grep -rl ${word} . /etc/agint | cut -c3- | sort`, { env }).stdout;
    expect(search('CANARY')).toBe('');
    expect(search('KEPT').trim().split('\n').sort()).toEqual(
      [
        ...Object.keys({ ...SETTINGS, ...INSTALLED }),
        `npm_config_registry=https://me:${standInFor('npm_config_registry', 'CANARY')}@KEPT.test/`,
      ].sort(),
    );
    expect(
      world.bash('cd; cat .m2/repository/a.jar .local/bin/tool; head -1 .npmrc; echo new > .m2/repository/a.jar', {
        env,
      }).stdout,
    ).toBe('cached\ncached\nignore-scripts=true\n');
    expect([world.bash('cat ~/.m2/repository/a.jar').stdout, world.read('../home/.m2/repository/a.jar')]).toEqual([
      'new\n',
      'cached\n',
    ]);
    const reading = JSON.stringify({
      tool: 'Read',
      input: { file_path: `${world.home}/.nvm/versions/node/v24.0.0/etc/npmrc` },
    });
    expect(world.guard(['check', '--batch'], { input: `${reading}\n` }).stdout).toContain('may hold credentials');
    // No other name leads to the file beneath the copy, in this command or the next.
    script(world, 'cd ~/.nvm/versions/node; ln v24.0.0/etc/npmrc a; mv v24.0.0/etc b; mv v24.0.0 c', { env });
    expect(search('CANARY')).toBe('');
  });

  test("a version manager's folder takes an install, and a script brings its interpreter and data", () => {
    const world = makeWorld({ user, empty: true });
    onHost(
      world,
      `${PUT}; put .nvm/versions/node/v1/bin/a ''; put pnpm/b ''; put tools/share/text data; put python/lib/text library
      put python/bin/python '#!/bin/sh\ncat ~/python/lib/text ~/tools/share/text'; put venv/pyvenv.cfg ''; mkdir venv/bin
      ln -s ~/python/bin/python venv/bin/; put tools/bin/tool "#!$HOME/venv/bin/python"`,
    );
    const env = { PATH: `${world.home}/tools/bin:${world.home}/pnpm:${world.env.PATH}` };
    const added = ['.nvm/versions/node/v1/bin/new', 'pnpm/new'];
    expect(world.bash(`tool; cd; touch ${added.join(' ')}`, { env })).toMatchObject({
      status: 0,
      stdout: 'library\ndata\n',
    });
    expect(added.filter((path) => world.exists(`../home/${path}`))).toEqual([]);
  });

  test('with debugging, a command can trace its own processes and never ours', () => {
    const world = makeWorld({ user, empty: true });
    const tries = ['strace -o /dev/null true', 'timeout 5 strace -p 1; [ $? = 124 ]'];
    expect(succeeding(world, ['true', ...tries])).toEqual(['true']);
    world.setBoundary('workspace_permissions: {debugging: true}');
    expect(succeeding(world, tries)).toEqual([tries[0]]);
    const opens = ['/proc/self/mem', '/proc/1/mem', '/proc/sys/kernel/hostname'].map((path) => `: <> ${path}`);
    expect(succeeding(world, opens)).toEqual(user.name === 'root' ? [] : [opens[0]]);
  });
});

test('nothing that a command can write decides what is shown or carried in', () => {
  const world = makeWorld({ empty: true });
  onHost(
    world,
    `mkdir -p .venv/bin; ln -s ~/private/bin/tool .venv/bin/; ln -s ~/private/bin linked; echo ignore-scripts=CANARY > npmrc; ln -s $PWD/npmrc ~/.npmrc
    ${PUT}; put private/bin/tool CANARY; put tools/bin/a control`,
  );
  const env = {
    PATH: `${world.workspace}/.venv/bin:${world.workspace}/linked:${world.home}/tools/bin:${world.env.PATH}`,
  };
  const control = 'cat ~/tools/bin/a';
  expect(succeeding(world, [control, 'cat ~/private/bin/tool', 'cat ~/.npmrc'], { env })).toEqual([control]);
});

test("a command's own change to a setting lasts until the user's changes, and a broken file is named", () => {
  const world = makeWorld({ empty: true });
  onHost(world, `${PUT}; put .npmrc fund=false`);
  world.bash('echo audit=false >> ~/.npmrc');
  expect(world.bash('cat ~/.npmrc').stdout).toBe('fund=false\naudit=false\n');
  onHost(world, `${PUT}; put .npmrc fund=true; put .cargo/config.toml 'token = "CANARY'`);
  const stderr = 'agint-bash: note: The settings of ~/.cargo/config.toml are not in force here: it is not valid TOML\n';
  expect(world.bash('cat ~/.npmrc')).toMatchObject({ stdout: 'fund=true\n', stderr });
});

test("a record that npm's cache gains later is hidden if its URL has a token, and can be written", () => {
  const world = makeWorld({ empty: true });
  const add = (name, url) =>
    onHost(world, `${PUT}; cd .npm; put _cacache/tmp/${name} ''; put _cacache/index-v5/${name} ${url}`);
  const records = () => world.bash('cd ~/.npm/_cacache/index-v5; echo own >> b; cat *').stdout;
  onHost(world, 'mkdir ~/.npm');
  add('a', 'https://x.test/@scope/a');
  expect(world.bash('cat ~/.npm/_cacache/index-v5/*').stdout).toBe('https://x.test/@scope/a\n');
  add('b', 'https://x.test/b?token=CANARY');
  expect(records()).toBe('https://x.test/@scope/a\nown\n');
});

test('settings and caches that the user has moved are at their usual places', () => {
  const world = makeWorld({ empty: true });
  onHost(
    world,
    `${PUT}; put cargo/config.toml 'alias = {a = "b"}'; put cargo/registry/a cached; put cargo/credentials.toml CANARY`,
  );
  const env = { CARGO_HOME: `${world.home}/cargo` };
  const tries = ['grep alias ~/.cargo/config.toml', 'grep cached ~/.cargo/registry/a'];
  expect(succeeding(world, [...tries, 'grep -r CANARY ~'], { env })).toEqual(tries);
});

test('AddressSanitizer works, and finds leaks with debugging', () => {
  const world = makeWorld({ empty: true });
  world.write('leak.c', '#include <stdlib.h>\nint main() { return !malloc(9); }');
  const built = world.bash('cc -fsanitize=address leak.c -o leak && ./leak');
  expect(built).toMatchObject({ status: 0, stderr: expect.stringContaining('workspace_permissions.debugging') });
  world.setBoundary('workspace_permissions: {debugging: true}');
  expect(world.bash('./leak').stderr).toContain('detected memory leaks');
});

test("the system's public facts are there, with the files and devices that the operator names", () => {
  const world = makeWorld({ empty: true });
  const [facts, named] = [
    ['lscpu | grep "^CPU(s)"', 'dpkg -s bash'],
    ['cat /etc/bash.bashrc', 'test -c /dev/fuse'],
  ];
  expect(succeeding(world, [...facts, ...named, 'ls /sys/class'])).toEqual(facts);
  world.setBoundary('workspace_permissions: {etc_paths: [/etc/bash.bashrc], devices: [/dev/fuse]}');
  expect(succeeding(world, named)).toEqual(world.exists('/dev/fuse') ? named : named.slice(0, 1));
  expect(world.bash('cat /etc/bash.bashrc').status).toBe(126);
  for (const setting of ['etc_paths: [/etc/shadow]', 'devices: [/dev/tty]']) {
    world.setBoundary(`workspace_permissions: {${setting}}`);
    expect([setting, world.bash('true').status]).toEqual([setting, 125]);
  }
});

test('doctor names a program that resolves differently inside', () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {path_programs: false}' });
  onHost(world, `${PUT}; put tools/bin/cat '#!/bin/sh'`);
  const { stdout } = world.guard(['doctor'], { env: { PATH: `${world.home}/tools/bin:${world.env.PATH}` } });
  expect(stdout).toContain(`cat (${world.home}/tools/bin/cat) is /usr/bin/cat`);
});
