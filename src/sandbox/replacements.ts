// The kernel drops a mount when the host replaces its file, as editors and `git config` do. This notices, and has the
// file protected again in the sandbox that is running.
import { messageOf } from '../base/failure.js';
import { look } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { ChangeFeed } from '../base/watch.js';
import { listed } from '../base/wording.js';
import { exposedSecrets, thawedPaths } from './exposure.js';
import type { Views } from './launch.js';
import type { Part, Settlement } from './part.js';
import type { Survey } from './scan/survey.js';

/** Most commands have ended by then, and never pay for the watches. */
const WATCH_AFTER_MS = 50;
/** Where the kernel grants no watches. */
const POLL_MS = 1000;
const MOST_TRIES = 5;

export interface Remedy {
  /** Protects those of these paths that are open. False if that failed. */
  protect(paths: Set<string>): boolean;
  stop(): void;
}

export class Replacements implements Part {
  readonly #hidden = new Set<string>();
  readonly #frozen = new Set<string>();
  readonly #notes: string[] = [];
  #feeds: ChangeFeed[] = [];
  /** The protected paths, and the directories above them. */
  #watched = new Set<string>();
  #views: Views | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    found: Survey,
    private readonly roots: string[],
    private readonly remedy: Remedy,
  ) {
    this.surveyed(found);
  }

  start(views: Views): void {
    this.#views = views;
    this.#checkAfter(WATCH_AFTER_MS);
  }

  surveyed({ hidden, frozen }: Survey): void {
    const known = this.#hidden.size + this.#frozen.size;
    for (const path of hidden.keys()) this.#hidden.add(path);
    for (const path of frozen) this.#frozen.add(path);
    if (this.#feeds.length > 0 && this.#hidden.size + this.#frozen.size > known) this.#watch();
  }

  /** A program that starts after the replacement never sees the file open. */
  beforeExec(): void {
    if (!this.#isPolling() && this.#feeds.some((feed) => feed.hasEvents())) this.#check();
  }

  settle(): Partial<Settlement> {
    return { notes: this.#notes.splice(0) };
  }

  close(): void {
    this.#views = undefined;
    clearTimeout(this.#timer);
    for (const feed of this.#feeds.splice(0)) feed.close();
  }

  #isPolling(): boolean {
    return this.#feeds.some(({ isUnwatchable }) => isUnwatchable);
  }

  #checkAfter(delayMs: number): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#check();
    }, delayMs).unref();
  }

  #watch(): void {
    const paths = [...this.#hidden, ...this.#frozen];
    const above = (path: string, root: string): string[] =>
      path === root ? [] : [...above(parentOf(path), root), parentOf(path)];
    const old = this.#feeds;
    this.#watched = new Set(paths);
    this.#feeds = this.roots.flatMap((root) => {
      const directories = new Set(paths.flatMap((path) => (isWithin(path, root) ? above(path, root) : [])));
      if (directories.size === 0) return [];
      const feed = new ChangeFeed(root);
      feed.onChange = () => this.#checkAfter(0);
      for (const directory of directories) {
        feed.add(directory);
        this.#watched.add(directory);
      }
      return feed;
    });
    for (const feed of old) feed.close();
    if (this.#isPolling()) this.#checkAfter(POLL_MS);
  }

  #check(): void {
    const views = this.#views;
    const isReplaced = ([path, change]: [string, string]): boolean => change === 'replaced' && this.#watched.has(path);
    const isUnchanged = (feed: ChangeFeed): boolean => {
      const changes = feed.take();
      return changes !== undefined && ![...changes].some(isReplaced);
    };
    if (!views || (this.#feeds.length > 0 && this.#feeds.every(isUnchanged))) return;
    let problem: string | undefined;
    // The scan or a mount fails if the host replaces the file, or its folder, once more meanwhile.
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      try {
        problem = this.#protectOpen(views);
        if (problem === undefined) return;
      } catch (error) {
        problem = messageOf(error);
      }
    }
    this.#notes.push(`The command was ended, because a file could not be protected again: ${problem}.`);
    this.remedy.stop();
    this.close();
  }

  /** Says what went wrong. */
  #protectOpen(views: Views): string | undefined {
    // The watches come first, so that a replacement shows either now or in the feed.
    this.#watch();
    const present = [...this.#hidden].flatMap((path) => {
      const stats = look(path);
      return stats ? [[path, { stats }] as const] : [];
    });
    const open = [...exposedSecrets(views, new Map(present)).keys(), ...thawedPaths(views, [...this.#frozen])];
    return open.length === 0 || this.remedy.protect(new Set(open)) ? undefined : `the host replaced ${listed(open)}`;
  }
}
