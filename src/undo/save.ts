// Puts the content of the files that a survey has found into the store.
import { closeSync, constants, fstatSync, openSync, statfsSync } from 'node:fs';
import { UNREACHABLE, unless } from '../base/expected.js';
import { look } from '../base/look.js';
import { fsPath } from '../base/names.js';
import { counted } from '../base/wording.js';
import { readAt } from './files.js';
import { isGitIndex, isGitObject, stagedDigest } from './git-files.js';
import type { Entry } from './manifest.js';
import { CHUNK_BYTES } from './objects.js';
import type { Settings } from './settings.js';
import { absoluteIn, chunksOf, type Kind, kindOf, stateOf } from './state.js';
import type { Store } from './store.js';
import { type FoundFile, fingerprintOf, isOpenAt, ownerOf, type Survey, spoilt } from './survey.js';

const MEBIBYTE = 2 ** 20;
/** A snapshot of less is over before a message could be read. */
export const MANY_PATHS = 20_000;
const MANY_BYTES = 200 * MEBIBYTE;
const CHECKPOINT_EVERY_MS = 20_000;
const READ = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

export type Progress = (text: string) => void;

export async function saveFiles(
  store: Store,
  settings: Settings,
  { files, entries }: Survey,
  progress: Progress,
): Promise<void> {
  const { objects, manifest } = store;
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
  // A file that is only now saved has not changed, so the manifest can take it at once. A first snapshot that a
  // client's timeout kills then goes on from there.
  const caughtUp = new Map<string, Entry | null>();
  const isFirst = manifest.size === 0;
  const checkpoint = (remaining: FoundFile[]): void => {
    objects.flush(objects.size - startSize > 16 * MEBIBYTE);
    if (manifest.size === 0 && remaining.length > 0) {
      for (const file of remaining) entries.set(file.path, entryOf(file, 'full'));
      manifest.update(entries, settings.key);
    } else if (manifest.size > 0) manifest.update(caughtUp, manifest.settings);
    caughtUp.clear();
  };
  let [done, checkpointAt] = [0, Date.now()];
  for (const [index, file] of files.entries()) {
    const entry = await saveFile(store, file, limit);
    entries.set(file.path, entry);
    const wasWaiting = isFirst ? manifest.size > 0 : file.old?.state === entryOf(file, 'full').state;
    if (wasWaiting && kindOf(entry?.state) === 'file') caughtUp.set(file.path, entry);
    if (Date.now() - checkpointAt > CHECKPOINT_EVERY_MS) {
      checkpoint(manifest.size === 0 ? files.slice(index + 1) : []);
      checkpointAt = Date.now();
    }
    done += file.stats.size;
    if (isLarge && (index % 256 === 0 || file.stats.size > MEBIBYTE))
      progress(
        `${(index + 1).toLocaleString('en')} of ${counted(files.length, 'file')}, ${megabytes(done)} of ${megabytes(total)} MB`,
      );
  }
  checkpoint([]);
}

function entryOf({ stats, stamp }: FoundFile, kind: Kind, data: string = fingerprintOf(stats)): Entry {
  const state = stateOf({ kind, mode: stats.mode, owner: ownerOf(stats), data });
  return { state, stamp: kind === 'full' ? spoilt(stamp) : stamp };
}

async function saveFile(store: Store, file: FoundFile, limit: number): Promise<Entry | null> {
  const { objects } = store;
  const { path, stats, stamp, old } = file;
  const entry = (kind: Kind, data?: string): Entry => entryOf(file, kind, data);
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
