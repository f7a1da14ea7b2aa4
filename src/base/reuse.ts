// Keeps what a computation found out from files, for as long as every path that it looked at is unchanged. One native
// call checks that, where working it out again would cost a resident process hundreds of calls for each command.
import type { Stats } from 'node:fs';
import { isOnLocalFileSystem } from './file-systems.js';
import { type Sightings, sightingsOf } from './look.js';
import { parentOf, toBytes } from './names.js';
import { addonIfBuilt } from './native.js';
import { COARSE_TICK_MS, FINE_TICK_MS } from './time.js';

const CAPACITY = 64;

interface Kept<Value> {
  value: Value;
  seen: Sightings;
  /** What `pathsAreAs` takes. */
  paths: Uint8Array;
  facts: Float64Array;
}

const numbers = new WeakMap<object, number>();
let lastNumber = 0;

export class Reuse<Value> {
  readonly #kept = new Map<string, Kept<Value>>();

  /**
   * `compute` may depend on `inputs`, whose objects count by identity, and on files only by way of look.ts. Of a
   * directory that it does not list, it may use the kind, mode and inode, but not the times. The value is shared.
   */
  get(inputs: unknown[], compute: () => Value): Value {
    const native = addonIfBuilt();
    if (!native) return compute();
    const key = JSON.stringify(inputs.map((input) => (input instanceof Object ? [numberOf(input)] : input)));
    const kept = this.#kept.get(key);
    if (kept && native.pathsAreAs(kept.paths, new Uint8Array(kept.facts.buffer)))
      return sightingsOf(() => kept.value, kept.seen).value;

    const startedAt = Date.now();
    const { value, seen } = sightingsOf(compute);
    this.#kept.delete(key);
    if (this.#kept.size >= CAPACITY) this.#kept.delete(this.#kept.keys().next().value as string);
    if (wouldShowChanges(seen, startedAt)) this.#kept.set(key, { value, seen, ...expectations(seen) });
    return value;
  }
}

function numberOf(input: object): number {
  if (!numbers.has(input)) numbers.set(input, ++lastNumber);
  return numbers.get(input) as number;
}

const timeMatters = (stats: Stats, isRead: boolean): boolean => isRead || !stats.isDirectory();

/** A second change within one tick of the clock leaves the time as it is, and other file systems invent times. */
function wouldShowChanges(seen: Sightings, startedAt: number): boolean {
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

function expectations(seen: Sightings): Pick<Kept<unknown>, 'paths' | 'facts'> {
  const facts = [...seen.values()].flatMap(({ stats, isRead }) =>
    stats ? [stats.dev, stats.ino, stats.mode, timeMatters(stats, isRead) ? stats.ctimeMs : 0] : [0, 0, 0, 0],
  );
  return { paths: toBytes([...seen.keys(), ''].join('\0')), facts: Float64Array.from(facts) };
}
