// A tool's setting, less any credential in it.
import { wildcard } from '../../base/wildcard.js';
import type { Environment } from '../../boundary/places.js';
import { tokenFinder } from '../../tokens/finder.js';
import { machine } from './data.js';

/** Undefined if something in it still looks like a credential. */
export function withoutCredentials(value: string): string | undefined {
  const plain = value.replace(/(?<=:\/\/)[^\s/]*@/g, '').replace(/(:\/\/[^\s?"']*)\?[^\s"']*/g, '$1');
  return tokenFinder({ token_prefixes: [], token_names: [] })(plain).length === 0 ? plain : undefined;
}

/** The caller's variables that are settings of a package manager or a compiler. */
export function settingVariables(env: Environment): Record<string, string> {
  const spelt = (name: string): string => name.replaceAll('_', '-');
  const isSetting = wildcard(
    machine.variables.flatMap(({ prefix, keys }) => keys.map((key) => spelt(prefix + key))),
    true,
  );
  const entries = Object.entries(env).flatMap(([name, value]) => {
    const plain = value !== undefined && isSetting(spelt(name)) ? withoutCredentials(value) : undefined;
    return plain === undefined ? [] : [[name, plain]];
  });
  return Object.fromEntries(entries);
}
