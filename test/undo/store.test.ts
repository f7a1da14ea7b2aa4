import { createHash } from 'node:crypto';
import { closeSync, cpSync, openSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { appendRecord } from '../../src/log/append.js';
import { listDays } from '../../src/log/layout.js';
import { verifyLog } from '../../src/log/verify.js';
import { Store } from '../../src/undo/store.js';
import { agintBash, agintGuard, makeWorld, scratchDir, users } from '../support/world.js';
import { changesIn, lastId, onHost, run, succeeds, treeOf, undo, worldWith } from './support.js';

const scale = Number(process.env.FUZZ_SCALE ?? 1);
const DAY_MS = 86_400_000;
/** Bytes that resemble those of no other seed. */
const noise = (seed, length) => createHash('shake256', { outputLength: length }).update(`${seed}`).digest();
const storeOf = (world) => Store.of(world).directory;
const stored = (world, text) => world.host('grep', ['-rl', text, join(world.stateDir, 'history')]).stdout;
const kilobytesIn = (world) => Number.parseInt(succeeds(world.host('du', ['-sk', storeOf(world)])), 10);
/** Runs a script with a small disk at $D, and with $AB and $AG. */
const withSmallDisk = (world, script) =>
  world.host(
    'unshare',
    ['-Urm', 'bash', '-ec', `mount -t tmpfs -o size=16m none $D; export AGINT_STATE_DIR=$D/state; ${script}`],
    {
      env: { D: scratchDir(), AB: agintBash, AG: agintGuard, AGINT_DAEMON: 'off' },
    },
  );

afterEach(() => vi.useRealTimers());

test('nothing is copied that no command changed, and a rename or a new dataset costs nothing', () => {
  const world = worldWith({ '.env': 'K=CANARY', 'data/a': noise(1, 2 ** 22), b: noise(2, 2 ** 22) });
  const before = treeOf(world.workspace);
  run(world, 'mv data moved; mv b c; head -c 4000000 /dev/urandom > new; : <> c');
  expect(stored(world, 'CANARY')).toBe('');
  expect(kilobytesIn(world)).toBeLessThan(100);
  expect(changesIn(world)).toEqual(['removed b', 'added c', 'removed data', 'added moved', 'added new']);
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
});

test('a removed file of any size returns, and a sparse one stays sparse', () => {
  const world = worldWith({ large: noise(1, 2 ** 22) }, { boundary: 'undo: {store_size: 1MB, largest_file: 100KB}' });
  onHost(world, 'for f in removed changed; do truncate -s 200M $f; echo end >> $f; done');
  const before = treeOf(world.workspace);
  run(world, 'rm large removed; echo more >> changed');
  run(world, 'echo > later');
  undo(world, '--since', '1h');
  expect(treeOf(world.workspace)).toEqual(before);
  for (const name of ['removed', 'changed']) expect(statSync(join(world.workspace, name)).blocks).toBeLessThan(100);
});

test.each([
  'truncate -s 0',
  'shred -n 1 -u',
  'fallocate -p -l 200000',
  'dd if=/dev/zero count=1 conv=notrunc of=',
  'echo row 1<>',
])('a large file that `%s` destroys in place returns, or is asked about if there is no room', (command) => {
  for (const size of ['1MB', '16KB']) {
    const world = worldWith(
      { large: noise(1, 200_000) },
      { boundary: `undo: {store_size: ${size}, largest_file: 1KB}` },
    );
    const before = treeOf(world.workspace);
    const { status, stderr } = world.bash(`${command}${command.endsWith('=') ? '' : ' '}large`);
    expect([status, stderr.includes('destroy-without-undo')]).toEqual(size === '1MB' ? [0, false] : [1, true]);
    if (status === 0) undo(world);
    expect(treeOf(world.workspace)).toEqual(before);
  }
});

const MB = 10 ** 6;
const LARGE = { boundary: 'undo: {store_size: 25MB, largest_file: 100KB}' };
const overwrite = (page) => `echo ${page} | dd bs=4096 seek=${page} conv=notrunc status=none 1<> large`;

test.each([
  'echo more >> large',
  'for i in 1 2 3; do echo $i >> large; done; chmod 600 large; mv large moved; echo 4 >> moved',
  'exec 3>> large; echo 1 >&3; chmod 600 large; echo 2 >&3',
  `perl -e 'truncate "large", 3e7; utime 1, 1, "large"'`,
])('`%s` is undone and redone with no copy, even of a file above the size of the store', (command) => {
  const world = worldWith({ large: noise(1, 26 * MB) }, LARGE);
  const before = treeOf(world.workspace);
  run(world, command);
  const after = treeOf(world.workspace);
  expect(kilobytesIn(world)).toBeLessThan(100);
  expect(succeeds(world.guard(['changes', '--json']))).not.toContain('left_out');
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
  undo(world, lastId(world, 'undo'));
  expect(treeOf(world.workspace)).toEqual(after);
});

test.each([
  'fcntl(1, F_SETFL, 0); os.pwrite(1, b"x", 9)',
  'fcntl(1, F_SETFL, os.O_RDWR); os.pwrite(1, b"x", 9)',
  'fcntl(1, F_SETFL, fcntl(os.open("large", 0), F_GETFL)); os.pwrite(1, b"x", 9)',
  'fcntl(1, F_SETFL, os.O_NONBLOCK); os.pwrite(1, b"x", 9)',
  'fcntl(1, F_SETFL, fcntl(1, F_GETFL) & ~os.O_APPEND); os.pwrite(1, b"x", 9)',
])('a large file returns although its appender ran `%s`', (code) => {
  const world = worldWith({ large: 'old '.repeat(50_000) }, LARGE);
  const before = treeOf(world.workspace);
  run(world, `/usr/bin/python3 -c 'import os; from fcntl import *; os.write(1, b"more"); ${code}' >> large`);
  expect(world.read('large').slice(8, 12)).toBe('oxd ');
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
});

test('any series of changes to a large file is undone, one by one or at once', () => {
  const step = fc.constantFrom(
    'echo $RANDOM >> large',
    overwrite(3),
    overwrite(2700),
    'truncate -s -5000 large',
    'touch large',
    `${overwrite(5)} & ${overwrite(2000)} & ${overwrite(2100)}; wait`,
    'ln large other; echo $RANDOM >> other; rm other',
    ': <> large',
    'mv large away; echo $RANDOM >> away; mv away large',
    'cp large copy; mv copy large',
    'rm large; seq $RANDOM 1400000 > large',
  );
  const series = fc.array(fc.array(step, { minLength: 1, maxLength: 3 }), { minLength: 4, maxLength: 7 });
  for (const [round, commands] of fc.sample(series, { seed: 27, numRuns: 6 * scale, unbiased: true }).entries()) {
    const world = worldWith({ large: noise(1, 9 * MB) }, LARGE);
    const moments = commands.map((parts, index) => {
      const moment = { tree: treeOf(world.workspace), since: new Date().toISOString() };
      run(world, `${parts.join('; ')}; echo > ${index}`);
      return moment;
    });
    for (const { tree, since } of round % 2 ? moments.toReversed() : [moments[2], moments[0]]) {
      const { stderr } = world.guard(['undo', '--since', since]);
      expect([stderr, treeOf(world.workspace)], commands.join('\n')).toEqual(['', tree]);
    }
  }
}, 600_000);

test("undoing an append to a large file does not cut off the host's", () => {
  const world = worldWith({ large: noise(1, 200_000) }, LARGE);
  run(world, 'echo more >> large');
  onHost(world, 'echo mine >> large');
  const edited = treeOf(world.workspace);
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stderr: expect.stringContaining('later work') });
  expect(world.guard(['undo', '--force']).stdout).toContain('Left as it is: large: it was only added to');
  expect(treeOf(world.workspace)).toEqual(edited);
});

