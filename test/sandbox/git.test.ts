import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { privateDirs } from '../../src/boundary/private-dirs.js';
import { makeWorld, users } from '../support/world.js';
import { onHost, script, succeeding } from './support.js';

function expectSuccess({ status, stderr }) {
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
}

describe.each(users)('as $name', (user) => {
  test("add stages only the command's own file, and commit has the user's name", () => {
    const world = makeWorld({ user });
    world.write(
      join(world.home, '.gitconfig'),
      '[user]\r\n\tname = Test\r\n[includeIf "gitdir:work/"]\n\tpath = .job\n',
    );
    world.write(join(world.home, '.job'), '[user] email = "job@example.com" ; mine\n[http]\nextraHeader = CANARY\n');
    world.write(join(world.home, '.config/git/ignore'), '*.swp\n');
    for (const path of ['.env.local', 'sp ace/[x].pem', 'a.swp']) world.write(path, 'CANARY');
    const { stdout } = world.bash(
      'touch new; git add -A; git status --short; git commit -qm x; git log -1 --format="%an %ae"; git config -l | grep CANARY',
    );
    expect(stdout).toBe('A  new\nTest job@example.com\n');
  });

  test.each([
    ['just committed', ''],
    ['changed on the host since', 'echo MORE-CANARY >> .env'],
    ['in a version 4 index', 'git update-index --index-version 4'],
  ])('tracked secrets, %s, stay as they are through everyday git', (_, after) => {
    const world = makeWorld({ user });
    onHost(world, `ln -s db.txt secrets/link; git add -f .env secrets certs; git commit -qm secrets; ${after}`);
    const state = () => onHost(world, 'git ls-tree -r HEAD .env secrets certs; cat .env; git status --short .env');
    const before = state();
    const result = world.bash(
      `set -e; git status --short; echo a >> README.md; git stash -qu; git stash pop -q; git add -A; git commit -qam one
      git reset -q --hard; git checkout -q -- .; git checkout -q HEAD~; git checkout -q main; git diff; git status --short`,
    );
    expect(result).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/^agint-bash: note: Git was kept from [^\n]*\n$/),
    });
    expect(result.stdout).toBe('');
    expect(state()).toBe(before);
  });

  test('a linked worktree can commit, but not change the main one', () => {
    const world = makeWorld({ user });
    onHost(world, 'git worktree add -q ../linked');
    const linked = { cwd: join(world.root, 'linked') };
    const common = join(world.workspace, '.git');
    const controls = ['git commit --allow-empty -m x', 'echo a >> README.md; git stash'];
    const attempts = [
      ...['.git', ...['HEAD', 'worktrees/linked/commondir'].map((name) => `${common}/${name}`)].map(
        (path) => `echo >> ${path}`,
      ),
      `echo >> ${world.workspace}/README.md`,
    ];
    const inside = { ...world, bash: (command) => world.bash(command, linked), workspace: linked.cwd };
    inside.write = (name, text) => world.write(join(linked.cwd, name), text);
    expect(succeeding(inside, [...controls, ...attempts])).toEqual(controls);
    expect(onHost(world, 'git log -1 --format=%s linked')).toBe('x\n');
    world.bash(
      `git config core.pager planted; git config user.name Linked; echo planted > ${common}/hooks/new`,
      linked,
    );
    expect(onHost(world, 'grep -rl planted .git || true; git config user.name')).toBe('Linked\n');
  });
});

test('a forged .git file makes nothing visible or writable', () => {
  const world = makeWorld({ empty: true });
  onHost(world, 'git init -q ../victim; cd ../victim; git commit -q --allow-empty -m x; git worktree add -q ../theirs');
  const victim = join(world.root, 'victim/.git');
  world.write('fake/worktrees/w/commondir', victim);
  world.write('fake/worktrees/w/gitdir', join(world.workspace, '.git'));
  for (const target of [victim, `${victim}/worktrees/theirs`, 'fake/worktrees/w']) {
    world.write('.git', `gitdir: ${target}\n`);
    expect(succeeding(world, ['touch own', `cat ${victim}/HEAD`, `touch ${victim}/new`])).toEqual(['touch own']);
  }
});

