// The inventory as a verdict reads it.

import { trace } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import type { Environment, Places } from '../../boundary/places.js';
import { type UserConfig, userConfig } from './config-files.js';
import { type Inventory, inventoryOf, privateGitPaths, repositoriesAround } from './inventory.js';
import { gitRules } from './keys.js';
import type { Repository } from './repository.js';
import { ownCommonDir } from './worktrees.js';

/**
 * Answers Facts.gitRefuses. A command in the sandbox may change a repository's configuration and hooks, because the
 * host never gets them, and may remove what belongs to a nested repository. Nothing else has those excuses.
 */
export function gitRefusals(places: Places, env: Environment, isSandboxed: boolean): (path: string) => string[] | null {
  let user: UserConfig | undefined;
  const around = new Map<string, (Inventory & { repository: Repository })[]>();
  const inventories = new Map<string, Inventory>();
  const resolved = (paths: string[]): string[] => paths.map((path) => trace(path).real);

  return (path) => {
    user ??= userConfig(env, places.hostHome);
    const config = user;
    const directory = parentOf(path);
    const found =
      around.get(directory) ??
      repositoriesAround(directory).map((repository) => {
        const key = `${repository.workTree}\0${repository.gitDir}`;
        const known = inventories.get(key) ?? inventoryOf(repository, config);
        if (!inventories.has(key)) inventories.set(key, { ...known, named: resolved(known.named) });
        return { ...(inventories.get(key) as Inventory), repository };
      });
    around.set(directory, found);

    const covers = (trees: string[]): boolean => trees.some((tree) => isWithin(path, tree));
    // A linked worktree's settings and hooks lie in the main one.
    const own =
      found.find(({ repository }) => repository.workTree === places.workspace) ??
      found.find(({ repository }) => repository.gitDir === ownCommonDir(places.workspace));
    if (isSandboxed && own && covers([...own.configs, ...own.installedHooks])) {
      const { configs, hooks } = privateGitPaths(own.repository, config);
      if (configs.includes(path) || hooks.includes(path)) return ['remove'];
      if (covers(hooks)) return [];
    }
    if (own && covers(own.named)) return ['write', 'remove'];
    if (isSandboxed) {
      const isNamed = found.some(({ named, installedHooks }) => covers(named) && !covers(installedHooks));
      return isNamed ? ['write'] : null;
    }
    const isRun = found.some(({ named, configs, installedHooks, repository: { gitDir } }) =>
      covers([
        ...named,
        ...resolved([...configs, ...installedHooks]),
        ...['commondir', ...Object.keys(gitRules.steering_files)].map((name) => `${gitDir}/${name}`),
      ]),
    );
    return isRun || resolved(config.files).includes(path) ? ['write', 'remove'] : null;
  };
}
