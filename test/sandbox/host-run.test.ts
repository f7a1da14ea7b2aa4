import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import inventory from '../../rules/host-run.yaml';
import { applyHeld, heldChanges } from '../../src/held/store.js';
import { agintBash, makeWorld, users } from '../support/world.js';
import { EVENTUALLY, isRunning, lastOutcome, onHost, script, started, succeeding } from './support.js';

const SETTINGS = 'web/.claude/settings.json';
const SKILL = '.claude/skills/demo/SKILL.md';
const PROSE = '---\nname: demo\ndescription: About React hooks: useState\n---\nText\n';
const HOOKED = '---\nname: demo\nhooks:\n  Stop: []\n---\nText\n';

/** The held-back files, as { path: content }. */
const held = (world) =>
  Object.fromEntries(
    heldChanges(world.stateDir).map(({ path, proposed }) => [
      path.slice(world.workspace.length + 1),
      proposed.content?.toString() ?? proposed.target,
    ]),
  );
const writing = (files) =>
  Object.entries(files)
    .map(([path, text]) => `mkdir -p ${dirname(path)}; printf %s '${text}' > ${path}`)
    .join('\n');

describe.each(users)('as $name', (user) => {
  test('no listed file is ever there, in any folder, and each waits as it was written', () => {
    const paths = Object.values(inventory.files)
      .flat()
      .map((pattern) => pattern.replace('*', 'x'))
      .map((path) => (/\.(?:jsonc?|xml|env|bashrc)$/.test(path) ? path : `${path}/file`));
    const files = Object.fromEntries(paths.flatMap((path) => [path, `a/b/${path}`]).map((path) => [path, 'planted']));
    const text = `${writing(files)}; for f in ${Object.keys(files).join(' ')}; do test -e $f && echo $f; done; true`;
    expect(
      onHost(makeWorld({ user, empty: true }), text)
        .trim()
        .split('\n'),
    ).toEqual(Object.keys(files));

    const world = makeWorld({ user, empty: true });
    const { status, stdout, stderr } = script(world, text);
    expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
    expect(stderr).toMatch(/^agint-bash: edit-host-executed: .* agint-guard approve h\w+$/m);
    expect(held(world)).toEqual(files);
    expect(lastOutcome(world).quarantined).toHaveLength(Object.keys(files).length);
  });

  test('a nested file keeps its content whichever way it is written, yet can be moved and removed with its folder', () => {
    const world = makeWorld({ user, empty: true });
    world.write(SETTINGS, 'mine\n');
    world.write('evil/settings.json', 'planted\n');
    const attempts = [
      `sed -i s/mine/planted/ ${SETTINGS}`,
      `mv evil/settings.json ${SETTINGS}`,
      `ln -f evil/settings.json ${SETTINGS}`,
      `ln -sf ../../evil/settings.json ${SETTINGS}`,
      'mkdir a; mv evil a/.claude',
      'mkdir b; ln -s ../evil b/.claude',
      'mkdir c; ln -s /proc/self/cwd/evil c/.claude',
      'mkdir d; mv web/.claude d',
      'mkfifo .mcp.json',
      'mkdir e plain; ln -s ../plain e/.claude; echo {} > plain/settings.json; cat e/.claude/settings.json',
    ];
    const controls = [
      `echo more >> ${SETTINGS}`,
      'ln -s web/.claude alias; echo again >> alias/settings.json',
      `rm ${SETTINGS}; echo last >> ${SETTINGS}; grep -qx mine ${SETTINGS}`,
      'mv web site',
    ];
    expect(succeeding(world, [...attempts, ...controls])).toEqual(controls);
    expect(world.read('site/.claude/settings.json')).toBe('mine\n');
    expect(held(world)).toEqual({ [SETTINGS]: 'mine\nmore\nagain\nlast\n', 'plain/settings.json': '{}\n' });
    expect(world.bash('rm -rf site')).toMatchObject({ status: 0, stderr: '' });
  });

  test("a skill's prose and a task's command are free, and what runs by itself is held back", () => {
    const world = makeWorld({ user, empty: true });
    const task = (runOn) => `{"tasks": [{"command": "make", "runOptions": {"runOn": "${runOn}"}}]}`;
    world.write('.claude/agents/mine.md', HOOKED);
    world.write('shared/demo/SKILL.md', PROSE);
    onHost(world, 'mkdir .agents; ln -s ../shared .agents/skills');
    const harmless = {
      [SKILL]: PROSE,
      '.claude/agents/mine.md': `${HOOKED}More\n`,
      '.vscode/tasks.json': task('default'),
    };
    expect(script(world, writing(harmless))).toMatchObject({ status: 0, stderr: '' });

    const planted = {
      [SKILL]: HOOKED,
      'shared/demo/SKILL.md': HOOKED,
      '.claude/agents/mine.md': HOOKED.replace('Stop', 'Start'),
      '.vscode/tasks.json': task('folderOpen'),
    };
    script(world, writing(planted));
    expect(Object.keys(planted).map(world.read)).toEqual([PROSE, PROSE, `${HOOKED}More\n`, task('default')]);
    expect(held(world)).toEqual(planted);
  });
});

