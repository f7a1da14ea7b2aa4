// Keeps what a computation found out from files, for as long as every path that it looked at is unchanged. One native
// call checks that, where working it out again would cost a resident process hundreds of calls for each command.
import type { Stats } from 'node:fs';
import { isOnLocalFileSystem } from './file-systems.js';
import { type Looks, look, looksOf } from './look.js';
import { parentOf, toBytes } from './names.js';
import { addon, addonIfBuilt } from './native.js';
import { COARSE_TICK_MS, FINE_TICK_MS } from './time.js';

const CAPACITY = 64;
/** A process that runs one command would not earn back the work of a shorter list. */
const USES_BEFORE_SHORTENING = 12;
/** A directory that has changed more lately than this is likely to change again. */
const CALM_MS = 10_000;

/** What `pathsAreAs` takes. */
type Expectations = [paths: Uint8Array, facts: Uint8Array];

interface Kept<Value> {
  value: Value;
  seen: Looks;
  all: Expectations;
  /** While these hold, so do `all`. */
  fewer?: Expectations;
  uses: number;
}

const numbers = new WeakMap<object, number>();
let lastNumber = 0;

export class Reuse<Value> {
  readonly #kept = new Map<string, Kept<Value>>();

  /**
   * `compute` may depend on `inputs`, whose objects count by identity, and on files only by way of look.ts. Of a
   * directory that it does not list, it may use the kind, mode and inode, but not the times. The value is shared, and
   * is kept only if it `isLasting`.
   */
  get(inputs: unknown[], compute: () => Value, isLasting: (value: Value) => boolean = () => true): Value {
    if (!addonIfBuilt()) return compute();
    const key = JSON.stringify(inputs.map((input) => (input instanceof Object ? [numberOf(input)] : input)));
    const kept = this.#kept.get(key);
    if (kept && isCurrent(kept)) return looksOf(() => kept.value, kept.seen).value;

    const startedAt = Date.now();
    const { value, seen } = looksOf(compute);
    this.#kept.delete(key);
    if (this.#kept.size >= CAPACITY) this.#kept.delete(this.#kept.keys().next().value as string);
    if (isLasting(value) && wouldShowChanges(seen, startedAt))
      this.#kept.set(key, { value, seen, all: expectations(seen), uses: 0 });
    return value;
  }
}

function isCurrent(kept: Kept<unknown>): boolean {
  if (kept.fewer && addon().pathsAreAs(...kept.fewer)) return true;
  if (kept.fewer) kept.uses = 0;
  // The directories are looked at first, so that a new name shows either in their times or now.
  kept.fewer = ++kept.uses === USES_BEFORE_SHORTENING ? expectations(byDirectories(kept.seen)) : undefined;
  if (addon().pathsAreAs(...kept.all)) return true;
  kept.fewer = undefined;
  return false;
}

/** Most paths that are looked at are missing, and stay so while the last directory on their way is unchanged. */
function byDirectories(seen: Looks): Looks {
  const fewer: Looks = new Map([...seen].filter(([, { stats }]) => stats));
  const calmSince = Date.now() - CALM_MS;
  const lastOnTheWay = (path: string): [string, Stats | undefined] => {
    const [parent, stats] = [parentOf(path), look(parentOf(path))];
    return stats || parent === '/' ? [parent, stats] : lastOnTheWay(parent);
  };
  for (const [path, missing] of [...seen].filter(([, { stats }]) => !stats)) {
    const [directory, stats] = lastOnTheWay(path);
    const isCalm = stats?.isDirectory() && stats.ctimeMs < calmSince && isOnLocalFileSystem(directory);
    if (isCalm) fewer.set(directory, { stats, isRead: true });
    else fewer.set(path, missing);
  }
  return fewer;
}

function numberOf(input: object): number {
  if (!numbers.has(input)) numbers.set(input, ++lastNumber);
  return numbers.get(input) as number;
}

const timeMatters = (stats: Stats, isRead: boolean): boolean => isRead || !stats.isDirectory();

/** A second change within one tick of the clock leaves the time as it is, and other file systems invent times. */
function wouldShowChanges(seen: Looks, startedAt: number): boolean {
  const devices = new Map<number, boolean>();
  return [...seen].every(([path, { stats, isRead }]) => {
    if (path.includes('\0')) return false;
    if (!stats || !timeMatters(stats, isRead)) return true;
    if (!devices.get(stats.dev))
      devices.set(stats.dev, isOnLocalFileSystem(stats.isSymbolicLink() ? parentOf(path) : path));
    const tick = stats.ctimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
    return devices.get(stats.dev) && startedAt - stats.ctimeMs > tick;
  });
}

function expectations(seen: Looks): Expectations {
  const facts = [...seen.values()].flatMap(({ stats, isRead }) =>
    stats ? [stats.dev, stats.ino, stats.mode, timeMatters(stats, isRead) ? stats.ctimeMs : 0] : [0, 0, 0, 0],
  );
  return [toBytes([...seen.keys(), ''].join('\0')), new Uint8Array(Float64Array.from(facts).buffer)];
}
