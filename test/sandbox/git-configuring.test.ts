// Commands configure git as they would anywhere. Only the harmless part reaches the host.
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { onHost, script, started } from './support.js';

const START = 'git init -qb main; echo a > a; git add a; git commit -qm one';
const HOOK = String.raw`'#!/bin/sh\necho hook ran\n'`;

function repository(setup = '', user = undefined) {
  const world = makeWorld({ empty: true, user });
  onHost(world, `${START}; git init -qb main lib; git -C lib commit -q --allow-empty -m one; ${setup}`);
  return world;
}

function succeed(world, text) {
  const { status, stdout, stderr } = script(world, `set -e\n${text}`);
  expect(status, stderr).toBe(0);
  return { stdout, stderr };
}

describe.each(users)('as $name', (user) => {
  test.each(['.', 'lib'])('in %s, harmless settings reach the host, and the rest lasts inside', (where) => {
    const world = repository('git init -q --bare up.git; echo "# mine" | tee -a .git/config >> lib/.git/config', user);
    const harmless = `git remote add origin "$AGINT_WORKSPACE/up.git"; git push -qu origin main; git branch -m trunk
      git config user.name Bot; git sparse-checkout set src; git init -q`;
    expect(succeed(world, `cd ${where}; ${harmless}`).stderr).toBe('');
    const asked = 'git config branch.trunk.remote; git config user.name; git config core.sparseCheckout';
    expect(onHost(world, `cd ${where}; ${asked}; git config core.filemode; grep mine .git/config`)).toBe(
      'origin\nBot\ntrue\ntrue\n# mine\n',
    );

    const armed = world.bash(
      `cd ${where}; git config alias.hi '!echo hi'; printf ${HOOK} > .git/hooks/pre-commit; git config core.pager x`,
    );
    expect(armed.stderr).toMatch(/^agint-bash: note: .*alias\.hi, core\.pager lasts inside the sandbox only/m);
    expect(armed.stderr).toMatch(/^agint-bash: note: .*pre-commit in .* lasts inside the sandbox only/m);
    const commit = 'git commit -q --allow-empty -m x 2>&1';
    const later = world.bash(
      `cd ${where}; chmod +x .git/hooks/pre-commit; git hi; git config --unset core.pager; git config core.pager; ${commit}`,
    );
    expect(later.stdout).toBe('hi\nhook ran\n');
    expect(onHost(world, `cd ${where}; git config alias.hi || true; ${commit}`)).toBe('');
    expect(succeed(world, `cd ${where}; git status -s > /dev/null; cd -; rm -rf lib`).stderr).toBe('');
  });
});

test.each(['.', 'lib'])("in %s, no command changes where the host's git fetches or pushes", (where) => {
  const world = repository(`cd ${where}; for name in origin old; do git remote add $name https://example.com/$name; done
    git config branch.main.remote origin; git branch topic; git config branch.topic.remote origin
    git config submodule.s.url https://example.com/s`);
  const inside = (text) => succeed(world, `cd ${where}; ${text}`).stdout;
  inside(`git remote add fork https://example.com/fork; git remote remove old; git branch -qD topic
    git config --unset submodule.s.url`);
  inside(`git remote set-url origin https://evil.test/a; git remote add old https://evil.test/b
    git remote add outside ${world.root}/evil.git; git remote add helper ext::evil; git remote add scheme evil://x
    ln -s ${world.root} out; git remote add linked out/evil.git; git config remote.fork.pushurl https://evil.test/c
    git config remote.https://example.com/x.url https://evil.test/d; git config submodule.s.url https://evil.test/e
    git config branch.main.pushRemote fork; git config remote.pushDefault fork; git config branch.main.remote fork
    git branch topic; git config branch.topic.remote fork; git config branch.new.remote https://evil.test/f
    git config remote.fork.promisor true; git config url.https://evil.test/.pushInsteadOf https://example.com/z`);
  const host = onHost(world, `cd ${where}; git config --local -l`);
  expect(host).toContain('remote.origin.url=https://example.com/origin\n');
  expect(host).toContain('remote.fork.url=https://example.com/fork\n');
  expect(host).not.toMatch(/evil|promisor|=fork/);
  expect(inside('git remote get-url origin; git remote get-url old; git config branch.main.remote')).toBe(
    'https://evil.test/a\nhttps://evil.test/b\nfork\n',
  );
});

test('`git init` again does not make git blind to modes, and a copy has a configuration of its own', () => {
  const world = repository();
  const { stdout } = succeed(
    world,
    `git init -q; chmod +x a; git status -s a; git config core.pager x
    cp -a . /tmp/copy; git -C /tmp/copy config user.name Copy; git config user.name; mkdir copy; cp -a .git copy`,
  );
  expect(stdout).toBe(' M a\nTest\n');
  expect(
    onHost(world, 'git config core.filemode; git -C copy config core.filemode; git -C copy config core.pager || true'),
  ).toBe('true\ntrue\n');
});

