// Git's part of the sweep: whatever the host's git would now run that it did not before is put right, unless it is the
// operator's doing.

import { ABSENT, type Entry, readEntry } from '../../base/entry.js';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { type UserConfig, userConfig } from '../../paths/git/config-files.js';
import { repositoriesAround } from '../../paths/git/inventory.js';
import type { Repository } from '../../paths/git/repository.js';
import { treeOf } from '../../paths/trees.js';
import { holdBack, type Suspect } from '../host-run/hold-back.js';
import type { Journal } from '../host-run/journal.js';
import type { Quarantined } from '../part.js';
import { type Found, type Hazard, hazardsOf, repositoriesAmong } from './hazards.js';
import { entryOf, markOf, type Version, Versions, versionOf } from './versions.js';
import { type Change, type Remedy, Vetting } from './vetting.js';

/** Putting one of these right changes which other files count. */
const STEERING_ROLES: readonly string[] = ['commondir', 'link', 'config', 'include', 'hook'];

export class GitSweep {
  /** What has been kept inside since these were last taken. */
  readonly notes: string[] = [];
  readonly vetting: Vetting;
  readonly #versions: Versions;
  #user: UserConfig | undefined;
  /** Whether, and in which repositories, the operator has changed the settings since the last run. */
  #hasNewUserConfig = false;
  readonly #reconfigured = new Set<string>();

  constructor(
    readonly journal: Journal,
    private readonly isOperators: (path: string, directories: string[]) => boolean,
  ) {
    const user = (): UserConfig => this.#userConfig();
    this.vetting = new Vetting(`${workspaceStateDir(journal.baseline.places)}/git`, user, (path) =>
      this.isChecked(path),
    );
    this.#versions = new Versions(journal);
  }

  isChecked(path: string): boolean {
    const { boundary, trees } = this.journal.baseline;
    return treeOf(trees, path)?.writable === true && !boundary.disabled_rules.includes('edit-host-executed');
  }

  /** The files that have been trusted so far. */
  get paths(): string[] {
    return this.#versions.paths;
  }

