// Turns the snapshots that release 0.2.0 stored into journals.
import { appendFileSync, constants, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { inflateRawSync } from 'node:zlib';
import { Failure, unless, unlessMalformed, unlessMissing } from '../base/errors.js';
import { readAt, tryLstat, withDescriptor } from '../base/files.js';
import { fromLines } from '../base/json-lines.js';
import { isWithin } from '../base/paths.js';
import { stagedDigest } from '../paths/git/index-file.js';
import { elapsedTime } from './clock.js';
import { removeFormatOne } from './prune.js';
import { encode, HEADER_BYTES, type JournalRecord } from './records.js';
import { chunkId, type State } from './state.js';
import type { Store, UndoStep } from './store.js';

/** A state is "KIND MODE OWNER DATA". A file's data is its chunks joined by `+`, then for git's index `~` and a digest. */
interface OldStep extends Pick<UndoStep, 'id' | 'session' | 'undoes' | 'time' | 'outside'> {
  changes: [path: string, before: string | null, after: string | null][];
  unended?: boolean;
  held?: { paths: string[] };
}

/** `index` has a header that names the pack, and then for each chunk its id, offset, length and form. */
const [ROW, ID] = [32, 20];
const [DEFLATED, DELTA] = [1, 2];
const KINDS: Record<string, number> = { directory: 0o40000, link: 0o120000, special: 0o10000 };
const IS_WHOLE = /^(?:file|directory|link) /;

/** Call it with the turn. */
export function migrate(store: Store): void {
  const { directory, workspace } = store;
  const bytes = unlessMissing(() => readFileSync(`${directory}/steps`));
  if (!bytes) return;
  const chunk = chunkReader(directory);
  const steps = new Map<string, UndoStep>();
  for (const { changes, unended, held, id, session, undoes, time, outside } of fromLines<OldStep>(bytes)) {
    const [own, earlier] = [store.stepDirectory(id), steps.get(id)];
    const step = {
      id,
      session,
      undoes,
      time,
      outside,
      elapsed: elapsedTime(store.stateDir),
      matters: earlier?.matters,
      bytes: earlier?.bytes ?? 0,
    };
    if (!earlier) {
      rmSync(own, { recursive: true, force: true });
      mkdirSync(own, { mode: 0o700 });
      writeFileSync(`${own}/journal`, Buffer.concat([Buffer.alloc(HEADER_BYTES), encode([['workspace', workspace]])]), {
        mode: 0o600,
      });
    }
    const [leaving, arriving]: [JournalRecord[], JournalRecord[]] = [[], []];
    for (const [name, ...old] of changes) {
      // What was held back must not return, and what was not saved could not be brought back if it went.
      if (held?.paths.some((tree) => isWithin(name, tree)) || (old[1] && !IS_WHOLE.test(old[1]))) continue;
      const path = name === '.' ? workspace : `${workspace}/${name}`;
      const [before, after] = old.map((state) => (state ? convert(state, own, chunk) : undefined));
      const stays = before && after && before.mode >> 12 === after.mode >> 12;
      leaving.push([before && !stays ? 'remove' : 'seen', path, before]);
      if (after) arriving.push(['after', path, after], ...(unended ? [['mixed', path] as JournalRecord] : []));
      for (const state of [before, after]) if (state?.digest) arriving.push(['digest', '', state, state.digest]);
      step.bytes += (before?.bytes ?? 0) + (after?.bytes ?? 0);
      step.matters ||= !before?.digest || before.digest !== after?.digest || before.mode !== after.mode;
    }
    // The changes are sorted by path, so in reverse a directory's files go before it does.
    appendFileSync(
      `${own}/journal`,
      encode([
        ...leaving.filter(([, , state]) => state).reverse(),
        ...leaving.filter(([, , state]) => !state),
        ...arriving,
      ]),
    );
    steps.delete(id);
    steps.set(id, step);
  }
  const head = unlessMalformed(() =>
    JSON.parse(unlessMissing(() => readFileSync(`${directory}/head`, 'utf8'))?.split('\n')[0] ?? ''),
  );
  if (head?.droppedUntil) store.amend({ droppedUntil: head.droppedUntil });
  store.rewrite([...steps.values()]);
  removeFormatOne(directory);
}

let serial = 0;

/** Writes a file's content into the step's directory. */
function convert(old: string, directory: string, chunk: (id: string) => Buffer): State {
  const [, kind = '', mode = '', owner = '', data = ''] = /^(\S+) (\S+) (\S*) (.*)$/s.exec(old) ?? [];
  const state = {
    mode: (KINDS[kind] ?? 0o100000) | Number.parseInt(mode, 8),
    owner,
    bytes: 0,
    text: kind === 'link' ? data : '',
  };
  // Each gets an inode number of its own, since files that share one change together.
  const inode = `old${++serial}`;
  if (kind !== 'file')
    return { ...state, version: `${inode}-${IS_WHOLE.test(old) ? data.length : Number.MAX_SAFE_INTEGER}-0` };
  const [ids = '', staged] = data.split('~');
  const chunks = ids.split('+').filter(Boolean).map(chunk);
  const size = chunks.reduce((sum, { length }) => sum + length, 0);
  const version = `${inode}-${size}-0`;
  for (const bytes of chunks) appendFileSync(`${directory}/${version}`, bytes, { mode: 0o600 });
  return {
    ...state,
    version,
    bytes: Math.ceil(size / 512) * 512,
    digest: (staged && stagedDigest(Buffer.concat(chunks))) || ids || 'empty',
  };
}

function chunkReader(directory: string): (id: string) => Buffer {
  const index = unlessMissing(() => readFileSync(`${directory}/index`)) ?? Buffer.alloc(0);
  const pack = `${directory}/pack-${index.toString('latin1', 0, 16)}`;
  const rows = new Map<string, number>();
  for (let at = ROW; at + ROW <= index.length; at += ROW) rows.set(index.toString('hex', at, at + ID), at + ID);
  const decode = (id: string): Buffer | undefined => {
    const at = rows.get(id);
    if (at === undefined || !tryLstat(pack)) return undefined;
    const stored = withDescriptor(pack, constants.O_RDONLY, (file) =>
      readAt(file, index.readUIntLE(at, 6), index.readUInt32LE(at + 6)),
    );
    if (index[at + 10] === DEFLATED) return unless(['Z_DATA_ERROR', 'Z_BUF_ERROR'], () => inflateRawSync(stored));
    if (index[at + 10] !== DELTA) return stored;
    // A delta is its base's id, the lengths of the start and the end that it shares with that, a rank, and the middle.
    const [base, start, end] = [
      decode(stored.toString('hex', 0, ID)),
      stored.readUInt32LE(ID),
      stored.readUInt32LE(ID + 4),
    ];
    return base && Buffer.concat([base.subarray(0, start), stored.subarray(ID + 12), base.subarray(base.length - end)]);
  };
  return (id) => {
    const bytes = decode(id);
    if (bytes && chunkId(bytes) === id) return bytes;
    throw new Failure(
      `the saved content ${id.slice(0, 12)} is missing or damaged`,
      `to do without the old snapshots, remove ${directory}/steps`,
    );
  };
}
