import {
  appendFileSync,
  chmodSync,
  cpSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { sha256 } from '../../src/base/hash.js';
import { appendRecord } from '../../src/log/append.js';
import { retainBoundary, retainedBoundary } from '../../src/log/boundaries.js';
import { diagnoseLog } from '../../src/log/diagnose.js';
import { EMPTY_CHAIN, encodeRecord } from '../../src/log/format.js';
import { headFile, keyFile, logDirectory } from '../../src/log/layout.js';
import { withLogLock } from '../../src/log/lock.js';
import { readRecords } from '../../src/log/read.js';
import { verifyLog } from '../../src/log/verify.js';
import { editLines, logFiles, logText, newStateDir } from './support.js';

afterEach(() => vi.useRealTimers());

const note = (stateDir, text) => appendRecord(stateDir, { type: 'note', text });
const texts = (stateDir) => [...readRecords(stateDir, { types: ['note'] })].map((record) => record.text);
const checkpointNow = (stateDir) => verifyLog(stateDir).head;

/** Nine records, three on each of three days. */
function threeDays() {
  const stateDir = newStateDir();
  for (let index = 0; index < 9; index++) {
    vi.setSystemTime(Date.UTC(2025, 0, 1 + Math.floor(index / 3), 12, index));
    note(stateDir, `café ${index + 1}`);
  }
  return { stateDir, files: logFiles(stateDir) };
}

/** Leaves things as a writer would that died after `keep` of its bytes. */
function dieWriting(stateDir, text, keep) {
  const file = logFiles(stateDir).at(-1);
  const [head, size] = [readFileSync(headFile(stateDir)), statSync(file).size];
  note(stateDir, text);
  truncateSync(file, size + keep(statSync(file).size - size));
  writeFileSync(headFile(stateDir), head);
}

describe('appending', () => {
  test('one chain runs across day files', () => {
    const { stateDir, files } = threeDays();
    expect(files.map((file) => file.slice(-16))).toEqual(['2025-01-01.jsonl', '2025-01-02.jsonl', '2025-01-03.jsonl']);
    const records = [...readRecords(stateDir, { verified: true })];
    expect(records.map((record) => record.seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
    expect(records.slice(1).map((record) => record.prev)).toEqual(records.slice(0, -1).map((record) => record.hash));
    expect(verifyLog(stateDir)).toMatchObject({ records: 9, tornLines: 0, unsigned: 0, fault: undefined });
  });

  test('a clock set back keeps the order', () => {
    const { stateDir } = threeDays();
    vi.setSystemTime(Date.UTC(2020, 0, 1));
    note(stateDir, 'late');
    expect(texts(stateDir).at(-1)).toBe('late');
    expect(verifyLog(stateDir)).toMatchObject({ records: 10, fault: undefined });
  });

  test('files are private whatever the umask', () => {
    const { stateDir, files } = threeDays();
    const modeOf = (path) => statSync(path).mode & 0o777;
    expect([...files, headFile(stateDir), keyFile(stateDir)].map(modeOf)).toEqual(Array(5).fill(0o600));
    expect([stateDir, dirname(dirname(files[0])), dirname(files[0])].map(modeOf)).toEqual(Array(3).fill(0o700));
  });

  test('any text comes back whole, from one line with no control character', () => {
    const stateDir = newStateDir();
    const given = ['a\n{"type":"note"}\r\x1b[2J\x9b\u202e\u2028\0\ud800 [torn]', 'é'.repeat(100_000), ''];
    for (const text of given) note(stateDir, text);
    expect(texts(stateDir)).toEqual(given);
    expect(logText(stateDir).match(/[\p{Cc}\u202e\u2028]/gu)).toEqual(['\n', '\n', '\n']);
    expect(verifyLog(stateDir).fault).toBeUndefined();
  });

  test("an entry cannot use the chain's keys", () => {
    expect(() => appendRecord(newStateDir(), { type: 'note', hash: 'mine' })).toThrow('the key "hash"');
  });

  test('one lock can span reading, deciding and appending', () => {
    const { stateDir } = threeDays();
    const { seq } = withLogLock(stateDir, () => note(stateDir, [...readRecords(stateDir, { verified: true })].length));
    expect([seq, texts(stateDir).at(-1)]).toEqual([10, 9]);
  });

  test('a log that was never written verifies', () => {
    expect(verifyLog(newStateDir())).toMatchObject({ records: 0, fault: undefined });
  });
});

describe('a writer that dies', () => {
  test('loses nothing and rewrites nothing, wherever and however often it is cut off', () => {
    const cut = fc.oneof(fc.nat(2000), fc.constantFrom(-1, -2));
    const property = fc.property(fc.array(fc.tuple(cut, fc.boolean()), { minLength: 1, maxLength: 4 }), (deaths) => {
      vi.setSystemTime(Date.UTC(2025, 0, 1));
      const stateDir = newStateDir();
      note(stateDir, 'first');
      for (const [at] of deaths) {
        dieWriting(stateDir, 'doomed', (length) => (at < 0 ? length + 1 + at : at % length));
        expect(verifyLog(stateDir).fault).toBeUndefined();
      }
      const before = logText(stateDir);
      if (deaths[0][1]) vi.setSystemTime(Date.UTC(2025, 0, 2));
      note(stateDir, 'last');
      expect(logText(stateDir).startsWith(before)).toBe(true);
      expect(verifyLog(stateDir)).toMatchObject({ unsigned: 0, fault: undefined });
      expect(texts(stateDir).filter((text) => text !== 'doomed')).toEqual(['first', 'last']);
    });
    fc.assert(property, { seed: 5, numRuns: 60 });
  });

  test('leaves a line that is marked and answered for', () => {
    const { stateDir, files } = threeDays();
    dieWriting(stateDir, 'doomed', () => 20);
    note(stateDir, 'after');
    const [torn, marker] = readFileSync(files[2], 'utf8').split('\n').slice(3);
    expect(torn).toBe('{"type":"note","text [torn]');
    expect(JSON.parse(marker)).toMatchObject({ type: 'torn', bytes: 28, sha256: sha256(`${torn}\n`), seq: 10 });
    expect(verifyLog(stateDir)).toMatchObject({ records: 11, tornLines: 1, fault: undefined });
  });
});

describe('verify names the first bad record', () => {
  const rechain = (lines) => {
    let last = EMPTY_CHAIN;
    return lines.map((_, index) => {
      const { line, stamp } = encodeRecord({ type: 'note', text: `forged ${index}` }, last, new Date());
      last = stamp;
      return line.trimEnd();
    });
  };
  const tamperings = [
    ['an edit', ({ files }) => editLines(files[1], (l) => l.with(1, l[1].replace('café', 'tea'))), 5, 'edited'],
    ['a removal', ({ files }) => editLines(files[1], (l) => l.toSpliced(1, 1)), 5, 'removed or moved'],
    ['a removed first record', ({ files }) => editLines(files[0], (l) => l.slice(1)), 1, 'removed or moved'],
    ['a reordering', ({ files }) => editLines(files[1], (l) => [l[0], l[2], l[1]]), 5, 'removed or moved'],
    ['a repeat', ({ files }) => editLines(files[2], (l) => [...l, l[2]]), 10, 'repeated'],
    ['a forged line', ({ files }) => appendFileSync(files[2], '{"type":"note"}\n'), 10, 'not a record'],
    ['a blank line', ({ files }) => editLines(files[0], (l) => l.toSpliced(1, 0, '')), 2, 'not a record'],
    ['a line passed off as torn', ({ files }) => editLines(files[0], (l) => l.toSpliced(1, 0, 'x [torn]')), 2, 'torn'],
    ['a cut tail', ({ files }) => editLines(files[2], (l) => l.slice(0, -1)), 9, 'tail was cut'],
    ['a tail cut within a line', ({ files }) => truncateSync(files[2], statSync(files[2]).size - 9), 9, 'tail was cut'],
    ['an emptied last file', ({ files }) => truncateSync(files[2]), 7, 'file is empty'],
    ['an emptied middle file', ({ files }) => truncateSync(files[1]), 4, 'removed or moved'],
    ['a missing last file', ({ files }) => rmSync(files[2]), 7, 'file is missing'],
    ['a missing first file', ({ files }) => rmSync(files[0]), 1, 'removed or moved'],
    ['a missing directory', ({ stateDir }) => rmSync(logDirectory(stateDir), { recursive: true }), 1, 'is missing'],
    ['a renamed file', ({ files }) => renameSync(files[2], files[2].replace('03.jsonl', '09.jsonl')), 9, 'moved'],
    ['a missing head', ({ stateDir }) => rmSync(headFile(stateDir)), 10, 'head is missing'],
    ['a missing key', ({ stateDir }) => rmSync(keyFile(stateDir)), 10, 'key is missing'],
    [
      'a cut tail with a head edited to match',
      ({ stateDir, files }) => {
        editLines(files[2], (lines) => lines.slice(0, -1));
        const { seq, hash } = [...readRecords(stateDir)].at(-1);
        const head = readFileSync(headFile(stateDir), 'utf8');
        writeFileSync(headFile(stateDir), head.replace(/"seq":9,"hash":"\w+"/, `"seq":${seq},"hash":"${hash}"`));
      },
      9,
      'altered',
    ],
    [
      'a missing log and head',
      ({ stateDir }) => [logDirectory(stateDir), headFile(stateDir)].map((path) => rmSync(path, { recursive: true })),
      1,
      'head is missing',
    ],
    [
      'a chain computed anew',
      ({ files }) => {
        const forged = rechain(Array(9).fill(''));
        for (const [day, file] of files.entries()) editLines(file, () => forged.slice(day * 3, day * 3 + 3));
      },
      9,
      'rewritten',
    ],
  ];

  test.each(tamperings)('%s, and later appends go on without covering it up', (name, tamper, record, problem) => {
    const log = threeDays();
    tamper(log);
    expect(verifyLog(log.stateDir).fault).toMatchObject({ record, problem: expect.stringContaining(problem) });
    expect(() => [...readRecords(log.stateDir, { verified: true })]).toThrow('the log does not verify');
    note(log.stateDir, 'after');
    expect(texts(log.stateDir), name).toContain('after');
    expect(verifyLog(log.stateDir).fault).toBeDefined();
  });

  test('for a change to any byte of the log or its head', () => {
    const { stateDir, files } = threeDays();
    dieWriting(stateDir, 'doomed', () => 20);
    note(stateDir, 'after');
    const originals = [...files, headFile(stateDir)].map((file) => [file, readFileSync(file)]);
    const noticed = (file, original, changed) => {
      writeFileSync(file, changed);
      const { fault } = verifyLog(stateDir);
      writeFileSync(file, original);
      return fault !== undefined;
    };
    for (const [file, bytes] of originals) {
      const missed = [...bytes.keys()].filter((at) => !noticed(file, bytes, bytes.with(at, bytes[at] ^ 1)));
      expect(missed, file).toEqual([]);
    }
    const edit = fc.constantFrom('change', 'insert', 'delete');
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(0x0a, 0x20));
    const property = fc.property(fc.constantFrom(...originals), fc.nat(), edit, byte, ([file, bytes], at, how, to) => {
      const changed = [...bytes].toSpliced(
        at % bytes.length,
        how === 'insert' ? 0 : 1,
        ...(how === 'delete' ? [] : [to]),
      );
      fc.pre(!bytes.equals(Buffer.from(changed)));
      return noticed(file, bytes, Buffer.from(changed));
    });
    fc.assert(property, { seed: 5, numRuns: 600 });
    expect(verifyLog(stateDir).fault).toBeUndefined();
  });
});

describe('a checkpoint', () => {
  test('holds as the log grows, and lets a copy be verified without the key', () => {
    const { stateDir } = threeDays();
    const checkpoint = checkpointNow(stateDir);
    note(stateDir, 'later');
    rmSync(keyFile(stateDir));
    expect(verifyLog(stateDir, checkpoint)).toMatchObject({ records: 10, unsigned: 1, fault: undefined });
  });

  test('shows a state directory that was put back to an earlier time', () => {
    const { stateDir } = threeDays();
    const earlier = newStateDir();
    cpSync(stateDir, earlier, { recursive: true });
    note(stateDir, 'to be hidden');
    const checkpoint = checkpointNow(stateDir);
    expect(verifyLog(earlier).fault).toBeUndefined();
    expect(verifyLog(earlier, checkpoint).fault).toMatchObject({ record: 10, problem: expect.stringContaining('cut') });
    note(earlier, 'instead');
    expect(verifyLog(earlier, checkpoint).fault).toMatchObject({ problem: expect.stringContaining('rewritten') });
    expect(verifyLog(newStateDir(), checkpoint).fault).toMatchObject({ record: 1 });
  });

  test('cannot be altered', () => {
    const { stateDir } = threeDays();
    expect(verifyLog(stateDir, { ...checkpointNow(stateDir), seq: 0 }).fault.problem).toContain('did not sign');
  });
});

test('a retained boundary comes back only unaltered', () => {
  const [stateDir, json] = [newStateDir(), '{"version":1}'];
  const hash = sha256(json);
  expect(retainedBoundary(stateDir, hash)).toBeUndefined();
  expect(retainBoundary(stateDir, json)).toBe(hash);
  expect(retainedBoundary(stateDir, hash)).toBe(json);
  writeFileSync(`${stateDir}/agint_evolution/boundaries/${hash}`, '{"version":2}');
  expect(retainedBoundary(stateDir, hash)).toBeUndefined();
});

test('doctor sees a log that is open to others, cut or unusable, and creates nothing', () => {
  const statuses = (stateDir) => diagnoseLog(stateDir).map(({ status }) => status);
  const unused = newStateDir();
  expect(statuses(unused)).toEqual(['ok', 'ok']);
  expect(statSync(unused, { throwIfNoEntry: false })).toBeUndefined();
  const { stateDir, files } = threeDays();
  expect(statuses(stateDir)).toEqual(['ok', 'ok']);
  chmodSync(files[2], 0o644);
  editLines(files[2], (lines) => lines.slice(0, -1));
  expect(statuses(stateDir)).toEqual(['warn', 'fail']);
  expect(statuses(files[0])).toEqual(['fail']);
});
