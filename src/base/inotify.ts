// This process's one inotify instance. Its subscribers share a directory's watch, since a user has only so many.
import { closeSync, readSync } from 'node:fs';
import { unless } from './expected.js';
import { readText } from './look.js';
import { fromBytes, toBytes } from './names.js';
import { addon, type Watcher } from './native.js';

export interface Subscriber {
  holds(watch: number): boolean;
  /** `name` is empty for an event of the directory itself. The watch is -1 when the kernel's queue has overflowed. */
  onEvent(watch: number, mask: number, name: string): void;
}

const POLLIN = 1;
const EVENT_HEADER_BYTES = 16;
/** Short enough that the kernel's queue seldom fills, and long enough not to wake for each of a build's writes. */
const DRAIN_PAUSE_MS = 10;

let shared: Inotify | undefined;

export class Inotify {
  readonly #descriptor = addon().inotifyOpen();
  /** The rest is left to other workspaces' daemons, and to the user's editor and build tools. */
  readonly #mostWatches = Number(readText('/proc/sys/fs/inotify/max_user_watches') ?? 0) / 4;
  readonly #buffer = Buffer.allocUnsafe(2 ** 16);
  readonly #subscribers = new Set<Subscriber>();
  readonly #watches = new Set<number>();
  readonly #released = new Set<number>();
  #removal: NodeJS.Timeout | undefined;
  #watcher: Watcher | undefined;
  #pause: NodeJS.Timeout | undefined;

  /** Undefined if the kernel grants no instance. */
  static subscribe(subscriber: Subscriber): Inotify | undefined {
    shared ??= unless(['EMFILE', 'ENFILE', 'ENOMEM', 'ENOSYS', 'EPERM'], () => new Inotify());
    shared?.drain(); // an earlier overflow is nothing to a newcomer
    if (shared) shared.#subscribers.add(subscriber);
    return shared;
  }

  private constructor() {
    this.#drainInBackground();
  }

  unsubscribe(subscriber: Subscriber): void {
    if (!this.#subscribers.delete(subscriber) || this.#subscribers.size > 0) return;
    shared = undefined;
    clearTimeout(this.#pause);
    clearTimeout(this.#removal);
    if (this.#watcher) addon().unwatch(this.#watcher);
    closeSync(this.#descriptor);
  }

  /** The directory's watch, or undefined if no more are to be had. Throws if the directory cannot be read. */
  add(directory: string, mask: number): number | undefined {
    const path = toBytes(`${directory}\0`);
    const watch = unless(['ENOSPC', 'ENOMEM'], () => addon().inotifyAdd(this.#descriptor, path, mask));
    if (watch !== undefined) this.#released.delete(watch);
    if (watch === undefined || this.#watches.add(watch).size <= this.#mostWatches) return watch;
    this.release(watch);
    return undefined;
  }

  /** Has the watch removed soon, unless a subscriber still holds it. */
  release(watch: number): void {
    for (const subscriber of this.#subscribers) if (subscriber.holds(watch)) return;
    if (this.#watches.delete(watch)) {
      this.#released.add(watch);
      this.#removal ??= setTimeout(() => this.#removeReleased(), DRAIN_PAUSE_MS).unref();
    }
  }

  /** Hands out all waiting events. The kernel queues each before the call that caused it returns. */
  drain(): void {
    const buffer = this.#buffer;
    // Writers that keep the queue full must not hold this process here: that counts as an overflow.
    for (let reads = 0; addon().pollNow(this.#descriptor, POLLIN); reads++) {
      if (reads === 1000) {
        for (const subscriber of this.#subscribers) subscriber.onEvent(-1, 0, '');
        return;
      }
      const size = readSync(this.#descriptor, buffer);
      for (let at = 0, end = 0; at < size; at = end) {
        const start = at + EVENT_HEADER_BYTES;
        end = start + buffer.readUInt32LE(at + 12);
        const name = end > start ? fromBytes(buffer.subarray(start, buffer.indexOf(0, start))) : '';
        const [watch, mask] = [buffer.readInt32LE(at), buffer.readUInt32LE(at + 4)];
        for (const subscriber of this.#subscribers) subscriber.onEvent(watch, mask, name);
      }
      // A read that left room for one more event has emptied the queue.
      if (size < buffer.length - 1024) return;
    }
  }

  /** The kernel queues an event for each removal, which must not overflow the queue for other subscribers. */
  #removeReleased(): void {
    let count = 0;
    for (const watch of this.#released) {
      addon().inotifyRemove(this.#descriptor, watch);
      if (++count % 1000 === 0) this.drain();
    }
    this.#released.clear();
    this.#removal = undefined;
  }

  #drainInBackground(): void {
    const watcher = addon().watch(this.#descriptor, () => {
      addon().unwatch(watcher);
      this.#watcher = undefined;
      this.#pause = setTimeout(() => this.#drainInBackground(), DRAIN_PAUSE_MS).unref();
      this.drain();
    });
    addon().unrefWatcher(watcher);
    this.#watcher = watcher;
  }
}
