// Git cannot replace a protected file with an unknown version, and would stop half-way. So inside git that file becomes
// a shadow (src/native/preload/git-view.c), and git finishes. This is the host's half: it holds the difference for the
// operator, keeps the host's git from taking it for an edit, and ends stale shadows.

import { ABSENT, type Entry, isSameEntry, readEntry, writeEntry } from '../base/entry.js';
import { readTable, updateTable } from '../base/json-file.js';
import { linkTarget, look } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { isWithin } from '../base/paths.js';
import { listed } from '../base/wording.js';
import type { Places } from '../boundary/places.js';
import { dropChanges, holdChange, moveChanges } from '../held/holder.js';
import { mark, moveMark, unmark, withoutMarks } from '../held/index-marks.js';
import { observeVersions } from '../held/known-versions.js';
import { ShadowFiles, shadowName } from '../held/shadow-files.js';
import { dropHeld, isHeld } from '../held/store.js';
import { repositoryAround } from '../paths/git/repository.js';
import type { Scope } from '../paths/trees.js';
import type { FileCalls } from '../sandbox/monitor/file-calls.js';
import { onMove } from '../sandbox/monitor/moves.js';
import { markNames } from '../sandbox/monitor/name-filter.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Part, Quarantined, Settlement } from '../sandbox/part.js';
import { STAGE, type Step } from '../sandbox/steps.js';
import { type Committed, type Tracked, trackedAmong } from '../secrets/committed.js';
import type { SecretFiles } from '../secrets/policy.js';

const INSIDE = '/etc/agint/shadows';
const AS_THE_INDEX_HAS_IT = 'filter=agint-masked -text -ident -working-tree-encoding';
const [GITLINK, SYMLINK] = [0o160000, 0o120000];

/** What the host knew of a shadow when it last looked. */
interface Known {
  path: string;
  /** The object that the index named. A shadow is stale once the host's git has changed that. */
  oid: string | null;
  stamp: string;
  /** For a mask's shadow, its work tree. It has the size that the index remembers, and no content. */
  maskedIn?: string;
  /** The id of the held change that would make the host's file the same. */
  change?: string;
}

type Changes = Map<string, Known | undefined>;

/** Marks the shadowed files in an index before git puts it in place, so that the host never sees it without. */
export function beforeNewIndex(places: Places, lock: string): void {
  const files = new ShadowFiles(places);
  const known = readTable<Known>(`${files.directory}.json`);
  const paths = files.names().flatMap((name) => {
    const { maskedIn, stamp, change = '' } = known[name] ?? {};
    const isAnswered = stamp === files.stampOf(name) && !(change && isHeld(places.stateDir, change));
    return maskedIn || isAnswered ? [] : (files.pathOf(name) ?? []);
  });
  if (paths.length === 0) return;
  markNames(places, ['index']);
  mark(places.stateDir, paths, lock);
}

/** Git in here has the shadows, and must look at them. Undefined if the index has no mark of theirs. */
export function indexWithoutMarks(places: Places, index: string): Entry | undefined {
  const { directory } = new ShadowFiles(places);
  return withoutMarks(places.stateDir, index, (path) => look(`${directory}/${shadowName(path)}.path`) !== undefined);
}

export class Shadows implements Part {
  readonly steps: Step[] = [['graft', INSIDE, `${STAGE}/private/shadows`]];
  readonly #shadows: ShadowFiles;
  readonly #places: Places;
  readonly #knownFile: string;
  readonly #moved: Quarantined[] = [];

