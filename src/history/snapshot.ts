// Brings the store up to date with the workspace, and says what had changed.
import { closeSync, constants, fstatSync, openSync, statfsSync } from 'node:fs';
import { UNREACHABLE, unless } from '../base/expected.js';
import { look, O_PATH } from '../base/look.js';
import { fsPath } from '../base/names.js';
import { counted } from '../base/wording.js';
import { readAt } from './files.js';
import { isGitIndex, isGitObject, stagedDigest } from './git-files.js';
import type { Entry } from './manifest.js';
import { CHUNK_BYTES } from './objects.js';
import type { Settings } from './settings.js';
import { absoluteIn, byPath, type Change, chunksOf, type Kind, kindOf, stateOf } from './state.js';
import type { Store } from './store.js';
import { type FoundFile, fingerprintOf, isOpenAt, ownerOf, Survey, spoilt } from './survey.js';

const MEBIBYTE = 2 ** 20;
/** A snapshot of less is over before a message could be read. */
const [MANY_PATHS, MANY_BYTES] = [20_000, 200 * MEBIBYTE];
const PROGRESS_EVERY_MS = 2000;
const READ = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

export interface Snapshot {
  /** Empty for the first. */
  changes: Change[];
  /** The files that the store had no room for. */
  unsaved: string[];
}

export type Progress = (text: string) => void;

/** `record` makes the changes durable. The manifest follows it, so that after a crash they are found again. */
export async function takeSnapshot(
  store: Store,
  settings: Settings,
  progress: Progress,
  record: (changes: Change[]) => void,
): Promise<Snapshot> {
  const { manifest, staleness } = store;
  try {
    const entries = await currentEntries(store, settings, throttled(progress));
    const [changes, unsaved]: [Change[], string[]] = [[], []];
    for (const [path, entry] of entries) {
      const old = manifest.get(path);
      staleness.learn(path, entry);
      if (kindOf(entry?.state) === 'full') unsaved.push(path);
      if (old?.state !== entry?.state) changes.push([path, old?.state ?? null, entry?.state ?? null]);
      else if (entry && old?.stamp.equals(entry.stamp)) entries.delete(path);
    }
    if (manifest.size === 0) changes.length = 0;
    record(changes.sort(([a], [b]) => byPath(a, b)));
    manifest.update(entries, settings.key);
    return { changes, unsaved };
  } catch (error) {
    staleness.forget(); // the watch's news has been taken, so only a scan can find it again
    throw error;
  }
}

async function currentEntries(
  store: Store,
  settings: Settings,
  progress: Progress,
): Promise<Map<string, Entry | null>> {
  const root = openSync(fsPath(store.workspace), O_PATH | constants.O_DIRECTORY);
  const survey = new Survey(store, settings, root, (paths) => {
    if (paths >= MANY_PATHS) progress(`${counted(paths, 'path')} found`);
  });
  try {
    await survey.run();
    if (survey.files.length > 0) await saveFiles(store, settings, survey, progress);
    return survey.entries;
  } finally {
    survey.close();
    closeSync(root);
  }
}

async function saveFiles(
  store: Store,
  settings: Settings,
  { files, entries }: Survey,
  progress: Progress,
): Promise<void> {
  const { objects } = store;
  const total = files.reduce((sum, { stats }) => sum + stats.size, 0);
  if (store.size + total > settings.storeSize) {
    await (await import('./prune.js')).prune(store, settings, total);
    files.sort((a, b) => a.stats.size - b.stats.size); // so that as many as possible fit
  }
  const startSize = objects.size;
  // Half of what is free stays so: the user's own work comes first.
  const disk = total > MEBIBYTE ? statfsSync(store.directory) : undefined;
  const free = disk ? (disk.bavail * disk.bsize) / 2 : Number.POSITIVE_INFINITY;
  const limit = startSize + Math.min(settings.storeSize - store.size, free);
  const isLarge = files.length >= MANY_PATHS || total >= MANY_BYTES;
  let done = 0;
  for (const [index, file] of files.entries()) {
    const entry = await saveFile(store, file, limit);
    if (entry || file.old) entries.set(file.path, entry);
    done += file.stats.size;
    if (isLarge && (index % 256 === 0 || file.stats.size > MEBIBYTE))
      progress(`${index + 1} of ${counted(files.length, 'file')}, ${megabytes(done)} of ${megabytes(total)} MB`);
  }
  objects.flush(objects.size - startSize > 16 * MEBIBYTE);
}

async function saveFile(store: Store, { path, stats, stamp, old }: FoundFile, limit: number): Promise<Entry | null> {
  const { objects } = store;
  const entry = (kind: Kind, data = fingerprintOf(stats)): Entry => ({
    state: stateOf({ kind, mode: stats.mode, owner: ownerOf(stats), data }),
    stamp: kind === 'full' ? spoilt(stamp) : stamp,
  });
  if (stats.size === 0) return entry('file', '');
  if (kindOf(old?.state) === 'full' && stats.size > limit - objects.size) return entry('full');

  const absolute = absoluteIn(store.workspace, path);
  const descriptor = unless([...UNREACHABLE, 'ENXIO'], () => openSync(fsPath(absolute), READ));
  if (descriptor === undefined) return look(absolute) ? entry('unreadable') : null;
  try {
    const now = fstatSync(descriptor);
    // It has been replaced since it was found, so the next snapshot looks again.
    if (!now.isFile() || !isOpenAt(descriptor, absolute)) return old ? { ...old, stamp: spoilt(stamp) } : null;
    const [earlier, ids, index] = [chunksOf(old?.state), [] as string[], [] as Buffer[]];
    for (let at = 0; at < now.size; at += CHUNK_BYTES) {
      const chunk = readAt(descriptor, at, Math.min(CHUNK_BYTES, now.size - at));
      const id = objects.put(chunk, limit - objects.size, earlier[ids.length], !isGitObject(path));
      if (id === undefined) return entry('full');
      ids.push(id);
      if (isGitIndex(path)) index.push(chunk);
      await store.pace();
    }
    const staged = index.length > 0 ? stagedDigest(Buffer.concat(index)) : undefined;
    return entry('file', ids.join('+') + (staged ? `~${staged}` : ''));
  } finally {
    closeSync(descriptor);
  }
}

function megabytes(bytes: number): number {
  return Math.round(bytes / MEBIBYTE);
}

function throttled(progress: Progress): Progress {
  let last = 0;
  return (text) => {
    if (Date.now() - last < PROGRESS_EVERY_MS) return;
    last = Date.now();
    progress(text);
  };
}
