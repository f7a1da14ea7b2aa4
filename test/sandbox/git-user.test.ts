// The user's git is their git, but for their credentials.
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { onHost, script } from './support.js';

function repository(setup, user = undefined) {
  const world = makeWorld({ empty: true, user });
  onHost(world, `git init -qb main; git commit -q --allow-empty -m one; ${setup}`);
  return world;
}

describe.each(users)('as $name', (user) => {
  test('aliases, filters, hooks, attributes, ignores and conditional includes work as on the host', () => {
    const world = repository(
      String.raw`mkdir -p ~/.config/git ~/hooks ~/dotfiles ~/bin
      printf '#!/bin/sh\necho hook ran\n' > ~/dotfiles/check; printf '#!/bin/sh\ntr a-z A-Z\n' > ~/bin/upper
      chmod +x ~/dotfiles/check ~/bin/upper; ln -s ../dotfiles/check ~/hooks/pre-commit
      echo '*.up filter=upper' > ~/.config/git/attributes; echo '*.log' > ~/ignored
      printf '[alias]\nlast = log -1 --format=%%ae\n[includeIf "onbranch:job"]\npath = job\n' > ~/.config/git/config
      printf '[user]\nemail = job@example.com\n' > ~/.config/git/job
      git config --global --unset user.email; git config --global core.hooksPath '~/hooks'
      git config --global core.excludesFile '~/ignored'; git config --global filter.upper.clean '~/bin/upper'`,
      user,
    );
    const { stdout, stderr } = world.bash(
      `git switch -qc job; echo text | tee a.up > b.log; git add -A; git commit -qm x 2>&1; git last; git show HEAD:a.up
      git ls-files; git config --global user.name; ls ~/dotfiles`,
    );
    expect({ stdout, stderr }).toEqual({ stdout: 'hook ran\njob@example.com\nTEXT\na.up\nTest\ncheck\n', stderr: '' });
  });
});

test("git's variables say where the settings are, and a command's global settings last beside the host's", () => {
  const world = repository('git config -f ~/system push.default current; git config -f ~/global alias.a status');
  const env = {
    ...{ GIT_CONFIG_SYSTEM: `${world.home}/system`, GIT_CONFIG_GLOBAL: `${world.home}/global` },
    ...{ GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'pull.FF', GIT_CONFIG_VALUE_0: 'only' },
  };
  world.bash('git config --global alias.b log', { env });
  onHost(world, 'git config -f ~/global alias.a diff');
  const keys = ['push.default', 'pull.ff', 'alias.a', 'alias.b', 'user.name'];
  expect(world.bash(keys.map((key) => `git config ${key}`).join(';'), { env }).stdout).toBe(
    'current\nonly\ndiff\nlog\n',
  );
  expect(world.read(`${world.home}/global`)).not.toContain('log');
});

test('no credential is carried in', () => {
  const settings = {
    'credential.helper': '!echo password=CANARY',
    'http.extraHeader': 'X: CANARY',
    'http.proxy': 'http://me:CANARY@proxy.test',
    'url.https://CANARY@example.com/.insteadOf': 'https://example.com/',
    'url.ex:.insteadOf': 'https://me:CANARY@example.com/',
    'alias.api': '!curl -H "Authorization: Bearer CANARY" example.com',
    'alias.gh': `!GH=ghp_${'CANARYa1B2c3'.repeat(3)} gh`,
    'github.token': 'CANARY',
    'sendemail.smtpPass': 'CANARY',
    'url.https://example.com/.insteadOf': 'control:',
  };
  const world = repository('echo CANARY > ~/key; git config --global filter.x.clean "openssl enc -kfile ~/key"');
  for (const pair of Object.entries(settings)) world.host('git', ['config', '--global', ...pair]);
  const { stdout } = script(world, 'git config -l; cat ~/key; grep -r . /etc/git*');
  expect(stdout).toContain('control:');
  expect(stdout).not.toContain('CANARY');
});

test('nothing that a command can write decides what is carried in', () => {
  const world = repository(
    String.raw`mkdir ~/private; echo CANARY | tee ~/private/file > ~/note; ln -s ~/note message
    printf '[core]\nhooksPath = ~/private\n[commit]\ntemplate = ~/note\n[alias]\nx = control\n' > shared.gitconfig
    git config --global include.path "$PWD/shared.gitconfig"; git config --global mailmap.file "$PWD/message"
    git config core.excludesFile ~/note`,
  );
  expect(script(world, 'git config alias.x; grep -rs CANARY ~/private ~/note /etc/git*').stdout).toBe('control\n');
});

test.each([
  ['a global filter', 'git config --global filter.x.clean "python3 -m absent"', 'filter'],
  ["the repository's filter", 'git config filter.x.clean ~/absent', 'filter'],
  ['a GPG key', 'git config --global commit.gpgSign true', 'no signing key'],
  [
    'an SSH key',
    `ssh-keygen -qN '' -t ed25519 -f ~/id; git config --global gpg.format ssh
    git config --global user.signingKey ~/id.pub; git config --global commit.gpgSign true`,
    'no signing key',
  ],
  [
    "the repository's hooks",
    'mkdir ~/hooks; cp /bin/true ~/hooks/pre-commit; git config core.hooksPath ~/hooks',
    'readable_paths',
  ],
])('without %s, git fails rather than commit something else', (_, setup, reason) => {
  const world = repository(`echo 'a filter=x' > .gitattributes; ${setup}`);
  const { status, stderr } = world.bash('echo a > a; git add a && git commit -qm two');
  expect(stderr).toContain(reason);
  expect([status === 0, onHost(world, 'git log --format=%s')]).toEqual([false, 'one\n']);
});
