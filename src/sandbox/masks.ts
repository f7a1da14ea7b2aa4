// What stands in for a hidden path, and the note when a command has opened one.

import { constants } from 'node:os';
import { Inotify, type Subscriber } from '../base/inotify.js';
import { parentOf, toBytes } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { listed } from '../base/wording.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import { insidePath } from './exposure.js';
import type { Views } from './launch.js';
import type { Part, Settlement } from './part.js';
import type { Hidden } from './scan/survey.js';
import type { Step } from './steps.js';
import type { WriteWatcher } from './writes.js';

/** A comment in most formats, so that a program that loads `.env` carries on and a reader learns why. */
export const MASK_TEXT = '# agint-bash: the security boundary hides this file (bash-read-secret).\n';
/** As in src/native/preload/git-view.c, which knows a mask by this fraction of its modification time. */
export const MASK_NANOSECONDS = 999_999_937;
/** Git's names for that text, by SHA-1 and by SHA-256. */
const MASK_OBJECTS = [
  'f43b13b260000bc5b7a382ebbdd66afee620c8bf',
  '6ce353ca6794d461438e4dfa6ff141d7d3583f58d9843ec3f7f6b956f01f6db3',
];
const MASKS = '/etc/agint/masks';
/** Each file takes a page of memory, so further ones are links to the first. */
const MOST_SEPARATE_FILES = 256;
const MOST_LOGGED = 100;
const [IN_OPEN, IN_ACCESS, IN_IS_DIRECTORY] = [0x20, 0x1, 0x40000000];

/** The masks of one sandbox. Each has a name of its own in one directory, so that one watch tells which was opened. */
export class Masks implements Part {
  readonly writes: WriteWatcher;
  readonly #paths: string[] = [];
  readonly #watches = new Set<number>();
  readonly #opened = new Set<string>();
  #inotify: Inotify | undefined;
  readonly #subscriber: Subscriber = {
    holds: (watch) => this.#watches.has(watch),
    onEvent: (watch, mask, name) => {
      // A directory is opened just to see what it is, as by `ls -d` or for a rename. Listing it is an access.
      const isRead = mask & (mask & IN_IS_DIRECTORY ? IN_ACCESS : IN_OPEN);
      const path = isRead && this.#watches.has(watch) && /^\d+$/.test(name) && this.#paths[Number(name)];
      if (path) this.#opened.add(path);
    },
  };

  constructor(private readonly places: Places) {
    // For a git that goes without git-view.c, such as a library or a static build, and for a mask that is piped in.
    const objects = PathSet.of(
      MASK_OBJECTS.map((id) => id.slice(2)),
      places,
    );
    const message = 'agint-bash: note: The mask of a secret may not be put into git (bash-read-secret).\n';
    const refusal = { errno: constants.errno.EACCES, message };
    this.writes = {
      paths: [objects],
      before: ({ path }) => (objects.matches(path, () => false) ? refusal : undefined),
    };
  }

  /** The steps that mask these paths. Later ones go on a new file system, mounted over the last. */
  cover(hidden: Map<string, Hidden>): Step[] {
    const [make, apply]: [Step[], Step[]] = [[], []];
    let [files, shared] = [0, ''];
    for (const [path, { stats, folder, text }] of hidden) {
      const source = `${MASKS}/${this.#paths.push(path) - 1}`;
      const time = [Math.max(0, Math.floor(stats.mtimeMs / 1000)), MASK_NANOSECONDS];
      if (stats.isDirectory()) make.push(['directory', source, ...time]);
      else if (text === undefined && ++files > MOST_SEPARATE_FILES) make.push(['link', source, shared]);
      else {
        make.push(['file', source, MASK_TEXT + (text ?? ''), ...time]);
        if (text === undefined) shared = source;
      }
      apply.push(['mask', path, source, folder]);
    }
    const names: Step = ['file', `${MASKS}/names`, nameFilter(this.#paths)];
    return [['tmpfs', MASKS, 'mode=711,nr_inodes=0'], names, ...make, ['seal', MASKS], ...apply];
  }

  /** Call again after a further `cover`. */
  start(views: Views): void {
    if (this.#paths.length === 0) return;
    this.#inotify ??= Inotify.subscribe(this.#subscriber);
    const watch = this.#inotify?.add(insidePath(views, MASKS), IN_OPEN | IN_ACCESS);
    if (watch !== undefined) this.#watches.add(watch);
  }

  settle(): Partial<Settlement> {
    this.#inotify?.drain();
    const opened = [...this.#opened].sort();
    this.#opened.clear();
    if (opened.length === 0) return {};
    const { workspace } = this.places;
    const names = opened.map((path) => (isWithin(path, workspace) ? path.slice(workspace.length + 1) : path));
    const note =
      `The command got a mask in place of ${listed(names)}, so no copy, archive or build has the real content. ` +
      'If that is no secret, the operator can run: agint-guard allow secret PATH';
    return { masksOpened: opened.slice(0, MOST_LOGGED), notes: [note] };
  }

  close(): void {
    const watches = [...this.#watches];
    this.#watches.clear();
    for (const watch of watches) this.#inotify?.release(watch);
    this.#inotify?.unsubscribe(this.#subscriber);
  }
}

/** 64-bit FNV-1a, as in src/native/preload/git-view.c. */
export function hashOfName(name: string): bigint {
  let [high, low] = [0xcbf29ce4, 0x84222325];
  for (const byte of toBytes(name)) {
    low = (low ^ byte) >>> 0;
    const product = low * 0x1b3;
    high = (Math.imul(high, 0x1b3) + (low << 8) + Math.floor(product / 2 ** 32)) >>> 0;
    low = product >>> 0;
  }
  return (BigInt(high) << 32n) | BigInt(low);
}

/** A "1" at the hash of each masked name, so that git need not look at the others. */
function nameFilter(paths: string[]): string {
  const filter = Buffer.alloc(64 * paths.length + 1, '0');
  for (const path of paths) {
    filter[Number(hashOfName(path.slice(parentOf(path).length + 1)) % BigInt(filter.length))] = 0x31;
  }
  return filter.toString();
}
