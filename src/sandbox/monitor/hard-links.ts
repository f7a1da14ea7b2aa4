// The other names of a file that has several.
import type { Stats } from 'node:fs';
import { filesBeneath, tryLstat } from '../../base/files.js';
import { cStrings } from '../../base/names.js';
import { stampsOf } from '../../base/stamps.js';
import { FINE_TICK_MS } from '../../base/time.js';
import type { Survey } from '../../paths/survey.js';
import type { Names } from './name-table.js';

/** The files with several names among some paths. Making a link sets a file's change time, so older ones are known. */
class Linked {
  knownAt = 0;
  names = new Map<number, string[]>();

  constructor(
    /** Gives them as they were at some time after `since`. */
    private readonly list: (since: number) => { paths: string[]; time: number },
    private readonly fewest: number,
  ) {}

  namesOf({ ino, dev, nlink, ctimeMs }: Stats): string[] {
    const isThere = (path: string): boolean => tryLstat(path)?.ino === ino && tryLstat(path)?.dev === dev;
    const known = this.names.get(ino) ?? [];
    const left = known.filter(isThere);
    if (left.length >= nlink) return left;
    if (left.length < known.length) this.#find(Date.now());
    else if (ctimeMs >= this.knownAt) this.#find(ctimeMs);
    return (this.names.get(ino) ?? []).filter(isThere);
  }

  #find(since: number): void {
    const { paths, time } = this.list(since + FINE_TICK_MS);
    this.knownAt = time - FINE_TICK_MS;
    this.names = new Map();
    for (const [index, { ino, nlink }] of stampsOf(cStrings(paths)).entries()) {
      const path = paths[index] as string;
      if (nlink >= this.fewest && !this.names.get(ino)?.push(path)) this.names.set(ino, [path]);
    }
  }
}

/** What an earlier command learnt serves the next, for a while: a folder can be swapped for one with the same names. */
const learnt = new WeakMap<Survey, Pick<Linked, 'knownAt' | 'names'>>();
const SHARED_FOR_MS = 10_000;

export class HardLinks {
  readonly #concealed: Linked;
  readonly #writable: Linked;

  #survey: Survey;

  constructor(survey: Survey, surveySince: (time: number) => { survey: Survey; time: number }, writable: string[]) {
    this.#survey = survey;
    this.#concealed = new Linked((since) => {
      const { survey, time } = surveySince(since);
      this.#survey = survey;
      return { paths: survey.concealed, time };
    }, 2);
    const earlier = learnt.get(survey);
    if (earlier && earlier.knownAt > Date.now() - SHARED_FOR_MS) Object.assign(this.#concealed, earlier);
    const filesOf = (tree: string): string[] => (tryLstat(tree)?.isDirectory() ? filesBeneath(tree) : [tree]);
    this.#writable = new Linked(() => ({ time: Date.now(), paths: [...new Set(writable.flatMap(filesOf))] }), 1);
  }

  /** Package managers make all empty files one. */
  concealedNames(stats: Stats): string[] {
    const found = stats.size > 0 ? this.#concealed.namesOf(stats) : [];
    learnt.set(this.#survey, { knownAt: this.#concealed.knownAt, names: this.#concealed.names });
    return found;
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
