// Random everyday git, through agint-bash in one repository and through plain bash in its twin.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { agintBash, makeWorld } from '../support/world.js';
import { onHost, untilOutput } from './support.js';

const DATES = {
  GIT_AUTHOR_DATE: '2020-01-01T00:00:00Z',
  GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z',
  GIT_EDITOR: 'true',
};

const SET_UP = `export ${Object.entries(DATES)
  .map((pair) => pair.join('='))
  .join(' ')}
git init -qb main; git lfs install --skip-repo >/dev/null; git lfs track '*.bin' >/dev/null
git config filter.x.clean base64; git config filter.x.smudge 'base64 -d'; echo 'secrets/** filter=x' >> .gitattributes
printf '.env\\n.trees\\n' > .git/info/exclude; mkdir .claude secrets; echo CANARY | tee .env > secrets/prod
echo 0 | tee a b model.bin .env.ci > .claude/settings.json; git add -A; git commit -qm start
echo 00 > a; git commit -qam second
git switch -qc team; echo 1 | tee b model.bin .env.ci .mcp.json > .claude/settings.json; git add -A; git commit -qm team
git switch -qc other main; echo CANARY2 > secrets/prod; git rm -q .claude/settings.json; git commit -qam other; git switch -q main
git worktree add -q ../mine -b mine`;

const COMMANDS = [
  ...['main', 'team', 'other'].flatMap((branch) => [
    `git switch ${branch}`,
    `git merge ${branch} || git merge --abort`,
  ]),
  'git rebase team || git rebase --abort',
  'git cherry-pick team || git cherry-pick --abort',
  'git pull . other --no-rebase || git merge --abort',
  'git revert HEAD || git revert --abort',
  'echo x >> a',
  'echo x >> model.bin',
  'echo x >> new',
  'git add -A && git commit -m all',
  'git commit -am tracked',
  'git stash -u',
  'git stash pop || git reset --hard',
  'git reset --hard HEAD~',
  'git clean -fd',
  'git checkout team -- . || true',
  'git checkout -f --detach other',
  'rm -rf .trees/copy && git clone -b team . .trees/copy && git -C .trees/copy diff --exit-code',
  'git worktree prune && git gc -q',
  'git worktree add -B side .trees/side team && git worktree remove .trees/side',
];

const HISTORY =
  'git for-each-ref; git branch --show-current; git rev-parse HEAD; git ls-files -sv; git worktree list | wc -l';
const FILES =
  'for file in a b new model.bin .env.ci .claude/settings.json .mcp.json; do echo $file; cat $file 2>/dev/null || true; done';
const PROTECTED = 'cat .env secrets/prod';

test('history and files agree with plain bash, no secret changes or shows, and no mask is in any object', () => {
  const sequences = fc.array(fc.constantFrom(...COMMANDS), { minLength: 8, maxLength: 8 });
  let runs = 0;
  const agrees = (commands) => {
    const [guarded, plain] = [runs++ % 2 ? 'on' : 'off', 'off'].map((daemon) => makeWorld({ empty: true, daemon }));
    for (const world of [guarded, plain]) onHost(world, SET_UP);
    const before = onHost(guarded, PROTECTED);
    for (const command of commands) {
      const [ours, theirs] = [
        guarded.bash(command, { env: DATES }),
        plain.host('bash', ['-c', command], { env: DATES }),
      ];
      const state = (world, { status }) => ({ command, status, shown: onHost(world, `${HISTORY}; ${FILES}`) });
      expect(state(guarded, ours), ours.stderr).toEqual(state(plain, theirs));
      expect(ours.stdout + ours.stderr).not.toContain('CANARY');
    }
    expect(onHost(guarded, PROTECTED)).toBe(before);
    expect(onHost(guarded, 'git cat-file --batch-all-objects --batch')).not.toMatch(/hides this file|CANARY/);
  };
  const numRuns = Number(process.env.AGINT_TEST_RUNS ?? 4);
  fc.assert(fc.property(sequences, agrees), { seed: 14, numRuns, endOnFailure: true });
}, 1_200_000);

