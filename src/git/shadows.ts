// Git cannot replace a protected file, and would stop half-way. So inside git, src/native/preload/git-view.c diverts
// that file to a shadow, and git finishes. This is the host's half: it tells the difference, and ends stale shadows.
// Commands can write the shadows' directory, so nothing in it is followed or trusted.

import { constants, fchmodSync, ftruncateSync, mkdirSync, renameSync, rmSync, symlinkSync, writeSync } from 'node:fs';
import { isSameEntry, readEntry } from '../base/entry.js';
import { unless } from '../base/expected.js';
import { readTable, updateTable } from '../base/json-file.js';
import { linkTarget, list, look, trace, withDescriptor } from '../base/look.js';
import { fromBytes, parentOf, toBytes } from '../base/names.js';
import { tidyPath } from '../base/paths.js';
import { listed } from '../base/wording.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { holderFor } from '../held/holder.js';
import type { Scope } from '../paths/trees.js';
import type { FileCalls } from '../sandbox/monitor/file-calls.js';
import { FILTER_BYTES, hashOfName } from '../sandbox/monitor/name-filter.js';
import type { Part, Settlement } from '../sandbox/part.js';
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
  /** Changes whenever git writes or removes the shadow. */
  stamp: string;
  /** For a mask's shadow, its work tree. It has the size that the index remembers, and no content. */
  maskedIn?: string;
}

export class Shadows implements Part {
  readonly steps: Step[] = [['graft', INSIDE, `${STAGE}/private/shadows`]];
  readonly #directory: string;
  readonly #places: Places;
  readonly #knownFile: string;

  constructor(
    { places, profile }: Scope,
    private readonly files: FileCalls,
    private readonly committed: Committed,
    private readonly secrets: SecretFiles,
  ) {
    this.#places = places;
    this.#directory = `${workspaceStateDir(places)}/shadows`;
    this.#knownFile = `${this.#directory}.json`;
    if (profile === 'eval') this.steps.push(['seal', INSIDE]);
    this.renew();
  }

