// For ordinary names the monitor must be invisible.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { makeWorld, users } from '../support/world.js';

const SERIES = Number(process.env.AGINT_TEST_SERIES) || 150;
const { constantFrom: oneOf, constant, tuple } = fc;

// The last two are in the monitor's table, so that the supervisor is asked about them, and lets them be.
const name = oneOf('a', 'a', 'a', 'b', 'b', 'c', 'c', 'd', 'd', '..', '.', 'config', 'HEAD');
const slot = oneOf(20, 21, 22);
const start = oneOf(...Array(8).fill(''), 'ROOT/', '/proc/self/cwd/', '/proc/thread-self/fd/22/', '/dev/fd/20/');
const spelt = tuple(start, fc.array(name, { minLength: 1, maxLength: 2 }), oneOf(...Array(9).fill(''), '/')).map(
  ([prefix, names, suffix]) => prefix + names.join('/') + suffix,
);
const path = fc.oneof(
  { arbitrary: spelt, weight: 12 },
  { arbitrary: slot.map((n) => `/proc/self/fd/${n}`), weight: 1 },
);
const at = oneOf(null, null, null, 20, 22);
const mode = oneOf(0o777, 0o755, 0o755, 0o644, 0o700, 0o500, 0o200, 0o1777);
const flags = tuple(
  oneOf('O_RDONLY', 'O_WRONLY', 'O_RDWR'),
  fc.subarray(['O_CREAT', 'O_CREAT', 'O_EXCL', 'O_TRUNC', 'O_APPEND', 'O_NOFOLLOW', 'O_DIRECTORY'], { maxLength: 2 }),
  oneOf(...Array(20).fill([]), ['O_TMPFILE']),
).map((parts) => parts.flat());

const opening = tuple(constant('open'), slot, at, path, flags, mode);
const call = fc.oneof(
  ...[opening, opening, opening, opening],
  tuple(constant('write'), slot, oneOf('x', 'yy')),
  tuple(constant('read'), slot),
  tuple(oneOf('mkdir', 'mkdir', 'mkfifo', 'chmod'), at, path, mode),
  tuple(oneOf('rmdir', 'unlink'), at, path),
  tuple(constant('symlink'), path, at, path),
  tuple(constant('rename'), at, path, at, path, oneOf(0, 0, 1, 2)),
  tuple(constant('link'), at, path, at, path, oneOf(0, 0x400)),
  tuple(oneOf('chown', 'utime'), at, path, fc.boolean()),
  fc.oneof(
    tuple(constant('fchmod'), slot, mode),
    tuple(constant('truncate'), path, oneOf(0, 1)),
    tuple(constant('setxattr'), path, fc.boolean()),
    tuple(constant('chdir'), path),
    tuple(constant('umask'), oneOf(0, 0o22, 0o77)),
  ),
);

describe.each(users)('as $name', (user) => {
  test('random file calls give the results, errors and trees that the bare kernel gives', () => {
    const series = fc.sample(fc.array(call, { minLength: 40, maxLength: 40 }), { seed: 26, numRuns: SERIES });
    const [world, bare] = [makeWorld({ user, empty: true }), makeWorld({ user, empty: true, daemon: 'off' })];
    const program = readFileSync(join(import.meta.dirname, '../fixtures/monitor/file-calls.py'));
    for (const each of [world, bare]) each.write('file-calls.py', program);
    const given = { input: JSON.stringify(series) };
    // Bubblewrap only keeps the calls within the scratch folder, at the same path.
    const mounts = [
      '--ro-bind',
      '/',
      '/',
      '--dev',
      '/dev',
      '--proc',
      '/proc',
      '--remount-ro',
      '/proc',
      '--bind',
      bare.workspace,
      world.workspace,
    ];
    const confinement = ['--unshare-all', '--cap-drop', 'ALL', ...mounts, '--chdir', world.workspace];
    const runs = [
      bare.host('bwrap', [...confinement, '/usr/bin/python3', 'file-calls.py'], given),
      world.bash('/usr/bin/python3 file-calls.py', given),
    ];
    expect(runs).toMatchObject([{ status: 0 }, { status: 0 }]);

    const [expected, found] = runs.map(({ stdout }) => JSON.parse(stdout));
    const differences = series.flatMap((calls, i) => {
      const step = calls.findIndex((_, j) => found[i].results[j] !== expected[i].results[j]);
      return step < 0
        ? []
        : `${i}.${step} ${JSON.stringify(calls[step])}: ${found[i].results[step]} for ${expected[i].results[step]}`;
    });
    expect(differences.length, differences.join('\n')).toBe(0);
    expect(found).toEqual(expected);
    const outcomes = new Set(expected.flatMap(({ results }) => results));
    expect([...outcomes]).toEqual(expect.arrayContaining([null, 'ENOENT', 'EEXIST', 'ENOTDIR', 'ELOOP', 'EACCES']));
  });
});