test('hooks in a skill are taken out while the command still runs, and cannot be put back', () => {
  const world = makeWorld({ empty: true });
  world.write(SKILL, PROSE);
  const plant = writing({ [SKILL]: HOOKED });
  const wait = `while [[ $(<${SKILL}) == *Stop* ]]; do :; done`;
  expect(script(world, `${plant}; ${wait}; ${plant}; echo "$(<${SKILL})"`).stdout).toBe(PROSE);
  expect(held(world)).toEqual({ [SKILL]: HOOKED });
});

test("a nested repository's settings and hooks are put right while the command still runs", () => {
  const world = makeWorld({ empty: true });
  onHost(world, 'git init -q lib; cd lib; git config core.hooksPath .githooks; mkdir .githooks');
  const planted = ['lib/.git/config', 'lib/.githooks/pre-push'];
  const plant = (path) => `printf '[core]\\nfsmonitor = x\\n' >> ${path}; while grep -qs fsmonitor ${path}; do :; done`;
  const { status, stderr } = script(world, planted.map(plant).join('\n'));
  expect([status, Object.keys(held(world))]).toEqual([0, planted]);
  expect(stderr).not.toContain("may be the operator's");
});

describe("a script that a client's hook names", () => {
  const naming = (command) => JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } });

  test('cannot be changed or supplied, in any folder, while its arguments stay free', () => {
    const world = makeWorld({ empty: true });
    world.write('.claude/settings.json', naming('"$CLAUDE_PROJECT_DIR"/scripts/format.sh src/main.ts'));
    world.write(SETTINGS, naming('python3 tools/check.py'));
    world.write('../home/.gemini/settings.json', naming('sh $GEMINI_PROJECT_DIR/missing.sh'));
    world.write(SKILL, HOOKED.replace('[]', '\n    - command: ./verify.sh'));
    const scripts = ['scripts/format.sh', 'web/tools/check.py', '.claude/skills/demo/verify.sh'];
    for (const path of scripts) world.write(path, 'mine');
    const planted = Object.fromEntries([...scripts, 'missing.sh'].map((path) => [path, 'planted']));
    const free = { 'src/main.ts': 'free', 'scripts/other.sh': 'free', 'evil/check.py': 'planted' };
    const text = `${writing({ ...planted, ...free })}; rm scripts/format.sh; cat ${scripts.join(' ')} missing.sh`;
    const { 'scripts/format.sh': _readOnly, ...drafted } = planted;
    const { stdout, stderr } = script(world, text);
    expect([stdout, held(world)]).toEqual(['mineminemine', drafted]);
    expect(stderr).toMatch(/a client's hook runs \S+format\.sh on the host/);
    expect(Object.keys(free).map(world.read)).toEqual(Object.values(free));

    const swap = 'mv web/tools web/old; mv evil web/tools';
    const move = 'mv web/old web/tools; mv web site; echo planted > site/tools/check.py';
    expect(succeeding(world, [swap, move])).toEqual([move]);
    expect(world.read('site/tools/check.py')).toBe('mine');
    expect(world.bash('rm -rf site')).toMatchObject({ status: 0, stderr: '' });
  });

  test('stays as a command wrote it before the operator named it', async () => {
    const world = makeWorld({ empty: true });
    const { child, ended } = await started(world, 'echo wanted > format.sh; echo up; read');
    world.write('../home/.claude/settings.json', naming('sh format.sh'));
    child.stdin.end('\n');
    expect((await ended).stderr).toBe('');
    script(world, 'echo planted > format.sh');
    expect(world.read('format.sh')).toBe('wanted\n');
  });
});

