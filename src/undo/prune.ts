// Keeps the stores within their age and size.
import { constants, rmdirSync, rmSync } from 'node:fs';
import { unless } from '../base/expected.js';
import { list, withDescriptor } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { addon } from '../base/native.js';
import type { Settings } from './settings.js';
import { chunksOf, type State } from './state.js';
import { readHead, type Store } from './store.js';

/** Pruning copies all that stays, so it goes this far below each limit. */
const SLACK = 7 / 8;

/** Drops the oldest steps until the rest are young enough and leave room for `needed` bytes. */
export async function prune(store: Store, { keepForMs, storeSize }: Settings, needed: number): Promise<void> {
  const steps = store.steps();
  const hasExpired = (steps[0]?.time ?? Date.now()) < Date.now() - keepForMs;
  if (steps.length < 2 && !hasExpired) {
    store.head.oldest = steps[0]?.time;
    return;
  }
  const live = new Set<string>();
  let size = store.manifest.size;
  const keep = (state: State): void => {
    for (const [id, bytes] of chunksOf(state).flatMap((chunk) => store.objects.footprint(chunk))) {
      if (!live.has(id)) size += bytes;
      live.add(id);
    }
  };
  for (const [, { state }] of store.manifest.entries()) keep(state);

  let [first, liveCount, keptSize] = [steps.length, live.size, size];
  for (let step = steps[first - 1]; step && step.time > Date.now() - keepForMs * SLACK; step = steps[first - 1]) {
    for (const [, before, after] of step.changes) for (const state of [before, after]) keep(state);
    size += JSON.stringify(step).length;
    // The latest step is the likeliest to be wanted, and is stored already.
    if (size + needed > storeSize * SLACK && first < steps.length) break;
    [first, liveCount, keptSize] = [first - 1, live.size, size];
    await store.pace();
  }
  if (!hasExpired && store.size - keptSize < storeSize / 16) return;
  store.head.droppedUntil = steps[first - 1]?.time ?? store.head.droppedUntil;
  store.replaceSteps(steps.slice(first));
  await store.objects.keepOnly([...live].slice(0, liveCount), store.pace);
}

/** Removes the stores of other workspaces, in which nothing is young enough to keep. */
export function removeExpiredStores({ directory: own }: Store): void {
  for (const { name } of list(parentOf(own))) {
    const directory = `${parentOf(own)}/${name}`;
    const remove = (head: number): void => {
      const isExpired = addon().tryLockFile(head) && (readHead(head).expires ?? Date.now()) < Date.now();
      if (!isExpired) return;
      // The manifest goes first and the lock last, so that nobody finds half of a store.
      const names = ['manifest', ...list(directory).map((entry) => entry.name)].filter((file) => file !== 'head');
      for (const file of [...names, 'head']) rmSync(`${directory}/${file}`, { force: true });
      unless(['ENOTEMPTY'], () => rmdirSync(directory));
    };
    if (directory !== own)
      unless(['ENOENT', 'ENOTDIR'], () => withDescriptor(`${directory}/head`, constants.O_RDONLY, remove));
  }
}
