// `setup` and its undo. Every change is worked out before the first is made, so a malformed file changes nothing.

import { chmodSync, existsSync, lstatSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { Failure } from '../../base/failure.js';
import { sha256 } from '../../base/hash.js';
import { isWithin } from '../../base/paths.js';
import { isExecutable } from '../../base/programs.js';
import { type Environment, findPlaces, realPath, requireUsableWorkspace } from '../../boundary/places.js';
import { CLIENTS, type Client, TRAITS } from '../client.js';
import { type Route, type RouteFiles, readRoute, routeDirectory, routeFiles } from '../route.js';
import { type Recipe, recipeFor } from './recipes.js';
import { addChanges, readSettings, removeChanges, withPlainText, writeSettings } from './settings-file.js';

export interface SetupOptions {
  workspace?: string;
  /** Left out, these stay as they were. A new route has sessions, and covers one project. */
  session?: boolean;
  allProjects?: boolean;
}

export interface FileChange {
  path: string;
  purpose: string;
  /** Null stands for no file. */
  before: string | null;
  after: string | null;
  executable?: boolean | undefined;
}

export interface Plan {
  changes: FileChange[];
  apply(): void;
}

export interface SetupPlan extends Plan {
  route: Route;
  workspace: string;
}

interface UndoRecord {
  version: 1;
  /** Each file's text before it was set up, and the hash of what was written. */
  files: Record<string, { original: string | null; written: string }>;
  /** The directories that `setup` made. */
  directories: string[];
}

const PINNED_PATHS = ['AGINT_BOUNDARY', 'AGINT_HOME', 'XDG_CONFIG_HOME'];
const CLIENT_DIRECTORIES = CLIENTS.flatMap((client) => /[A-Z]+_\w+/.exec(TRAITS[client].folder.join()) ?? []);

export function planSetup(client: Client, options: SetupOptions, given: Environment, cwd: string): SetupPlan {
  if (process.platform !== 'linux') {
    throw new Failure(
      'commands can run only on Linux, so a route would refuse them all',
      `to judge and log calls without a sandbox, make \`agint-guard hook ${client}\` the client's pre-tool hook`,
    );
  }
  const files = routeFiles(routeDirectory(client, given));
  const earlier = existsSync(files.route) ? readRoute(files.directory) : undefined;
  const env = { ...earlier?.env, ...given, AGINT_WORKSPACE: options.workspace ?? given.AGINT_WORKSPACE };
  const places = findPlaces(env, cwd);
  const allProjects = options.allProjects ?? earlier?.allProjects ?? false;
  const pins = !allProjects || options.workspace !== undefined;
  if (pins) requireUsableWorkspace(places);
  const recipe = recipeFor(client, files, env);
  const known = earlier?.workspaces ?? [];
  const route: Route = {
    version: 1,
    client,
    workspaces: !pins || known.includes(places.workspace) ? known : [places.workspace, ...known],
    ...(allProjects && { allProjects }),
    session: options.session ?? earlier?.session ?? true,
    env: { ...pinnedVariables(env, cwd), AGINT_STATE_DIR: places.stateDir },
    protect: protectedPaths(recipe, files),
  };

  const record = readUndoRecord(files);
  const changes: FileChange[] = [
    { path: files.route, purpose: 'the pinned workspaces', before: readSettings(files.route), after: asJson(route) },
  ];
  for (const { path, purpose, executable, changes: edits } of recipe.files) {
    const before = readSettings(path);
    const after = addChanges(path, before, edits);
    const isIntact = after === before && (!executable || isExecutable(path));
    if (isIntact && record.files[path]) continue;
    record.files[path] = { original: undone(path, before, recipe, record), written: sha256(after) };
    changes.push({ path, purpose, before, after, executable });
  }
  record.directories = [...new Set([...record.directories, ...changes.flatMap(({ path }) => missingParents(path))])];

  const needed = changes.filter(({ before, after, executable }) => before !== after || executable);
  return {
    route,
    workspace: places.workspace,
    changes: needed,
    apply(): void {
      writeSettings(files.undo, asJson(record));
      needed.forEach(applyChange);
    },
  };
}

export function planUndo(client: Client, env: Environment): Plan {
  const files = routeFiles(routeDirectory(client, env));
  const pinned = existsSync(files.route) ? readRoute(files.directory).env : {};
  const recipe = recipeFor(client, files, { ...env, ...pinned });
  const record = readUndoRecord(files);
  // The launchers go last, so that no setting ever names one that is gone.
  const changes = [...new Set([...recipe.files.map(({ path }) => path), ...Object.keys(record.files)])]
    .reverse()
    .map((path): FileChange => {
      const before = readSettings(path);
      const purpose = recipe.files.find((file) => file.path === path)?.purpose ?? 'an earlier setup';
      return { path, purpose, before, after: undone(path, before, recipe, record) };
    })
    .filter(({ before, after }) => before !== after);
  return {
    changes,
    apply(): void {
      changes.forEach(applyChange);
      for (const path of [files.route, files.undo]) rmSync(path, { force: true });
      const ours = [files.directory, dirname(files.directory), dirname(dirname(files.directory))];
      for (const directory of [...record.directories, ...ours].sort().reverse()) {
        if (lstatSync(directory, { throwIfNoEntry: false })?.isDirectory() && readdirSync(directory).length === 0) {
          rmdirSync(directory);
        }
      }
    },
  };
}

/** The file without us: byte for byte as it was, unless someone has changed it since. */
function undone(path: string, text: string | null, recipe: Recipe, record: UndoRecord): string | null {
  const kept = record.files[path];
  if (text === null) return null;
  if (kept?.written === sha256(text)) return kept.original;
  const changes = recipe.files.find((file) => file.path === path)?.changes ?? [];
  const rest = removeChanges(path, text, kept ? kept.original : text, changes);
  return rest === '' && text !== '' && !kept?.original ? null : rest;
}

function applyChange({ path, after, executable }: FileChange): void {
  // Through a symlink, the file that we made is its target.
  if (after === null) rmSync(realPath(path));
  else writeSettings(path, after);
  if (executable) chmodSync(path, 0o700);
}

function pinnedVariables(env: Environment, cwd: string): Record<string, string> {
  const paths = [...PINNED_PATHS, ...CLIENT_DIRECTORIES].flatMap((name) => {
    const path = env[name];
    return path ? [[name, resolve(cwd, path)]] : [];
  });
  return { ...Object.fromEntries(paths), ...(env.AGINT_PROFILE && { AGINT_PROFILE: env.AGINT_PROFILE }) };
}

// Settings are often symlinks into a repository of dotfiles, which may be the workspace.
function protectedPaths(recipe: Recipe, { directory }: RouteFiles): string[] {
  const settings = recipe.files.map(({ path }) => path).filter((path) => !isWithin(path, directory));
  const paths = [dirname(directory), ...settings, ...recipe.protect];
  return [...new Set(paths.flatMap((path) => [path, realPath(path)]))];
}

function missingParents(path: string): string[] {
  const parent = dirname(path);
  return existsSync(parent) ? [] : [parent, ...missingParents(parent)];
}

function readUndoRecord({ undo }: RouteFiles): UndoRecord {
  const text = readSettings(undo);
  return text === null ? { version: 1, files: {}, directories: [] } : withPlainText(undo, text, JSON.parse);
}

function asJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}