test.each(users)('many writes to a large database push no earlier step out of the store, as $name', (user) => {
  const world = worldWith({ large: noise(1, 9 * MB), draft: 'work' }, { ...LARGE, user });
  const before = treeOf(world.workspace);
  run(world, 'rm draft');
  for (let page = 0; page < 8; page++) run(world, overwrite(100 * page));
  expect(kilobytesIn(world)).toBeLessThan(25_000);
  expect(succeeds(world.guard(['changes', '--json', '--since', '1h']))).not.toContain('left_out');
  undo(world, '--since', '1h');
  expect(treeOf(world.workspace)).toEqual(before);
});

test('a large database that is only read is copied once, and that copy serves the first write', () => {
  const world = worldWith({ large: noise(1, 200_000) }, LARGE);
  const before = treeOf(world.workspace);
  const copies = () => onHost(world, `find ${storeOf(world)} -size +100k -printf '%i\\n'`);
  run(world, ': <> large');
  const first = copies();
  run(world, ': <> large');
  run(world, overwrite(1));
  expect([first, copies()]).toEqual([expect.stringMatching(/^\d+\n$/), first]);
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
});

test('an undo that a server stops leaves no link to its database, which could pass for a copy', () => {
  const world = worldWith({ large: noise(1, 200_000) }, LARGE);
  run(world, overwrite(1));
  const before = treeOf(world.workspace);
  const server = openSync(join(world.workspace, 'large'), 'r+');
  expect(world.guard(['undo']).status).toBe(1);
  closeSync(server);
  expect(statSync(join(world.workspace, 'large')).nlink).toBe(1);
  run(world, overwrite(2));
  undo(world);
  expect(treeOf(world.workspace)).toEqual(before);
});

