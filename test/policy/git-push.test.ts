import { describe, expect, test } from 'vitest';
import { makeWorld } from '../support/world.js';
import { succeeds } from '../undo/support.js';
import { judgeIn } from './support.js';

const RULE = 'bash-git-push-force-main';
const world = makeWorld({ empty: true });
succeeds(
  world.host('bash', [
    '-ec',
    `git init -qb main; git commit -qm one --allow-empty; git clone -q --bare . up.git; git remote add origin "$PWD/up.git"
     git init -qb trunk seed; git -C seed commit -qm one --allow-empty; git clone -q seed on-trunk
     git clone -q up.git on-topic; git -C on-topic switch -qc topic; git -C on-topic push -qu origin topic
     git clone -q up.git tracking; git -C tracking switch -qc topic origin/main; git -C tracking config push.default upstream
     git clone -q up.git forcing; git -C forcing config remote.origin.push +HEAD:refs/heads/main`,
  ]),
);
const { rules } = await judgeIn(world);

test.each([
  'git push -f',
  'git push --force-with-lease',
  'git push --force-with-l',
  'git push -f origin HEAD',
  'git push -uf origin @',
  'git push origin +HEAD',
  'git push origin --delete main',
  'git push -d origin refs/heads/master',
  'git push origin :main',
  'git push origin +:',
  "git push --prune origin 'refs/heads/*:refs/heads/*'",
  'git push --force-with-lease --all',
  'git -C on-trunk push -f',
  'cd on-trunk && git push origin :trunk',
  'cd on-topic && git switch main && git push -f',
  'cd on-topic && git -c push.default=matching push -f',
  'cd tracking && git push -f',
  'cd tracking && git push -f origin topic',
  'cd forcing && git push',
  "git push -f -o '<private>' origin main",
  'git -c url.https://example.com/.insteadOf=/tmp/ push -f /tmp/up.git main',
])('%s is asked about', (command) => expect(rules(command)).toEqual([RULE]));

test.each([
  'git push',
  'git push -u origin HEAD',
  'git push -nf',
  'git push -f /tmp/up.git main',
  'git remote add scratch /tmp/up.git && git push -f scratch main',
  'git push -f --tags',
  'git push -f origin HEAD:topic',
  'git push origin --delete topic',
  'git push origin :',
  'git push origin :trunk',
  'git push --follow-tags',
  'git checkout -b topic && git push -f origin HEAD',
  'cd on-topic && git push --force-with-lease',
  'git -C on-topic push -f origin HEAD',
])('%s is not', (command) => expect(rules(command)).toEqual([]));

test('a push inside a script is asked about too, and the remote keeps its branch', () => {
  const remoteHead = () => succeeds(world.host('git', ['-C', 'up.git', 'rev-parse', 'main']));
  const before = remoteHead();
  world.write(
    'push.sh',
    'git commit -q --amend --allow-empty -m two\ngit push -qf origin HEAD:topic\ngit push -qf origin HEAD\n',
  );
  expect(world.bash('sh push.sh').stderr).toContain(`needs approval under ${RULE}`);
  expect(remoteHead()).toBe(before);
  expect(succeeds(world.host('git', ['-C', 'up.git', 'log', '--format=%s', 'topic']))).toBe('two\n');
});

test("a forced push to the sandbox's own /tmp runs, unless a link there leads out", () => {
  succeeds(
    world.bash(`git init -q --bare /tmp/own.git; git remote add own /tmp/own.git; ln -s "$PWD/up.git" /tmp/link`),
  );
  succeeds(world.bash('git push -qf own main'));
  expect(world.bash('git push -qf /tmp/link main').stderr).toContain(RULE);
});

describe("removing git's history", () => {
  test.each([
    'rm -rf .git/objects',
    'rm -r .git/refs',
    'cd .git && rm -rf objects/*',
    'mv .git/objects /tmp',
    'find .git/objects -type f -delete',
  ])('%s is asked about', (command) => expect(rules(command)).toEqual(['remove-git-history']));

  test.each([
    'rm -rf on-topic',
    'rm -f .git/index.lock',
    'du -sh .git/objects',
    'git gc --prune=now',
    "find . -name '*.pyc' -delete",
  ])('%s is not', (command) => expect(rules(command)).toEqual([]));
});
