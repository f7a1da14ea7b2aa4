// Looks at the host and finds what, in the visible trees, the boundary protects right now.

import type { Stats } from 'node:fs';
import { unlessUnreachable } from '../../base/expected.js';
import { sha256 } from '../../base/hash.js';
import { look, O_PATH, readRegular, type Trace, trace, withDescriptor } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { addon } from '../../base/native.js';
import { isWithin } from '../../base/paths.js';
import { Reuse } from '../../base/reuse.js';
import type { FileKind } from '../../boundary/facts.js';
import type { PathSet } from '../../boundary/path-set.js';
import { type Environment, SYSTEM_TREES } from '../../boundary/places.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { userConfig } from '../../paths/git/config-files.js';
import { hostRunGitFiles } from '../../paths/git/inventory.js';
import { lastingScripts } from '../../paths/host-run/named-scripts.js';
import { KnownSecrets } from '../../paths/known-secrets.js';
import { OwnFiles } from '../../paths/own-files.js';
import { Protection, type Restriction } from '../../paths/protection.js';
import { type Search, searchFor } from '../../paths/search.js';
import { isOnlyCertificates } from '../../paths/secrets.js';
import { type Scope, type Trees, treeOf } from '../../paths/trees.js';
import type { Enclosure } from '../enclosure.js';
import { findBubblewrap } from '../requirements.js';
import { envStandIns } from './env-stand-ins.js';
import { identityOf, linkedElsewhere, searchForIdentities } from './hard-links.js';
import type { Memo } from './memo.js';
import { chooseMasks, type SecretMasks } from './secret-masks.js';
import { currentIndex, type TreeIndex } from './tree-index.js';

const LARGEST_CERTIFICATES = 64 * 2 ** 20;
const MOST_PLAIN_SECRETS = 100_000;

/** The files that are secrets by their own names and nothing else, with their change times, so as not to match them again. */
const plainSecrets = new WeakMap<Protection, Map<string, number>>();

const fixedTraces = new Reuse<Trace[]>();

export interface Hidden {
  stats: Stats;
  /** The inode of the directory that held it when it was found. */
  folder: number;
  /** What it reads as, after the usual comment. */
  text?: string;
}

export interface Survey {
  /** To be masked. None lies within another. */
  hidden: Map<string, Hidden>;
  /** The files that git tracks at or beneath a masked secret. */
  tracked: SecretMasks['tracked'];
  /** Secrets by name that are left open, because git holds their content. */
  committed: SecretMasks['committed'];
  /** To be read-only. None lies within another. */
  frozen: string[];
  /** Not to be renamed or removed, each with whether it is a directory. */
  pinned: Map<string, boolean>;
  /** Would be frozen if they existed. */
  absent: string[];
  protection: Protection;
  search: Search;
  indexes: Map<string, TreeIndex>;
}