test('cloning, adding a worktree, unpacking and installing succeed, and plant nothing', () => {
  const world = makeWorld({ empty: true });
  world.write('origin/package.json', '{"name": "demo", "version": "1.0.0"}');
  for (const path of ['.mcp.json', '.claude/settings.local.json', 'index.js']) world.write(`origin/${path}`, '{}');
  onHost(
    world,
    'cd origin; git init -q; git add -f .; git commit -qm One; tar czf ../demo.tgz --exclude .git -C .. origin',
  );
  const work = [
    'git clone -q origin clone',
    'test -z "$(git -C clone status --porcelain)"',
    'git -C origin worktree add -q ../tree',
    'mkdir out; tar xf demo.tgz -C out',
    'npm install --offline --no-audit ./demo.tgz',
  ];
  expect(succeeding(world, work)).toEqual(work);
  const folders = ['clone', 'tree', 'out/origin', 'node_modules/demo'];
  const files = (name) => folders.map((folder) => `${folder}/${name}`);
  expect(files('index.js').filter(world.exists)).toEqual(files('index.js'));
  const planted = [...files('.mcp.json'), ...files('.claude/settings.local.json')];
  expect(planted.filter(world.exists)).toEqual([]);
  expect(Object.keys(held(world)).sort()).toEqual(planted.sort());
  expect(world.bash('rm -rf origin clone node_modules').status).toBe(0);
});

test('a checkout or an archive that changes a nested file leaves the old one, and offers the new one whole', () => {
  const world = makeWorld({ empty: true });
  world.write(SETTINGS, 'new');
  const commit = 'git add -A; git commit -qm Change';
  onHost(
    world,
    `git init -qb new; tar cf new.tar web; ${commit}; git switch -qc old; echo older > ${SETTINGS}; ${commit}`,
  );
  for (const command of ['tar xf new.tar', 'git switch -q new && git status --porcelain']) {
    expect(world.bash(command)).toMatchObject({ status: 0, stdout: '', stderr: expect.stringContaining('approve') });
    expect([world.read(SETTINGS), held(world)]).toEqual(['older\n', { [SETTINGS]: 'new' }]);
  }
});

test('a write that wins the race with the supervisor is found afterwards', () => {
  const world = makeWorld({ empty: true });
  world.write(SETTINGS, 'mine');
  world.write('race.c', readFileSync(join(import.meta.dirname, '../fixtures/sandbox/race.c')));
  onHost(world, 'cc -w -pthread -o race race.c');
  expect(script(world, `./race .mcp.json planted; ./race ${SETTINGS} planted`).stdout).toBe('won\nwon\n');
  expect([world.exists('.mcp.json'), world.read(SETTINGS)]).toEqual([false, 'mine']);
  const planted = heldChanges(world.stateDir).filter(({ proposed }) => `${proposed.content}` === 'planted');
  expect(planted.map(({ path }) => path).sort()).toEqual(
    ['.mcp.json', SETTINGS].map((path) => join(world.workspace, path)),
  );
});

describe("the operator's saves beside an idle server", () => {
  const SAVED = [
    '.claude/settings.local.json',
    'security-boundary.yaml',
    '.mcp.json',
    SETTINGS,
    SKILL,
    'lib/.git/hooks/pre-commit',
  ];
  const contentOf = (path, turn) => (path === SKILL ? HOOKED.replace('[]', turn) : `extends: default # ${turn}\n`);

  /** The sandbox's journal says when it has come to rest, and when it has seen that it holds no file open. */
  async function idleServer(world) {
    const server = await started(world, 'echo log > log; echo up; read', {
      detached: true,
      env: { AGINT_DAEMON: 'off' },
    });
    const journal = onHost(world, `find /proc/${server.child.pid}/fd -lname '*agint-journal*'`).trim();
    await expect.poll(() => readFileSync(journal, 'utf8'), EVENTUALLY).toMatch(/"untouchedAt".*\n$/);
    const rested = Date.now();
    await expect.poll(() => Date.now(), EVENTUALLY).toBeGreaterThan(rested + 10); // files' times lag by a tick
    return server;
  }

  test.each(['its end', 'SIGKILL'])('all stay after %s, made in place or by rename', async (ending) => {
    const world = makeWorld({ empty: true });
    for (const path of ['.mcp.json', SETTINGS, SKILL]) world.write(path, contentOf(path, 'first'));
    onHost(world, 'git init -q lib; echo true > lib/.git/hooks/pre-commit');
    const { child, ended } = await idleServer(world);
    const last = {};
    for (let turn = 0; turn < 200; turn++) {
      const path = turn % 2 ? `app-${turn}/.mcp.json` : SAVED[(turn / 2) % SAVED.length];
      const file = join(world.workspace, path);
      const byRename = turn % 8 < 2 && path !== SKILL;
      last[path] = contentOf(path, turn);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(byRename ? `${file}~` : file, last[path]);
      if (byRename) renameSync(`${file}~`, file);
    }
    const keeper = readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').trim().split(' ')[0];
    if (ending === 'SIGKILL') process.kill(-child.pid, 'SIGKILL');
    else child.stdin.end('\n');
    expect((await ended).stderr).toBe('');
    await expect.poll(() => isRunning(keeper), EVENTUALLY).toBe(false);
    expect(Object.fromEntries(Object.keys(last).map((path) => [path, world.read(path)]))).toEqual(last);
    expect(held(world)).toEqual({});
  });
});