  /** Trusts what is there before the command. */
  begin(found: string[]): void {
    const { startedAt } = this.journal.baseline;
    const versions = this.#repositories(found).flatMap((repository) =>
      this.#hazards(repository).map(({ path }) => versionOf(path, readEntry(path), repository, startedAt)),
    );
    this.#versions.trust(versions);
  }

  /** `thawed` are frozen paths that have lost their mounts, and `disowned` the marks of other sweeps. */
  run(found: string[], thawed: string[], disowned: Iterable<string>): Quarantined[] {
    const earlier = this.#user;
    this.#user = undefined;
    this.#hasNewUserConfig = earlier !== undefined && JSON.stringify(earlier) !== JSON.stringify(this.#userConfig());
    this.#reconfigured.clear();
    this.#versions.correct(disowned);
    return this.#check(found, thawed);
  }

  /** While the command runs: checks only the repositories that a path lies in. */
  checkAround(path: string): Quarantined[] {
    const around = repositoriesAround(parentOf(path));
    const entrances = around.map(({ workTree, gitDir }) => `${workTree}/${workTree === gitDir ? 'HEAD' : '.git'}`);
    return this.#check(entrances, []);
  }

  #check(found: string[], thawed: string[]): Quarantined[] {
    const { frozen, places } = this.journal.baseline;
    // The host's `git config` drops the mount on the workspace's own configuration, so that is checked all the same.
    const isOpen = ({ path, role }: Hazard): boolean =>
      role === 'config' || !frozen.some((tree) => isWithin(path, tree) && !thawed.includes(tree));
    const held: Quarantined[] = [];
    const done = new Set<string>();
    for (const first of this.#repositories(found)) {
      const isNew = !this.#versions.knows(first);
      for (let repository: Found | undefined = first; repository; ) {
        const hazards = this.#hazards(repository).filter((hazard) => isOpen(hazard) && !done.has(hazard.path));
        const suspects = this.#suspects(repository, hazards, isNew, done);
        if (suspects.length === 0) break;
        held.push(...holdBack(places, suspects));
        repository = this.#repositories([first.entrance]).find(
          ({ entrance }) => entrance === first.entrance && !done.has(entrance),
        );
      }
    }
    return held;
  }

  /** A configuration's last trusted content, which the operator may have changed since the command began. */
  trustedConfig(path: string, repository: Repository): { before: Entry; isSameRepository: boolean } {
    const now = versionOf(path, readEntry(path), repository, Date.now());
    if (now.saved && !this.#versions.isTrusted(now) && this.isOperators(path, [repository.gitDir]))
      this.#versions.trust([now]);
    const before = this.#versions.before(now);
    return { before: entryOf(before), isSameRepository: before?.key === now.key };
  }

  /** The first that are to be put right, after which the list is to be made again. */
  #suspects(repository: Found, hazards: Hazard[], isNew: boolean, done: Set<string>): Suspect[] {
    const { startedAt } = this.journal.baseline;
    const suspects: Suspect[] = [];
    let last: Hazard['role'] | undefined;
    for (const { path, role } of hazards) {
      if (last && (last === 'include' || (last !== role && STEERING_ROLES.includes(last)))) break;
      const now = readEntry(path);
      const version = versionOf(path, now, repository, Date.now());
      if (now?.kind === 'absent') continue;
      const before = this.#versions.before(version);
      const change = { path, role, repository, before: entryOf(before), isSameRepository: before?.key === version.key };
      const isAccepted =
        this.#versions.isTrusted(version) || this.#isOperatorsChange(repository, role, version, before);
      const remedy = isAccepted ? undefined : this.#remedyFor(change, now);
      done.add(path);
      if (!remedy) {
        this.#versions.trust([version]);
        continue;
      }
      // A project's own `config` or `hooks` is not touched when a command has dressed their folder as a git directory.
      const isProjects = isNew && isWithin(path, repository.commonDir) && !/\.git(?:\/|$)/.test(repository.commonDir);
      if (isProjects && (look(path)?.ctimeMs ?? 0) < startedAt && !done.has(repository.entrance)) {
        done.add(repository.entrance).delete(path);
        return [...suspects, { path: repository.entrance, marks: [], replacement: ABSENT, inDoubt: false }];
      }
      const restored: Version = versionOf(path, remedy.replacement, repository, before?.time ?? startedAt);
      const marks = [markOf({ ...restored, restoredAt: Date.now() })];
      suspects.push({ path, marks, replacement: remedy.replacement, inDoubt: !this.journal.written.has(path) });
      this.#versions.trust([restored]);
      this.notes.push(...remedy.notes);
      last = role;
    }
    return suspects;
  }

  /** What cannot be read, or finds no room to be kept inside, is put back. */
  #remedyFor(change: Omit<Change, 'now'>, now: Entry | undefined): Remedy | undefined {
    const vetted = now && unless(UNWRITABLE, () => ({ remedy: this.vetting.remedyFor({ ...change, now }) }));
    return vetted ? vetted.remedy : { replacement: change.before, notes: [] };
  }

  #isOperatorsChange(repository: Found, role: Hazard['role'], now: Version, before: Version | undefined): boolean {
    const { entrance, gitDir, workTree } = repository;
    const isSettings = role === 'config' || role === 'include';
    // The operator has just named it, whoever wrote it.
    if (!before && !isSettings && (this.#reconfigured.has(repository.commonDir) || this.#hasNewUserConfig)) return true;
    // `chmod` is no call that the supervisor sees.
    const isSameText = before?.digest.split(' ')[0] === now.digest.split(' ')[0];
    if (isSameText && before?.time === this.journal.baseline.startedAt) return false;
    // An old file comes to life when a repository, or a setting, is put beside it.
    const isOperators = this.isOperators(now.path, before ? [] : [entrance, gitDir, workTree]);
    if (isOperators && isSettings && before) this.#reconfigured.add(repository.commonDir);
    return isOperators;
  }

  #repositories(found: string[]): Found[] {
    return repositoriesAmong(found, (path) => this.#isWritable(path));
  }

  #hazards(repository: Repository): Hazard[] {
    return hazardsOf(repository, this.#userConfig()).filter(({ path }) => this.#isWritable(path));
  }

  /** A pointer could lead into the private $HOME or /tmp. */
  #isWritable(path: string): boolean {
    const { places } = this.journal.baseline;
    return this.isChecked(path) || (this.isChecked(places.workspace) && isWithin(path, workspaceStateDir(places)));
  }

  #userConfig(): UserConfig {
    const { gitEnv, places } = this.journal.baseline;
    this.#user ??= userConfig(gitEnv, places.hostHome);
    return this.#user;
  }
}
