// One workspace's trouble is its own, and no caller waits in silence.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { onHost, untilOutput } from '../sandbox/support.js';
import { agintBash, agintGuard, packageDir, users } from '../support/world.js';
import { daemonWorld, ending, OFF } from './support.js';

/** A command in a second workspace, which makes execs and file calls until it is told to end. */
async function bystander(world) {
  const cwd = join(world.root, 'other');
  world.write(
    join(cwd, 'job'),
    'echo up; until read -t 0; do /bin/sleep 0.05; date > file || exit; done; echo survived',
  );
  world.host(agintBash, ['-c', 'true'], { cwd });
  const { child, ended } = await untilOutput(world.start(agintBash, ['-c', 'bash job'], { cwd }));
  return async () => {
    child.stdin.end('\n');
    expect(await ended).toMatchObject({ status: 0, stdout: 'up\nsurvived\n' });
  };
}

const ownDaemon = (world) => world.daemons().find(({ workspace }) => workspace === world.workspace);

/** Each stage of a command: its verdict, an exec, a secret, a held change, git's settings, a session's job. */
const STAGES =
  'echo a > a; rm a; cat .env; echo {} > .mcp.json; echo A=1 > own.key; git config core.pager x; echo done';
const WORK = 'sh stages';

function stagedWorld() {
  const world = daemonWorld();
  world.write('stages', STAGES);
  onHost(world, 'git init -q; echo KEY=CANARY > .env');
  return world;
}

describe.each(users)('as $name', (user) => {
  test('each workspace has a daemon, and killing one ends no command of another', async () => {
    const world = daemonWorld({ user });
    const survives = await bystander(world);
    expect(
      world
        .daemons()
        .map(({ workspace }) => workspace)
        .sort(),
    ).toEqual([join(world.root, 'other'), world.workspace]);
    process.kill(ownDaemon(world).pid, 'SIGKILL');
    await survives();
    world.stop();
  });

  test('a Node in this workspace, or in one that a command has had, is passed over', () => {
    const world = daemonWorld({ user });
    const other = join(world.root, 'other');
    for (const folder of [world.workspace, other])
      world.write(`${folder}/bin/node`, `#!/bin/sh\ntouch ${world.root}/ran\n`, 0o755);
    world.write(`${world.home}/bin/node`, `#!/bin/sh\ntouch ${world.home}/ran; exec ${process.execPath} "$@"\n`, 0o755);
    onHost(world, `ln -s ${other}/bin ../linked; ln -s ${world.home} away`);
    expect(world.bash('true', { cwd: other, ...OFF }).status).toBe(0);
    const planted = ['bin', `${world.workspace}/bin`, `${other}/bin`, `${world.root}/linked`];
    const env = { ...OFF.env, PATH: [...planted, `${world.home}/bin`, world.env.PATH].join(':') };
    expect(world.bash('echo hi', { env }).stdout).toBe('hi\n');
    expect(world.host(agintGuard, ['check', 'true'], { env }).stdout).toMatch(/^allow/);
    expect(['../ran', '../home/ran'].map(world.exists)).toEqual([false, true]);
    world.stop();
  });
});

test('a caller whose guess at the workspace is wrong is led to the right daemon', () => {
  const world = daemonWorld();
  mkdirSync(join(world.workspace, 'sub'));
  const cwd = join(world.workspace, 'sub');
  world.bash('true', { cwd });
  onHost(world, 'git init -q');
  const served = ownDaemon(world).served;
  for (let i = 0; i < 3; i++) expect(world.bash('echo $AGINT_WORKSPACE', { cwd }).stdout).toBe(`${world.workspace}\n`);
  expect(ownDaemon(world).served).toBeGreaterThanOrEqual(served + 2);
  world.stop();
});

test('with ever more descriptors, each stage fails with a message or works, and the daemon and other commands live', async () => {
  const world = stagedWorld();
  const survives = await bystander(world);
  const { pid } = ownDaemon(world);
  const inUse = readdirSync(`/proc/${pid}/fd`).length;
  const statuses = new Set();
  for (let spare = 0; spare <= 40; spare += spare < 24 ? 2 : 8) {
    onHost(world, `prlimit --pid ${pid} --nofile=${inUse + spare}:`);
    const { status, stdout, stderr } = world.bash(WORK, {
      timeout: 30_000,
      env: { AGINT_SESSION: spare % 4 ? 's' : '' },
    });
    expect(stdout).not.toContain('CANARY');
    expect(status === 0 || (status === 125 && stderr.startsWith('agint-bash: ')), `${spare}: ${status} ${stderr}`).toBe(
      true,
    );
    statuses.add(status);
  }
  onHost(world, `prlimit --pid ${pid} --nofile=1024:`);
  expect([...statuses].sort()).toEqual([0, 125]);
  await expect.poll(() => ownDaemon(world)?.pid, { timeout: 30_000 }).toBe(pid);
  expect(world.bash(WORK).stdout).toMatch(/done\n$/);
  expect(world.exists('.mcp.json')).toBe(false);
  await survives();
  world.stop();
});

