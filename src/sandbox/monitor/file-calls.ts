// Answers the monitor's questions about files, by the rule for each name.
import { constants as files, fstatSync, type Stats } from 'node:fs';
import { constants } from 'node:os';
import { basename } from 'node:path';
import { ABSENT, type Entry, EXCHANGE, NO_REPLACE, replaceEntry, unshareFile, writeEntry } from '../../base/entry.js';
import { errorCode, Failure, messageOf } from '../../base/errors.js';
import { list } from '../../base/files.js';
import { isWithin, parentOf } from '../../base/paths.js';
import { foldName } from '../../base/wildcard.js';
import type { Part, Settlement } from '../part.js';
import { type Draft, Drafts, type Holder } from './drafts.js';
import { ViewFiles } from './memory-files.js';
import { afterMove, judgeMove } from './moves.js';
import { FILTER_STEPS, markNames } from './name-filter.js';
import type { Fate, File, FileRule, Refusal } from './policy.js';
import { type Answer, type ChangeRecorder, NO_RECORDER, type Place, type Question } from './protocol.js';
import { type FileRules, kindOf } from './rules.js';

const { EACCES, EEXIST, EFBIG, EINVAL, EIO, EISDIR, ELOOP, ENOENT, ENOTDIR, EOPNOTSUPP, EPERM, EXDEV } =
  constants.errno;
const { O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY } = files;
const MOST_NOTES = 5;

/** A name, with its rule and with what the sandbox has there. */
interface Target {
  place: Place;
  file: File;
  rule: FileRule;
  draft: Draft | undefined;
}

export class FileCalls implements Part {
  readonly steps = FILTER_STEPS;
  readonly #drafts: Drafts;
  readonly #views = new ViewFiles();
  readonly #refusals = new Map<string, Refusal>();
  /** What to do once the monitor has performed the latest call. It holds the lock alone until then. */
  #afterwards: (() => void) | undefined;

