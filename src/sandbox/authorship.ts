// Finds the secrets by name whose content a command wrote. That a file changed while one ran is no evidence: each write
// must follow an open that the supervisor saw, and begin from content that was no secret.
import { closeSync, constants, openSync } from 'node:fs';
import { unlessUnreachable } from '../base/expected.js';
import { Inotify, type Subscriber } from '../base/inotify.js';
import { filesBeneath, linkTarget, look, O_PATH, readRegular, withDescriptor } from '../base/look.js';
import { fsPath, parentOf } from '../base/names.js';
import { addon } from '../base/native.js';
import { isWithin } from '../base/paths.js';
import { ancestryOf } from '../base/processes.js';
import { type Draft, LARGEST_OWN_FILE, OwnFiles } from '../paths/own-files.js';
import { type Trees, treeOf } from '../paths/trees.js';
import type { Part } from './part.js';
import type { Survey } from './scan/survey.js';
import type { Write, WriteWatcher } from './writes.js';

const [IN_MODIFY, IN_CLOSE_WRITE, IN_MOVED_TO] = [0x2, 0x8, 0x80];
const RECORD_AFTER_MS = 20;
const MOST_FOLDERS = 500;

interface Written {
  /** The command's opens that have not been closed yet. */
  opens: number;
  isOurs: boolean;
  byGit: boolean;
}

export class Authorship implements Part {
  readonly writes: WriteWatcher;
  readonly #own: OwnFiles;
  /** By the watch on each. A descriptor follows its folder through renames. */
  readonly #folders = new Map<number, { descriptor: number; files: Map<string, Written> }>();
  #surveyedAt = Date.now();
  #inotify: Inotify | undefined;
  #timer: NodeJS.Timeout | undefined;
  readonly #subscriber: Subscriber = {
    holds: (watch) => this.#folders.has(watch),
    onEvent: (watch, mask, name) => {
      if (watch === -1) for (const { files } of this.#folders.values()) files.clear();
      const file = this.#folders.get(watch)?.files.get(name);
      if (!file || !(mask & (IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO))) return;
      if (file.opens === 0 || mask & IN_MOVED_TO) file.isOurs = false;
      else if (mask & IN_CLOSE_WRITE) file.opens--;
      this.#timer ??= setTimeout(() => this.#record(), RECORD_AFTER_MS).unref();
    },
  };

