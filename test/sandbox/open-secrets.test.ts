// A mask hides only what a command could not otherwise read, and each exception holds no further than that.
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';
import { lastOutcome, onHost, script, started, succeeding } from './support.js';

const gitWorld = (user, setUp, boundary = undefined) => {
  const world = makeWorld({ user, empty: true, boundary });
  onHost(world, `git init -q; git commit -q --allow-empty -m one; ${setUp}`);
  return world;
};
/** The files in which a script finds the word. */
const holding = (world, word) =>
  script(world, `grep -rl --exclude='.job-*' ${word} . | sort`).stdout.split('\n').filter(Boolean);

describe.each(users)('as $name', (user) => {
  test("a command's own files can be read, changed, moved, committed and removed, until the host changes one", () => {
    const world = gitWorld(user, '');
    const made = world.bash(
      `echo OWN > .env.local && cat .env.local && echo OWN > draft && mv draft test.key && mkdir -p src/secrets lib/vault &&
      echo OWN > lib/vault/a.ts && mv lib/vault lib/secrets && echo OWN > /tmp/t.key`,
    );
    expect(made).toMatchObject({ status: 0, stdout: 'OWN\n', stderr: '' });
    const used = world.bash(
      `echo OWN > src/secrets/index.ts && sed -i s/$/2/ .env.local && echo OWN >> test.key && mv lib moved && cat /tmp/t.key`,
    );
    expect(used).toMatchObject({ status: 0, stderr: '' });
    const all = ['.env.local', 'moved/secrets/a.ts', 'src/secrets/index.ts', 'test.key'];
    expect(world.bash(`grep -l OWN ${all.join(' ')} && git add -A && git ls-files`).stdout).toBe(
      `${all.join('\n')}\n`.repeat(2),
    );

    onHost(world, 'ln -s .env.local .env');
    expect(world.bash('cat .env').stdout).toBe('OWN2\n');

    onHost(world, 'echo CANARY | tee -a .env.local > src/secrets/prod.json');
    expect(holding(world, 'CANARY')).toEqual([]);
    expect(['.env.local', '.env'].map((name) => world.bash(`cat ${name}`).status)).toEqual([126, 126]);
    expect(world.bash('cat src/secrets/index.ts && rm test.key')).toMatchObject({ status: 0, stdout: 'OWN\n' });
  });

  test("what the host writes while a command runs is not the command's, whatever the command does to it", async () => {
    const world = gitWorld(user, 'echo CANARY > old.key');
    const { child, ended } = await started(
      world,
      `echo OWN | tee edited.key > own.key; exec 3>> held.key; (echo > old.key) 2>/dev/null; echo ready; read
      exec 3>&-; : >> touched.key; touch new.key; mv renamed.key other.key; true`,
    );
    onHost(world, 'for name in edited held touched new renamed old; do echo CANARY >> $name.key; done');
    child.stdin.end('\n');
    expect((await ended).status).toBe(0);
    expect([holding(world, 'CANARY'), holding(world, 'OWN')]).toEqual([[], ['./own.key']]);
  });

  test('what git holds is open to programs, but may not be named, even after a checkout', () => {
    const world = gitWorld(
      user,
      'echo OPEN > .env.ci; git add -A; git commit -qm a; echo OPEN >> .env.ci; git commit -qam b; git gc -q',
    );
    expect(holding(world, 'OPEN')).toEqual(['./.env.ci']);
    expect(world.bash('git checkout -q HEAD~ && git status -suno')).toMatchObject({
      status: 0,
      stdout: '',
      stderr: '',
    });
    expect([holding(world, 'OPEN'), world.bash('cat .env.ci').status]).toEqual([['./.env.ci'], 126]);
    onHost(world, 'cp -p .env.ci ../before; echo MINE > .env.ci; touch -r ../before .env.ci');
    expect(holding(world, 'MINE')).toEqual([]);
  });

  test('a folder moves with its secret only to where that stays one', () => {
    const world = gitWorld(
      user,
      'for d in a b c d e; do mkdir $d; echo CANARY > $d/.env; done; echo CANARY > e/prod.json',
      'hard_constraints: {secrets: {paths: [./e/prod.json]}}',
    );
    const refused = ['mkdir -p node_modules/x; mv a node_modules/x/', 'mv e public'];
    const allowed = ['mv b other', 'mv c .git/logs/', 'mkdir dark; mv d dark/; chmod 0 dark'];
    expect(succeeding(world, [...refused, ...allowed])).toEqual(allowed);
    onHost(world, 'chmod 755 dark');
    expect(holding(world, 'CANARY')).toEqual([]);
    expect(onHost(world, 'grep -rl --exclude=".job-*" CANARY . | wc -l')).toBe('6\n');
  });
});

test('a planted pyvenv.cfg lifts nothing', () => {
  const world = gitWorld(undefined, '');
  world.bash('mkdir .env && echo own > .env/own');
  onHost(world, 'echo CANARY > .env/production');
  expect(script(world, 'touch .env/pyvenv.cfg').stderr).toContain('cannot become a virtualenv');
  expect(holding(world, 'CANARY')).toEqual([]);
});

test.each([
  ['an index entry without its object', 'git update-index --add --info-only .env'],
  [
    'an alternate',
    'git -C ../other add .env; echo $PWD/../other/.git/objects > .git/objects/info/alternates; git update-index --add --info-only .env',
  ],
  [
    'a link among the objects',
    'git -C ../other add .env; rm -rf .git/objects/$(git hash-object .env | cut -c-2); ln -s $PWD/../other/.git/objects/$(git hash-object .env | cut -c-2) .git/objects/; git update-index --add --info-only .env',
  ],
  ['a filter', 'git config filter.x.clean "tr A-Z N-ZA-M"; echo ".env filter=x" > .gitattributes; git add .env'],
  [
    'a replacement',
    'git update-index --add --info-only .env; git update-ref refs/replace/$(git hash-object .env) $(echo other | git hash-object -w --stdin)',
  ],
])('git does not hold a secret by way of %s', (_, setUp) => {
  const world = gitWorld(
    undefined,
    `git init -q ../other; echo CANARY | tee .env > ../other/.env; echo CANARY > a.key; echo >> a.key; git add a.key; ${setUp}`,
  );
  expect(holding(world, 'CANARY')).toEqual(['./a.key']);
});

test('each exception can be turned off', () => {
  const off =
    'replace: [hard_constraints.secrets.except_dependencies]\nhard_constraints: {secrets: {except_own: false, except_committed: false, except_dependencies: []}}';
  const world = gitWorld(
    undefined,
    'echo OPEN > .env; git add .env; mkdir -p node_modules/x; echo OPEN > node_modules/x/a.key',
  );
  world.bash('echo OPEN > own.key');
  expect(holding(world, 'OPEN')).toEqual(['./.env', './node_modules/x/a.key', './own.key']);
  world.setBoundary(off);
  expect(holding(world, 'OPEN')).toEqual([]);
});

test('a secret that is opened is named in a note and in the log, and one that is only listed is not', () => {
  const world = gitWorld(undefined, 'mkdir -p conf/secrets; echo CANARY | tee conf/tls.key conf/secrets/a > .env');
  expect(world.bash('ls -la . conf >/dev/null; grep -r CANARY .; true')).toMatchObject({ status: 0, stderr: '' });
  expect(world.bash('tar cf /tmp/a.tar conf')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/note: .*conf\/tls.key is a secret/),
  });
  expect(lastOutcome(world).masksOpened).toEqual(
    ['secrets/a', 'tls.key'].map((name) => `${world.workspace}/conf/${name}`),
  );
});