test('a copy that a power cut has cut short is not restored', () => {
  const world = worldWith({ a: 'old text', b: 'old text' });
  run(world, 'echo new | tee a > b');
  onHost(world, `truncate -s 3 "$(ls ../state/history/*/journals/*/$(stat -c %i a)-*)"`);
  expect(undo(world)).toContain('Left as it is: a');
  expect([world.read('a'), world.read('b')]).toEqual(['new\n', 'old text']);
});

test('new content that has the size and time of the old is undone, and redone', () => {
  const world = worldWith({ a: '1', b: '2' });
  onHost(world, 'touch -d 1985-10-26 a b');
  run(world, 'cp -p b a');
  expect(changesIn(world)).toEqual(['modified a']);
  undo(world);
  expect(world.read('a')).toBe('1');
  undo(world, lastId(world, 'undo'));
  expect(world.read('a')).toBe('2');
});

test('a file that cannot be kept is emptied only with approval, unless it can be rebuilt', () => {
  const files = { large: noise(1, 50_000), 'node_modules/large': noise(2, 50_000) };
  const world = worldWith(files, { boundary: 'undo: {store_size: 16KB}' });
  run(world, ': > node_modules/large');
  const { status, stderr } = world.bash(': > large');
  const [, id] = /agint-guard approve (\w+)/.exec(stderr);
  expect([status, statSync(join(world.workspace, 'large')).size]).toEqual([1, 50_000]);
  expect(succeeds(world.guard(['asks']))).toContain(id);
  succeeds(world.guard(['approve', id]));
  run(world, ': > large');
  expect(world.read('large')).toBe('');
  expect(succeeds(world.guard(['changes']))).toMatch(/modified large .*no room/);
  expect(world.guard(['undo'])).toMatchObject({ status: 1, stdout: expect.stringContaining('Left as it is: large') });
});

test('the store keeps within its size by dropping rebuildable content, and then the oldest changes', () => {
  const names = ['a', 'node_modules/m', 'b', 'c', 'd'];
  const world = worldWith(Object.fromEntries(names.map((name) => [name, noise(name, 300_000)])), {
    boundary: 'undo: {store_size: 1MB}',
  });
  const remove = (name) => run(world, `rm ${name}`) || lastId(world);
  const [first, rebuildable] = names.slice(0, 4).map(remove);
  expect(undo(world, first, '--dry-run')).toContain('restored a');
  expect(world.guard(['undo', rebuildable]).stdout).toContain('it can be rebuilt');
  remove('d');
  expect(kilobytesIn(world)).toBeLessThan(1100);
  expect(world.guard(['undo', '--since', '1h']).stderr).toContain('no longer kept');
  expect(names.map(world.exists)).toEqual([false, false, true, true, true]);
});

test('after a command has filled the disk, rm makes room and undo works', () => {
  const script = `mkdir $D/w; cd $D/w; echo work > a; $AB -c 'rm a'; $AB -c 'yes > big.log' || true
    $AB -c 'rm big.log'; $AB -c 'head -c 8000000 /dev/zero > next'; $AG undo --path a >&2; cat a`;
  expect(succeeds(withSmallDisk(makeWorld({ empty: true, daemon: 'off' }), script))).toBe('work\n');
});

test('an append that there is no room to undo stops the whole undo, until there is', () => {
  const script = `mkdir $D/w; cd $D/w; head -c 7000000 /dev/urandom | tee ../ballast > log; old=$(cksum log)
    $AB -c 'echo more >> log; echo > new'; $AG undo 2>&1 || ls; rm ../ballast; $AG undo >&2; ls; test "$old" = "$(cksum log)"`;
  expect(succeeds(withSmallDisk(makeWorld({ empty: true, daemon: 'off' }), script))).toMatch(
    /no room to rebuild .*log\n.*\nlog\nnew\nlog\n$/,
  );
});

test('a store on another disk copies what fits, and asks about the rest', () => {
  const world = worldWith({ small: 'work\n', large: noise(1, 12 * 2 ** 20) }, { daemon: 'off' });
  const { stderr } = withSmallDisk(world, `$AB -c 'rm small large' || true; $AG undo`);
  expect(stderr).toMatch(/large was not changed.*agint-guard approve/);
  expect([world.read('small'), world.exists('large')]).toEqual(['work\n', true]);
});