const TEAM = `git init -qb main; mkdir .claude; echo 0 | tee a .mcp.json > .claude/settings.json; git add -A; git commit -qm start
git switch -qc known; echo 1 > .mcp.json; git commit -qam known; git switch -q main; git clone -q --bare . up.git
echo up.git > .git/info/exclude; git remote add origin "$PWD/up.git"; git fetch -q; git branch -qu origin/main
git clone -q --bare . .git/other.git; for name in one two; do git worktree add -q ../$name -b $name origin/main; done`;
const UNKNOWN = `git switch -qc unknown; echo 2 | tee .claude/settings.json > opencode.json; git add -A; git commit -qm unknown
git switch -q main`;
const TREES = ['work', 'one', 'two'];
const BY_AGENT = [
  'echo x >> a && git commit -qam agent',
  ...['known', 'unknown', 'main'].flatMap((name) => [
    `git merge -q ${name} || git merge --abort`,
    `git rebase -q ${name} || git rebase --abort`,
  ]),
  'git reset -q --hard origin/main',
  'git pack-refs --all && git worktree prune',
];
/** Each changes the host as plain bash would, or fails whole. */
const MAY_FAIL = [
  ...TREES.map((name) => `cd ../${name} && git commit -qam theirs --allow-empty`),
  'git remote set-url origin ../work/.git/other.git',
  "git config remote.origin.fetch '+refs/heads/*:refs/heads/*' && git config fetch.prune true",
  'git config push.default upstream',
  'git config "branch.$(git branch --show-current).merge" refs/heads/known',
];
const BY_HOST = [
  'echo y >> b; git add b; git commit -qam host',
  'git fetch -q',
  'git push -q',
  'git push -q origin HEAD',
];
const SHARED = `git for-each-ref; git remote -v | sed "s|$PWD||"; git -C up.git for-each-ref; git -C .git/other.git for-each-ref
  for tree in ${TREES.join(' ')}; do git -C ../$tree ls-files -s; git -C ../$tree status -s; done`;

test("beside a host that commits, fetches and pushes in several worktrees, its history and remotes are plain bash's", async () => {
  const tree = fc.constantFrom(...TREES);
  const step = fc.record({
    tree,
    command: fc.constantFrom(...BY_AGENT, ...MAY_FAIL),
    during: fc.tuple(tree, fc.constantFrom(...BY_HOST)),
    after: fc.tuple(tree, fc.constantFrom(...BY_HOST)),
  });
  let runs = 0;
  const agrees = async (steps) => {
    const [guarded, plain] = [runs++ % 2 ? 'on' : 'off', 'off'].map((daemon) => makeWorld({ empty: true, daemon }));
    const at = (world, name) => ({ cwd: `${world.root}/${name}`, env: DATES });
    const run = (world, [name, text]) => world.host('bash', ['-c', text], at(world, name));
    for (const world of [guarded, plain]) run(world, ['work', TEAM]);
    guarded.bash('true');
    // In a clone, so that the host never has these versions on disk.
    for (const world of [guarded, plain])
      run(world, ['.', `git clone -q work away; cd away; ${UNKNOWN}; git push -q origin unknown`]);
    for (const { tree, command, during, after } of steps) {
      const text = `(${command}) >&2; echo $?; read`;
      const { child, ended, output } = await untilOutput(guarded.start(agintBash, ['-c', text], at(guarded, tree)));
      expect(output.stdout, output.stderr).toMatch(/^\d+\n$/);
      const status = Number(output.stdout);
      if (status === 0 || !MAY_FAIL.includes(command))
        expect([command, status], output.stderr).toEqual([command, run(plain, [tree, command]).status]);
      for (const world of [guarded, plain]) run(world, during);
      child.stdin.end('\n');
      await ended;
      for (const world of [guarded, plain]) run(world, after);
      expect(onHost(guarded, SHARED), `${command}\n${output.stderr}`).toBe(onHost(plain, SHARED));
    }
  };
  const numRuns = Number(process.env.AGINT_TEST_RUNS ?? 4);
  const sequences = fc.array(step, { minLength: 8, maxLength: 8 });
  await fc.assert(fc.asyncProperty(sequences, agrees), { seed: 29, numRuns, endOnFailure: true });
}, 1_200_000);
