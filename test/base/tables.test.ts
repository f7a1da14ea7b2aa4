import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { digestOf } from '../../src/base/entry.js';
import { readTable, updateTable } from '../../src/base/json-file.js';
import { LineReader } from '../../src/base/json-lines.js';
import { workspaceStateDir } from '../../src/boundary/private-dirs.js';
import { OwnFiles } from '../../src/paths/own-files.js';
import { scratchDir } from '../support/world.js';

test('a table has what was last set, by this process or another, through torn lines and rewrites', () => {
  const value = fc.option(fc.constantFrom(true, 0, '', 'x'.repeat(30_000)), { nil: undefined });
  const change = fc.tuple(fc.constantFrom('a', 'b', 'constructor', '\n'), value, fc.nat(3));
  const holds = (changes) => {
    const [file, model] = [`${scratchDir()}/table`, new Map()];
    updateTable(file, new Map([['a', undefined]]));
    for (const [key, entry, way] of changes) {
      if (way === 0) appendFileSync(file, '\n{"a":"to');
      if (way === 1) appendFileSync(file, `\n${JSON.stringify({ [key]: entry ?? null })}`);
      else updateTable(file, new Map([[key, entry]]));
      model.set(key, entry);
      expect(new Map(Object.entries(readTable(file)))).toEqual(new Map([...model].filter(([, v]) => v !== undefined)));
    }
  };
  fc.assert(fc.property(fc.array(change, { minLength: 20, maxLength: 30 }), holds), { seed: 1, numRuns: 20 });
});

test('a change writes only itself, and the file does not grow with the number of changes', () => {
  const file = `${scratchDir()}/table`;
  updateTable(file, new Map([['a', 1]]));
  updateTable(file, new Map([['b', 2]]));
  expect(readFileSync(file, 'utf8')).toBe('{"a":1}\n{"b":2}');
  for (let i = 0; i < 500; i++) updateTable(file, new Map([['b', String(i).padEnd(1000)]]));
  expect(statSync(file).size).toBeLessThan(100_000);
});

test('a table that is restored in place, removed or damaged is read as it is now', () => {
  const file = `${scratchDir()}/table`;
  for (const key of ['a', 'b']) updateTable(file, new Map([[key, 1]]));
  expect({ ...readTable(file) }).toEqual({ a: 1, b: 1 });
  writeFileSync(file, '{"restored":1,"from":"a backup"}');
  expect({ ...readTable(file) }).toEqual({ restored: 1, from: 'a backup' });
  for (const text of ['{"resto', '']) {
    writeFileSync(file, text);
    expect(() => readTable(file)).toThrow('is damaged');
  }
  rmSync(file);
  expect({ ...readTable(file) }).toEqual({});
});

test('a reader parses no line but the last a second time', () => {
  const [file, add] = [`${scratchDir()}/lines`, vi.fn()];
  const reader = new LineReader(file, () => 'state', add);
  for (const text of ['1\n2\n3', '', '\n4']) {
    appendFileSync(file, text);
    reader.read();
  }
  expect(add.mock.calls.map(([, line]) => line).filter((line) => line !== 3)).toEqual([1, 2, 4]);
});

test('an own file that release 0.2.0 stored is known after its folder has moved', () => {
  const places = { stateDir: scratchDir(), workspace: scratchDir() };
  const [moved, other] = [`${places.workspace}/.env`, `${places.workspace}/.env.local`];
  for (const path of [moved, other]) writeFileSync(path, 'A=1\n');
  const hash = digestOf({ kind: 'file', content: Buffer.from('A=1\n') });
  const stored = new Map([[`${places.workspace}/old/.env`, { hash, inode: statSync(moved).ino, byGit: false }]]);
  updateTable(`${workspaceStateDir(places)}/own-files.json`, stored);
  expect([moved, other].map((path) => new OwnFiles(places).has(path))).toEqual([true, false]);
});
