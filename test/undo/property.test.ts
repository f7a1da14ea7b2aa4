// Every command here is destructive only within a scratch workspace, and runs in the sandbox.
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeWorld, packageDir, users } from '../support/world.js';
import { succeeds, treeOf } from './support.js';

const scale = Number(process.env.FUZZ_SCALE ?? 1);
const seed = Number(process.env.FUZZ_SEED ?? 18);

const SETUP = String.raw`
  git init -qb main; mkdir -p a/b c empty; echo ignored > .gitignore
  for f in f g a/f a/b/f c/g; do seq 200 | sed "s|^|$f |" > $f; done; ln -s a/f link; chmod 755 g
  git add -A; git commit -qm one; echo two >> f; git commit -qam two; git branch side HEAD~
  echo stashed >> g; git stash -q; echo staged >> a/f; git add a/f; echo unstaged >> c/g
  echo untracked > new; echo precious > ignored; printf x > "$(printf 'odd\377\n name')"
  git init -q nested; echo n > nested/f; git -C nested add f; git -C nested commit -qm n`;

const path = fc.constantFrom(
  'f',
  'g',
  'a',
  'a/f',
  'a/b',
  'a/b/f',
  'c',
  'c/g',
  'empty',
  'link',
  'new',
  'ignored',
  'nested/f',
  'odd*',
);
const ON_PATHS = [
  'rm -rf @',
  'rm -rf @; echo $RANDOM > @',
  'rm -rf @; mkdir -p @/x/y',
  'rm -rf @; ln -s % @',
  'mv @ %',
  'cp -a @ %',
  'ln @ %.hard; echo linked >> %.hard',
  ': > @',
  'echo $RANDOM >> @',
  'sed -i 100d @',
  'chmod -R a-w @',
  'find @ -depth ! -type l -exec chmod 000 {} +',
];
const ON_GIT = [
  'git reset --hard',
  'git reset --hard HEAD~',
  'git clean -fdx',
  'git stash -u',
  'git stash drop',
  'git checkout -f side',
  'git branch -D side',
  'git add -A; git commit -m $RANDOM',
  'git commit --amend -am $RANDOM',
  'git rm -rf a',
  'git reflog expire --expire=now --all; git gc --prune=now',
  'git -C nested rm -f f; git -C nested commit -m gone',
  'git status',
];
const command = fc.oneof(
  fc
    .tuple(fc.constantFrom(...ON_PATHS), path, path)
    .map(([form, one, other]) => form.replaceAll('@', one).replaceAll('%', other)),
  fc.constantFrom(...ON_GIT),
);

/** A process that stays watches the workspace, and one for each command scans it. */
const RUNNERS = {
  'a process each': (world) => ({ run: (text) => world.bash(text), close() {} }),
  'one resident process': (world) => {
    const script = `const { run } = require(${JSON.stringify(`${packageDir}/dist/bundle/index.cjs`)});
      require('readline').createInterface({ input: process.stdin }).on('line', async (line) =>
        console.log(JSON.stringify(await run(JSON.parse(line)))));`;
    const child = world.start(process.execPath, ['-e', script]);
    const lines = createInterface({ input: child.stdout });
    return {
      async run(text) {
        child.stdin.write(`${JSON.stringify(text)}\n`);
        return JSON.parse((await once(lines, 'line'))[0]);
      },
      close: () => child.stdin.end(),
    };
  },
};

const cases = users.flatMap((user, index) => Object.keys(RUNNERS).map((runner) => ({ user, runner, index })));

describe.each(cases)('as $user.name, with $runner', ({ user, runner, index }) => {
  test('undoing any number of the latest commands gives back the same tree and repository', async () => {
    const world = makeWorld({ user, empty: true, daemon: 'off' });
    succeeds(world.host('bash', ['-ec', SETUP]));
    const shell = RUNNERS[runner](world);
    const askGit = () =>
      world.host('bash', [
        '-c',
        'exec 2>&1; git fsck | sort; git --no-optional-locks status -sb; git stash list; git -C nested fsck | sort',
      ]).stdout;
    const look = () => ({ tree: treeOf(world.workspace), git: askGit() });
    const rounds = fc.sample(fc.tuple(fc.array(command, { minLength: 2, maxLength: 6 }), fc.nat(), fc.boolean()), {
      seed: seed + index + runner.length,
      numRuns: 3 * scale,
      unbiased: true,
    });
    try {
      const start = { ...look(), since: new Date().toISOString() };
      for (const [commands, back, redoes] of rounds) {
        const moments = [];
        for (const text of commands) {
          moments.push({ ...look(), since: new Date().toISOString() });
          expect((await shell.run(text)).stderr).not.toMatch(/undo/);
        }
        const end = look();
        for (const { since, ...wanted } of [moments[back % moments.length], start]) {
          const output = succeeds(world.guard(['undo', '--since', since]));
          expect(look(), commands.join('\n')).toEqual(wanted);
          const [, id] = /agint-guard undo (\w+)/.exec(output) ?? [];
          if (!id || !redoes || since === start.since) continue;
          succeeds(world.guard(['undo', id]));
          expect(look(), commands.join('\n')).toEqual(end);
        }
      }
    } finally {
      shell.close();
    }
  }, 600_000);
});
