// What a path's own name cannot tell: the symlinks that give it a protected name, and the settings that name it.

import { FileCache } from '../base/file-cache.js';
import { filesBeneath, type Trace, trace, tryLstat } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { isWithin } from '../base/paths.js';
import type { Environment } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { type UserConfig, userConfig } from './git/config-files.js';
import { inventoryOf, workspaceGitFiles } from './git/inventory.js';
import { type Repository, repositoriesAmong } from './git/repository.js';
import { localRemotesOf } from './git/sharing.js';
import { type NamedScript, namedScripts } from './host-run/named-scripts.js';
import { searchFor } from './index/search.js';
import { currentIndex, type Index } from './index/tree-index.js';
import { MovedSecrets } from './moved-secrets.js';
import type { Protection } from './protection.js';
import { type Trees, treeOf } from './trees.js';

/** A file, or a directory of files, that the host runs because a setting names it. It may not exist. */
export interface Named {
  path: string;
  /** The work tree or project whose settings those are. */
  folder: string;
  /** The same for all the work trees of one repository. */
  repository?: string;
  /** No command can remove the settings, so none may remove this. */
  isLasting: boolean;
}

export class Survey {
  /** Each protected name that leads elsewhere, with where it leads and with each symlink on the way. */
  readonly aliases: [name: string, real: string][] = [];
  readonly named: Named[] = [];
  /** The scripts that clients' settings name, in any tree. */
  readonly scripts: NamedScript[] = [];
  /** Git's files that say which worktree is which, and what the others have checked out. */
  readonly otherWorktrees: string[] = [];
  /** Folders of hooks that tools install and git does not track. */
  readonly hookFolders: string[] = [];
  readonly repositories: Repository[];
  /** Where their pointers and their local remotes lead. */
  readonly reachedRepositories: string[] = [];
  /** The files with the name of a secret, of settings that may hold one or of something hidden, or in a folder with such a name. */
  readonly concealed: string[];
  readonly movedSecrets: MovedSecrets;

  /** `found` are the paths that the index has. Only the `irregular` ones need a look, so many secrets cost no more than few. */
  constructor(
    readonly protection: Protection,
    readonly trees: Trees,
    readonly found: readonly string[],
    irregular: readonly string[],
    readonly user: UserConfig,
  ) {
    const { places, secrets, inventory } = protection;
    this.movedSecrets = new MovedSecrets(places);
    const fixed = protection.allPaths.fixedPaths().filter((path) => treeOf(trees.shown, path));
    for (const name of [...irregular, ...fixed]) {
      const { real, links } = this.#trace(name);
      if (links.length > 0)
        this.aliases.push(
          ...[...links, real].flatMap((each) => (each === name ? [] : [[name, each] as [string, string]])),
        );
    }
    const isConcealed = (name: string): boolean =>
      [secrets.paths, secrets.settings, protection.paths('hidden')].some((set) => set.matches(name, () => true)) &&
      name !== places.stateDir;
    const tops = [
      ...[...found, ...fixed, `${places.hostHome}/.ssh`].filter(isConcealed),
      ...this.movedSecrets.origins.keys(),
    ];
    const regular = new Set(found);
    for (const name of irregular) regular.delete(name);
    this.concealed = tops.flatMap((name) => {
      if (regular.has(name)) return name;
      const { real, stats } = this.#trace(name);
      const isPassedOver = trees.shown.some(({ path }) => isWithin(path, real)) || tryLstat(`${real}/pyvenv.cfg`);
      return stats?.isDirectory() ? (isPassedOver ? [] : filesBeneath(real)) : stats ? real : [];
    });
    this.repositories = repositoriesAmong(found.filter((path) => treeOf(trees.shown, path)));
    if (!inventory) return;
    this.scripts = namedScripts(inventory, places, found);
    for (const { path, by, folder } of this.scripts) {
      this.#name(path, {
        folder,
        isLasting: !treeOf(trees.shown, by) || (by.endsWith('.json') && inventory.isFrozen(by)),
      });
    }
    this.#addGitFiles();
  }

  isWritable(path: string): boolean {
    return treeOf(this.trees.shown, path)?.writable === true;
  }

  /** A real path, and the other names by which the host finds it. */
  namesOf(path: string): string[] {
    return [
      path,
      ...this.aliases.flatMap(([name, real]) => (isWithin(path, real) ? name + path.slice(real.length) : [])),
    ];
  }

  namedAt(path: string): Named[] {
    return this.named.filter((named) => isWithin(path, named.path));
  }

  #trace(path: string): Trace {
    return trace(path, treeOf(this.trees.shown, path)?.path);
  }

  #addGitFiles(): void {
    const { workspace } = this.protection.places;
    const { run, ofWorktrees } = workspaceGitFiles(workspace, this.user);
    this.otherWorktrees.push(...ofWorktrees);
    for (const path of run) this.#name(path, { folder: workspace, isLasting: true });
    for (const repository of this.repositories) {
      const { configs, installedHooks, named } = inventoryOf(repository, this.user);
      this.reachedRepositories.push(repository.gitDir, ...localRemotesOf(repository));
      const isPlain = (path: string): boolean => this.#trace(path).real === path;
      this.hookFolders.push(...installedHooks.filter(isPlain));
      const owner = { folder: repository.workTree, repository: repository.commonDir, isLasting: false };
      for (const path of [...named, ...[...configs, ...installedHooks].filter((each) => !isPlain(each))])
        this.#name(path, owner);
    }
  }

  #name(path: string, owner: Omit<Named, 'path'>): void {
    const { real, links } = this.#trace(path);
    for (const each of [...links, real]) if (this.isWritable(each)) this.named.push({ path: each, ...owner });
  }
}

const surveys = new FileCache<Survey>();

/** How things stand now. The same object comes back for as long as nothing that it rests on has changed. */
export function survey(protection: Protection, trees: Trees, hostEnv: Environment): Survey {
  const search = searchFor(protection);
  const fileOf = (root: string): string => `${workspaceStateDir(protection.places)}/index-${sha256(root).slice(0, 16)}`;
  const indexes = trees.roots
    .filter((root) => tryLstat(root)?.isDirectory())
    .map((root) => currentIndex(root, search, fileOf(root)));
  const user = userConfig(hostEnv, protection.places.hostHome);
  const all = (list: keyof Index): string[] => indexes.flatMap((index) => index[list]);
  return surveys.get(
    [protection, JSON.stringify(trees.shown), user, ...indexes],
    () => new Survey(protection, trees, all('found'), all('irregular'), user),
  );
}
