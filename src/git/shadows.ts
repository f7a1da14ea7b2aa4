// Git cannot replace a protected file with an unknown version, and would stop half-way. So inside git that file becomes
// a shadow (src/native/preload/git-view.c), and git finishes. This is the host's half: it holds the difference for the
// operator, keeps the host's git from taking it for an edit, and ends stale shadows.

import { ABSENT, digestOf, type Entry, isSameEntry, readEntry, writeEntry } from '../base/entry.js';
import { FileCache } from '../base/file-cache.js';
import { linkTarget, tryLstat } from '../base/files.js';
import { readTable, type Table, updateTable } from '../base/json-file.js';
import { isWithin, parentOf } from '../base/paths.js';
import { listed } from '../base/text.js';
import type { Places } from '../boundary/places.js';
import type { WorkspacePlaces } from '../boundary/private-dirs.js';
import { dropLapsed, holdChange, moveChanges } from '../held/holder.js';
import { mark, objectsIn, updateMarks, withoutMarks } from '../held/index-marks.js';
import { observeVersions } from '../held/known-versions.js';
import { ShadowFiles, shadowName } from '../held/shadow-files.js';
import { dropHeld, isHeld, storedChanges } from '../held/store.js';
import { nameOfObject } from '../paths/git/objects.js';
import { repositoryAround } from '../paths/git/repository.js';
import type { SandboxScope } from '../paths/trees.js';
import type { FileCalls } from '../sandbox/monitor/file-calls.js';
import { onMove } from '../sandbox/monitor/moves.js';
import { markNames } from '../sandbox/monitor/name-filter.js';
import type { FileRule } from '../sandbox/monitor/policy.js';
import { surveyAgainAround } from '../sandbox/monitor/rules.js';
import type { Part, Quarantined, Settlement } from '../sandbox/part.js';
import { STAGE, type Step } from '../sandbox/steps.js';
import { type Committed, type Tracked, trackedAmong } from '../secrets/committed.js';
import type { SecretFiles } from '../secrets/policy.js';

const INSIDE = '/etc/agint/shadows';
const AS_THE_INDEX_HAS_IT = 'filter=agint-masked -text -ident -working-tree-encoding';
const [GITLINK, SYMLINK] = [0o160000, 0o120000];

const trackedSecrets = new FileCache<{ masked: Map<string, Tracked>; opened: [path: string, oid: string][] }>();

/** What the host knew of a shadow when it last looked. */
interface Known {
  path: string;
  /** The object that the index named. A shadow is stale once the host's git has changed that. */
  oid: string | null;
  stamp: string;
  /** A digest of the host's file when it was first marked. A shadow is stale once the operator has edited that file. */
  base?: string | undefined;
  /** For a mask's shadow, its work tree. It has the size that the index remembers, and no content. */
  maskedIn?: string;
  /** The id of the held change that would make the host's file the same. */
  change?: string | undefined;
}

/** A workspace's shadows, with what the host knows of them. */
class KnownShadows extends ShadowFiles {
  constructor(private readonly places: WorkspacePlaces) {
    super(places);
  }

  table(): Table<Known> {
    return readTable(`${this.directory}.json`);
  }

  /** Those in force, whether or not the host has seen them yet. */
  inForce(): Known[] {
    const table = this.table();
    return this.paths(table).map((path) => table[shadowName(path)] ?? { path, oid: null, stamp: '' });
  }

  save(shadows: Known[], ended: Known[] = []): void {
    const removals = ended.map(({ path }) => [shadowName(path), undefined] as const);
    const changes = new Map([...removals, ...shadows.map((known) => [shadowName(known.path), known] as const)]);
    updateTable(`${this.directory}.json`, changes);
  }

  /** One whose mark cannot be taken off yet stays until the next command. */
  end(shadows: Known[]): void {
    const locked = updateMarks(shadows.flatMap(({ path, maskedIn }) => (maskedIn ? [] : path)));
    const ended = shadows.filter(({ path }) => !locked.includes(path));
    for (const { path, change } of ended) {
      this.remove(path);
      if (change) dropHeld(this.places.stateDir, change);
    }
    this.save([], ended);
  }

  isTouched({ path, stamp }: Known): boolean {
    return stamp !== this.stampOf(path);
  }

  isEdited({ path, base }: Known): boolean {
    return base
      ? base !== digestAt(path)
      : (tryLstat(path)?.ctimeMs ?? 0) > (tryLstat(`${this.fileOf(path)}.path`)?.ctimeMs ?? 0);
  }

