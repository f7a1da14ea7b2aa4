import { execFileSync } from 'node:child_process';
import { afterEach, expect, test, vi } from 'vitest';
import { readEntry, textOf } from '../../src/base/entry.js';
import { FileCache } from '../../src/base/file-cache.js';
import { list, readText, trace, tryLstat } from '../../src/base/files.js';
import { scratchDir } from '../support/world.js';

afterEach(() => vi.useRealTimers());

function setUp() {
  const cwd = scratchDir();
  const change = (script) => execFileSync('sh', ['-ec', script], { cwd });
  change(
    'mkdir -p d/e listed; echo one > d/e/file; echo two > other; ln -s d/e/file link; ln -s listed linked; ln -s d/e far; sleep .02',
  );
  const [inner, outer] = [new FileCache(), new FileCache()];
  const compute = vi.fn(() => [
    inner.get([], () => readText(`${cwd}/link`)),
    list(`${cwd}/linked`).map(({ name }) => name),
    trace(`${cwd}/d/e`).real,
    tryLstat(`${cwd}/missing`)?.mode,
    tryLstat(`${cwd}/d/deep/er`)?.mode,
    tryLstat(`${cwd}/far/beyond`)?.mode,
  ]);
  return {
    change,
    compute,
    get: () => outer.get([], compute),
    getInner: () => inner.get([], () => readText(`${cwd}/link`)),
  };
}

const CHANGES = [
  ['nothing that it looked at', 'touch d/e/new d/new new', 1],
  ['the content behind a link', 'echo uno > d/e/file', 2],
  ['a link', 'ln -sf other link', 2],
  ['a folder on the way, to a link to itself', 'mv d moved; ln -s moved d', 2],
  ["a folder's mode", 'chmod 700 d', 2],
  ['a listed folder', 'touch listed/new', 2],
  ['a missing path', 'mkdir missing', 2],
  ['a missing path in a missing folder', 'mkdir -p d/deep/er', 2],
  ['a missing path behind a link', 'touch d/e/beyond', 2],
  ['a file, by removal', 'rm d/e/file', 2],
];

// After many uses, it goes by the times of directories.
test.each([1, 30].flatMap((uses) => CHANGES.map((row) => [uses, ...row])))(
  'after %i uses and a change of %s',
  (uses, _, script, times) => {
    const { change, compute, get, getInner } = setUp();
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 50_000 });
    getInner();
    for (let use = 0; use < uses; use++) expect(get()).toBe(get());
    change(script);
    const result = get();
    expect(compute).toHaveBeenCalledTimes(times);
    expect(result).toEqual(compute());
  },
);

test('a file that was changed within a tick of the clock is read again', () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const { compute, get } = setUp();
  expect(get()).not.toBe(get());
  expect(compute).toHaveBeenCalledTimes(2);
});

test('what was read without following links is kept too, until the file changes', () => {
  const [cwd, cache] = [scratchDir(), new FileCache()];
  const compute = vi.fn(() => textOf(readEntry(`${cwd}/file`)));
  const after = (script) => {
    execFileSync('sh', ['-ec', `${script}; sleep .05`], { cwd });
    return [cache.get([], compute), compute.mock.calls.length];
  };
  expect(['echo a > file', 'touch other', 'echo b > file'].map(after)).toEqual([
    ['a\n', 1],
    ['a\n', 1],
    ['b\n', 2],
  ]);
});
