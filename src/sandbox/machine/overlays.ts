// Folders of the user's home that a command can read and write over: what it writes stays in the private home.
import { chmodSync, rmSync } from 'node:fs';
import { unlessUnreachable } from '../../base/expected.js';
import { list, look, trace } from '../../base/look.js';
import { isWithin } from '../../base/paths.js';
import { type Environment, expandPath, isTooWide } from '../../boundary/places.js';
import { workspaceStateDir } from '../../boundary/private-dirs.js';
import { type Scope, type Trees, treeOf } from '../../protect/trees.js';
import type { Part } from '../part.js';
import type { Survey } from '../scan/survey.js';
import { STAGE, type Step } from '../steps.js';
import { machine } from './data.js';
import { onHost } from './moved.js';
import { screenOf } from './screens.js';

/** No command lasts so long, so an older work folder was left by one that was killed. */
const STALE_AFTER_MS = 7 * 24 * 3600 * 1000;

export interface Cache {
  path: string;
  real: string;
  screen?: string;
}

/** The host's package caches that exist. Root's own home is never shown unasked. */
export function hostCaches({ boundary, places, profile }: Scope, env: Environment, trees: Trees): Cache[] {
  if (profile === 'eval' || !boundary.workspace_permissions.package_caches || places.sandboxHome !== places.hostHome)
    return [];
  return machine.caches.flatMap((entry) => {
    const [path, source] = [expandPath(entry, places), onHost(entry, places, env)];
    if (!look(source)) return [];
    const { real, stats, links } = trace(source);
    const overlaps = trees.shown.some(
      (tree) => [path, real, ...links].some((step) => isWithin(step, tree.path)) || isWithin(tree.path, real),
    );
    const isTooMuch = isWithin(places.stateDir, real) || isWithin(real, '/root') || isTooWide(real, places.hostHome);
    if (!stats?.isDirectory() || overlaps || isTooMuch) return [];
    const records = machine.url_records[entry];
    return { path, real, screen: records && screenOf(real, records, places.stateDir) };
  });
}

export function cacheArguments(caches: Cache[]): string[] {
  return caches.flatMap(({ real, screen }, number) => [
    ...['--ro-bind-try', real, `${STAGE}/caches/${number}`],
    ...(screen ? ['--ro-bind', screen, `${STAGE}/screens/${number}`] : []),
  ]);
}

export function overlayPart(
  { boundary, places, profile }: Scope,
  programs: string[],
  trees: Trees,
  caches: Cache[],
  { hidden }: Survey,
): Part {
  const { hostHome, sandboxHome } = places;
  const { readable_paths, toolchain_paths } = boundary.workspace_permissions;
  const named = readable_paths.map((path) => expandPath(path, places));
  const installations = [...programs, ...toolchain_paths.map((path) => expandPath(path, places))];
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
      installations.includes(path) &&
      // An installer of plugins must not seem to succeed.
      !isWithin(path, places.dshHome) &&
      look(path)?.isDirectory() &&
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
      ...(caches[number]?.screen ? [`${STAGE}/screens/${number}`] : []),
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