export function survey(
  scope: Scope & { hostEnv: Environment; enclosure?: Enclosure },
  trees: Trees,
  memo: Memo,
): Survey {
  const protection = Protection.of(scope.boundary, scope.places);
  const search = searchFor(protection);
  const indexOf = (root: string, search: Search, kind: string): TreeIndex =>
    currentIndex(root, search, `${workspaceStateDir(scope.places)}/${kind}-${sha256(root).slice(0, 16)}`);
  const directories = trees.roots.filter((root) => look(root)?.isDirectory());
  const indexes = new Map(directories.map((root) => [root, indexOf(root, search, 'index')]));

  const known = new KnownSecrets(scope.places);
  const found = new Protected(trees, protection, known, memo, scope.enclosure?.session);
  for (const path of known.origins.keys()) if (treeOf(trees.shown, path)) found.classify(path);
  for (const { found: paths, closed } of indexes.values()) {
    for (const path of paths) found.classify(path);
    for (const path of closed) found.hide(trace(path, parentOf(path)));
  }
  for (const { path } of trees.shown) found.classifyTree(path);
  found.addFixedPaths(scope);
  const allFound = [...indexes.values()].flatMap((index) => index.found);
  for (const path of lastingScripts(protection, allFound)) if (treeOf(trees.shown, path)) found.freeze(trace(path));

  const writable = trees.shown.flatMap((tree) => (tree.writable ? tree.path : []));
  const { masked, tracked, committed } = chooseMasks(found.secrets, {
    secrets: protection.secrets,
    own: new OwnFiles(scope.places),
    workTrees: workTreesIn(indexes.values()),
    objects: {
      bubblewrap: () => findBubblewrap(scope.hostEnv, [scope.places.workspace, ...writable]),
      isVisible: (directory) => treeOf(trees.shown, directory) !== undefined,
    },
    memo,
  });
  for (const path of known.origins.keys()) {
    const stats = !masked.has(path) && treeOf(trees.shown, path) && known.ifDisturbed(path);
    if (stats) masked.set(path, stats);
  }
  for (const [path, stats] of masked) found.hidden.set(path, stats);
  // A sandbox that shows fewer trees must not make the others' secrets forgotten.
  known.remember(found.movable(masked.keys()), (tree) => trees.roots.includes(tree));

  const keys = trace(`${scope.places.hostHome}/.ssh`, scope.places.hostHome);
  const secrets = [...found.hidden].filter(([path]) => !isWithin(path, scope.places.stateDir));
  const secretFiles = linkedElsewhere(keys.stats ? [...secrets, [keys.real, keys.stats]] : secrets);
  const frozenFiles = linkedElsewhere(found.linkable);
  if (secretFiles.size + frozenFiles.size > 0) {
    const search = searchForIdentities(new Set([...secretFiles, ...frozenFiles]));
    for (const path of directories.flatMap((root) => indexOf(root, search, 'links').found)) {
      const other = trace(path, parentOf(path));
      const identity = other.stats ? identityOf(other.stats) : '';
      if (secretFiles.has(identity)) found.hide(other);
      else if (frozenFiles.has(identity)) found.freeze(other);
    }
  }
  const result = found.result();
  for (const [path, hidden] of result.hidden) {
    if (masked.has(path)) hidden.text = envStandIns(path, hidden.stats, scope.boundary);
  }
  return { ...result, tracked, committed, protection, search, indexes };
}

export function workTreesIn(indexes: Iterable<TreeIndex>): string[] {
  return [...indexes].flatMap(({ found }) => found.filter((path) => path.endsWith('/.git')).map(parentOf));
}

class Protected {
  /** What has a secret's name. Its content decides whether it is hidden. */
  readonly secrets = new Map<string, Stats>();
  readonly #folders: Map<string, Stats | undefined>;
  readonly #known: KnownSecrets;
  readonly #plainSecrets: Map<string, number>;
  readonly hidden = new Map<string, Stats>();
  /** The frozen things whose hard links are to be found. */
  readonly linkable = new Map<string, Stats>();
  readonly #frozen = new Set<string>();
  readonly #pinned = new Map<string, boolean>();
  readonly #absent = new Set<string>();
  readonly #trees: Trees;
  readonly #patterns: Record<Restriction, PathSet> & Pick<Protection, 'secrets' | 'inventory'>;
  readonly #memo: Memo;
  readonly #session: Enclosure['session'];

