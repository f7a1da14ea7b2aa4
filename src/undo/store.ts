// One workspace's history, in the state directory, and taking turns at it. docs/undo.md describes the files.
import {
  appendFileSync,
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { unlessMalformed, unlessMissing } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { look } from '../base/look.js';
import { addon } from '../base/native.js';
import type { Places } from '../boundary/places.js';
import { fromLines, readAt, toLine, writeAt } from './files.js';
import { Manifest } from './manifest.js';
import { Objects } from './objects.js';
import { Staleness } from './staleness.js';
import type { Change } from './state.js';

const FORMAT = 1;
const MOST_KEPT_OPEN = 16;
const LONGEST_STRETCH_MS = 20;

/** Who changes the workspace: a command, a client's file tool or an undo. */
export interface Author {
  /** The id of its record in the log. */
  id: string;
  session?: string;
  /** For an undo: the authors that it has wholly undone. */
  undoes?: string[];
}

/** What one snapshot found. An author has several steps if others took snapshots while it ran. */
export interface Step extends Author {
  time: number;
  changes: Change[];
  /** It was seen while no command ran. Its id is not in the log. */
  outside?: boolean;
  /** Another command ran meanwhile, so some changes may be that one's. */
  shared?: boolean;
  /** The author's end was not seen, and so much time had passed that this may hold later work. */
  unended?: boolean;
  /** The paths that were held back from the author, which began at `since`. */
  held?: { paths: string[]; since: number };
}

/** An author that has begun. A file tool has `paths` and no process, since its end is not reported. */
export interface Running extends Author {
  since: number;
  pid?: number;
  startTime?: number;
  paths?: string[];
  shared?: boolean;
  hasSteps?: boolean;
}

interface Head {
  format: number;
  running: Running[];
  /** When the oldest step was taken, and the latest that is no longer kept. */
  oldest?: number;
  droppedUntil?: number;
  /** When every step will be too old. Any workspace's command may then remove the store. */
  expires?: number;
}

/** The least recently used first. A resident process keeps what it has read, and its watches. */
const stores = new Map<string, Store>();

export class Store {
  head: Head = { format: FORMAT, running: [] };
  readonly manifest: Manifest;
  readonly objects: Objects;
  readonly staleness: Staleness;
  #pausedAt = 0;
  #descriptor = -1;

  private constructor(
    readonly directory: string,
    readonly workspace: string,
  ) {
    this.manifest = new Manifest(`${directory}/manifest`);
    this.objects = new Objects(directory);
    this.staleness = new Staleness(workspace, this.manifest);
  }

  static of({ stateDir, workspace }: Places): Store {
    const directory = `${stateDir}/history/${sha256(workspace).slice(0, 32)}`;
    const store = stores.get(directory) ?? new Store(directory, workspace);
    stores.delete(directory);
    stores.set(directory, store);
    for (const [key, oldest] of stores) {
      if (stores.size <= MOST_KEPT_OPEN) break;
      oldest.staleness.forget();
      stores.delete(key);
    }
    return store;
  }

  get size(): number {
    return this.objects.size + this.manifest.size + (look(`${this.directory}/steps`)?.size ?? 0);
  }

  /** Works while nobody else does. The kernel frees the lock, on the head's file, if the process dies. */
  async turn<T>(work: () => T | Promise<T>): Promise<T> {
    const descriptor = await this.#lock();
    try {
      this.head = readHead(descriptor);
      if (this.head.format > FORMAT) throw new Failure(`${this.directory} was written by a newer agint-bash`);
      this.manifest.refresh();
      this.#pausedAt = performance.now();
      this.#descriptor = descriptor;
      const result = await work();
      this.saveHead();
      return result;
    } finally {
      this.objects.close();
      closeSync(descriptor);
    }
  }

  saveHead(): void {
    writeAt(this.#descriptor, 0, Buffer.from(`${JSON.stringify(this.head)}\n`));
  }

  /** Await this in long loops, so that a resident process goes on serving its other commands. */
  readonly pace = (): Promise<void> | undefined => {
    if (performance.now() - this.#pausedAt < LONGEST_STRETCH_MS) return undefined;
    return new Promise<void>((resolve) => setImmediate(resolve)).then(() => {
      this.#pausedAt = performance.now();
    });
  };

  /** The oldest first. */
  steps(): Step[] {
    return [...fromLines<Step>(unlessMissing(() => readFileSync(`${this.directory}/steps`)) ?? Buffer.alloc(0))];
  }

  addStep(step: Step): void {
    appendFileSync(`${this.directory}/steps`, toLine(step), { mode: 0o600 });
    this.head.oldest ??= step.time;
  }

  replaceSteps(steps: Step[]): void {
    writeFileSync(`${this.directory}/steps.new`, Buffer.concat(steps.map(toLine)), { mode: 0o600, flush: true });
    renameSync(`${this.directory}/steps.new`, `${this.directory}/steps`);
    this.head.oldest = steps[0]?.time;
  }

  async #lock(): Promise<number> {
    const open = (): number => openSync(`${this.directory}/head`, constants.O_RDWR | constants.O_CREAT, 0o600);
    for (let waitMs = 1; ; waitMs = Math.min(2 * waitMs, 50)) {
      const descriptor = unlessMissing(open);
      if (descriptor === undefined) mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      // An expired store may be removed between the opening and the locking.
      else if (addon().tryLockFile(descriptor) && fstatSync(descriptor).nlink > 0) return descriptor;
      else {
        closeSync(descriptor);
        await new Promise((resolve) => setTimeout(resolve, waitMs));
      }
    }
  }
}

/** The head is its file's first line, and is overwritten in place. */
export function readHead(descriptor: number): Head {
  const [line = ''] = readAt(descriptor, 0, fstatSync(descriptor).size).toString().split('\n', 1);
  return (line && unlessMalformed(() => JSON.parse(line))) || { format: FORMAT, running: [] };
}