  constructor(
    readonly rules: FileRules,
    holder: Holder,
    readonly recorder: ChangeRecorder = NO_RECORDER,
    /** Sees each change first. */
    private readonly beforeChange?: (question: Question) => Refusal | 'later' | undefined,
  ) {
    this.#drafts = new Drafts((...given) => recorder.record(() => this.#judge(...given)), {
      ...holder,
      hold: (path, entry) => holder.hold(path, rules.ruleFor(rules.fileNamed(path)).forHost?.(entry) ?? entry),
    });
  }

  start(): void {
    this.rules.start();
  }

  renew(): void {
    this.rules.refresh();
  }

  settle(isLast: boolean): Partial<Settlement> {
    const { quarantined, notes } = this.#drafts.settle(isLast);
    const refusals = [...this.#refusals.values()];
    this.#refusals.clear();
    return {
      quarantined,
      notes: [...refusals.map(({ note }) => note), ...notes],
      lacked: refusals.flatMap(({ lacked }) => lacked ?? []),
    };
  }

  close(): void {
    this.#drafts.settle(true);
    this.#views.close();
    this.rules.close();
  }

  /** Puts an entry on the host, if the rule for its path admits it. */
  offer(path: string, entry: Entry): boolean {
    const file = this.rules.fileNamed(path, entry.kind === 'symlink' ? 'symlink' : 'file', true);
    const [{ refusal, admits }, base] = [this.rules.ruleFor(file), file.read()];
    return (
      !refusal &&
      entry.kind !== 'absent' &&
      base !== undefined &&
      admits?.(entry) === true &&
      this.recorder.record(() => replaceEntry(path, entry, base))
    );
  }

  /** Any failure of ours fails the call. */
  answer(question: Question): Answer {
    try {
      return this.recorder.answer(question, () => {
        const answer = this.#answer(question);
        if (this.#drafts.isAwaited) this.rules.askAgain();
        return typeof answer === 'object' && 'note' in answer ? this.#refuse(answer, question) : answer;
      });
    } catch (error) {
      const errno = constants.errno[errorCode(error) as 'EIO'] ?? EIO;
      return this.#refuse(
        {
          errno,
          note: `A call on ${question.place.path || 'a file'} failed: ${messageOf(error)}.${error instanceof Failure && error.fix ? ` Fix: ${error.fix}` : ''}`,
        },
        question,
      );
    }
  }

  #answer(question: Question): Answer | Refusal {
    const { kind, place, flags } = question;
    if (kind === 'performed') return this.#performed();
    this.#drafts.sync();
    if (kind === 'names') {
      const descriptor = this.rules.table(!this.#drafts.isAwaited);
      return descriptor === undefined ? 'go' : { descriptor };
    }
    if (!place.path && place.stats) return this.#isOrdinaryByOtherNames(place.stats) ? 'go' : { errno: EACCES };
    if (this.#isOddSpelling(place) || this.#isOddSpelling(question.source)) return { errno: ENOENT };
    const writes = (flags & (O_WRONLY | O_RDWR | O_TRUNC)) !== 0 || (flags & O_CREAT && !place.stats);
    if (kind === 'probe' || (kind === 'open' && !writes)) return this.#read(question);
    const objection = this.beforeChange?.(question);
    if (objection) return objection;
    if (kind === 'open') return this.#openToWrite(question);
    if (kind === 'chmod' || kind === 'touch' || kind === 'attribute') return this.#changeAttribute(question);
    if (kind === 'remove') return this.#remove(question);
    return kind === 'rename' || kind === 'link' ? this.#rename(question) : this.#create(question);
  }

  #performed(): Answer {
    const afterwards = this.#afterwards;
    this.#afterwards = undefined;
    afterwards?.();
    return 'go';
  }

  #goThen(afterwards: (() => void) | undefined): Answer {
    this.#afterwards = afterwards;
    return afterwards ? 'go, and confirm' : 'go';
  }

  #refuse(refusal: Refusal, { pid, place }: Question): Answer {
    // Git turns to a shadow, which has a note of its own.
    const isShadowed =
      this.rules.fileAt(place, pid).isByGit() && !/\/\.git(?:\/|$)/.test(place.path) && !place.stats?.isDirectory();
    if (!isShadowed && this.#refusals.size < MOST_NOTES) this.#refusals.set(refusal.note, refusal);
    return { errno: refusal.errno };
  }

  /** For an open file whose own name has been removed. */
  #isOrdinaryByOtherNames(stats: Stats): boolean {
    const rules = this.rules.links.writableNames(stats).map((name) => this.rules.ruleOf(name, true));
    return rules.length >= stats.nlink && rules.every(({ refusal, view, accept }) => !refusal && !view && !accept);
  }

  /** FAT and NTFS find `.env` as `ENV~1` and as `.env.` too, by which no rule knows it. */
  #isOddSpelling({ path, stats }: Place): boolean {
    if (!this.rules.survey.protection.places.foldsCase) return false;
    const isOdd = (each: string): boolean => {
      const name = foldName(basename(each), true);
      return /~\d|[. ]$/.test(name) && !list(parentOf(each)).some((entry) => foldName(entry.name, true) === name);
    };
    const hasOddName = (each: string): boolean => each.length > 1 && (isOdd(each) || hasOddName(parentOf(each)));
    return /[. ]$/.test(path) && !stats ? true : hasOddName(stats ? path : parentOf(path));
  }

  #target(place: Place, pid: number, kind?: File['kind'], changesContent = false): Target {
    const { stats, path } = place;
    const file = this.rules.fileAt(place, pid, kind, this.rules.otherNames(path, stats, changesContent));
    return { place, file, rule: path ? this.rules.ruleFor(file) : {}, draft: path ? this.#drafts.at(path) : undefined };
  }

  /** What the sandbox has at a name. Undefined if it is neither a file nor a symlink, or is too large. */
  #entryOf({ file, rule, draft }: Target): Entry | undefined {
    return draft ? this.#drafts.entryOf(draft) : (rule.view?.(false) ?? file.read());
  }

  #exists({ file, rule, draft }: Target): boolean {
    const view = draft ? undefined : rule.view?.(false);
    return draft !== undefined || (view ? view.kind !== 'absent' : file.stats !== undefined);
  }

  #read({ kind, place, pid, flags }: Question): Answer | Refusal {
    const { file, rule, draft } = this.#target(place, pid);
    if (flags & O_CREAT && flags & O_EXCL) return 'go';
    if (typeof draft?.content === 'string') return kind === 'probe' ? 'go' : { errno: ELOOP };
    if (draft) return { descriptor: this.#drafts.open(draft, 0) };
    const refusal = kind === 'open' && !place.denied.read ? rule.beforeRead?.() : undefined;
    if (refusal) return refusal;
    // Without the view, the open fails as it should.
    const view = place.denied.read ? undefined : rule.view?.(kind === 'open');
    if (view?.kind === 'absent') return { errno: ENOENT };
    if (view?.kind !== 'file') return place.denied.read && kind === 'open' ? { errno: place.denied.read } : 'go';
    if (kind === 'open' && rule.isSecret) markNames(file.survey.protection.places, [file.path]);
    return { descriptor: this.#views.open(file.path, view, file.stats) };
  }

  #openToWrite({ place, pid, flags, mode }: Question): Answer | Refusal {
    const target = this.#target(place, pid, undefined, true);
    const { file, rule, draft } = target;
    const exists = this.#exists(target);
    if (exists ? flags & O_CREAT && flags & O_EXCL : !(flags & O_CREAT)) return { errno: exists ? EEXIST : ENOENT };
    const refusal = rule.refusal ?? (exists ? undefined : this.rules.beforeCreation(file));
    if (refusal && !(rule.isAppendable && flags & O_APPEND && !(flags & O_TRUNC))) return refusal;
    if (!draft && (!rule.accept || file.kind !== 'file'))
      return exists ? this.#inPlace(target) : this.#goThen(rule.afterCreation);
    if (typeof draft?.content === 'string') return { errno: ELOOP };

    const denied = draft ? this.#lacksWrite(draft) : exists && file.stats ? place.denied.write : place.denied.directory;
    if (denied) return { errno: denied };
    if (rule.isShadowed && file.isByGit()) return { errno: EPERM };
    const entry = exists ? this.#entryOf(target) : { kind: 'file' as const, content: Buffer.alloc(0), mode };
    if (entry?.kind !== 'file') return { errno: EFBIG };
    if (place.denied.read && entry.content.length > 0 && !draft && !(flags & O_TRUNC))
      return { errno: place.denied.read };
    const access = flags & (O_WRONLY | O_RDWR | O_APPEND | O_TRUNC);
    return { descriptor: this.#drafts.open(draft ?? this.#begin(target, entry, true), access) };
  }

  #lacksWrite({ content }: Draft): number {
    return fstatSync(content as number).mode & 0o200 ? 0 : EACCES;
  }

  /** A file that has a name outside the writable trees is first given an inode of its own. */
  #inPlace({ place: { path, stats, handle, denied }, file }: Target): Answer {
    if (!stats?.isFile() || stats.nlink < 2 || !file.survey.isWritable(path)) return 'go';
    if (this.rules.links.writableNames(stats).length >= stats.nlink) return 'go';
    const errno = denied.read || denied.directory || (stats.uid === process.getuid?.() ? 0 : denied.write);
    if (errno) return { errno };
    return unshareFile(path, handle, stats) ? 'again' : { errno: constants.errno.ESTALE };
  }

  #changeAttribute({ kind, place, pid, mode, text }: Question): Answer | Refusal {
    const { stats } = place;
    if (kind === 'chmod' && stats && (stats.mode & 0o7777) === mode && this.#isAsOnHost(this.#target(place, pid))) {
      return place.denied.directory === constants.errno.EROFS || stats.uid !== process.getuid?.() ? 'go' : 'done';
    }
    const target = this.#target(place, pid, undefined, true);
    const { file, rule, draft } = target;
    if (!this.#exists(target)) return { errno: ENOENT };
    if (typeof draft?.content === 'string') return 'done';
    if (draft) return { descriptor: this.#drafts.open(draft, O_WRONLY) };
    if (rule.refusal) return rule.ignoresAttributes ? 'done' : rule.refusal;
    if (!rule.isRun || rule.hasFreeMode || file.kind !== 'file') return this.#inPlace(target);
    // An access list can set the mode too.
    if (kind === 'attribute' && text.startsWith('system.')) return { errno: EOPNOTSUPP };
    const isViewed = !this.#isAsOnHost(target);
    const changesUse = kind === 'chmod' && (mode ^ (stats?.mode ?? 0)) & 0o522;
    if (!isViewed && !changesUse) return this.#inPlace(target);
    const entry = this.#entryOf(target);
    if (entry?.kind !== 'file' || place.denied.read || (stats && stats.uid !== process.getuid?.()))
      return { errno: EPERM };
    return { descriptor: this.#drafts.open(this.#begin(target, entry), O_WRONLY) };
  }

  #isAsOnHost({ rule, draft }: Target): boolean {
    return !draft && !(rule.isRun && rule.view?.(false));
  }

  #create({ kind, place, pid, text }: Question): Answer | Refusal {
    const target = this.#target(place, pid, kind === 'mkdir' ? 'directory' : kind === 'symlink' ? 'symlink' : 'other');
    const { file, rule } = target;
    if (this.#exists(target)) return { errno: EEXIST };
    if (place.denied.directory) return { errno: place.denied.directory };
    const refusal = rule.refusal ?? this.rules.beforeCreation(file);
    if (refusal) return refusal;
    if (kind !== 'symlink' || !rule.accept) return this.#goThen(rule.afterCreation);
    const entry = { kind: 'symlink' as const, target: text };
    if (rule.isShadowed && file.isByGit() && !rule.admits?.(entry)) return { errno: EPERM };
    this.#drafts.finish(this.#begin(target, entry));
    return 'done';
  }

  #remove({ place, pid }: Question): Answer | Refusal {
    // Removing one name of a file takes nothing from its others.
    const file = this.rules.fileAt(place, pid);
    const target = { place, file, rule: this.rules.ruleFor(file), draft: this.#drafts.at(place.path) };
    if (!this.#exists(target)) return { errno: ENOENT };
    if (place.denied.directory) return { errno: place.denied.directory };
    if (target.rule.pinned && file.stats && !target.rule.isRemovable?.()) return target.rule.pinned;
    if (target.draft) this.#drafts.discard(target.draft);
    return target.rule.beforeRemoval?.() || !file.stats ? 'done' : 'go';
  }

  #rename(question: Question): Answer | Refusal {
    const { kind, pid, flags } = question;
    const source = this.#target(question.source, pid);
    const isSymlinkDraft = typeof source.draft?.content === 'string';
    const target = this.#target(question.place, pid, isSymlinkDraft ? 'symlink' : kindOf(source.file.stats));
    const exists = this.#exists(target);
    if (!this.#exists(source) || (flags & EXCHANGE && !exists)) return { errno: ENOENT };
    if (exists && (flags & NO_REPLACE || kind === 'link')) return { errno: EEXIST };
    if (source.file.path === target.file.path) return source.file.stats ? 'go' : 'done';
    // The kernel has its own errors for a move into itself, or onto what holds it.
    if (isWithin(source.file.path, target.file.path) || isWithin(target.file.path, source.file.path)) return 'go';
    const denied = target.place.denied.directory || (kind === 'rename' && source.place.denied.directory);
    if (denied) return { errno: denied };
    if (flags & EXCHANGE) return this.#exchange(source, target);
    if (source.file.kind === 'directory') return this.#moveDirectory(source, target);
    if (target.file.stats?.isDirectory()) return { errno: EISDIR };

    if (source.rule.needsHeld) this.#drafts.storeHeld();
    if (kind === 'link' && source.rule.refusal) return { ...source.rule.refusal, errno: EXDEV };
    // A backup may be put back, since that copies only its view.
    const isFree = !source.file.stats || (target.rule.accept && source.rule.isRemovable?.());
    const refusal =
      (kind === 'rename' && !isFree && source.rule.pinned) ||
      target.rule.refusal ||
      (exists ? !target.rule.accept && target.rule.pinned : this.rules.beforeCreation(target.file));
    if (refusal) return refusal;
    const needsCopy = target.rule.accept || !this.#isAsOnHost(source) || (kind === 'link' && source.rule.accept);
    if (needsCopy && source.file.kind !== 'other') return this.#copy(kind, source, target);
    if (kind === 'rename' && source.rule.beforeRemoval?.()) return this.#copy('link', { ...source, rule: {} }, target);
    if (target.draft) this.#drafts.discard(target.draft);
    return this.#goThen(target.rule.afterCreation);
  }

  /** What is renamed or linked to a name with a rule may still have a writer, so that name gets a copy. */
  #copy(kind: Question['kind'], source: Target, target: Target): Answer {
    const entry = this.#entryOf(source);
    const from = source.file.path;
    // Too large to be known as the command's own, it is a secret from now on.
    if (!entry) return target.rule.isRun || kind === 'link' ? { errno: EFBIG } : 'go';
    if (source.place.denied.read && !source.draft && entry.kind === 'file') return { errno: source.place.denied.read };
    const draft =
      kind === 'rename' && source.draft
        ? this.#drafts.move(source.draft, target.file.path, this.#startOf(target))
        : this.#begin(target, entry);
    this.#drafts.finish(draft, kind === 'rename' ? from : undefined);
    if (kind === 'rename' && !source.rule.beforeRemoval?.() && source.file.stats) writeEntry(from, ABSENT);
    return 'done';
  }

  #exchange(one: Target, other: Target): Answer | Refusal {
    const preparations: (() => void)[] = [];
    for (const [source, target] of [
      [one, other],
      [other, one],
    ] as const) {
      const from = this.rules.ruleFor({ ...source.file, kind: kindOf(source.file.stats) });
      const to = this.rules.ruleFor({ ...target.file, kind: kindOf(source.file.stats) });
      // A copy cannot be exchanged in one step. Programs know this error from file systems that lack the call.
      if (source.draft || (!source.file.stats?.isDirectory() && (from.accept || to.accept))) return { errno: EINVAL };
      const judged =
        from.pinned ??
        to.refusal ??
        (source.file.stats?.isDirectory() ? judgeMove(this.rules, source.file.path, target.file.path) : []);
      if (!Array.isArray(judged)) return judged;
      preparations.push(...judged);
    }
    for (const prepare of preparations) prepare();
    return this.#goThen(() => afterMove(this.rules, one.file.path, other.file.path));
  }

  #moveDirectory({ file: { path: from } }: Target, { file, rule }: Target): Answer | Refusal {
    if (file.stats && !file.stats.isDirectory()) return { errno: ENOTDIR };
    const judged =
      (file.stats ? rule.pinned : this.rules.beforeCreation(file)) ?? judgeMove(this.rules, from, file.path);
    if (!Array.isArray(judged)) return judged;
    for (const prepare of judged) prepare();
    return this.#goThen(() => {
      rule.afterCreation?.();
      afterMove(this.rules, from, file.path);
    });
  }

  #startOf(target: Target): Pick<Draft, 'start' | 'base'> {
    return { start: target.rule.view?.(false) ?? target.file.read() ?? ABSENT, base: target.file.read() ?? ABSENT };
  }

  #begin(target: Target, entry: Entry, isOpened = false): Draft {
    const { file, rule } = target;
    const about = { ...this.#startOf(target), isByGit: file.isByGit() };
    if (isOpened && rule.placeholder?.kind === 'file' && !file.stats) {
      about.base = { ...rule.placeholder, mode: entry.kind === 'file' ? entry.mode | 0o400 : 0o644 };
      if (!replaceEntry(file.path, about.base, ABSENT))
        throw Object.assign(new Error('the host has just made it'), { code: 'EEXIST' });
      rule.afterCreation?.();
    }
    // Any other draft lands at once, and a mark would cost a question for each later look at the file.
    if (isOpened || rule.isRun || rule.view || rule.placeholder) markNames(file.survey.protection.places, [file.path]);
    return this.#drafts.begin(file.path, entry, about);
  }

  #judge(draft: Draft, path: string, entry: Entry, from?: string): Fate {
    const file = this.rules.fileNamed(path, entry.kind === 'symlink' ? 'symlink' : 'file', draft.isByGit);
    const { accept, refusal, isAppendable } = this.rules.ruleFor(file);
    const put = (wanted: Entry, expected: Entry = draft.base): boolean => replaceEntry(path, wanted, expected);
    if (accept && (!refusal || isAppendable)) return accept({ entry, written: entry, start: draft.start, from, put });
    if (refusal || !put(entry)) throw new Error('the host changed the file meanwhile');
    return 'settled';
  }
}
