// The files, in the repositories of the writable trees, that decide what the host's git runs. Commands may make,
// change and remove such repositories, so these are checked by their content instead of being made read-only.

import { basename } from 'node:path';
import { list, look, trace } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import { Reuse } from '../../base/reuse.js';
import { keyOf } from '../../paths/git/config.js';
import type { UserConfig } from '../../paths/git/config-files.js';
import { inventoryOf } from '../../paths/git/inventory.js';
import { gitRules } from '../../paths/git/keys.js';
import { gitDirAt, type Repository, repositoryAt, settingsIn } from '../../paths/git/repository.js';
import { localPaths } from '../../paths/git/sharing.js';

const DEEPEST = 8;

/** In the order of checking. Each may decide which files the later ones are, so it is put right first. */
export const ROLES = ['commondir', 'link', 'config', 'include', 'steps', 'strategy', 'hook', 'script'] as const;

export interface Hazard {
  path: string;
  role: (typeof ROLES)[number];
}

export interface Found extends Repository {
  /** The `.git` or HEAD that makes git take it for a repository. */
  entrance: string;
}

type Test = (path: string) => boolean;

/** Those that the entries named `.git` and `HEAD` among these paths belong to, and their local remotes. */
export function repositoriesAmong(paths: string[], isWritable: Test): Found[] {
  const found = new Map<string, Found>();
  const gitDirs = new Set<string>();
  const add = (entrance: string): void => {
    const directory = parentOf(entrance);
    const isBare = entrance.endsWith('/HEAD');
    const repository = isBare
      ? !gitDirs.has(directory) && !holdsRefs(directory) && gitDirAt(directory)
      : repositoryAt(directory);
    if (!repository || found.has(entrance) || !isWritable(entrance)) return;
    // A pointer to any other directory must not get that one's files taken for git's.
    if (repository.gitDir !== entrance && !gitDirAt(repository.gitDir)) return;
    found.set(entrance, { ...repository, entrance });
    gitDirs.add(repository.gitDir);
  };
  for (const name of ['/.git', '/HEAD']) for (const path of paths) if (path.endsWith(name)) add(path);
  // A link could since have led a remote into the private $HOME or /tmp, which are not searched.
  for (const { commonDir, workTree } of [...found.values()]) {
    const urls = settingsIn(`${commonDir}/config`, ['url']).filter((entry) =>
      /^remote\.\*\.(?:push)?url$/.test(keyOf(entry)),
    );
    for (const path of urls.flatMap(({ value }) => localPaths(value, workTree))) {
      for (const name of ['.git', 'HEAD']) add(`${path}/${name}`);
    }
  }
  return [...found.values()];
}

/** A reflog and a remote's default branch are named HEAD too, and a branch beside them may be named `config`. */
function holdsRefs(directory: string): boolean {
  const gitDir = /^(.*?)\/(?:logs|refs)(?:\/refs)?(?:\/remotes\/.*)?$/.exec(directory)?.[1];
  return gitDir !== undefined && gitDirAt(gitDir) !== undefined && !look(`${directory}/objects`)?.isDirectory();
}

const hazardLists = new Reuse<readonly Hazard[]>();

/** Those that exist, in the order of ROLES. */
export function hazardsOf(repository: Repository, user: UserConfig): readonly Hazard[] {
  const { workTree, gitDir, commonDir } = repository;
  return hazardLists.get([workTree, gitDir, commonDir, user], () => findHazards(repository, user));
}

function findHazards(repository: Repository, user: UserConfig): Hazard[] {
  const { gitDir, commonDir } = repository;
  const { configs, includes, installedHooks, named } = inventoryOf(repository, user);
  const roles = new Map<string, Hazard['role']>();
  const add = (name: string, role: Hazard['role'], depth = 0): void => {
    const known = [gitDir, repository.workTree].find((top) => isWithin(name, top));
    const { real, stats, links } = trace(name, known);
    for (const link of links) if (!roles.has(link)) roles.set(link, 'link');
    if (!stats || roles.has(real)) return;
    if (!stats.isDirectory()) roles.set(real, links.length > 0 && role === 'hook' ? 'script' : role);
    // What a link in such a directory leads to is named apart, if git would follow it.
    else if (role === 'script' && depth < DEEPEST) {
      for (const entry of list(real)) {
        if (entry.isSymbolicLink()) roles.set(`${real}/${entry.name}`, 'link');
        else add(`${real}/${entry.name}`, role, depth + 1);
      }
    }
  };

  add(`${gitDir}/commondir`, 'commondir');
  for (const path of configs) add(path, 'config');
  for (const path of includes) add(path, 'include');
  for (const [name, role] of Object.entries(gitRules.steering_files)) add(`${gitDir}/${name}`, role as Hazard['role']);
  // The host's git would write through one, as it does with a commit's message.
  for (const directory of new Set([gitDir, commonDir, `${gitDir}/logs`])) {
    const links = list(directory).filter(
      (entry) => entry.isSymbolicLink() && (entry.name !== 'HEAD' || directory.endsWith('/logs')),
    );
    if (directory !== repository.workTree) for (const { name } of links) roles.set(`${directory}/${name}`, 'link');
  }
  for (const directory of installedHooks) {
    add(directory, 'hook');
    const real = trace(directory).real;
    const names = list(real).flatMap(({ name }) => (name.endsWith('.sample') ? [] : `${real}/${name}`));
    const hooks = names.filter((path) => gitRules.hooks.includes(basename(path)));
    for (const path of hooks) add(path, 'hook');
    // A hook that the host runs may load the files beside it.
    if (hooks.some((path) => trace(path).stats)) for (const path of names) add(path, 'script');
    else if (look(real) && list(real).length === 0) for (const name of gitRules.hooks) add(`${real}/${name}`, 'hook');
  }
  for (const path of named) add(path, 'script');
  const hazards = [...roles].map(([path, role]) => ({ path, role }));
  return hazards.sort((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));
}
