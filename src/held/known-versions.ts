// The versions of protected files that the host has had in the workspace's repository: on disk, in history when we first
// saw it, or by an approval. A commit made since proves nothing, since a command can forge one.

import { digestOf, type Entry, readEntry, textOf } from '../base/entry.js';
import { UNWRITABLE, unless } from '../base/errors.js';
import { FileCache } from '../base/file-cache.js';
import { filesBeneath, readText, trace, tryLstat } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { readTable, updateTable } from '../base/json-file.js';
import { toBytes } from '../base/names.js';
import { isWithin, parentOf } from '../base/paths.js';
import type { Places } from '../boundary/places.js';
import { workspaceStateDir } from '../boundary/private-dirs.js';
import { refsIn } from '../paths/git/refs.js';
import { repositoryAround } from '../paths/git/repository.js';
import { linkedWorktrees, ownCommonDir } from '../paths/git/worktrees.js';
import type { Survey } from '../paths/survey.js';
import { findBubblewrap } from '../sandbox/requirements.js';
import { versionsIn } from './history.js';

const MOST_OBSERVED = 500;
const LARGEST_OBSERVED = 2 ** 20;
/** No name has this form. */
const TIPS = '/tips';

const observed = new FileCache<true>();

/**
 * One for all worktrees, so that a new one does not trust what a command has committed in another. It has the first
 * tips, the versions in their history under each NAME that was looked up, and an empty entry `NAME VERSION` for the rest.
 */
function tableOf({ stateDir, workspace }: Pick<Places, 'stateDir' | 'workspace'>): string {
  return `${stateDir}/known-versions/${sha256(ownCommonDir(workspace)).slice(0, 32)}.json`;
}

/** On a full disk, a version that goes unrecorded costs only an ask. */
function save(file: string, news: Map<string, string[]>): void {
  unless(UNWRITABLE, () => updateTable(file, news));
}

function versionOf(entry: Entry): string {
  return digestOf(entry) + (entry.kind === 'file' && entry.mode & 0o100 ? ' executable' : '');
}

export function noteApproval(stateDir: string, workspace: string, path: string, entry: Entry): void {
  const repository = repositoryAround(path);
  const top = repository?.commonDir === ownCommonDir(workspace) ? repository.workTree : workspace;
  if (!isWithin(path, top)) return;
  updateTable(tableOf({ stateDir, workspace }), new Map([[`${path.slice(top.length + 1)}\0${versionOf(entry)}`, []]]));
}

/** Call before a protected file is removed, since the host may have saved it after the command began. */
export function noteOnDisk(survey: Survey, entries: [path: string, entry: Entry | undefined][]): void {
  const file = tableOf(survey.protection.places);
  const table = readTable<string[]>(file);
  const keys = entries.flatMap(([path, entry]) => {
    const names = [...nameInWorkTree(survey, path), ...namesInRepositories(survey, path)];
    return entry && entry.kind !== 'absent' ? names.map((name) => `${name}\0${versionOf(entry)}`) : [];
  });
  save(file, new Map(keys.filter((key) => !table[key]).map((key) => [key, []])));
}

/** Call before each command. */
export function observeVersions(survey: Survey): void {
  observed.get([survey], () => {
    const file = tableOf(survey.protection.places);
    if (!readTable(file)[TIPS]) updateTable(file, new Map([[TIPS, firstTips(survey)]]));
    const entries = protectedFiles(survey).map((path): [string, Entry | undefined] => [
      path,
      readEntry(path, LARGEST_OBSERVED),
    ]);
    noteOnDisk(survey, entries);
    return true;
  });
}

/** A copy counts in any folder, so `a/b` at the top is known as `copy/a/b`. `folder` is where its settings apply. */
export function isKnownVersion(survey: Survey, path: string, entry: Entry, folder = parentOf(path)): boolean {
  const [names, version] = [namesFrom(survey, path, folder), versionOf(entry)];
  const isNoted = (): boolean => {
    const table = readTable(tableOf(survey.protection.places));
    return [...names, ...namesInRepositories(survey, path)].some((name) => table[`${name}\0${version}`]);
  };
  if (isNoted()) return true;
  // Git may have converted the line ends, which in these formats mean nothing.
  const isText = entry.kind === 'file' && /\.(?:jsonc?|toml|md)$/.test(path);
  const stored = isText ? versionOf({ ...entry, content: toBytes(textOf(entry).replaceAll('\r\n', '\n')) }) : version;
  if (inHistory(survey, names).some((each) => each === version || each === stored)) return true;
  observeVersions(survey);
  return isNoted();
}

