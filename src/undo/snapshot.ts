// Brings the store up to date with the workspace, and says what had changed.
import { closeSync, constants, openSync } from 'node:fs';
import { O_PATH } from '../base/look.js';
import { fsPath } from '../base/names.js';
import { counted } from '../base/wording.js';
import type { Entry } from './manifest.js';
import { MANY_PATHS, type Progress, saveFiles } from './save.js';
import type { Settings } from './settings.js';
import { byPath, type Change, kindOf } from './state.js';
import type { Store } from './store.js';
import { Survey } from './survey.js';

export interface Snapshot {
  /** Empty for the first. */
  changes: Change[];
  /** The files that the store had no room for. */
  unsaved: string[];
}

/** `record` makes the changes durable. The manifest follows it, so that after a crash they are found again. */
export async function takeSnapshot(
  store: Store,
  settings: Settings,
  progress: Progress,
  record: (changes: Change[]) => void,
): Promise<Snapshot> {
  const { manifest, staleness } = store;
  const isFirst = manifest.size === 0;
  try {
    const entries = await currentEntries(store, settings, throttled(progress));
    const [changes, unsaved]: [Change[], string[]] = [[], []];
    for (const [path, entry] of entries) {
      const old = manifest.get(path);
      staleness.learn(path, entry);
      if (kindOf(entry?.state) === 'full') unsaved.push(path);
      const isSame = old?.state === entry?.state;
      if (isSame && (!entry || old?.stamp.equals(entry.stamp))) entries.delete(path);
      if (!isSame && !isFirst) changes.push([path, old?.state ?? null, entry?.state ?? null]);
    }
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

/** Ever rarer, since the lines may go into a model's context. */
function throttled(progress: Progress): Progress {
  let [last, pauseMs] = [0, 1000];
  return (text) => {
    if (Date.now() - last < pauseMs) return;
    [last, pauseMs] = [Date.now(), Math.min(2 * pauseMs, 30_000)];
    progress(text);
  };
}
