// Follows the files that a sandbox has been let write, since no call shows what will be in them. Looking every few
// milliseconds needs no inotify instance, of which a user has few.
import { look } from '../../base/look.js';
import { hasNoWriter } from './authorship.js';

const INTERVAL_MS = 25;
/** What is taken out while it is still being written is cut short, so a writer gets this long to finish. */
const WRITER_GRACE_MS = 100;
/** A name is watched for at least this long, because its call has not even run when we hear of it. */
const SHORTEST_WATCH_MS = 2000;

interface Watched {
  path: string;
  from: number;
  until: number;
  stamp?: string;
}

export class Watch {
  readonly #watched = new Map<string, Watched>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly onChange: (name: string, path: string) => void) {}

  /** The host finds `path` by `name`. It is first looked at after `delayMs`. */
  add(name: string, path: string, delayMs = 0): void {
    const from = Math.min(this.#watched.get(name)?.from ?? Infinity, Date.now() + delayMs);
    this.#watched.set(name, { path, from, until: Date.now() + delayMs + SHORTEST_WATCH_MS });
    this.#timer ??= setInterval(() => this.look(), INTERVAL_MS).unref();
  }

  look(): void {
    const now = Date.now();
    for (const [name, watched] of this.#watched) {
      const { path, from, until } = watched;
      if (now < from) continue;
      const stats = look(path);
      const stamp = `${stats?.ino} ${stats?.ctimeMs} ${stats?.size}`;
      const isBeingWritten = (): boolean => stats?.isFile() === true && !hasNoWriter(path);
      const hasChanged = stamp !== watched.stamp;
      if (hasChanged && now < from + WRITER_GRACE_MS && isBeingWritten()) continue;
      // Two writes within a tick of the clock can leave the same stamp.
      if (now > until && !isBeingWritten()) this.#watched.delete(name);
      if (hasChanged || !this.#watched.has(name)) this.onChange(name, path);
      watched.stamp = stamp;
    }
    if (this.#watched.size === 0) this.stop();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
