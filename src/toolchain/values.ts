// The variables that have to do with the host's tools.
import { wildcard } from '../base/wildcard.js';
import { expandPath, type Places } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { machine } from './data.js';

const spelt = (name: string): string => name.replaceAll('_', '-');
let settingTest: ((name: string) => boolean) | undefined;
let hostTest: ((name: string) => boolean) | undefined;

/** Whether a variable is a setting of a package manager or a compiler. */
export function isSetting(name: string): boolean {
  settingTest ??= wildcard(
    machine.variables.flatMap(({ prefix, keys }) => keys.map((key) => spelt(prefix + key))),
    true,
  );
  return settingTest(spelt(name));
}

/** Whether a variable leads to what only the host has. */
export function isAboutHost(name: string): boolean {
  hostTest ??= wildcard([...machine.host_variables, ...Object.values(machine.moved_by).flat()], true);
  return hostTest(name);
}

/** Root's home has another name inside, so its version managers must be told where the operator has shown them. */
export function homeVariables({ workspace_permissions }: Boundary, places: Places): Record<string, string> {
  if (places.sandboxHome === places.hostHome) return {};
  const shown = workspace_permissions.readable_paths.map((path) => expandPath(path, places));
  const homes = Object.entries(machine.homes).map(([name, path]) => [name, expandPath(path, places)] as const);
  return Object.fromEntries(homes.filter(([, path]) => shown.includes(path)));
}
