// The last trusted content of each of git's files. It is kept among the journal's marks, so that it outlives a SIGKILL.

import { ABSENT, digestOf, type Entry } from '../../base/entry.js';
import { look } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import type { Repository } from '../../paths/git/repository.js';
import type { Journal } from '../host-run/journal.js';
import { identityOf } from './vetting.js';

const PREFIX = 'git ';
/** A larger file that changes is taken out rather than put back. */
const LARGEST_SAVED = 2 ** 20;

export interface Version {
  path: string;
  /** The file's name within its repository, which outlasts a move and is the same in every worktree. */
  key: string;
  digest: string;
  /** When it was trusted. */
  time: number;
  saved?: { target: string } | { content: string; mode: number };
}

/** Of a file that cannot be read, the change time stands for the content. */
export function versionOf(path: string, entry: Entry | undefined, repository: Repository, time: number): Version {
  const { commonDir, workTree } = repository;
  const name = isWithin(path, commonDir)
    ? path.slice(commonDir.length)
    : isWithin(path, workTree)
      ? `.${path.slice(workTree.length)}`
      : path;
  const digest = entry ? `${digestOf(entry)} ${entry.kind === 'file' && entry.mode & 0o100}` : `${look(path)?.ctimeMs}`;
  const saved =
    entry?.kind === 'symlink'
      ? { target: entry.target }
      : entry?.kind === 'file' && entry.content.length <= LARGEST_SAVED
        ? { content: entry.content.toString('base64'), mode: entry.mode }
        : undefined;
  return { path, key: `${identityOf(repository)} ${name}`, digest, time, saved };
}

export function entryOf({ saved }: Partial<Version> = {}): Entry {
  if (!saved) return ABSENT;
  return 'target' in saved
    ? { kind: 'symlink', ...saved }
    : { kind: 'file', mode: saved.mode, content: Buffer.from(saved.content, 'base64') };
}

export function markOf(version: Version & { restoredAt?: number }): string {
  return PREFIX + JSON.stringify(version);
}

export class Versions {
  readonly #byPath = new Map<string, Version>();
  readonly #byKey = new Map<string, Version>();
  readonly #contents = new Set<string>();

  constructor(private readonly journal: Journal) {
    for (const mark of journal.trusted)
      if (mark.startsWith(PREFIX)) this.#takeIn(JSON.parse(mark.slice(PREFIX.length)));
  }

  trust(versions: Version[]): void {
    const news = versions.filter(({ path, key, digest }) => {
      const known = this.#byPath.get(path);
      return known?.digest !== digest || known.key !== key;
    });
    for (const version of news) this.#takeIn(version);
    if (news.length > 0) this.journal.append({ trusted: news.map(markOf) });
  }

  /**
   * What another command had planted when this one began was taken for the operator's. The other's sweep has since
   * put back something older, which is then the one to trust.
   */
  correct(marks: Iterable<string>): void {
    for (const mark of marks) {
      if (!mark.startsWith(PREFIX)) continue;
      const { restoredAt = 0, ...restored }: Version & { restoredAt?: number } = JSON.parse(mark.slice(PREFIX.length));
      const known = this.#byPath.get(restored.path);
      if (!known || restored.time >= known.time || restoredAt < known.time) continue;
      this.#contents.delete(`${known.key} ${known.digest}`);
      this.trust([restored]);
    }
  }

  /** The same text in another repository would run other scripts, so it is not trusted there. */
  isTrusted({ path, key, digest }: Version): boolean {
    return this.#byPath.get(path)?.digest === digest || this.#contents.has(`${key} ${digest}`);
  }

  /** What the file was before. A file in a work tree has no past in another. */
  before({ path, key }: Version): Version | undefined {
    const [here, moved] = [this.#byPath.get(path), this.#byKey.get(key)];
    return here?.key === key ? here : moved && !look(moved.path) ? moved : here;
  }

  get paths(): string[] {
    return [...this.#byPath.keys()];
  }

  knows(repository: Repository): boolean {
    return this.#byKey.has(`${identityOf(repository)} /config`);
  }

  #takeIn(version: Version): void {
    this.#byPath.set(version.path, version);
    this.#byKey.set(version.key, version);
    this.#contents.add(`${version.key} ${version.digest}`);
  }
}