test('old changes go, with the stores of unused workspaces, but not by the calendar alone', () => {
  const [used, unused] = [1, 2].map(() => worldWith({ a: 'FORGOTTEN' }, { daemon: 'off' }));
  unused.env.AGINT_STATE_DIR = used.stateDir;
  for (const world of [used, unused]) run(world, 'rm a');
  const ahead = used.write('../ahead.cjs', `const { now } = Date; Date.now = () => now() + ${30 * DAY_MS};`);
  const runAhead = () => run(used, 'echo $RANDOM > b', { env: { NODE_OPTIONS: `--require ${ahead}` } });
  runAhead();
  expect(stored(used, 'FORGOTTEN').match(/journals/g)).toHaveLength(2);
  const file = join(used.stateDir, 'uptime');
  const clock = JSON.parse(readFileSync(file, 'utf8'));
  writeFileSync(file, JSON.stringify({ ...clock, earlier: clock.earlier + 30 * DAY_MS }));
  runAhead();
  expect(stored(used, 'FORGOTTEN')).toBe('');
});

test('the log comes back from a day that a wrong clock began', () => {
  const stateDir = scratchDir();
  vi.useFakeTimers({ toFake: ['Date'] });
  for (const year of [2030, 2031, 2031, 2030, 2030]) {
    vi.setSystemTime(Date.UTC(year, 0, 1));
    appendRecord(stateDir, { type: 'note' });
  }
  expect(listDays(stateDir)).toEqual(['2030-01-01']);
  expect(verifyLog(stateDir)).toMatchObject({ records: 5, fault: undefined });
});

test('without a store, a command is told or refused, and destroys nothing unasked', () => {
  const world = worldWith({ a: 'work' }, { boundary: 'undo: {snapshots: required}' });
  expect(world.bash('echo ran')).toMatchObject({ status: 0, stdout: 'ran\n', stderr: '' });
  onHost(world, 'cd "$AGINT_STATE_DIR" && rm -r history && touch history');
  expect(world.bash('echo ran')).toMatchObject({ status: 125, stdout: '' });
  world.setBoundary('');
  expect(world.bash('echo > b; rm a')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/cannot be undone.*approve/s),
  });
  expect(['a', 'b'].map(world.exists)).toEqual([true, true]);
  world.setBoundary('undo: {snapshots: off}');
  expect(world.bash('rm a')).toMatchObject({ status: 0, stderr: '' });
});

test('the store is private, and out of reach even when the state directory lies in the workspace', () => {
  const world = makeWorld({ empty: true });
  world.env.AGINT_STATE_DIR = join(world.workspace, 'state');
  world.write('a', 'SAVED');
  world.write('look.sh', 'rm a; grep -rl SAVE[D] . 2>/dev/null; rm -rf state/history 2>/dev/null');
  expect(world.bash('sh look.sh').stdout).toBe('');
  expect(succeeds(world.guard(['changes']))).toMatch(/look.sh\n {2}removed {2}a\n$/);
  expect(world.host('find', ['state/history', '-type', 'd', '-perm', '/077']).stdout).toBe('');
  undo(world);
  expect(world.read('a')).toBe('SAVED');
});

test('undoing one step reads no other, and a torn line loses nothing else', () => {
  const world = worldWith({ a: '1', b: '1' });
  run(world, 'rm a');
  const journal = join(storeOf(world), 'journals', lastId(world), 'journal');
  writeFileSync(join(storeOf(world), 'list'), '\n{"torn', { flag: 'a' });
  run(world, 'rm b');
  onHost(world, `rm ${journal}; mkdir ${journal}`);
  undo(world);
  expect(world.read('b')).toBe('1');
});

test('the steps of a store that release 920072d wrote are listed and undone', () => {
  // Its commands were `echo more >> d/a; echo new > added`, `mv k renamed; chmod 644 run`, `rm -r d link` and
  // `rm outside`, which was undone. The host had made that file.
  const world = worldWith({ added: 'new\n', outside: 'mine\n', renamed: 'keep\n', run: '#!/bin/sh\n' });
  cpSync('test/fixtures/history/release-920072d', storeOf(world), { recursive: true });
  const all = [
    'added added',
    'modified d/a',
    'removed k',
    'added renamed',
    'modified run',
    'removed d',
    'removed d/a',
    'removed link',
  ];
  expect(changesIn(world, '--since', '2020-01-01')).toEqual(all);
  expect(changesIn(world, '--since', '2020-01-01', '--outside', '--path', 'outside')).toEqual(['added outside']);
  expect(succeeds(world.guard(['changes', '--since', '2020-01-01', '--patch']))).toContain(' 2000\n+more\n');
  undo(world);
  expect(world.read('link')).toMatch(/^1\n.*2000\nmore\n$/s);
  undo(world, '--since', '2020-01-01');
  expect(readdirSync(world.workspace).sort()).toEqual(['d', 'k', 'link', 'outside', 'run']);
  expect(onHost(world, 'seq 2000 | cmp - d/a; cat k; ./run')).toBe('keep\n');
});
