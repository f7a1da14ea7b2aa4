// The other names of a file that has several.
import type { Stats } from 'node:fs';
import { filesBeneath, look } from '../../base/look.js';
import { FINE_TICK_MS } from '../../base/time.js';
import { linkCounts } from '../../paths/index/stamps.js';
import type { Survey } from '../../paths/survey.js';
import type { Names } from './name-table.js';

/** The files with several names among some paths. Making a link sets a file's change time, so older ones are known. */
class Linked {
  knownAt = 0;
  names = new Map<number, string[]>();

  constructor(
    private readonly paths: () => string[],
    private readonly fewest: number,
  ) {}

  namesOf({ ino, dev, ctimeMs }: Stats): string[] {
    const isThere = (path: string): boolean => look(path)?.ino === ino && look(path)?.dev === dev;
    if (ctimeMs >= this.knownAt || !(this.names.get(ino) ?? []).every(isThere)) this.#find();
    return (this.names.get(ino) ?? []).filter(isThere);
  }

  #find(): void {
    this.knownAt = Date.now() - FINE_TICK_MS;
    this.names = new Map();
    for (const { path, inode, links } of linkCounts(this.paths())) {
      if (links >= this.fewest && !this.names.get(inode)?.push(path)) this.names.set(inode, [path]);
    }
  }
}

export class HardLinks {
  readonly #concealed: Linked;
  readonly #writable: Linked;

  constructor(surveyNow: () => Survey, writable: string[]) {
    this.#concealed = new Linked(() => surveyNow().concealed, 2);
    this.#writable = new Linked(
      () => [...new Set(writable.flatMap((tree) => (look(tree)?.isDirectory() ? filesBeneath(tree) : tree)))],
      1,
    );
  }

  /** Package managers make all empty files one. */
  concealedNames(stats: Stats): string[] {
    return stats.size > 0 ? this.#concealed.namesOf(stats) : [];
  }

  writableNames(stats: Stats): string[] {
    return this.#writable.namesOf(stats);
  }

  /** Call when other files have become secrets. */
  forget(): void {
    this.#concealed.knownAt = 0;
  }

  get forTable(): Names['links'] {
    return { knownAt: this.#concealed.knownAt, inodes: [...this.#concealed.names.keys()] };
  }
}
