// Turns a client's entry in rules/client-setup.yaml into the changes that `setup` makes.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import data from '../../../rules/client-setup.yaml';
import { account } from '../../base/account.js';
import { sha256 } from '../../base/hash.js';
import { type Environment, hostHomeOf } from '../../boundary/places.js';
import { findBash } from '../../sandbox/requirements.js';
import { type Client, clientDirectory, TRAITS } from '../client.js';
import { isHookCommand, type RouteFiles } from '../route.js';
import { bundlePath, hookCommand, hookLauncher, NOTICE, pathShim, shellLauncher } from './launchers.js';
import { readSettings, withPlainText } from './settings-file.js';
import * as edits from './settings-text.js';

/** The data file explains each key. */
interface Entry {
  hookShell?: { program: string; env?: Record<string, string> };
  files: FileEntry[];
  protect: string[];
  switches?: { files: string[]; keys: { key: string[]; when: 'is-set' | 'is-false' | 'another-shell' | 'our-hook' }[] };
}

interface FileEntry {
  path: string | string[];
  purpose: string;
  set?: { key: string[]; value: string };
  hook?: { event: string; with: object };
  exclude?: string[];
  trust?: { key: string[]; timeout: number };
  rows?: unknown[];
  text?: string;
  json?: unknown;
}

export interface Recipe extends Omit<Entry, 'files'> {
  files: { path: string; purpose: string; changes: edits.SettingsEdit[]; executable?: boolean }[];
}

export function recipeFor(client: Client, route: RouteFiles, env: Environment): Recipe {
  const { hookShell, files, ...entry } = filledEntry(client, route, env);
  const launchers = [
    { path: route.shell, purpose: 'the shell launcher', text: shellLauncher(route, env) },
    { path: route.hook, purpose: 'the hook launcher', text: hookLauncher(client, route, env) },
  ];
  if (TRAITS[client].shell === 'path')
    launchers.push({ path: route.shim, purpose: 'a bash for PATH', text: pathShim(client, route) });
  const recipeOf = (file: FileEntry): Recipe['files'][number] => {
    const paths = [file.path].flat();
    const path = resolve(paths.find(existsSync) ?? String(paths.at(-1)));
    return { path, purpose: file.purpose, changes: editsOf(file, client, route) };
  };
  return {
    ...entry,
    hookShell: hookShell && { ...hookShell, program: shellPath(hookShell.program) },
    files: [...launchers.map((file) => ({ ...recipeOf(file), executable: true })), ...files.map(recipeOf)],
  };
}

function shellPath(name: string): string {
  if (name.startsWith('/')) return name;
  return (name === 'login' && account()?.shell?.match(/.*\/(?:ba|z)?sh$/)?.[0]) || findBash();
}

function filledEntry(client: Client, route: RouteFiles, env: Environment): Entry {
  const config = clientDirectory(client, env);
  const values: Record<string, () => string> = {
    config: () => config,
    home: () => hostHomeOf(env),
    route: () => route.directory,
    shell: () => route.shell,
    hook: () => hookCommand(route),
    bundle: () => bundlePath(`${client}-plugin`),
    notice: () => NOTICE,
    trusted: () => codexHookName(join(config, 'hooks.json'), route),
  };
  const replacement = (whole: string, name: string, asJson?: string): string => {
    const value = values[name]?.() ?? whole;
    return asJson ? JSON.stringify(value) : value;
  };
  return JSON.parse(JSON.stringify((data as Record<Client, Entry>)[client]), (_key, value) =>
    typeof value === 'string' ? value.replace(/\{(\w+)(:json)?\}/g, replacement) : value,
  );
}

function editsOf(file: FileEntry, client: Client, route: RouteFiles): edits.SettingsEdit[] {
  const { set, hook, exclude, trust, rows, text, json } = file;
  const group = hook && { matcher: '.*', hooks: [{ type: 'command', command: hookCommand(route), ...hook.with }] };
  const isOurRow = (row: unknown): boolean =>
    edits.valueAt(row, ['config', 'runnerCommand', 0]) === route.shell ||
    edits.valueAt(row, ['insert', 0, 'id']) === 'agint-guard';
  return [
    set && edits.jsonValue(set.key, set.value),
    hook && edits.jsonItem(['hooks', hook.event], group, isOurHook(route)),
    exclude && TRAITS[client].project_env?.exclude?.map((name) => edits.jsonName(exclude, name)),
    trust && edits.tomlTable(trust.key, 'trusted_hash', codexHookHash(hookCommand(route), trust.timeout)),
    rows && edits.yamlItems(rows, isOurRow),
    text && edits.wholeFile(text),
    json ? edits.wholeFile(`${JSON.stringify(json, null, 2)}\n`) : undefined,
  ].flatMap((edit) => edit || []);
}

function isOurHook(route: RouteFiles): (group: unknown) => boolean {
  return (group) => isHookCommand(edits.valueAt(group, ['hooks', 0, 'command']), route);
}

function codexHookName(file: string, route: RouteFiles): string {
  const indexIn = (text: string): number => edits.jsonItemIndex(text, ['hooks', 'PreToolUse'], isOurHook(route));
  return `${file}:pre_tool_use:${withPlainText(file, readSettings(file), indexIn)}:0`;
}

/** Codex skips a hook unless it holds the hash of this form: defaults filled in, keys sorted. */
function codexHookHash(command: string, timeout: number): string {
  const hooks = [{ async: false, command, timeout, type: 'command' }];
  return `sha256:${sha256(JSON.stringify({ event_name: 'pre_tool_use', hooks, matcher: '.*' }))}`;
}