  needsMark(known: Known): boolean {
    const isAnswered = !this.isTouched(known) && !(known.change && isHeld(this.places.stateDir, known.change));
    return !known.maskedIn && !isAnswered && !this.isEdited(known);
  }

  markDue(index: string): undefined {
    this.#adoptStaged(index);
    const due = this.inForce().filter((known) => this.needsMark(known));
    this.save(due.flatMap((known) => (known.base ? [] : { ...known, base: digestAt(known.path) })));
    if (due.length > 0) markNames(this.places, ['index']);
    mark(index, pathsOf(due));
  }

  /** A held draft that a command has staged leaves the index just as a checkout of it would. */
  #adoptStaged(index: string): void {
    const drafts = storedChanges(this.places.stateDir).filter(
      ({ workspace, path, isMarked }) =>
        workspace === this.places.workspace && !isMarked && !tryLstat(this.fileOf(path)),
    );
    const staged = objectsIn(index, pathsOf(drafts));
    for (const { path, proposed } of drafts) {
      const oid = staged.get(path);
      if (oid && proposed.kind === 'file' && nameOfObject('blob', proposed.content, oid) === oid)
        this.write(path, proposed);
    }
  }
}

/** A mark would hide the operator's edit, so it goes with that. Gives whether any is left. */
export function unmarkEdited(places: WorkspacePlaces): boolean {
  const shadows = new KnownShadows(places);
  const marked = Object.values(shadows.table()).filter(({ base, maskedIn }) => base && !maskedIn);
  const edited = marked.filter((known) => shadows.isEdited(known));
  if (edited.length > 0) shadows.end(edited);
  return marked.some((known) => shadows.needsMark(known));
}

/** The host never has an index without its marks. Git in here has the shadows, and never has one with them. */
export function indexRule(places: Places, file: string): FileRule {
  const shadows = new KnownShadows(places);
  const view = (): Entry | undefined => {
    const paths = Object.values(shadows.table()).flatMap(({ path, maskedIn }) => (maskedIn ? [] : path));
    return withoutMarks(file, new Map(paths.map((path) => [path, shadows.fileOf(path)])));
  };
  return file.endsWith('.lock') ? { needsHeld: true, beforeRemoval: () => shadows.markDue(file) ?? false } : { view };
}

export class Shadows implements Part {
  readonly steps: Step[] = [['graft', INSIDE, `${STAGE}/private/shadows`]];
  readonly #shadows: KnownShadows;
  readonly #places: Places;
  readonly #held: Quarantined[] = [];