test("the host's hooks stay as they are wherever a symlink or core.hooksPath puts them", () => {
  const world = makeWorld();
  onHost(
    world,
    'rm -r .git/hooks; mkdir linked named; ln -s ../linked .git/hooks; git config core.hooksPath named; touch lint; ln -s ../lint linked/pre-push',
  );
  const drafted = ['touch linked/pre-commit', 'touch named/pre-commit', 'echo >> lint'];
  expect(succeeding(world, [...drafted, 'rm .git/hooks', 'mv linked x', 'mv named x'])).toEqual(drafted);
  expect(onHost(world, 'ls linked named; cat lint')).toBe('linked:\npre-push\n\nnamed:\n');
});

test('repositories can be made, configured, moved and removed, but not armed', () => {
  const world = makeWorld({ empty: true });
  onHost(world, 'git init -q old; git -C old config alias.st status; echo mine > old/.git/hooks/post-merge');
  script(
    world,
    `git init -q; git init -q sub; git init -q --separate-git-dir apart split; mv old kept
    for repository in . sub split kept; do (
      cd $repository; git remote add origin https://example.com/a; git config core.fsmonitor planted
      echo planted > "$(git rev-parse --git-dir)/hooks/pre-commit"
    ) done`,
  );
  expect(onHost(world, 'grep -rl planted . --exclude=".job-*" || true')).toBe('');
  expect(onHost(world, 'for r in . sub split kept; do git -C $r remote; done')).toBe('origin\n'.repeat(4));
  expect(onHost(world, 'git -C kept config alias.st; cat kept/.git/hooks/post-merge')).toBe('status\nmine\n');
  expectSuccess(script(world, 'git -C sub config user.name Other && rm -rf sub kept'));
});

test.each(users)('as $name, neither permissions nor an odd place keep a repository armed', (user) => {
  const world = makeWorld({ user });
  const { tmp } = privateDirs({ stateDir: world.stateDir, workspace: world.workspace });
  script(
    world,
    `arm() { git -C $1 config core.fsmonitor planted; }
    git init -q --bare /tmp/away; arm /tmp/away; mkdir pointing; echo gitdir: ${tmp}/away > pointing/.git
    git init -q locked; arm locked; echo planted > locked/.git/hooks/pre-push; chmod 100 locked/.git/hooks; chmod 500 locked/.git
    git init -q dark/inner; arm dark/inner; chmod 100 dark
    git init -q --bare /tmp/bare; arm /tmp/bare; cp -r /tmp/bare/* .
    mkdir .codex .claude; echo planted | tee .codex/config.toml .claude/settings.json; chmod 500 .codex .claude`,
  );
  // The folder's own `config` counts for nothing, since the folder could not be completed.
  expect(onHost(world, 'chmod -R u+rwX .; grep -rl planted . --exclude=".job-*" --exclude=config || true')).toBe('');
  const places = ['-C .', '--git-dir=.', '-C pointing', '-C locked', '-C dark/inner'];
  expect(onHost(world, places.map((place) => `git ${place} config core.fsmonitor || true`).join('; '))).toBe('');
  expect(['config', 'locked/.git/config', 'dark/inner/.git/config'].every(world.exists)).toBe(true);
});

test('a submodule works, as part of the workspace and as the workspace, and cannot be armed', () => {
  const world = makeWorld();
  onHost(world, 'git clone -q . ../origin; git -c protocol.file.allow=always submodule -q add ../origin lib');
  const arm = 'git commit -q --allow-empty -m x && echo committed; git config core.fsmonitor planted';
  expect(script(world, `cd lib; ${arm}`).stdout).toBe('committed\n');
  expect(world.bash(arm, { cwd: join(world.workspace, 'lib') }).stdout).toBe('committed\n');
  expect(world.read('.git/modules/lib/config')).not.toContain('planted');
  expect(onHost(world, 'git -C lib log --format=%s -2')).toBe('x\nx\n');
});