  constructor(trees: Trees, protection: Protection, known: KnownSecrets, memo: Memo, session: Enclosure['session']) {
    this.#session = session;
    this.#known = known;
    this.#plainSecrets = plainSecrets.get(protection) ?? new Map();
    plainSecrets.set(protection, this.#plainSecrets);
    this.#folders = new Map(known.folders);
    this.#trees = trees;
    const [hidden, frozen] = [protection.paths('hidden'), protection.paths('frozen')];
    const [hostRun, kept] = [protection.paths('hostRun'), protection.paths('kept')];
    this.#patterns = { secrets: protection.secrets, inventory: protection.inventory, hidden, frozen, hostRun, kept };
    this.#memo = memo;
  }

  /** Takes a path that the search found. */
  classify(path: string): void {
    const { secrets, hidden, frozen, hostRun, kept, inventory } = this.#patterns;
    if (this.secrets.has(path) || this.#isMereDirectory(path)) return;
    this.#folderOf(path); // before the file is looked at, so that a move in between shows
    const target = trace(path, parentOf(path));
    const changedAt = target.links.length === 0 && target.stats?.isFile() ? target.stats.ctimeMs : undefined;
    if (changedAt !== undefined && this.#plainSecrets.get(path) === changedAt) {
      this.#addSecret(target);
      return;
    }
    const isDirectory = (): boolean => target.stats?.isDirectory() === true;
    const isNamed = this.#known.origins.has(path) || secrets.paths.matches(path, isDirectory);
    if (isNamed && this.#isSecret(path, target)) this.#addSecret(target);
    const isOthersSocket = isLiveSocket(target) && !this.#session?.ownsSocket(target.stats);
    if (hidden.matches(path, isDirectory) || isOthersSocket) this.hide(target);
    else if (frozen.matches(path, isDirectory)) this.freeze(target, true);
    else if (hostRun.matches(path, isDirectory) || inventory?.isFrozen(path)) this.freeze(target);
    else if (kept.matches(path, isDirectory)) this.#pinTraced(target);
    else if (
      changedAt !== undefined &&
      this.secrets.has(path) &&
      secrets.paths.covering(path, isDirectory)[0] === path
    ) {
      if (this.#plainSecrets.size >= MOST_PLAIN_SECRETS) this.#plainSecrets.clear();
      this.#plainSecrets.set(path, changedAt);
    }
  }

  /** In a tree that is read-only anyway, such as a tool's packages, a directory matters only if it is to be hidden. */
  #isMereDirectory(path: string): boolean {
    const { secrets, hidden } = this.#patterns;
    if (this.#isWritable(path) || this.#isWritable(parentOf(path)) || this.#known.origins.has(path)) return false;
    return ![secrets.paths, hidden].some((set) => set.matches(path, () => true)) && look(path)?.isDirectory() === true;
  }

  /** A visible tree may itself be protected, or lie in something that is. */
  classifyTree(path: string): void {
    const { frozen, hostRun } = this.#patterns;
    const target = trace(path, path);
    const isDirectory = (): boolean => target.stats?.isDirectory() === true;
    const outer = treeOf(this.#trees.shown, parentOf(path));
    if (this.#isSecret(path, target)) this.#addSecret(target);
    if (!this.#isWritable(path) && !outer?.writable) return;
    if (frozen.covers(path, isDirectory) || hostRun.covers(path, isDirectory)) this.freeze(target);
    else if (outer?.writable) this.#pinTraced(target);
  }

  addFixedPaths({ boundary, places, hostEnv = {} }: Scope): void {
    const { secrets, hidden, frozen, hostRun, kept } = this.#patterns;
    const traceIfShown = (path: string): Trace[] => {
      const tree = treeOf(this.#trees.shown, path);
      return tree || SYSTEM_TREES.some((system) => isWithin(path, system)) ? [trace(path, tree?.path)] : [];
    };
    const traced = (paths: string[]): Trace[] =>
      fixedTraces.get([this.#trees, ...paths], () => paths.flatMap(traceIfShown));
    for (const path of secrets.paths.fixedPaths()) {
      for (const target of traceIfShown(path)) if (this.#isSecret(path, target)) this.#addSecret(target);
    }
    for (const target of traced(hidden.fixedPaths())) this.hide(target);
    for (const target of traced(frozen.fixedPaths())) this.freeze(target, true);
    const gitFiles = boundary.disabled_rules.includes('edit-host-executed')
      ? []
      : hostRunGitFiles(places.workspace, userConfig(hostEnv, places.hostHome));
    for (const target of traced([...hostRun.fixedPaths(), ...gitFiles])) this.freeze(target);
    for (const target of traced(kept.fixedPaths())) this.#pinTraced(target);
  }

  hide(target: Trace): void {
    if (!this.#canBeMasked(target)) return;
    this.hidden.set(target.real, target.stats);
    this.#pinTraced(target);
  }

  /** Those of the secrets whose folders a command could rename, here or in another sandbox. */
  movable(secrets: Iterable<string>): Parameters<KnownSecrets['remember']>[0] {
    return [...secrets].flatMap((path) => {
      const [tree, folder] = [this.#trees.roots.find((root) => isWithin(path, root)), this.#folderOf(path)];
      return tree && folder && parentOf(path).length > tree.length ? { path, folder, tree } : [];
    });
  }

  #folderOf(path: string): Stats | undefined {
    const folder = parentOf(path);
    if (!this.#folders.has(folder)) this.#folders.set(folder, look(folder));
    return this.#folders.get(folder);
  }

  /** Only the folder of a secret that is known by its own name can be followed, so any other is pinned. */
  #addSecret(target: Trace): void {
    if (!this.#canBeMasked(target)) return;
    this.secrets.set(target.real, target.stats);
    if (target.links.length > 0) this.#pinTraced(target);
  }

  #canBeMasked(target: Trace): target is Trace & { stats: Stats } {
    const { real, stats, links } = target;
    const isVisible = treeOf(this.#trees.shown, real) || (links.length === 0 && real !== '/');
    // A link that is named like a secret does not make one of a whole tree.
    const holdsTree = links.length > 0 && this.#trees.shown.some(({ path }) => isWithin(path, real));
    return stats !== undefined && !stats.isSymbolicLink() && Boolean(isVisible) && !holdsTree;
  }

  freeze(target: Trace, withContents = false): void {
    const { real, stats } = target;
    this.#pinTraced(target);
    if (!this.#isWritable(real) || stats?.isSymbolicLink()) return;
    (stats ? this.#frozen : this.#absent).add(real);
    if (stats && (withContents || !stats.isDirectory())) this.linkable.set(real, stats);
  }

  result(): Pick<Survey, 'hidden' | 'frozen' | 'pinned' | 'absent'> {
    const isCovered = (path: string): boolean => this.hidden.has(path) || this.#frozen.has(path);
    const isBeneath = (path: string, test: (outer: string) => boolean): boolean =>
      path !== '/' && (test(parentOf(path)) || isBeneath(parentOf(path), test));
    return {
      hidden: new Map(
        [...this.hidden]
          .filter(([path]) => !isBeneath(path, (outer) => this.hidden.has(outer)))
          .map(([path, stats]) => [path, { stats, folder: this.#folderOf(path)?.ino ?? 0 }]),
      ),
      frozen: [...this.#frozen].filter((path) => !this.hidden.has(path) && !isBeneath(path, isCovered)),
      pinned: new Map([...this.#pinned].filter(([path]) => !isCovered(path) && !isBeneath(path, isCovered))),
      absent: [...this.#absent].filter((path) => !isBeneath(path, isCovered)),
    };
  }

  #isWritable(path: string): boolean {
    return treeOf(this.#trees.shown, path)?.writable === true;
  }

  /** Pins the path, the links that lead to it, and every directory above them. */
  #pinTraced({ real, stats, links }: Trace): void {
    for (const link of links) this.#pin(link, false);
    if (stats) this.#pin(real, stats.isDirectory());
  }

  #pin(path: string, isDirectory: boolean): void {
    const parent = parentOf(path);
    if (this.#pinned.has(path) || !this.#isWritable(parent)) return;
    this.#pinned.set(path, isDirectory);
    this.#pin(parent, true);
  }

  #isSecret(path: string, target: Trace): boolean {
    const { secrets } = this.#patterns;
    const kind = (asked: string): FileKind | null => {
      const liesInFile = parentOf(asked) === path && !target.stats?.isDirectory();
      const stats = asked === path ? target.stats : !liesInFile && look(asked);
      return stats ? (stats.isDirectory() ? 'directory' : stats.isFile() ? 'file' : 'other') : null;
    };
    const holdsOnlyCertificates = (asked: string): boolean =>
      (asked === path || asked === target.real) &&
      this.#memo.about(target.real, 'certificates', () =>
        isOnlyCertificates(readRegular(target.real, LARGEST_CERTIFICATES)?.toString() ?? ''),
      );
    const secretOrigin = (asked: string): string | null => this.#known.originOf(asked) ?? null;
    const covers = (name: string): boolean => secrets.coversName(name, { kind, holdsOnlyCertificates, secretOrigin });
    // `.env` may be a link to `.env.example`.
    const leadsToException = (): boolean =>
      target.real !== path && secrets.paths.matches(target.real, () => false) && !covers(target.real);
    return covers(path) && !leadsToException();
  }
}

/** A socket that nobody holds any more is left alone, so that a server can remove it and start again. */
export function isLiveSocket(target: Trace): target is Trace & { stats: Stats } {
  const { real, stats } = target;
  return (
    stats?.isSocket() === true && unlessUnreachable(() => withDescriptor(real, O_PATH, addon().socketIsBound)) !== false
  );
}
