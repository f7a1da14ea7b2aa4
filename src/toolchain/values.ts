// A tool's setting, less any credential in it.
import { wildcard } from '../base/wildcard.js';
import { type Environment, expandPath, type Places } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { tokenFinder } from '../tokens/finder.js';
import { machine } from './data.js';

/** Each URL loses its user, password and query. */
export function withoutUrlCredentials(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@/g, '').replace(/(:\/\/[^\s?"']*)\?[^\s"']*/g, '$1');
}

/** Undefined if something in it still looks like a credential. */
export function withoutCredentials(value: string): string | undefined {
  const plain = withoutUrlCredentials(value);
  return tokenFinder({ token_prefixes: [], token_names: [] })(plain).length === 0 ? plain : undefined;
}

const spelt = (name: string): string => name.replaceAll('_', '-');
let isSetting: ((name: string) => boolean) | undefined;

/** The caller's variables that are settings of a package manager or a compiler. */
export function settingVariables(env: Environment): Record<string, string> {
  isSetting ??= wildcard(
    machine.variables.flatMap(({ prefix, keys }) => keys.map((key) => spelt(prefix + key))),
    true,
  );
  const entries = Object.entries(env).flatMap(([name, value]) => {
    const plain = value !== undefined && isSetting?.(spelt(name)) ? withoutCredentials(value) : undefined;
    return plain === undefined ? [] : [[name, plain]];
  });
  return Object.fromEntries(entries);
}

/** Root's home has another name inside, so its version managers must be told where the operator has shown them. */
export function homeVariables({ workspace_permissions }: Boundary, places: Places): Record<string, string> {
  if (places.sandboxHome === places.hostHome) return {};
  const shown = workspace_permissions.readable_paths.map((path) => expandPath(path, places));
  const homes = Object.entries(machine.homes).map(([name, path]) => [name, expandPath(path, places)] as const);
  return Object.fromEntries(homes.filter(([, path]) => shown.includes(path)));
}
