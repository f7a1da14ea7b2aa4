// Finds the rule for a path, by the policies and by the latest survey, and keeps the monitor's table up to date.
import type { Stats } from 'node:fs';
import { basename } from 'node:path';
import { entryAt, readEntry } from '../../base/entry.js';
import { fileKind, linkTarget, tryLstat } from '../../base/files.js';
import { isWithin } from '../../base/paths.js';
import type { Survey } from '../../paths/survey.js';
import { HardLinks } from './hard-links.js';
import { markNames } from './name-filter.js';
import { encodeNames, lastNamesOf, SharedTable } from './name-table.js';
import type { File, FilePolicy, FileRule, Move, Refusal } from './policy.js';
import type { Place } from './protocol.js';

/** The host may add a link or a setting at any time, so a survey serves only this long. */
const FRESH_MS = 100;
/** Surveying a tree that cannot be watched takes no more than a twentieth of a command's time. */
const REST_FACTOR = 20;
const LARGEST_READ = 64 * 2 ** 20;

/** Those of this process. What one command does to a tree, the others must know before their next call. */
const running = new Set<FileRules>();
const marked = new WeakSet<Survey>();

export function surveyAgainAround(path: string): void {
  for (const rules of running) if (rules.survey.trees.roots.some((root) => isWithin(path, root))) rules.expire();
}

/** A missing file is about to be a regular one. */
export function kindOf(stats: Stats | undefined): File['kind'] {
  return stats ? fileKind(stats) : 'file';
}

/** For a path that the monitor has not looked up. */
export function fileNamed(path: string, survey: Survey): File {
  const [names, stats, read] = [survey.namesOf(path), tryLstat(path), once(() => readEntry(path, LARGEST_READ))];
  return { path, names, kind: kindOf(stats), stats, read, isByGit: () => false, onDisk: (each) => each, survey };
}

export class FileRules {
  survey: Survey;
  readonly links: HardLinks;
  readonly #table = new SharedTable();
  #patterns: { read: string[]; change: string[] } | undefined;
  #expiry: NodeJS.Timeout | undefined;
  #surveyedAt = 0;

  constructor(
    private readonly policies: FilePolicy[],
    private readonly takeSurvey: () => Survey,
  ) {
    this.survey = this.refresh();
    const writable = this.survey.trees.shown.flatMap(({ path, writable }) => (writable ? path : []));
    const surveySince = (time: number): { survey: Survey; time: number } => ({
      survey: this.#surveyedAt > time && this.#expiry ? this.survey : this.refresh(),
      time: this.#surveyedAt,
    });
    this.links = new HardLinks(this.survey, surveySince, writable);
  }

  start(): void {
    running.add(this);
  }