  /** Before each command. */
  renew(): void {
    const masked = new Map(
      [...this.committed.tracked(this.files.rules.survey)].filter(([path]) => this.#isHidden(path)),
    );
    if (look(`${this.#directory}/filter`)?.size !== FILTER_BYTES) {
      mkdirSync(this.#directory, { recursive: true, mode: 0o700 });
      this.#replace('filter', '', FILTER_BYTES);
    }
    const known = Object.entries(readTable<Known>(this.#knownFile));
    const indexed = indexEntries(known.flatMap(([, { path, maskedIn }]) => (maskedIn ? [] : path)));
    const changes = new Map<string, Known | undefined>();
    const current = new Set<string>();
    for (const [name, { path, oid, stamp, maskedIn }] of known) {
      const isUntouched = stamp === this.#stampOf(name);
      const hostHasWritten = (look(path)?.ctimeMs ?? 0) > (look(`${this.#directory}/${name}.path`)?.ctimeMs ?? 0);
      const isCurrent = maskedIn
        ? masked.get(path)?.oid === oid && isUntouched
        : !masked.has(path) && !hostHasWritten && !(isUntouched && oid !== (indexed.get(path)?.oid ?? null));
      if (isCurrent) current.add(path);
      else changes.set(this.#remove(name), undefined);
    }
    for (const [path, file] of masked) if (!current.has(path)) changes.set(...this.#standIn(path, file));
    if (changes.size === 0) return;
    if (masked.size > 0) this.#replace('has-masks', '');
    else this.#remove('has-masks');
    for (const workTree of new Set([
      ...known.map(([, each]) => each.maskedIn),
      ...[...masked.values()].map((each) => each.workTree),
    ])) {
      if (workTree) this.#writeAttributes(workTree, [...masked.values()]);
    }
    updateTable(this.#knownFile, changes);
  }

  settle(): Partial<Settlement> {
    const names = list(this.#directory).flatMap(({ name }) => /^(\w{16})\.path$/.exec(name)?.[1] ?? []);
    const known = names.length > 0 ? readTable<Known>(this.#knownFile) : {};
    const paths = new Map(names.map((name) => [name, known[name]?.path ?? this.#pathOf(name)]));
    const isNews = (name: string): boolean => !known[name]?.maskedIn || known[name].stamp !== this.#stampOf(name);
    const indexed = indexEntries([...paths].flatMap(([name, path]) => (path && isNews(name) ? path : [])));
    const changes = new Map<string, Known | undefined>();
    const [masks, held, ids] = [[], [], new Set()] as [string[], string[], Set<string>];
    for (const [name, path] of paths) {
      if (!path || !isNews(name)) continue;
      if (!indexed.has(path) && this.#hasNoFolder(path)) {
        changes.set(this.#remove(name), undefined);
        continue;
      }
      const before = known[name];
      const now = { ...before, path, oid: indexed.get(path)?.oid ?? null, stamp: this.#stampOf(name) };
      if (before?.stamp === now.stamp && before.oid === now.oid) continue;
      changes.set(name, now);
      if (before?.stamp === now.stamp || look(`${this.#directory}/${name}`)?.isDirectory()) continue;
      if (before?.maskedIn || this.#isHidden(path)) {
        if (before?.oid !== now.oid) masks.push(path);
        // Its next shadow is made from the index again.
        changes.set(name, { ...now, stamp: '', maskedIn: before?.maskedIn ?? parentOf(path) });
        continue;
      }
      const proposed = readEntry(`${this.#directory}/${name}`);
      if (proposed && (isSameEntry(readEntry(path), proposed) || this.files.offer(path, proposed)))
        changes.set(this.#remove(name), undefined);
      else {
        held.push(path);
        if (!proposed) continue;
        ids.add(holderFor(this.#places).hold(path, proposed).change);
      }
    }
    updateTable(this.#knownFile, changes);
    const left = (files: string[]): string => `Git has finished, but ${listed(files)} stayed as the host has it`;
    const approval = [...ids].map((id) => ` To apply git's version, the operator runs: agint-guard approve ${id}`);
    return {
      notes: [
        ...(masks.length > 0 ? [`${left(masks)}, being secret. The operator can check git's version out.`] : []),
        ...(held.length > 0 ? [`${left(held)}, being protected.${approval.slice(0, 5).join('')}`] : []),
      ],
    };
  }

  /** As when its work tree has been removed. */
  #hasNoFolder(path: string): boolean {
    return !look(parentOf(path)) && !look(`${this.#directory}/${nameOf(parentOf(path))}`);
  }

  /** A secret's content must never be compared, nor offered for approval. */
  #isHidden(path: string): boolean {
    const file = this.files.rules.fileNamed(path);
    return file.stats !== undefined && this.secrets.isClosed(file);
  }

  #standIn(path: string, { mode, size, oid, workTree }: Tracked): [string, Known] {
    const name = nameOf(path);
    const [file, target] = [`${this.#directory}/${name}`, mode === SYMLINK && linkTarget(path)];
    this.#remove(name);
    if (mode === GITLINK) mkdirSync(file, { recursive: true });
    else if (target) unless(['EEXIST'], () => symlinkSync(toBytes(target), file));
    else this.#replace(name, '', size, mode & 0o755);
    this.#replace(`${name}.path`, path, undefined, 0o444);
    const at = Number(hashOfName(path) % BigInt(FILTER_BYTES));
    const flags = constants.O_WRONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK;
    withDescriptor(`${this.#directory}/filter`, flags, (filter) => writeSync(filter, '1', at));
    return [name, { path, oid, stamp: this.#stampOf(name), maskedIn: workTree }];
  }

  /** Git reads these after the repository's own info/attributes, which outranks every .gitattributes. */
  #writeAttributes(workTree: string, masked: Tracked[]): void {
    const lines = masked
      .filter((file) => file.workTree === workTree)
      .map(({ path }) => `/${path.replace(/[\\*?[]/g, '\\$&').replace(/\s/g, '[[:space:]]')} ${AS_THE_INDEX_HAS_IT}\n`);
    const name = `${nameOf(workTree)}.attributes`;
    if (lines.length > 0) this.#replace(name, lines.join(''));
    else rmSync(`${this.#directory}/${name}`, { force: true, recursive: true });
  }

  /** Made beside the directory and renamed into it, so that no planted link is written through. */
  #replace(name: string, text: string, size?: number, mode = 0o644): void {
    const [draft, file] = [`${this.#directory}.${process.pid}.tmp`, `${this.#directory}/${name}`];
    withDescriptor(draft, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC, (descriptor) => {
      writeSync(descriptor, toBytes(text));
      if (size !== undefined) ftruncateSync(descriptor, size);
      fchmodSync(descriptor, mode);
    });
    if (look(file)?.isDirectory()) rmSync(file, { recursive: true });
    renameSync(draft, file);
  }

  #remove(name: string): string {
    for (const file of [`${name}.path`, name]) rmSync(`${this.#directory}/${file}`, { force: true, recursive: true });
    return name;
  }

  #stampOf(name: string): string {
    return [name, `${name}.path`].map((file) => look(`${this.#directory}/${file}`)?.ctimeMs).join();
  }

  /** The path that a shadow claims to stand for, if that is one of the work tree's. */
  #pathOf(name: string): string | undefined {
    const claim = readEntry(`${this.#directory}/${name}.path`);
    const path = claim?.kind === 'file' ? fromBytes(claim.content) : '';
    const isPlain = nameOf(path) === name && tidyPath(path) === path && !/\0|\/\.git(?:\/|$)/i.test(path);
    return isPlain && this.files.rules.survey.isWritable(path) && trace(path).real === path ? path : undefined;
  }
}

function nameOf(path: string): string {
  return hashOfName(path).toString(16).padStart(16, '0');
}

function indexEntries(paths: string[]): Map<string, Tracked> {
  const workTreeOf = (path: string): string =>
    path === '/' || look(`${path}/.git`) ? path : workTreeOf(parentOf(path));
  return trackedAmong(
    paths,
    paths.map((path) => workTreeOf(parentOf(path))),
  );
}
