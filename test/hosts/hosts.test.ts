import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { delegatedParent } from '../../src/sandbox/limits/cgroup.js';
import { startFailure } from '../../src/sandbox/requirements.js';
import { agintBash, agintGuard, makeWorld, scratchDir, users } from '../support/world.js';
import { inContainer, onNixOs, PROFILE } from './imitations.js';

const ADDED = PROFILE.syscalls[0].names;
const FLAGS = /seccomp\.json.*seccomp=seccomp\.json.*apparmor=unconfined.*systempaths=unconfined/s;

/** A command, an exec that is refused with its reason, and a session. */
function trial(world) {
  world.setBoundary('rules: [{id: no-date, action: deny, program: date, reason: No.}]');
  world.write('job.sh', 'date 2>&1 | grep -o no-date | uniq\n');
  const script = `"$0" -c 'sh job.sh; echo ran' && AGINT_SESSION=a "$0" -c 'echo session'; "$1" daemon stop >/dev/null`;
  return ['sh', '-c', script, agintBash, agintGuard];
}
const WORKED = 'no-date\nran\nsession\n';

describe.each(users)('as $name', (user) => {
  test("in an imitation of Docker's defaults, each obstacle gets the whole fix, and that works", () => {
    const world = makeWorld({ user, empty: true });
    for (const container of [{ refused: ADDED, masked: true }, { masked: true }, { refused: ['mount'] }]) {
      const { status, stderr } = inContainer(world, container, [agintBash, '-c', 'touch made']);
      expect([status, world.exists('made')]).toEqual([125, false]);
      expect(stderr).toMatch(FLAGS);
      expect(stderr).not.toContain('run `sysctl');
    }
    expect(inContainer(world, { refused: ADDED, masked: true }, [agintGuard, 'doctor']).stdout).toMatch(FLAGS);
    expect(inContainer(world, {}, trial(world))).toMatchObject({ stdout: WORKED });
  });

  test("in an imitation of NixOS, bash is the system profile's", () => {
    const world = makeWorld({ user, empty: true });
    expect(onNixOs(world, ['sh', '-c', 'ls /bin /usr/bin']).stdout).toBe('/bin:\nsh\n\n/usr/bin:\nenv\n');
    expect(onNixOs(world, trial(world))).toMatchObject({ stdout: WORKED });
    expect(onNixOs(world, [agintBash, '-c', 'test -x "$SHELL" && echo "$SHELL"']).stdout).toBe(
      '/nix/store/abc-system-path/bin/bash\n',
    );
  });
});

test.each(ADDED)('the profile needs %s', (call) => {
  const world = makeWorld({ empty: true });
  expect(inContainer(world, { refused: [call] }, trial(world)).stdout).not.toBe(WORKED);
});

test('the devcontainer example has the options of the fix', () => {
  const { runArgs } = JSON.parse(readFileSync('install/container/devcontainer.json', 'utf8'));
  expect(runArgs.join(' ')).toMatch(/seccomp=\S+\/seccomp\.json .*apparmor=unconfined .*systempaths=unconfined/);
});

test("AppArmor's restriction gets Ubuntu's own profile, in a container as well", () => {
  const fixOf = (inContainer, appArmorRestricts) =>
    startFailure('bwrap: loopback: Failed RTM_NEWADDR', { inContainer, appArmorRestricts }).fix;
  expect(fixOf(false, true)).toMatch(/^load .*apparmor_parser -r \/etc\/apparmor.d\/bwrap-userns-restrict$/);
  expect(fixOf(true, true)).toMatch(/systempaths.*On the host.*bwrap-userns-restrict/);
  expect(fixOf(false, false)).not.toMatch(/apparmor/i);
});

test('a bubblewrap that is too old is named so', () => {
  const world = makeWorld({ empty: true });
  const old =
    '#!/bin/sh\n[ "$1" = --version ] && echo bubblewrap 0.3.0 && exit\necho "bwrap: Unknown option" >&2; exit 1';
  const env = { AGINT_BWRAP: world.write('../bwrap', old, 0o755) };
  expect(world.bash('true', { env }).stderr).toMatch(/too old.*0\.4\.0 or later/s);
  expect(world.guard(['doctor'], { env }).stdout).toMatch(/fail +bubblewrap.*0\.3\.0.*too old\n.*0\.4\.0 or later/);
});

// Plain directories stand in for cgroups here. test/smoke/vm.sh has systemd's own.
describe("systemd's delegated cgroup", () => {
  function tree(manager, limits = {}) {
    const slice = join(scratchDir(), manager, 'app.slice');
    const own = join(slice, 'terminal.scope');
    mkdirSync(own, { recursive: true });
    writeFileSync(join(slice, 'cgroup.subtree_control'), 'memory pids\n');
    const files = { 'memory.max': 'max', 'cpu.max': 'max 100000', 'pids.max': '4915', ...limits };
    for (const [name, value] of Object.entries(files)) writeFileSync(join(own, name), `${value}\n`);
    return { slice, own };
  }
  const manager = `user@${process.getuid()}.service`;

  test("is used beside the caller's scope", () => {
    const { slice, own } = tree(manager);
    expect(delegatedParent(own)).toBe(slice);
  });

  test.each([
    ['outside the manager', 'system.slice', {}],
    ["under another user's", 'user@4242.service', {}],
    ['past a limit on memory', manager, { 'memory.max': '1073741824' }],
    ['past a limit on CPU', manager, { 'cpu.max': '50000 100000' }],
    ['past a limit on tasks', manager, { 'pids.max': '100' }],
  ])('is not used %s', (_, parent, limits) => {
    const { own } = tree(parent, limits);
    expect(delegatedParent(own)).toBe(own);
  });
});