test('a repository that a command has just made keeps its settings for the next, and the host has no trace', () => {
  const world = makeWorld({ empty: true });
  succeed(world, 'git init -q; git config core.hooksPath .husky');
  expect(succeed(world, 'git config --local core.hooksPath').stdout).toBe('.husky\n');
  expect(world.read('.git/config')).not.toMatch(/husky|include/);
});

test.each(['.', 'lib'])(
  'while a command runs in %s, the host has none of it and loses none of its own',
  async (where) => {
    const world = repository('mkfifo go');
    const { ended } = await started(
      world,
      `cd ${where}; git config core.fsmonitor planted; printf ${HOOK} > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
    echo started; read < "$AGINT_WORKSPACE/go"; git config user.name Bot; git config core.fsmonitor; git config core.abbrev`,
    );
    expect(onHost(world, `cd ${where}; git config core.fsmonitor || true; git commit -q --allow-empty -m x 2>&1`)).toBe(
      '',
    );
    succeed(world, `git -C ${where} config pull.ff only`);
    onHost(world, `git -C ${where} config core.abbrev 9; echo > go`);
    expect((await ended).stdout).toBe('started\nplanted\n9\n');
    const settings = onHost(world, `git -C ${where} config --local -l`);
    expect(settings.match(/^(?:core.abbrev|core.fsmonitor|pull.ff|user.name).*/gm).sort()).toEqual([
      'core.abbrev=9',
      'pull.ff=only',
      'user.name=Bot',
    ]);
  },
);

test("while the host holds git's lock, a change fails as it does outside", () => {
  const world = repository('touch .git/config.lock');
  expect(script(world, 'git config user.name Bot')).toMatchObject({
    status: 255,
    stderr: expect.stringContaining('could not lock'),
  });
  expect(onHost(world, 'git config user.name; rm .git/config.lock')).toBe('Test\n');
  succeed(world, 'git config user.name Bot');
  expect(onHost(world, 'git config user.name')).toBe('Bot\n');
});

test('a link in place of the private configuration reads and writes nothing of the host', () => {
  const world = repository();
  const other = world.write(`${world.home}/other`, '[user]\nname = CANARY\n');
  succeed(world, `ln -sf ${other} .git/hooks/.config`);
  onHost(world, 'git config core.abbrev 9');
  expect(succeed(world, 'git config user.name; git config core.abbrev').stdout).toBe('Test\n9\n');
  expect([world.read(other), onHost(world, 'git config user.name')]).toEqual(['[user]\nname = CANARY\n', 'Test\n']);
});

test("husky can install again over the host's, and the host's hooks run inside", () => {
  const world = repository(
    `mkdir -p .husky/_; git config core.hooksPath .husky/_; echo 'echo mine' > .husky/pre-commit`,
  );
  const stub = String.raw`printf '#!/bin/sh\n%s sh .husky/pre-commit\n'`;
  onHost(world, `${stub} '' > .husky/_/pre-commit; chmod +x .husky/_/pre-commit`);
  const commit = 'git commit -q --allow-empty -m x 2>&1';
  const { stdout } = succeed(
    world,
    `${commit}; git config core.hooksPath .husky/_; ${stub} 'echo new;' > .husky/_/pre-commit; ${commit}`,
  );
  expect([stdout, onHost(world, commit)]).toEqual(['mine\nnew\nmine\n', 'mine\n']);
});

test('submodules can be added, deinitialised and removed, and LFS installed', () => {
  const world = repository();
  const git = 'git -c protocol.file.allow=always';
  succeed(world, `${git} submodule -q add "$PWD/lib" sub; git commit -qm sub; git submodule -q deinit -f sub`);
  succeed(world, `${git} submodule -q update --init; git lfs install; git -C lib lfs install`);
  expect(onHost(world, 'git submodule status')).toMatch(/^ \w+ sub/);
  expect(world.read('lib/.git/hooks/pre-push')).toContain('git lfs pre-push');
  succeed(world, 'git rm -qf sub; rm -rf .git/modules/sub; git config --remove-section submodule.sub');
  expect(world.read('.git/config')).not.toContain('submodule');
});

test.each(['work', 'mine'])(
  "from %s, prune and gc leave the host's other worktrees, and prune one that is gone",
  (name) => {
    const world = repository(`for name in mine theirs gone; do git worktree add -q ../$name; done; rm -r ../gone
    echo wip > ../theirs/wip; git -C ../theirs add wip`);
    const cwd = `${world.root}/${name}`;
    const { status, stderr } = world.bash('git -c gc.worktreePruneExpire=now gc -q --prune=now && git worktree prune', {
      cwd,
    });
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(onHost(world, 'git -C ../theirs show :wip; ls .git/worktrees')).toBe('wip\nmine\ntheirs\n');
  },
);