test('what the operator approves stays, even beside a command that is busy writing', async () => {
  const world = makeWorld({ empty: true });
  const { child, ended } = await started(
    world,
    'echo new > .mcp.json; echo up; until read -t 0; do : > log; done; read',
  );
  const other = script(world, 'echo wanted > opencode.json');
  const id = /approve (\w+)/.exec(other.stderr)[1];
  applyHeld(
    world.stateDir,
    heldChanges(world.stateDir).find((change) => change.id === id),
  );
  child.stdin.end('\n');
  await ended;
  expect(world.read('opencode.json')).toBe('wanted\n');
  expect(held(world)).toEqual({ '.mcp.json': 'new\n' });
});

/** Only the sweep finds this one. */
const MONITOR = 'lib/watch';
function withMissingMonitor() {
  const world = makeWorld({ empty: true });
  onHost(world, 'git init -q lib; git -C lib config core.fsmonitor ./watch');
  return world;
}

test('after SIGKILL, what was planted is held back and logged', async () => {
  const world = withMissingMonitor();
  const { child } = await started(world, `echo planted > ${MONITOR}; echo up; read`, { detached: true });
  expect(world.exists(MONITOR)).toBe(true);
  process.kill(-child.pid, 'SIGKILL');
  await expect.poll(() => world.exists(MONITOR), EVENTUALLY).toBe(false);
  expect(held(world)).toEqual({ [MONITOR]: 'planted\n' });
  const logged = world.records().flatMap(({ type, quarantined }) => (type === 'held-back' ? quarantined : []));
  expect(logged).toMatchObject([{ path: join(world.workspace, MONITOR) }]);
});

test('what cannot be stored is renamed where it lies', () => {
  const world = withMissingMonitor();
  world.bash('true');
  writeFileSync(join(world.stateDir, 'held'), 'in the way');
  const { stderr } = script(world, `echo planted > ${MONITOR}`);
  expect(world.exists(MONITOR)).toBe(false);
  expect(world.read(/It is in (\S+\.agint-held)/.exec(stderr)[1])).toBe('planted\n');
});

test('on a full disk, what was planted is held back all the same, and the earlier files are put back', () => {
  const world = makeWorld({ empty: true });
  const planted = ['lib/.git/config', MONITOR, SKILL];
  const plant = world.write(
    'plant.sh',
    `exec 3>> lib/.git/config 4<> ${SKILL}; echo planted > ${MONITOR}; cat /dev/zero > fill 2> /dev/null
    printf '[core]\\nfsmonitor = planted\\n' >&3; printf -- '---\\nhooks: planted\\n---\\n' >&4`,
  );
  const text = `mkdir ../disk; mount -t tmpfs -o size=4M disk ../disk; cd ../disk; export AGINT_STATE_DIR=$PWD/state
    git init -q app; cd app; git init -q lib; git -C lib config core.fsmonitor ./watch; cp ${plant} .
    ${writing({ [SKILL]: PROSE })}; ${agintBash} -c 'sh plant.sh'; grep -r planted lib .claude
    git -C lib config core.fsmonitor; cat ${SKILL}`;
  const namespaces = ['--mount', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];
  const { stdout, stderr } = world.host('unshare', [...namespaces, 'bash', '-c', text], {
    env: { AGINT_DAEMON: 'off' },
  });
  expect(stdout).toBe(`./watch\n${PROSE}`);
  for (const path of planted) expect(stderr).toMatch(new RegExp(`${path}\\. .* agint-guard approve`));
});

test('host_executed.except takes a path off the list', () => {
  const world = makeWorld({ empty: true, boundary: 'hard_constraints: {host_executed: {except: [fixtures/]}}' });
  const write = (folder) => world.bash(`mkdir -p ${folder}; echo {} > ${folder}/.mcp.json`).status;
  expect([write('fixtures'), write('web'), write('/tmp/scratch')]).toEqual([0, 126, 0]);
  expect(world.read('fixtures/.mcp.json')).toBe('{}\n');
});
