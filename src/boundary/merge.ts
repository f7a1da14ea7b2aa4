// How a file's settings combine with those beneath it: freely for `extends`, one way only for the workspace's file.
import { isDeepStrictEqual } from 'node:util';
import { isSettings, type Layer, type Settings } from './layer.js';
import type { UserRule } from './schema.js';
import { bytes, DURATION, milliseconds } from './units.js';

type Combine = (base: unknown, given: unknown, key: string[]) => unknown;

function mergeSettings(base: Settings, given: Settings, combine: Combine, above: string[] = []): Settings {
  const merged = { ...base };
  for (const [name, value] of Object.entries(given)) {
    if (value === null || value === undefined) continue;
    const [key, inherited] = [[...above, name], base[name]];
    merged[name] =
      isSettings(value) && isSettings(inherited)
        ? mergeSettings(inherited, value, combine, key)
        : combine(inherited, value, key);
  }
  return merged;
}

const lacking = (list: unknown[], items: unknown[]): unknown[] =>
  items.filter((item) => !list.some((other) => isDeepStrictEqual(item, other)));

export function extend(base: Settings, layer: Layer): Settings {
  const unused = new Set(layer.replace);
  const merged = mergeSettings(base, layer.settings, (inherited, given, key) => {
    if (!Array.isArray(given) || unused.delete(key.join('.')) || !Array.isArray(inherited)) return given;
    if (key[0] === 'rules') {
      return [...inherited.filter(({ id }: UserRule) => !given.some((rule: UserRule) => rule.id === id)), ...given];
    }
    if (given.length === 0 && inherited.length > 0) {
      throw layer.mistake(key, 'a list adds to the inherited one', `to empty it, add \`replace: [${key.join('.')}]\``);
    }
    return [...inherited, ...lacking(inherited, given)];
  });
  for (const key of unused) throw layer.mistake(['replace'], `this file gives no list named ${key}`);
  return merged;
}

// By the last name of their key. Any other list grants something, so it may only shrink.
const LISTS_THAT_FORBID = new Set(
  'rules paths programs files token_prefixes token_names private_messages before_rollout required_calls rule_paths profile_patches denied_syscalls'.split(
    ' ',
  ),
);
const CEILINGS = /^(?:max_|session_idle_time$|ask_wait$)/;
const SWITCHES_THAT_GRANT = new Set([
  'path_programs',
  'tool_settings',
  'package_caches',
  'except_own',
  'except_committed',
  'ssh_agent',
  'debugging',
  'env_stand_ins',
]);
const FLOORS = new Set(['minimum', 'days', 'shadow_days', 'keep_minor_releases']);

function amount(value: unknown): number {
  if (typeof value !== 'string') return Number(value);
  if (value === '0s') return 0;
  if (value === 'unlimited') return Number.POSITIVE_INFINITY;
  return DURATION.test(value) ? milliseconds(value) : bytes(value);
}

export function tighten(base: Settings, layer: Layer): Settings {
  const loosens = (key: string[]): Error =>
    layer.mistake(key, "a workspace's boundary can only tighten", "remove this, or set it in the operator's boundary");
  if (layer.replace.length > 0) throw loosens(['replace']);
  if (layer.extends !== undefined && layer.extends !== 'default') throw loosens(['extends']);

  return mergeSettings(base, layer.settings, (inherited, given, key) => {
    const name = key.at(-1) ?? '';
    if (Array.isArray(given) && Array.isArray(inherited)) {
      const added = lacking(inherited, given);
      if (name === 'rules' && (added as UserRule[]).some(({ id }) => inherited.some((rule) => rule.id === id)))
        throw loosens(key);
      if (LISTS_THAT_FORBID.has(name)) return [...inherited, ...added];
      // A credential that is left out loses its hosts. Its variable and file stay hidden.
      if (name === 'credentials' && added.length === 0)
        return inherited.map((each) => (lacking(given, [each]).length > 0 ? { ...each, hosts: [] } : each));
      if (added.length === 0) return given;
    }
    const isTighter =
      given === inherited ||
      (name === 'snapshots' && given === 'required') ||
      (name === 'network' && given === 'denied') ||
      (name === 'sandbox_command' && inherited === undefined) ||
      (SWITCHES_THAT_GRANT.has(name) && given === false) ||
      (CEILINGS.test(name) && amount(given) <= amount(inherited)) ||
      (FLOORS.has(name) && amount(given) >= amount(inherited));
    if (isTighter) return given;
    throw loosens(key);
  });
}