  close(): void {
    running.delete(this);
    clearTimeout(this.#expiry);
    this.#table.close();
  }

  refresh(): Survey {
    const began = performance.now();
    this.#surveyedAt = Date.now();
    const survey = this.takeSurvey();
    if (survey !== this.survey) {
      if (this.links && survey.concealed.join('\0') !== this.survey.concealed.join('\0')) this.links.forget();
      this.#patterns = undefined;
      this.#table.setCurrent(false);
    }
    markNames(
      survey.protection.places,
      marked.has(survey) ? [] : [...survey.concealed, ...survey.aliases.map(([name]) => name)],
    );
    marked.add(survey);
    this.survey = survey;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(
      () => this.expire(),
      Math.max(FRESH_MS, REST_FACTOR * (performance.now() - began)),
    ).unref();
    return survey;
  }

  /** Has the trees surveyed again before the next call. */
  expire(): void {
    clearTimeout(this.#expiry);
    this.#expiry = undefined;
    this.askAgain();
  }

  /** Has the monitor ask for the table before the next call. */
  askAgain(): void {
    this.#table.setCurrent(false);
  }

  /** A descriptor of the table, if it has changed. */
  table(staysCurrent: boolean): number | undefined {
    if (!this.#expiry) this.refresh();
    const foldsCase = this.survey.protection.places.foldsCase === true;
    const descriptor = this.#table.update(
      encodeNames({ ...this.#allPatterns(), foldsCase, links: this.links.forTable }),
    );
    this.#table.setCurrent(staysCurrent);
    return descriptor;
  }

  /** False for a name that no rule can depend on. */
  mayMatter(): (name: string) => boolean {
    const { read, change } = this.#allPatterns();
    return lastNamesOf([...read, ...change]);
  }

  /** `others` are further names of it. */
  fileAt(
    { path, alias, stats, handle }: Place,
    pid: number,
    kind: File['kind'] = kindOf(stats),
    others: string[] = [],
  ): File {
    const names = [
      ...new Set([path, ...others, ...(alias ? [alias] : [])].flatMap((name) => this.survey.namesOf(name))),
    ];
    const read = once(() => (stats?.isSymbolicLink() ? readEntry(path) : entryAt(handle, stats, LARGEST_READ)));
    const program = once(() => basename(linkTarget(`/proc/${pid}/exe`) ?? ''));
    const isByGit = (): boolean => program() === 'git';
    return { path, names, kind, stats, read, isByGit, program, pid, onDisk: (each) => each, survey: this.survey };
  }

  fileNamed(path: string, kind?: File['kind'], isByGit = false): File {
    return { ...fileNamed(path, this.survey), ...(kind && { kind }), isByGit: () => isByGit };
  }

  ruleFor(file: File): FileRule {
    const first = this.#first((policy) => policy.ruleFor(file)) ?? {};
    return this.policies.reduce((rule, policy) => policy.amend?.(file, rule) ?? rule, first);
  }

  /** For a client's own tools, which the monitor does not see. */
  ruleOf(path: string, changes: boolean): FileRule {
    const file = this.fileNamed(path);
    const others = this.otherNames(path, file.stats, changes).flatMap((name) => this.survey.namesOf(name));
    return this.ruleFor({ ...file, names: [...file.names, ...others] });
  }

  /** The files that may be hidden, under every name that they have in the writable trees. */
  concealedPaths(): string[] {
    return this.survey.concealed.flatMap((path) => {
      const stats = tryLstat(path);
      return stats?.isFile() && stats.nlink > 1 ? [path, ...this.links.writableNames(stats)] : path;
    });
  }

  /** The hard links of a file that can matter to reading it, or to changing its content. */
  otherNames(path: string, stats: Stats | undefined, changes: boolean): string[] {
    if (!stats?.isFile() || stats.nlink < 2) return [];
    this.askAgain();
    return [
      ...this.links.concealedNames(stats),
      ...(changes && this.survey.isWritable(path) ? this.links.writableNames(stats) : []),
    ];
  }

  beforeCreation(file: File): Refusal | undefined {
    return this.#first((policy) => policy.beforeCreation?.(file));
  }

  beforeMove(move: Move): Refusal | undefined {
    return this.#first((policy) => policy.beforeMove?.(move));
  }

  #first<T>(ask: (policy: FilePolicy) => T | undefined): T | undefined {
    for (const policy of this.policies) {
      const answer = ask(policy);
      if (answer) return answer;
    }
    return undefined;
  }

  #allPatterns(): { read: string[]; change: string[] } {
    if (!this.#patterns) {
      const all = this.policies.map((policy) => policy.names(this.survey));
      const targets = this.survey.aliases.map(([, real]) => `${real}/`);
      this.#patterns = {
        read: all.flatMap(({ read = [] }) => read),
        change: [...targets, ...all.flatMap(({ change = [] }) => change)],
      };
    }
    return this.#patterns;
  }
}

function once<T>(compute: () => T): () => T {
  let result: { value: T } | undefined;
  return () => {
    result ??= { value: compute() };
    return result.value;
  };
}
