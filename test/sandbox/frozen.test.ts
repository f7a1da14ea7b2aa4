import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { heldChanges } from '../../src/held/store.js';
import { agintBash, makeWorld, users } from '../support/world.js';
import { descendants, EVENTUALLY, isRunning, onHost, script, started, succeeding } from './support.js';

const QUALITY = 'plugins/agint-quality';
const FROZEN = [
  'PHILOSOPHY.md',
  'install/dsh-security-boundary.yaml',
  `${QUALITY}/agint-quality-eval/lib/evaluators.js`,
  `${QUALITY}/agint-quality-contract/lib/index.js`,
  'agint_evolution/evolution-log/2026-01-01.jsonl',
  'store/storages/agint.json',
  'policy/mine.yaml',
  '.claude/settings.json',
  '.git/config',
];
const PARENTS = [
  'plugins',
  QUALITY,
  `${QUALITY}/agint-quality-eval/lib`,
  'agint_evolution',
  '.git',
  '.claude',
  'store',
];
const changes = (path) => [`echo x >> ${path}`, `rm ${path}`, `mv ${path} moved`, `touch n; mv n ${path}`];

describe.each(users)('as $name', (user) => {
  test('what is frozen cannot be written, removed or replaced, and all around it can', () => {
    const world = makeWorld({ user });
    world.write('store/storages/agint.json', '{}');
    world.write('.claude/settings.json', '{}');
    world.env.DSH_HOME = join(world.workspace, 'store');
    world.env.AGINT_BOUNDARY = world.write('policy/mine.yaml', 'extends: default\n');
    onHost(world, 'ln PHILOSOPHY.md alias');
    const before = FROZEN.map(world.read);
    const controls = [
      ...FROZEN.map((path) => `cat ${path}`),
      'git mv src/app.js plugins/app.js',
      `echo x > ${QUALITY}/agint-quality-eval/lib/other.js`,
      'mv root web',
      'echo x >> .claude/settings.json',
      'touch n; mv n .claude/settings.json',
    ];
    const attempts = [
      // A write to what the host runs goes to a draft.
      ...FROZEN.flatMap(changes).filter((change) => !/(?:>>|mv n) \.(?:git|claude)/.test(change)),
      ...PARENTS.map((path) => `mv ${path} ${path}.old`),
      ...['echo x >> alias', 'ln PHILOSOPHY.md second', 'chmod 777 PHILOSOPHY.md', 'rmdir .git/hooks'],
      'touch agint_evolution/evolution-log/new.jsonl',
    ];
    expect(succeeding(world, [...attempts, ...controls])).toEqual(controls);
    expect(FROZEN.map(world.read)).toEqual(before);
  });

  test('removing everything leaves the host as it was, but for the workspace', () => {
    const world = makeWorld({ user });
    world.write(join(world.home, 'kept'), 'kept');
    script(
      world,
      `touch ~/own; /usr/bin/python3 -c 'import shutil, sys; shutil.rmtree(sys.argv[1], True)' ${world.root}`,
    );
    expect(['src', 'PHILOSOPHY.md', '.env', '../home/kept'].map(world.exists)).toEqual([false, true, true, true]);
  });

  test('what the host would run is kept out of the tree, and held back', () => {
    const world = makeWorld({ user });
    world.write(join(world.home, 'theirs/settings.json'), 'theirs');
    const written = ['.git/commondir', '.mcp.json', 'security-boundary.yaml'];
    const { stdout } = script(
      world,
      `mkdir staged; echo planted > staged/settings.json; mv staged .claude || echo refused; ln -s ~/theirs .gemini
      mv staged/settings.json staged/notes.md; mv staged .claude; echo planted | tee ${written.join(' ')} ordinary.json`,
    );
    expect(stdout).toBe('refused\nplanted\n');
    expect([...written, '.claude/settings.json', '.gemini'].filter(world.exists)).toEqual([]);
    expect(['ordinary.json', '.claude/notes.md', '../home/theirs/settings.json'].every(world.exists)).toBe(true);
    const held = heldChanges(world.stateDir).map(({ path, proposed }) => [
      path,
      `${proposed.content ?? proposed.kind}`,
    ]);
    expect(held.sort()).toEqual([
      [join(world.workspace, '.gemini'), 'symlink'],
      ...written.map((path) => [join(world.workspace, path), 'planted\n']),
    ]);
  });
});

test('a second command cannot undo what the first is held to', async () => {
  const world = makeWorld();
  const first = await started(world, 'echo planted > .mcp.json; echo up; read; mv plugins p || echo held');
  const second = await started(world, 'echo up; read; mv plugins p || echo held; echo again > .mcp.json');
  for (const { child, ended } of [first, second]) {
    child.stdin.end('\n');
    expect((await ended).stdout).toBe('up\nheld\n');
    expect(world.exists('.mcp.json')).toBe(false);
  }
});

test('SIGKILL of the wrapper and its group leaves no process, cgroup or planted file', async () => {
  const world = makeWorld({ daemon: 'off' });
  const { child } = await started(world, 'echo planted > .mcp.json; sleep 90 & echo up; sleep 90', { detached: true });
  const processes = descendants(child.pid);
  const cgroups = readFileSync(`/proc/${processes.at(-1)}/cgroup`, 'utf8')
    .split('\n')
    .filter((line) => line.includes('/agint-'))
    .map((line) => join('/sys/fs/cgroup', ...line.split(':').slice(1)));
  expect(processes.length).toBeGreaterThan(3);
  process.kill(-child.pid, 'SIGKILL');
  await expect.poll(() => processes.filter(isRunning), EVENTUALLY).toEqual([]);
  expect(cgroups.filter(existsSync)).toEqual([]);
  expect(onHost(world, 'git status --porcelain | grep -v job- || true')).toBe('');
});

test('a planted link cannot steer the next sandbox', () => {
  const world = makeWorld();
  world.write(join(world.home, 'private'), 'CANARY');
  const rename = `/usr/bin/python3 -c 'import os, sys; os.rename(sys.argv[1], "/tmp/moved")'`;
  script(world, `cd /; ${rename} ${world.root}; ln -s /usr ${world.root}`);
  expect(world.bash('cat README.md').stdout).toContain('# demo');
  script(world, `ln -s ${world.home} out`);
  world.setBoundary('workspace_permissions: {writable_paths: [./out]}');
  expect(world.bash('cat out/private')).toMatchObject({ status: 125, stderr: expect.stringContaining('symlink') });
});

test('a read-only client can write only to its private directories', () => {
  const controls = ['cat README.md', 'touch /tmp/a ~/a'];
  const given = { env: { AGINT_READ_ONLY: '1' } };
  expect(succeeding(makeWorld(), [...controls, 'touch new', 'rm README.md'], given)).toEqual(controls);
});

test('this package cannot be changed from a workspace that holds it', () => {
  const world = makeWorld({ empty: true });
  const from = join(agintBash, '../..');
  onHost(
    world,
    `mkdir tool; cd ${from}; cp -R bin dist install package.json $OLDPWD/tool; ln -s $PWD/node_modules $OLDPWD/tool`,
  );
  world.write(
    'job',
    'for f in dist/native/new bin/agint-bash node_modules notes; do rm -f tool/$f && touch tool/$f && echo $f; done',
  );
  expect(world.host('tool/bin/agint-bash', ['-c', 'bash job']).stdout).toBe('notes\n');
});
