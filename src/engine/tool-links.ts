// A client's tool opens its files on the host, some time after its verdict. So the hook records each path that it judged,
// and no command may make a link that sends one to a protected file. DSH-AGINT's folders take no links at all.

import { appendFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { basename, dirname, join, normalize } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { EXCHANGE } from '../base/entry.js';
import { unlessMalformed, unlessMissing } from '../base/errors.js';
import { filesBeneath, linkTarget, trace, tryLstat, withDescriptor } from '../base/files.js';
import { toLine } from '../base/json-lines.js';
import { addon, addonIfBuilt } from '../base/native.js';
import { isWithin, resolveSymlinks } from '../base/paths.js';
import { type Environment, type Places, realPath, SYSTEM_TREES } from '../boundary/places.js';
import { toolTable } from '../effects/tool-names.js';
import { treeOf } from '../paths/trees.js';
import type { TouchedFile } from '../policy/scene.js';
import type { Refusal } from '../sandbox/monitor/policy.js';
import type { Question } from '../sandbox/monitor/protocol.js';
import type { FileRules } from '../sandbox/monitor/rules.js';

/** A client may ask the person before its tool runs, and does not say when it has run. */
const RESERVED_MS = 3_600_000;
const LONGEST_WAIT_MS = 2000;

/** Where a path leads, and the names that decide that. Each stands for its directories too. */
interface Way {
  real: string;
  names: string[];
}

interface Reservation extends Way {
  path: string;
  changes: boolean;
  until: number;
}

/** A name that is about to be made: as a symlink with this text, or from another name. */
interface NewName {
  path: string;
  text?: string;
  from?: string;
}

/** Reservations are lines that are appended to a file for each hour, so that no lock is needed. This hour's is last. */
function filesInUse({ stateDir }: Places): [string, string] {
  const hour = Math.floor(Date.now() / RESERVED_MS);
  return [`${stateDir}/tool-paths/${hour - 1}`, `${stateDir}/tool-paths/${hour}`];
}

function save(places: Places, reservations: Reservation[]): void {
  const files = filesInUse(places);
  for (const old of filesBeneath(dirname(files[1]))) if (old < files[0]) rmSync(old, { force: true });
  mkdirSync(dirname(files[1]), { recursive: true, mode: 0o700 });
  appendFileSync(files[1], reservations.map(toLine).join(''), { mode: 0o600 });
}

/** Those in force that a new name at this path bears on. An installer makes thousands, so few lines are parsed. */
function reservationsAt(places: Places, path: string): Reservation[] {
  const text = filesInUse(places)
    .map((file) => (tryLstat(file) ? readFileSync(file, 'utf8') : ''))
    .join('');
  const start = JSON.stringify(path).slice(0, -1);
  const lines = text.includes(start) ? text.split('\n').filter((line) => line.includes(start)) : [];
  const all: Reservation[] = lines.flatMap((line) => unlessMalformed(() => JSON.parse(line)) ?? []);
  const latest = new Map(all.map((each) => [`${each.changes} ${each.path}`, each]));
  return [...latest.values()].filter(
    ({ names, until }) => until > Date.now() && names.some((name) => isWithin(name, path)),
  );
}

/** Undefined if it goes up by `..` from a link, since putting a directory in that link's place would move its end. */
function wayOf(path: string, targetOf: typeof linkTarget): Way | undefined {
  const visited: string[] = [];
  const { real } = resolveSymlinks(path, (name) => {
    visited.push(name);
    return targetOf(name);
  });
  const plain = resolveSymlinks(path, (name) => targetOf(name)?.replace(/.+/s, normalize));
  const names = visited.filter((name, index) => !visited[index + 1]?.startsWith(`${name}/`));
  return plain.real === real ? { real, names } : undefined;
}

/** Reserves the paths of a call that may run. Gives one that may no longer lead to the file that was judged. */
export async function reservePaths(places: Places, files: TouchedFile[]): Promise<string | undefined> {
  if (files.length === 0 || !addonIfBuilt()) return undefined;
  const now = Date.now();
  const reservations = files.map(({ effect: { path, access }, target: real }): Reservation => {
    const names = wayOf(path, linkTarget)?.names ?? [];
    return { path, real, names, changes: access === 'write' || access === 'remove', until: now + RESERVED_MS };
  });
  save(places, reservations);
  await callsInProgress(places);
  return reservations.find(({ path, real, names }) => !isDeepStrictEqual(wayOf(path, linkTarget), { real, names }))
    ?.path;
}

/** A monitor holds the lock while it performs a call, which may have been judged before what was just saved. */
export async function callsInProgress({ stateDir }: Places): Promise<void> {
  const isBusy = (): unknown => unlessMissing(() => withDescriptor(`${stateDir}/trees.lock`, 0, addon().hasRangeLock));
  for (const until = Date.now() + LONGEST_WAIT_MS; addonIfBuilt() && isBusy() && Date.now() < until; ) await sleep(1);
}

/** A folder of DSH-AGINT, where its patch file puts it unless `root` says otherwise. The last name may be a link. */
export function pluginFolder(places: Places, env: Environment, folder: string, root?: string): string {
  const usual = `${places.hostHome}/projects/AGINT`;
  const path = root ?? `${!env.AGINT_HOME && tryLstat(usual) ? usual : places.agintHome}/${folder}`;
  return join(realPath(dirname(path)), basename(path));
}

/** Judges a command's symlink, link or rename. */
export function linkGuard(
  places: Places,
  env: Environment,
  rules: FileRules,
): (question: Question) => Refusal | undefined {
  return ({ kind, place, source, text, flags }) => {
    if (!['symlink', 'link', 'rename'].includes(kind)) return undefined;
    const made: NewName[] = [kind === 'symlink' ? { path: place.path, text } : { path: place.path, from: source.path }];
    if (kind === 'rename' && flags & EXCHANGE) made.push({ path: source.path, from: place.path });
    const note = linkInPluginFolder(places, env, made) ?? redirectedPath(places, rules, made);
    return note ? { errno: constants.errno.EPERM, note: `${note} (tool-outside-sandbox).` } : undefined;
  };
}

function linkInPluginFolder(places: Places, env: Environment, made: NewName[]): string | undefined {
  if (!tryLstat(`${places.dshHome}/profiles/web/plugins/agint-cron`)) return undefined;
  const names = new Set(toolTable.tools.flatMap(({ base }) => base?.[1] ?? []));
  const folders = [...names].map((name) => pluginFolder(places, env, name));
  const bringsLink = ({ path, from }: NewName, folder: string): boolean => {
    if (!isWithin(path, folder) && !isWithin(folder, path)) return false;
    const source = from && from + folder.slice(path.length);
    return !source || trace(source).links.length > 0 || filesBeneath(source).some(linkTarget);
  };
  const folder = [...folders, ...folders.map(realPath)].find((each) => made.some((name) => bringsLink(name, each)));
  return folder && `No symlink can be put in ${folder}, since DSH-AGINT's jobs would follow it on the host`;
}

function redirectedPath(places: Places, rules: FileRules, made: NewName[]): string | undefined {
  const targetAfterwards = (name: string): string | undefined => {
    const { path, text, from } = made.find((each) => isWithin(name, each.path)) ?? { path: name, from: name };
    if (from !== undefined) return linkTarget(from + name.slice(path.length));
    return name === path ? text : undefined;
  };
  for (const reserved of made.flatMap(({ path }) => reservationsAt(places, path))) {
    const way = wayOf(reserved.path, targetAfterwards);
    if (!way || (way.real !== reserved.real && !isOrdinary(rules, way.real, reserved.changes))) {
      return `A client's tool may still open ${reserved.path}, so for an hour no link can send that to a protected file`;
    }
    // The old names stay, since the call may yet fail.
    save(places, [{ ...reserved, names: [...new Set([...reserved.names, ...way.names])] }]);
  }
  return undefined;
}

function isOrdinary(rules: FileRules, path: string, changes: boolean): boolean {
  const { trees, concealed } = rules.survey;
  const { beforeRead, view, refusal, accept } = rules.ruleOf(path, changes);
  if (beforeRead || view || concealed.some((file) => isWithin(file, path))) return false;
  if (changes) return rules.survey.isWritable(path) && !refusal && !accept && !path.includes('/.git/');
  return treeOf(trees.shown, path) !== undefined || SYSTEM_TREES.some((tree) => isWithin(path, tree));
}
