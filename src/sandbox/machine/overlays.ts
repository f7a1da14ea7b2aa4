// Folders of the user's home that a command can read and write over: what it writes stays in the private home.
import { chmodSync, rmSync } from 'node:fs';
import { unlessUnreachable } from '../../base/expected.js';
import { list, trace } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import { expandPath } from '../../boundary/places.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { type Scope, type Trees, treeOf } from '../../protect/trees.js';
import type { Part } from '../part.js';
import type { Survey } from '../scan/survey.js';
import { STAGE, type Step } from '../steps.js';
import { machine } from './data.js';

const INSTALL_FOLDERS = /\/(?:bin|lib)$/;
/** No command lasts so long, so an older work folder was left by one that was killed. */
const STALE_AFTER_MS = 7 * 24 * 3600 * 1000;

export interface Cache {
  path: string;
  real: string;
}

/** The host's package caches that exist. Root's own home is never shown unasked. */
export function hostCaches({ boundary, places, profile }: Scope, trees: Trees): Cache[] {
  if (profile === 'eval' || !boundary.workspace_permissions.package_caches || places.sandboxHome !== places.hostHome)
    return [];
  return machine.caches.flatMap((entry) => {
    const path = expandPath(entry, places);
    const { real, stats, links } = trace(path, places.hostHome);
    const overlaps = trees.shown.some(
      (tree) => [real, ...links].some((step) => isWithin(step, tree.path)) || isWithin(tree.path, real),
    );
    return stats?.isDirectory() && !overlaps && !isWithin(places.stateDir, real) ? { path, real } : [];
  });
}

export function cacheArguments(caches: Cache[]): string[] {
  return caches.flatMap(({ real }, number) => ['--ro-bind-try', real, `${STAGE}/caches/${number}`]);
}

export function overlayPart(
  { boundary, places, profile }: Scope,
  trees: Trees,
  caches: Cache[],
  { hidden }: Survey,
): Part {
  const { hostHome, sandboxHome } = places;
  const named = boundary.workspace_permissions.readable_paths.map((path) => expandPath(path, places));
  // An overlay would lie over any mask or tree beneath it.
  const isPlain = (path: string): boolean =>
    ![...hidden.keys(), ...trees.shown.map((tree) => tree.path)].some(
      (other) => other !== path && isWithin(other, path),
    ) && !hidden.has(path);
  const prefixes = trees.roots.filter(
    (path) =>
      profile !== 'eval' &&
      sandboxHome === hostHome &&
      isWithin(path, hostHome) &&
      INSTALL_FOLDERS.test(path) &&
      !treeOf(trees.shown, path)?.writable &&
      path !== places.workspace &&
      !named.includes(path) &&
      isPlain(path),
  );
  const layers = [
    ...caches.map(({ path }, number) => [path, `${STAGE}/caches/${number}`] as const),
    ...prefixes.map((path) => [path, path] as const),
  ];
  if (layers.length === 0) return {};

  // The kernel empties an overlay's work folder when it mounts it, so each sandbox has its own.
  const [parent, own] = [
    `${workspaceStateDir(places)}/overlays`,
    `${Date.now()}-${process.pid}-${process.hrtime.bigint()}`,
  ];
  const steps = layers.map(
    ([path, lower], number): Step => [
      'overlay',
      path,
      lower,
      `${STAGE}/private/home${path.slice(hostHome.length)}`,
      `${STAGE}/private/overlays/${own}/${number}`,
    ],
  );
  const isFinished = (name: string): boolean => name === own || Date.now() - Number.parseInt(name, 10) > STALE_AFTER_MS;
  return {
    steps,
    close() {
      for (const { name } of list(parent)) if (isFinished(name)) removeWorkFolder(`${parent}/${name}`);
    },
  };
}

/** The kernel makes its folders with no permissions. */
function removeWorkFolder(path: string): void {
  const open = (folder: string): void => {
    chmodSync(folder, 0o700);
    for (const entry of list(folder)) if (entry.isDirectory()) open(`${folder}/${entry.name}`);
  };
  unlessUnreachable(() => open(path));
  rmSync(path, { recursive: true, force: true });
}