/** Whether the first history has a file of this name. Its absence is then a version too, as on an older branch. */
export function isKnownName(survey: Survey, path: string): boolean {
  const { workspace } = survey.protection.places;
  return isWithin(path, workspace) && inHistory(survey, [path.slice(workspace.length + 1)]).length > 0;
}

/** Shortest first. */
function namesFrom(survey: Survey, path: string, folder: string): string[] {
  const names: string[] = [];
  for (let top = isWithin(path, folder) ? folder : parentOf(path); top !== '/'; top = parentOf(top)) {
    names.push(path.slice(top.length + 1));
    if (top === survey.protection.places.workspace) break;
  }
  return names;
}

function nameInWorkTree({ protection: { places } }: Survey, path: string): string[] {
  const top = [places.workspace, ...(places.otherWorktrees ?? []).toReversed()].find((each) => isWithin(path, each));
  return top ? [path.slice(top.length + 1)] : [];
}

/** What a nested repository's settings name counts in its own work trees. */
function namesInRepositories(survey: Survey, path: string): string[] {
  return survey
    .namedAt(path)
    .flatMap(({ folder, repository }) =>
      repository && isWithin(path, folder) ? repository + path.slice(folder.length) : [],
    );
}

/** No command can have put an unknown version at any of these. */
function protectedFiles({ found, named, protection }: Survey): string[] {
  const frozen = protection.paths('frozen');
  const isProtected = (path: string): boolean =>
    protection.inventory?.kindOf(path) !== undefined ||
    frozen.matches(path, () => true) ||
    (protection.inventory?.mayLeadToListed(path) === true && tryLstat(path)?.isSymbolicLink() === true);
  const isOwn = (path: string): boolean => !/\/(?:\.git|node_modules)\//.test(path);
  const paths = [...found.filter((path) => isOwn(path) && isProtected(path)), ...named.map(({ path }) => path)];
  const files = [...new Set(paths)].filter(isOwn).slice(0, MOST_OBSERVED);
  const tops = files.filter((path) => named.some((each) => each.path === path));
  return [...files, ...tops.flatMap(filesBeneath)].slice(0, MOST_OBSERVED);
}

/** None if the repository lies in another workspace, whose commands may have written its history. */
function firstTips({ protection: { places } }: Survey): string[] {
  const commonDir = ownCommonDir(places.workspace);
  for (let above = parentOf(parentOf(commonDir)); above !== '/'; above = parentOf(above))
    if (tryLstat(`${workspaceStateDir({ ...places, workspace: above })}/shadows`)) return [];
  const gitDirs = [commonDir, ...linkedWorktrees(commonDir).map(({ gitDir }) => gitDir)];
  const values = gitDirs.flatMap((gitDir) => [...refsIn(gitDir, ['HEAD', 'refs']).values()]);
  return [...new Set(values.filter((value) => /^(?:[\da-f]{40}|[\da-f]{64})$/.test(value)))];
}

function inHistory(survey: Survey, names: string[]): string[] {
  const { workspace } = survey.protection.places;
  const file = tableOf(survey.protection.places);
  const [table, news] = [readTable<string[]>(file), new Map<string, string[]>()];
  const [tips = [], missing] = [table[TIPS], names.filter((name) => !table[name])];
  if (tips.length > 0 && missing.length > 0) {
    const commonDir = ownCommonDir(workspace);
    const edges = readText(`${commonDir}/shallow`)?.match(/^[\da-f]+$/gm) ?? [];
    const writable = survey.trees.shown.flatMap((tree) => (tree.writable ? tree.path : []));
    const bubblewrap = findBubblewrap(process.env, [workspace, ...writable]);
    const found = versionsIn({ objects: trace(`${commonDir}/objects`).real, tips, edges }, missing, bubblewrap);
    for (const [name, entries] of found ?? []) news.set(name, entries.map(versionOf));
    save(file, news);
  }
  return names.flatMap((name) => news.get(name) ?? table[name] ?? []);
}
