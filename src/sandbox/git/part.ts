// Git's share in a sandbox's life: the user's settings, the private configuration and hooks, and the stand-ins.
import { mkdirSync } from 'node:fs';
import { basename } from 'node:path';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { writePrivateFile } from '../../base/files.js';
import { linkTarget, list, look } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { PathSet } from '../../boundary/path-set.js';
import type { Environment } from '../../boundary/places.js';
import { privateDirs, workspaceStateDir } from '../../boundary/private-dirs.js';
import { formatGitConfig, type Setting } from '../../paths/git/config.js';
import { userConfig } from '../../paths/git/config-files.js';
import { inventoryOf } from '../../paths/git/inventory.js';
import { type Repository, repositoryAt } from '../../paths/git/repository.js';
import { Protection } from '../../paths/protection.js';
import { type Scope, type Trees, treeOf } from '../../paths/trees.js';
import { revisit, type Views } from '../launch.js';
import type { Part } from '../part.js';
import { type Survey, workTreesIn } from '../scan/survey.js';
import { STAGE, type Step } from '../steps.js';
import { readOwn } from './files.js';
import type { HostGitSettings } from './host-settings.js';
import { INSIDE } from './kept.js';
import { SIGNING_NOTE } from './notes.js';
import { makePrivateDirectories, OwnRepository, PRIVATE_DIRECTORIES, type Setup } from './own-repository.js';
import { pullFromHost } from './private-config.js';
import { hookStandIns, standInSteps, worktreeStandIns } from './stand-ins.js';

export interface GitScope extends Scope {
  hostEnv: Environment;
}

const within = ({ root }: Views, path: string): string => `/proc/self/fd/${root}${path}`;

export function gitPart(scope: GitScope, host: HostGitSettings, trees: Trees, { hidden, indexes }: Survey): Part {
  const { boundary, places, profile, readOnly } = scope;
  if (profile === 'eval') return { etcFiles: host.files };
  const directory = `${workspaceStateDir(places)}/git`;
  makePrivateDirectories(directory);
  carryGlobalSettings(host.global, `${privateDirs(places).home}/.gitconfig`, `${directory}/global`);

  const frozen = Protection.of(boundary, places).paths('frozen');
  const setup: Setup = {
    directory,
    user: userConfig(scope.hostEnv, places.hostHome),
    // A read-only command still sees what earlier ones have set.
    isChecked: (path) => (treeOf(trees.shown, path)?.writable ?? false) || (!!readOnly && !!treeOf(trees.shown, path)),
    isHidden: (path) => hidden.has(path),
    isFrozen: (path) => frozen.covers(path, () => true),
  };
  const findOwn = (): OwnRepository | undefined => {
    const repository = !boundary.disabled_rules.includes('edit-host-executed') && repositoryAt(places.workspace);
    const found = repository ? new OwnRepository(repository, setup) : undefined;
    found?.refresh();
    return found;
  };
  let own = findOwn();
  let running: Views | undefined;
  const notes: string[] = [];

  const repositories = [...new Set([places.workspace, ...workTreesIn(indexes.values())])].flatMap(
    (top): Repository | [] => repositoryAt(top) ?? [],
  );
  const hookDirs = own ? inventoryOf(own.repository, setup.user).hookDirs : [];
  const standIns = new Map([...worktreeStandIns(repositories), ...hookStandIns(hookDirs, places)]);
  const graft = (name: string): Step[] => [
    ['graft', `${INSIDE}/${name}`, `${STAGE}/private/git/${name}`],
    ...(readOnly ? [['seal', `${INSIDE}/${name}`] as const] : []),
  ];
  // The host's `git config` replaces the file, and the kernel then drops the mount on it.
  const coverAgain = (): undefined => {
    const views = running;
    if (!views || !own?.configs.some(({ path, target }) => linkTarget(within(views, path)) !== target)) return;
    own = findOwn();
    if (!revisit(views, mountSteps(own, directory, views)))
      throw new Error("git's configuration could not be covered again");
  };
  return {
    etcFiles: host.files,
    steps: [
      ...PRIVATE_DIRECTORIES.flatMap(graft),
      ...mountSteps(own, directory),
      ...standInSteps(standIns, trees, places),
    ],
    renew(views) {
      own = findOwn();
      return mountSteps(own, directory, views);
    },
    start(views) {
      running = views;
    },
    beforeExec({ executable, argv }) {
      const views = running;
      if (!views) return;
      if (lacksSigningKey(argv, (path) => within(views, path), places.sandboxHome)) notes.push(SIGNING_NOTE);
      if (basename(executable) !== 'git') return;
      own?.beforeGit();
      coverAgain();
    },
    writes: { paths: [PathSet.of(['config', 'config.worktree'], places)], before: coverAgain },
    settle: () => ({ notes: [...notes.splice(0), ...((own && unless(UNWRITABLE, () => own?.settle())) ?? [])] }),
  };
}

/** With `views`, only what the running sandbox lacks. */
function mountSteps(own: OwnRepository | undefined, directory: string, views?: Views): Step[] {
  const hooks = (own?.hooks ?? []).filter(({ path, name }) => {
    if (!look(path)) unless(UNWRITABLE, () => mkdirSync(path));
    const [seen, copy] = [views && look(within(views, path)), look(`${directory}/${name}`)];
    return seen?.ino !== copy?.ino || seen?.dev !== copy?.dev;
  });
  const links = (own?.configs ?? []).filter(({ path, target }) => !views || linkTarget(within(views, path)) !== target);
  // In a running sandbox the stage is covered and read-only, so the links are made on a new layer.
  const [before, after]: Step[][] =
    views && links.length > 0 ? [[['tmpfs', STAGE, 'mode=755']], [['seal', STAGE]]] : [];
  return [
    ...hooks.map(({ path, name }): Step => ['cover', path, `${INSIDE}/${name}`]),
    ...(before ?? []),
    ...links.map(({ copy, target }): Step => ['symlink', `${STAGE}/git/${basename(copy)}`, target]),
    ...(after ?? []),
    ...links.map(({ path, copy }): Step => ['cover', path, `${STAGE}/git/${basename(copy)}`]),
  ];
}

/** Into the private home, where `git config --global` finds them and may change them. */
function carryGlobalSettings(settings: Setting[], file: string, baseFile: string): void {
  const [text, base] = [formatGitConfig(settings), readOwn(baseFile)];
  if (look(file)?.isSymbolicLink() || (text === '' && !base)) return;
  mkdirSync(parentOf(file), { recursive: true, mode: 0o700 });
  pullFromHost(file, base, text);
  if (base !== text) writePrivateFile(baseFile, text);
}

/** Whether this is git's call of a signing program, with no key for it to find. */
function lacksSigningKey(argv: readonly string[], inside: (path: string) => string, home: string): boolean {
  if (argv.includes('-bsau')) return list(inside(`${home}/.gnupg/private-keys-v1.d`)).length === 0;
  if (argv.slice(1, 6).join(' ') !== '-Y sign -n git -f') return false;
  const key = argv[6] ?? '';
  return key.includes('.git_signing_key_tmp')
    ? !look(inside('/run/agint/ssh-agent'))
    : key.startsWith('/') && !look(inside(key));
}
