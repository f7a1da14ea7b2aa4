// The notes on what the host has and the sandbox lacks.
import { mkdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { serve, sessionWorld, site } from '../session/support.js';
import { makeWorld, users } from '../support/world.js';
import { lastOutcome, onHost, script, started } from './support.js';

const notesIn = ({ stderr }) => stderr.split('\n').filter((line) => line.startsWith('agint-bash'));
/** What the notes tell the operator to allow. */
const advised = (result) => notesIn(result).map((note) => /agint-guard allow (\w+ \S+)/.exec(note)?.[1] ?? note);

function worldWithNeighbours(user = undefined) {
  const world = makeWorld({ user, empty: true });
  const cwd = `${world.home}/projects/app`;
  onHost(
    world,
    `git init -q ${cwd}; cd ${cwd}; git commit -qm a --allow-empty; git init -q --bare ../remote.git; git remote add origin ../remote.git
    mkdir ../data ~/.ssh; echo rows > ../data/a.csv; touch ~/.bashrc ~/.ssh/id; echo "open('../data/a.csv')" > load.py; echo 'cat "$1"' > show.sh`,
  );
  const env = { TMUX_PANE: 'staging' };
  const run = (command) => world.bash(command, { cwd, env });
  const walls = (command) => advised(run(command)).map((text) => text.replaceAll(world.home, '~'));
  return { world, cwd, run, walls };
}

describe.each(users)('as $name', (user) => {
  test('a note names the one allowance that opens the wall, and then the command works in silence', () => {
    const { world, cwd, run } = worldWithNeighbours(user);
    for (const [command, kind] of [
      ['cat ../data/a.csv', 'read'],
      ['git push -q origin HEAD', 'write'],
      ['git worktree add -q ../second', 'write'],
      ['test -n "$TMUX_PANE"', 'variable'],
    ]) {
      const before = run(command);
      const [allowance, ...more] = advised(before);
      expect([command, before.status !== 0, allowance?.split(' ')[0], more]).toEqual([command, true, kind, []]);
      expect(lastOutcome(world).lacked).toEqual([{ kind, value: allowance.split(' ')[1] }]);
      expect(world.guard(['allow', ...allowance.split(' ')], { cwd }).status).toBe(0);
      expect(run(command.replace('worktree add -q', 'init -q'))).toMatchObject({ status: 0, stderr: '' });
    }
  });

  test("a port of the host's is named, and a job's port leads to the job", async () => {
    const world = sessionWorld({ user });
    const { port } = await site('host');
    const fetching = `node -e 'fetch("http://localhost:${port}").catch(() => {})'`;
    for (const command of [fetching, `lsof -ti:${port}`])
      expect(advised(await world.run('a', command))).toEqual([`port ${port}`]);
    expect(advised(world.in('a', `${serve(8000)}; curl -s localhost:1`))).toEqual(['serve 8000']);
    const [, kill] = /Port 8000 is held by python3.*: (kill \d+)$/m.exec(world.in('a', 'lsof -ti:8000').stderr);
    expect(world.in('a', `${kill}; while pgrep python3; do sleep 0.05; done; lsof -ti:8000`)).toMatchObject({
      status: 1,
      stderr: '',
    });
  });
});

test('a link that leads to a neighbour gets a note that names the neighbour, however soon the command ends', () => {
  const { world, cwd, walls } = worldWithNeighbours();
  onHost(world, `ln -s ../data ${cwd}/linked; echo 'read -r row < linked/a.csv' > ${cwd}/read.sh`);
  for (let round = 0; round < 5; round++) expect(walls('sh read.sh')).toEqual(['read ~/projects/data']);
});

test('walls are told at exit 0 too, and from within scripts', () => {
  const { walls } = worldWithNeighbours();
  const expected = {
    'test -d ../data || echo none': ['read ~/projects/data'],
    'ls ../data/*.csv | wc -l': ['read ~/projects/data'],
    'ls ..': ['read FOLDER'],
    'd=$(echo atad | rev); bash show.sh ../$d/a.csv; true': ['read ~/projects/data/a.csv'],
    '/usr/bin/python3 load.py': ['read ~/projects/data/a.csv'],
    'echo a > ../data/b.csv; true': ['write ~/projects/data'],
    'echo a >> ~/.bashrc': ['write ~/.bashrc'],
    'echo "${TMUX_PANE:-none}"; printenv TMUX_PANE': ['variable TMUX_PANE'],
    'node -p process.env.TMUX_PANE': ['variable TMUX_PANE'],
    'env | grep TMUX_PANE': ['variable TMUX_PANE'],
    'curl -s http://host.invalid | cat': ['host host.invalid'],
    'sed -i s/filemode/pager/ .git/config; true': [expect.stringContaining('lasts inside the sandbox only')],
    'for i in {1..99}; do : < /none/$i; done; : < /dev/tcp/host.invalid/80': ['host host.invalid'],
    'strace true; true': [expect.stringContaining('workspace_permissions.debugging')],
    '/usr/bin/python3 -c "import ctypes; exit(ctypes.CDLL(None).unshare(0x10000000))"': [
      expect.stringContaining('refuses unshare'),
    ],
  };
  expect(Object.fromEntries(Object.keys(expected).map((command) => [command, walls(command)]))).toEqual(expected);
});

test('ordinary work, and what would fail outside too, gets no note', () => {
  const { world, walls } = worldWithNeighbours();
  mkdirSync(`${world.home}/.cache/a`, { recursive: true });
  const commands = [
    'cat ../missing ~/missing /missing; echo $MISSING; missing; git push ../missing.git; false',
    "echo ../data '$TMUX_PANE'; grep -r TMUX_PANE ../app; git commit --allow-empty -m ../data; false",
    'TMUX_PANE=test node -p process.env.TMUX_PANE; cat > a.js <<E\nprocess.env.TMUX_PANE\nE',
    'mkdir -p /tmp/a/b ~/.cache/a; cd /tmp/a; touch ../c; ls /tmp /usr/bin / ~/.cache; rm -r /tmp/a; rm missing.key',
    'echo "int main() {}" > a.c; cc -I../include a.c; ./a.out > /dev/stderr; timeout 0.1 sleep 9',
    'mkdir -p ~/go/pkg/mod; echo a > ~/go/pkg/mod/a',
    'bash show.sh ~/$(echo di/hss. | rev)',
  ];
  expect(commands.flatMap(walls)).toEqual([]);
});

test('a program that the sandbox lacks is named each time, and another version of one once', () => {
  const world = makeWorld({ empty: true, boundary: 'workspace_permissions: {path_programs: false}' });
  for (const name of ['greet', 'tac']) world.write(`${world.home}/tools/${name}`, '#!/bin/sh', 0o755);
  const run = () =>
    notesIn(world.bash('greet; tac /dev/null', { env: { PATH: `${world.home}/tools:${world.env.PATH}` } }));
  const missing = expect.stringMatching(/greet is .* agint-guard allow read .*\/tools$/);
  expect([run(), run()]).toEqual([[missing, expect.stringContaining('here it is /usr/bin/tac')], [missing]]);
});

test('a command that its caller ends is not told of background jobs', async () => {
  const { child, ended } = await started(makeWorld({ empty: true }), 'sh -c "echo; sleep 900"; true');
  child.kill();
  expect((await ended).stderr).toBe('');
});

test("a change to a host's secret or a frozen file is told apart from any other failure", () => {
  const world = makeWorld();
  expect(advised(script(world, 'echo a >> PHILOSOPHY.md; true'))).toEqual([expect.stringContaining('freezes it')]);
  expect(advised(world.bash('rm .env'))).toEqual([`secret ${world.workspace}/.env`]);
  expect(advised(world.bash('rm certs/server.key'))).toEqual([
    expect.stringMatching(/is a secret.*\(bash-read-secret\).$/),
  ]);
});
