// The host's trees and tools that a sandbox shows, and the policies that guard their files.

import { ignoresCase } from '../base/case.js';
import { FileCache } from '../base/file-cache.js';
import { mountPointOf, mountsAround } from '../base/file-systems.js';
import type { Environment, Places } from '../boundary/places.js';
import { type HostGitSettings, hostGitSettings } from '../git/host-settings.js';
import { GitFiles } from '../git/policy.js';
import { FrozenFiles } from '../held/frozen.js';
import { HostRunFiles } from '../held/host-run.js';
import { gitEnvironment } from '../paths/git/config-files.js';
import { Protection } from '../paths/protection.js';
import { survey } from '../paths/survey.js';
import { findTrees, type SandboxScope, type Trees } from '../paths/trees.js';
import { FileRules } from '../sandbox/monitor/rules.js';
import { findBubblewrap } from '../sandbox/requirements.js';
import { Committed } from '../secrets/committed.js';
import { KnownValues } from '../secrets/known.js';
import { SecretFiles } from '../secrets/policy.js';
import { machine } from '../toolchain/data.js';
import { programTrees } from '../toolchain/programs.js';
import { systemArguments } from '../toolchain/system.js';
import { wasWrittenByCommand } from '../undo/secrecy.js';

type HostScope = SandboxScope & { hostEnv: Environment };

/** What changes only with the host's own files. */
interface Host {
  userGit: HostGitSettings;
  programs: string[];
  trees: Trees;
  /** Bubblewrap's arguments for the system's facts and the devices. */
  shown: string[];
}

const hosts = new FileCache<Host>();
const foldedPlaces = new WeakMap<Places, Places>();
const foldings = new WeakMap<Trees, { mounts: string; foldsCase: boolean }>();

export function hostFacts({ boundary, places, profile, readOnly, hostEnv }: HostScope): Host {
  const scope = { boundary, places, profile, readOnly };
  const names = ['PATH', ...Object.keys(machine.homes)];
  const env = { ...gitEnvironment(hostEnv), ...Object.fromEntries(names.map((name) => [name, hostEnv[name]])) };
  return hosts.get([...Object.values(scope), JSON.stringify(env)], () => {
    const [userGit, programs] = [hostGitSettings(scope, env), programTrees(scope, env)];
    return {
      userGit,
      programs,
      trees: findTrees(scope, [...userGit.paths, ...programs]),
      shown: systemArguments(scope),
    };
  });
}

/** The policies for these trees, strictest first, with those of them that have something to say after a command. */
export function fileRules(
  { boundary, places, profile, hostEnv }: HostScope,
  trees: Trees,
): { rules: FileRules; secrets: SecretFiles; committed: Committed; git?: GitFiles } {
  const protection = Protection.of(boundary, withCaseOf(trees, places));
  const { inventory } = protection;
  const writable = trees.shown.flatMap((tree) => (tree.writable ? tree.path : []));
  const committed = new Committed(new KnownValues(places), () =>
    findBubblewrap(hostEnv, [places.workspace, ...writable]),
  );
  const [secrets, frozen] = [
    new SecretFiles({ boundary, profile, hostEnv }, protection, committed, (file) => wasWrittenByCommand(places, file)),
    new FrozenFiles(protection),
  ];
  const git = inventory && new GitFiles(places);
  const hostRun = inventory && git ? [git, new HostRunFiles(protection, inventory)] : [];
  const rules = new FileRules([secrets.closed, frozen, ...hostRun, secrets.open, frozen.kept], () =>
    survey(protection, trees, hostEnv),
  );
  return { rules, secrets, committed, git };
}

/** One tree that ignores case, or one mount within a tree, makes every name be judged in any case. */
function withCaseOf(trees: Trees, places: Places): Places {
  if (places.foldsCase) return places;
  const mounts = trees.roots.map(mountsAround).join('\n');
  if (foldings.get(trees)?.mounts !== mounts) {
    const inner = mounts
      .split('\n')
      .map(mountPointOf)
      .filter((point) => trees.roots.some((root) => point.startsWith(`${root}/`)));
    foldings.set(trees, {
      mounts,
      foldsCase: [...trees.roots, ...inner].some((path) => path !== places.workspace && ignoresCase(path)),
    });
  }
  if (!foldings.get(trees)?.foldsCase) return places;
  if (!foldedPlaces.has(places)) foldedPlaces.set(places, { ...places, foldsCase: true });
  return foldedPlaces.get(places) as Places;
}