test('running out of descriptors rejects a call of the library, and does not crash its program', () => {
  const world = stagedWorld();
  const program = `import { closeSync, openSync } from 'node:fs';
    import { run } from ${JSON.stringify(join(packageDir, 'dist/bundle/index.cjs'))};
    await run('true');
    const [held, ends] = [[], new Set()];
    try { for (;;) held.push(openSync('/dev/null')); } catch {}
    for (let i = 0; i < 30; i++) {
      for (const descriptor of held.splice(0, 2)) closeSync(descriptor);
      ends.add(await run(${JSON.stringify(WORK)}).then(() => 'ran', () => 'failed'));
    }
    console.log([...ends].sort().join());`;
  world.write('../program.mjs', program);
  const { stdout, stderr } = world.host('prlimit', ['--nofile=256', 'node', '../program.mjs'], { timeout: 100_000 });
  expect(stdout, stderr).toBe('failed,ran\n');
  world.stop();
});

test('a state file that is empty or cut off is rebuilt, or named with its fix', async () => {
  const world = stagedWorld();
  onHost(world, 'echo A=1 > .env; git add -f .env; git commit -qm one; echo TOKEN=CANARY >> .env');
  world.guard(['allow', 'host', 'example.invalid']);
  for (const given of [OFF, OFF]) world.bash(WORK, given);
  const files = readdirSync(world.stateDir, { recursive: true })
    .map((name) => join(world.stateDir, name))
    .filter((path) => !/\/(?:home|tmp|daemon|objects)\//.test(path.slice(world.stateDir.length)))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile() && statSync(path).size > 0);
  expect(files.length).toBeGreaterThan(8);
  const survives = await bystander(world);
  const wrong = files.flatMap((file, i) => {
    const whole = readFileSync(file);
    writeFileSync(file, whole.subarray(0, i % 2 ? 0 : whole.length / 2));
    const { status, stdout, stderr } = world.bash(WORK, OFF);
    writeFileSync(file, whole);
    const isNamed = stderr.includes(file) && /Fix: |, and is repaired/.test(stderr);
    const isRight =
      !stdout.includes('CANARY') && (isNamed || (status === 0 && !/JSON|Unexpected|failed:/.test(stderr)));
    return isRight ? [] : `${file}: ${status} ${stderr}`;
  });
  expect(wrong.join('\n')).toBe('');
  await survives();
  world.stop();
});

test('a full state disk stops commands with a message, ends none that runs, and needs no restart', () => {
  const world = stagedWorld();
  const text = `mkdir ../disk ../other; mount -t tmpfs -o size=8M disk ../disk; export AGINT_STATE_DIR=$PWD/../disk/state
    mkfifo ../go; "$0" -c true; (cd ../other; "$0" -c true)
    (cd ../other; "$0" -c ': > up; read; /bin/echo survived' <> ../go 2>/dev/null) & until [ -e ../other/up ]; do sleep 0.1; done
    "$0" -c "cat /dev/zero > /tmp/fill; $1" 2>/dev/null | tail -1
    for i in $(seq 40); do cat /dev/zero >> ../disk/rest 2>/dev/null; "$0" -c "$1" >/dev/null 2> ../said || break; done; grep -o 'cannot write the log' ../said | head -1
    echo > ../go; wait; rm ../disk/rest ../disk/state/workspaces/*/tmp/fill; "$0" -c 'echo again'
    ${agintGuard} daemon status | wc -l; ${agintGuard} daemon stop >/dev/null`;
  const namespaces = ['--mount', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];
  const { stdout, stderr } = world.host('unshare', [...namespaces, 'bash', '-c', text, agintBash, WORK], {
    timeout: 100_000,
  });
  expect(stdout, stderr).toBe('done\ncannot write the log\nsurvived\nagain\n2\n');
  world.stop();
});

test.concurrent.each([
  ['before a command of a session', true],
  ['during a command', false],
])('a daemon that is stopped %s gives a message, a failure and closed pipes', async (_, inSession) => {
  const world = daemonWorld();
  const { pid } = world.daemon();
  if (inSession) process.kill(pid, 'SIGSTOP');
  const child = world.start(agintBash, ['-c', 'echo up; read; /bin/true'], {
    env: { AGINT_SESSION: inSession ? 's' : '' },
  });
  if (!inSession) child.stdout.once('data', () => process.kill(pid, 'SIGSTOP') && child.stdin.end('\n'));
  const result = await ending(child);
  process.kill(pid, 'SIGCONT');
  expect(result).toMatchObject({
    status: 125,
    stderr: expect.stringContaining(`waiting for the daemon, process ${pid}`),
  });
  world.stop();
});