  constructor(
    { places, profile }: Scope,
    private readonly files: FileCalls,
    private readonly committed: Committed,
    private readonly secrets: SecretFiles,
  ) {
    this.#places = places;
    this.#shadows = new ShadowFiles(places);
    this.#knownFile = `${this.#shadows.directory}.json`;
    if (profile === 'eval') this.steps.push(['seal', INSIDE]);
    onMove(files.rules, (from, to) => this.#follow(from, to));
    this.renew();
  }

  /** Before each command. */
  renew(): void {
    const { survey } = this.files.rules;
    observeVersions(survey);
    const masked = new Map([...this.committed.tracked(survey)].filter(([path]) => this.#isHidden(path)));
    this.#shadows.prepare();
    const known = Object.entries(readTable<Known>(this.#knownFile));
    const indexed = indexEntries(known.flatMap(([, { path, maskedIn }]) => (maskedIn ? [] : path)));
    const changes: Changes = new Map();
    const current = new Set<string>();
    for (const [name, { path, oid, stamp, maskedIn }] of known) {
      const isUntouched = stamp === this.#shadows.stampOf(name);
      const hostHasWritten =
        (look(path)?.ctimeMs ?? 0) > (look(`${this.#shadows.directory}/${name}.path`)?.ctimeMs ?? 0);
      const isCurrent = maskedIn
        ? masked.get(path)?.oid === oid && isUntouched
        : !masked.has(path) && !hostHasWritten && !(isUntouched && oid !== (indexed.get(path)?.oid ?? null));
      if (isCurrent) current.add(path);
      else changes.set(name, undefined);
    }
    this.#end(known.filter(([name]) => changes.has(name)).map(([, each]) => each));
    for (const [path, file] of masked) if (!current.has(path)) changes.set(shadowName(path), this.#standIn(path, file));
    if (changes.size === 0) return;
    if (masked.size > 0) this.#shadows.replace('has-masks', '');
    else this.#shadows.remove('has-masks');
    for (const workTree of new Set([
      ...known.map(([, each]) => each.maskedIn),
      ...[...masked.values()].map((each) => each.workTree),
    ])) {
      if (workTree) this.#writeAttributes(workTree, [...masked.values()]);
    }
    updateTable(this.#knownFile, changes);
  }

  settle(): Partial<Settlement> {
    return this.files.recorder.record(() => this.#settle());
  }

  #settle(): Partial<Settlement> {
    const names = this.#shadows.names();
    const known = names.length > 0 ? readTable<Known>(this.#knownFile) : {};
    const paths = names.flatMap((name) => {
      const path = known[name]?.path ?? this.#shadows.pathOf(name);
      const isNews = !known[name]?.maskedIn || known[name].stamp !== this.#shadows.stampOf(name);
      return path && isNews && this.files.rules.survey.isWritable(path) ? path : [];
    });
    if (paths.length > 0) this.files.rules.refresh();
    const indexed = indexEntries(paths);
    const changes: Changes = new Map();
    const [masks, ended, quarantined] = [[], [], this.#moved.splice(0)] as [string[], Known[], Quarantined[]];
    for (const path of paths) {
      const name = shadowName(path);
      const before = known[name];
      const now = { ...before, path, oid: indexed.get(path)?.oid ?? null, stamp: this.#shadows.stampOf(name) };
      const proposed = before?.stamp === now.stamp ? undefined : this.#shadows.read(name);
      if (!indexed.has(path) && this.#hasNoFolder(path)) ended.push(now);
      else if (!proposed) {
        if (before?.stamp !== now.stamp || before.oid !== now.oid) changes.set(name, now);
      } else if (before?.maskedIn || this.#isHidden(path)) {
        if (before?.oid !== now.oid) masks.push(path);
        // Its next shadow is made from the index again.
        changes.set(name, { ...now, stamp: '', maskedIn: before?.maskedIn ?? parentOf(path) });
        unmark(this.#places.stateDir, [path]);
      } else if (this.#land(path, proposed)) ended.push(now);
      else {
        const held = holdChange(this.#places, path, proposed, { folder: repositoryAround(path)?.workTree });
        quarantined.push(held);
        changes.set(name, { ...now, change: held.change });
      }
    }
    this.#end(ended);
    for (const { path } of ended) changes.set(shadowName(path), undefined);
    updateTable(this.#knownFile, changes);
    dropChanges(this.#places);
    const note = `Git has finished, but ${listed(masks)} stayed as the host has it, being secret. The operator can check git's version out.`;
    return {
      quarantined: quarantined.filter(({ change }) => isHeld(this.#places.stateDir, change)),
      notes: masks.length > 0 ? [note] : [],
    };
  }

  /** False if the host may not have it. */
  #land(path: string, entry: Entry): boolean {
    if (isSameEntry(readEntry(path), entry)) return true;
    if (entry.kind === 'absent') {
      const { pinned, refusal, beforeRemoval } = this.files.rules.ruleFor(
        this.files.rules.fileNamed(path, undefined, true),
      );
      if (pinned || refusal || !beforeRemoval || beforeRemoval()) return false;
      writeEntry(path, ABSENT);
    } else if (!look(parentOf(path)) || !this.files.offer(path, entry)) return false;
    surveyAgainAround(path);
    this.files.rules.refresh();
    return true;
  }

  #end(shadows: Pick<Known, 'path' | 'change'>[]): void {
    const { stateDir } = this.#places;
    for (const { path, change } of shadows) {
      this.#shadows.remove(shadowName(path));
      if (change) dropHeld(stateDir, change);
    }
    unmark(
      stateDir,
      shadows.map(({ path }) => path),
    );
  }

  /** Held changes go with their folder, and so do shadows. */
  #follow(from: string, to: string): void {
    const held = moveChanges(this.#places, from, to);
    this.#moved.push(...held);
    const known = readTable<Known>(this.#knownFile);
    const changes: Changes = new Map();
    for (const name of this.#shadows.names()) {
      const [before, old] = [known[name], known[name]?.path ?? this.#shadows.pathOf(name)];
      if (!old || before?.maskedIn || !isWithin(parentOf(old), from)) continue;
      const path = to + old.slice(from.length);
      const isUntouched = before?.stamp === this.#shadows.stampOf(name);
      this.#shadows.write(path, this.#shadows.read(name));
      this.#shadows.remove(name);
      moveMark(this.#places.stateDir, old, path);
      const [stamp, change] = [
        this.#shadows.stampOf(shadowName(path)),
        held.find((each) => each.path === path)?.change,
      ];
      changes
        .set(name, undefined)
        .set(shadowName(path), before && { ...before, path, change, stamp: isUntouched ? stamp : '' });
    }
    updateTable(this.#knownFile, changes);
  }

  /** As when its work tree has been removed. */
  #hasNoFolder(path: string): boolean {
    return !look(parentOf(path)) && !look(`${this.#shadows.directory}/${shadowName(parentOf(path))}`);
  }

  /** A secret's content must never be compared, nor offered for approval. */
  #isHidden(path: string): boolean {
    const file = this.files.rules.fileNamed(path);
    return file.stats !== undefined && this.secrets.isClosed(file);
  }

  #standIn(path: string, { mode, size, oid, workTree }: Tracked): Known {
    const target = mode === SYMLINK && linkTarget(path);
    const entry: Entry = target
      ? { kind: 'symlink', target }
      : { kind: 'file', content: Buffer.of(), mode: mode & 0o755 };
    this.#shadows.write(path, mode === GITLINK ? undefined : entry, size);
    return { path, oid, stamp: this.#shadows.stampOf(shadowName(path)), maskedIn: workTree };
  }

  /** Git reads these after the repository's own info/attributes, which outranks every .gitattributes. */
  #writeAttributes(workTree: string, masked: Tracked[]): void {
    const lines = masked
      .filter((file) => file.workTree === workTree)
      .map(({ path }) => `/${path.replace(/[\\*?[]/g, '\\$&').replace(/\s/g, '[[:space:]]')} ${AS_THE_INDEX_HAS_IT}\n`);
    const name = `${shadowName(workTree)}.attributes`;
    if (lines.length > 0) this.#shadows.replace(name, lines.join(''));
    else this.#shadows.remove(name);
  }
}

function indexEntries(paths: string[]): Map<string, Tracked> {
  return trackedAmong(
    paths,
    paths.flatMap((path) => repositoryAround(path)?.workTree ?? []),
  );
}