  constructor(
    { places, profile }: SandboxScope,
    private readonly files: FileCalls,
    private readonly committed: Committed,
    private readonly secrets: SecretFiles,
  ) {
    this.#places = places;
    this.#shadows = new KnownShadows(places);
    if (profile === 'eval') this.steps.push(['seal', INSIDE]);
    onMove(files.rules, (from, to) => this.#follow(from, to));
    this.renew();
  }

  /** Before each command. */
  renew(): void {
    const [shadows, { survey }] = [this.#shadows, this.files.rules];
    observeVersions(survey);
    shadows.prepare();
    const { masked, opened } = trackedSecrets.get([survey], () => ({
      masked: new Map([...this.committed.tracked(survey)].filter(([path]) => this.#isHidden(path))),
      opened: [...this.committed.opened],
    }));
    for (const [path, oid] of opened) this.committed.opened.set(path, oid);
    const all = Object.values(shadows.table());
    const indexed = indexEntries(all.filter(({ maskedIn }) => !maskedIn));
    const isCurrent = (known: Known): boolean => {
      const { path, oid, maskedIn } = known;
      if (maskedIn) return masked.get(path)?.oid === oid && !shadows.isTouched(known);
      const hasMovedOn = !shadows.isTouched(known) && oid !== (indexed.get(path)?.oid ?? null);
      return !masked.has(path) && !shadows.isEdited(known) && !hasMovedOn;
    };
    const current = new Set(pathsOf(all.filter(isCurrent)));
    shadows.end(all.filter(({ path }) => !current.has(path)));
    const unmasked = all.filter(({ path, maskedIn }) => current.has(path) && !maskedIn);
    updateMarks(pathsOf(unmasked), pathsOf(unmasked.filter((known) => shadows.needsMark(known))));

    const fresh = [...masked].flatMap(([path, file]) => (current.has(path) ? [] : this.#standIn(path, file)));
    if (fresh.length === 0 && current.size === all.length) return;
    shadows.replace('has-masks', masked.size > 0 ? '' : undefined);
    for (const workTree of new Set([...all, ...fresh].flatMap(({ maskedIn }) => maskedIn ?? [])))
      this.#writeAttributes(workTree, [...masked.values()]);
    shadows.save(fresh);
  }

  settle(): Partial<Settlement> {
    return this.files.recorder.record(() => this.#settle());
  }

  #settle(): Partial<Settlement> {
    const [shadows, { rules }] = [this.#shadows, this.files];
    const news = shadows
      .inForce()
      .filter((known) => (!known.maskedIn || shadows.isTouched(known)) && rules.survey.isWritable(known.path));
    if (news.length > 0) rules.refresh();
    const indexed = indexEntries(news);
    const [masks, ended, changed]: [string[], Known[], Known[]] = [[], [], []];
    for (const before of news) {
      const { path, maskedIn } = before;
      const now = { ...before, oid: indexed.get(path)?.oid ?? null, stamp: shadows.stampOf(path) };
      const proposed = shadows.isTouched(before) ? readEntry(shadows.fileOf(path)) : undefined;
      const hasNoFolder = !tryLstat(parentOf(path)) && !tryLstat(shadows.fileOf(parentOf(path)));
      if (!indexed.has(path) && hasNoFolder) ended.push(before);
      else if (!proposed) changed.push(now);
      else if (maskedIn || this.#isHidden(path)) {
        if (before.oid !== now.oid || now.oid === null) masks.push(path);
        // Its next shadow is made from the index again.
        changed.push({ ...now, stamp: '', maskedIn: maskedIn ?? parentOf(path) });
        updateMarks([path]);
      } else if (shadows.isEdited(before) || this.#land(path, proposed)) ended.push(before);
      else {
        const held = holdChange(this.#places, {
          path,
          proposed,
          folder: repositoryAround(path)?.workTree,
          isMarked: true,
        });
        this.#held.push(held);
        changed.push({ ...now, change: held.change });
      }
    }
    shadows.save(changed);
    shadows.end(ended);
    dropLapsed(this.#places);
    const note = `Git has finished, but ${listed(masks)} stayed as the host has it, being secret. Only the operator can change it.`;
    return {
      quarantined: this.#held.splice(0).filter(({ change }) => isHeld(this.#places.stateDir, change)),
      notes: masks.length > 0 ? [note] : [],
    };
  }

  /** False if the host may not have it. */
  #land(path: string, entry: Entry): boolean {
    const { rules } = this.files;
    if (isSameEntry(readEntry(path), entry)) return true;
    if (entry.kind === 'absent') {
      const { pinned, refusal, beforeRemoval } = rules.ruleFor(rules.fileNamed(path, undefined, true));
      if (pinned || refusal || !beforeRemoval || beforeRemoval()) return false;
      writeEntry(path, ABSENT);
    } else if (!tryLstat(parentOf(path)) || !this.files.offer(path, entry)) return false;
    surveyAgainAround(path);
    rules.refresh();
    return true;
  }

  /** Held changes go with their folder, and so do shadows. */
  #follow(from: string, to: string): void {
    const [shadows, held] = [this.#shadows, moveChanges(this.#places, from, to)];
    const moving = shadows.inForce().filter(({ path, maskedIn }) => !maskedIn && isWithin(parentOf(path), from));
    const moved = moving.map((before): Known => {
      const [path, isTouched] = [to + before.path.slice(from.length), shadows.isTouched(before)];
      shadows.write(path, readEntry(shadows.fileOf(before.path)));
      shadows.remove(before.path);
      const change = held.find((each) => each.path === path)?.change;
      return { ...before, path, change, stamp: isTouched ? '' : shadows.stampOf(path) };
    });
    shadows.save(moved, moving);
    this.#held.push(...held);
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
    return { path, oid, stamp: this.#shadows.stampOf(path), maskedIn: workTree };
  }

  /** Git reads these after the repository's own info/attributes, which outranks every .gitattributes. */
  #writeAttributes(workTree: string, masked: Tracked[]): void {
    const lines = masked
      .filter((file) => file.workTree === workTree)
      .map(({ path }) => `/${path.replace(/[\\*?[]/g, '\\$&').replace(/\s/g, '[[:space:]]')} ${AS_THE_INDEX_HAS_IT}\n`);
    this.#shadows.replace(`${shadowName(workTree)}.attributes`, lines.join('') || undefined);
  }
}

const pathsOf = (shadows: { path: string }[]): string[] => shadows.map(({ path }) => path);
const digestAt = (path: string): string => digestOf(readEntry(path) ?? ABSENT);

function indexEntries(shadows: { path: string }[]): Map<string, Tracked> {
  const paths = pathsOf(shadows);
  const workTrees = paths.flatMap((path) => repositoryAround(path)?.workTree ?? []);
  return trackedAmong(paths, workTrees);
}
