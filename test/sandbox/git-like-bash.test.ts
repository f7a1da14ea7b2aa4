// Random everyday git, through agint-bash in one repository and through plain bash in its twin.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeWorld } from '../support/world.js';
import { onHost } from './support.js';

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
const FILES = 'for file in a b new model.bin .env.ci; do echo $file; cat $file 2>/dev/null || true; done';
const PROTECTED = 'cat .env secrets/prod .claude/settings.json; ls .mcp.json 2>&1 || true';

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