  constructor(
    private found: Survey,
    private readonly trees: Trees,
  ) {
    const { secrets, places } = found.protection;
    this.#own = new OwnFiles(places);
    this.writes = { paths: secrets.exceptsOwn ? [secrets.paths] : [], before: (write) => void this.#before(write) };
  }

  surveyed(found: Survey): void {
    [this.found, this.#surveyedAt] = [found, Date.now()];
  }

  onQuiet(): void {
    this.#record(true);
  }

  settle(): Record<string, never> {
    this.#record();
    return {};
  }

  close(): void {
    clearTimeout(this.#timer);
    for (const watch of [...this.#folders.keys()]) this.#release(watch);
    this.#inotify?.unsubscribe(this.#subscriber);
  }

  #before(write: Write): void {
    const { kind, path, sourceBefore } = write;
    if (!this.found.protection.secrets.exceptsOwn || !treeOf(this.trees.shown, path)?.writable) return;
    if (sourceBefore) this.#beforeRename(write);
    else if (kind === 'open' && this.#isSecretName(path)) this.#beforeOpen(write);
  }

  #beforeOpen({ path, flags, before, pid, inside }: Write): void {
    const folder = inside(parentOf(path));
    const willFail = before
      ? flags & constants.O_EXCL || before.dev !== look(folder)?.dev
      : !(flags & constants.O_CREAT);
    if (willFail) return; // a mask lies on another device
    this.#record();
    const files = this.#watch(folder);
    const name = path.slice(parentOf(path).length + 1);
    const earlier = files?.get(name);
    const isFresh = !before?.size || Boolean(flags & constants.O_TRUNC);
    const isOurs = earlier?.opens ? earlier.isOurs : isFresh || this.#isOpenToCommands(path);
    files?.set(name, { opens: (earlier?.opens ?? 0) + 1, isOurs, byGit: isGit(pid) });
  }

  /** What could be read under its old name is no secret under the new one. */
  #beforeRename({ path, source, sourceBefore, pid, inside }: Write): void {
    const { paths } = this.found.protection.secrets;
    const isDirectory = sourceBefore?.isDirectory() === true;
    if (!paths.covers(path, () => isDirectory) && !paths.fixedPaths().some((fixed) => isWithin(fixed, path))) return;
    this.#record();
    const suffixes = isDirectory ? filesBeneath(inside(source)).map((file) => file.slice(inside(source).length)) : [''];
    const drafts = suffixes.flatMap((suffix): Draft[] => {
      const [from, to] = [source + suffix, path + suffix];
      const stats = look(inside(from));
      const isKnown =
        stats?.isFile() && this.#isSecretName(to) && (!this.#isSecretName(from) || this.#isOpenToCommands(from));
      const content = isKnown && readRegular(inside(from), LARGEST_OWN_FILE);
      return content ? [{ path: to, content, inode: stats?.ino, byGit: isGit(pid) }] : [];
    });
    this.#own.add(drafts);
  }

  #isSecretName(path: string): boolean {
    const facts = {
      kind: (asked: string) =>
        asked === path ? 'file' : isWithin(path, asked) ? 'directory' : look(asked) ? 'file' : null,
      holdsOnlyCertificates: () => false,
      secretOrigin: () => null,
    } as const;
    return this.found.protection.secrets.coversName(path, facts);
  }

  #isOpenToCommands(path: string): boolean {
    const stats = look(path);
    return (this.found.committed.has(path) && (stats?.ctimeMs ?? 0) < this.#surveyedAt) || this.#own.has(path, stats);
  }

  #watch(folder: string): Map<string, Written> | undefined {
    this.#inotify ??= Inotify.subscribe(this.#subscriber);
    const watch = unlessUnreachable(() => this.#inotify?.add(folder, IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO));
    if (watch === undefined) return undefined;
    if (!this.#folders.has(watch)) {
      const descriptor = unlessUnreachable(() => openSync(fsPath(folder), O_PATH | constants.O_DIRECTORY));
      if (descriptor !== undefined) this.#folders.set(watch, { descriptor, files: new Map() });
    }
    for (const [other, { files }] of this.#folders) {
      if (this.#folders.size > MOST_FOLDERS && files.size === 0 && other !== watch) this.#release(other);
    }
    return this.#folders.get(watch)?.files;
  }

  #release(watch: number): void {
    closeSync(this.#folders.get(watch)?.descriptor as number);
    this.#folders.delete(watch);
    this.#inotify?.release(watch);
  }

  /** Records the files that nobody is writing any more. */
  #record(callsHaveFinished = false): void {
    this.#inotify?.drain();
    const read: [Written, Draft | undefined, () => void][] = [];
    for (const { descriptor, files } of this.#folders.values()) {
      for (const [name, file] of files) {
        const held = `/proc/self/fd/${descriptor}/${name}`;
        const stats = look(held);
        const flags = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
        const isIdle = !stats?.isFile() || unlessUnreachable(() => withDescriptor(held, flags, addon().hasNoWriter));
        // With no open of the command's left, the one who is writing is someone else.
        if (file.opens === 0 && isIdle === false && stats?.uid === process.getuid?.()) file.isOurs = false;
        // An open that is neither closed nor open has failed, unless it is still to come.
        if (file.opens > 0 && !(isIdle && callsHaveFinished)) continue;
        const content = stats?.isFile() && readRegular(held, LARGEST_OWN_FILE);
        const path = `${linkTarget(`/proc/self/fd/${descriptor}`)}/${name}`;
        read.push([
          file,
          content ? { path, content, inode: stats?.ino, byGit: file.byGit } : undefined,
          () => files.delete(name),
        ]);
      }
    }
    // A write by the host while they were read shows now.
    this.#inotify?.drain();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const [, , forget] of read) forget();
    this.#own.add(read.flatMap(([{ isOurs, opens }, draft]) => (isOurs && opens === 0 && draft) || []));
  }
}

function isGit(pid: number): boolean {
  return ancestryOf(pid, () => true)[0]?.name === 'git';
}
