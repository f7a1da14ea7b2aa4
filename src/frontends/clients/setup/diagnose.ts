// Clients fall back to plain bash and skip broken hooks without a word, so each route is checked and then tried.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { type Failure, messageOf } from '../../../base/failure.js';
import type { Finding } from '../../../base/finding.js';
import { isExecutable } from '../../../base/programs.js';
import { shellWord } from '../../../base/quote.js';
import { type Environment, findPlaces, realPath } from '../../../boundary/places.js';
import { CLIENTS, type Client, TRAITS } from '../client.js';
import { ownSandboxSetting } from '../client-data.js';
import { bashOnPath } from '../programs.js';
import { type Route, type RouteFiles, readRoute, routeDirectory, routeFiles, workspaceFor } from '../route.js';
import { type Recipe, recipeFor } from './recipes.js';
import { addChanges, readSettings, withPlainText } from './settings-file.js';
import { jsonAt, valueAt } from './settings-text.js';

type Problem = Omit<Finding, 'name'>;

/** Findings for each client that has been set up. */
export function diagnoseClients(env: Environment, cwd: string): Finding[] {
  return CLIENTS.filter((client) => existsSync(routeFiles(routeDirectory(client, env)).undo)).flatMap((client) =>
    diagnoseClient(client, env, cwd),
  );
}

export function diagnoseClient(client: Client, given: Environment, cwd: string): Finding[] {
  const files = routeFiles(routeDirectory(client, given));
  try {
    const route = readRoute(files.directory);
    const env = { ...given, ...route.env };
    const recipe = recipeFor(client, files, env);
    const lost = lostSettings(recipe, client);
    const problems = [
      ...(lost.length > 0
        ? lost
        : [
            ...failedLaunchers(files, client),
            ...switchedOff(recipe, workspaceFor(route, cwd, env) ?? route.workspaces[0] ?? cwd),
          ]),
      ...ownSandbox(client, env, cwd),
      ...warnings(route, files, env, cwd),
    ];
    // Copilot CLI checks the paths in a command, and a rewritten one names our launcher.
    const leave = client === 'copilot' ? `; allow it ${files.directory} when it asks, or with --add-dir` : '';
    const ok: Problem = { status: 'ok', detail: `shell and tools are routed in ${coverage(route)}${leave}` };
    return (problems.length > 0 ? problems : [ok]).map((problem) => ({ name: client, ...problem }));
  } catch (error) {
    return [{ name: client, status: 'fail', detail: messageOf(error), fix: (error as Failure).fix }];
  }
}

function failure(detail: string, client: Client): Problem {
  return { status: 'fail', detail, fix: `run: agint-guard setup ${client}` };
}

export function coverage({ allProjects, workspaces }: Route): string {
  return allProjects ? 'every project' : workspaces.join(', ');
}

function ownSandbox(client: Client, env: Environment, cwd: string): Problem[] {
  const setting = ownSandboxSetting(client, env, cwd);
  const detail = 'its own sandbox is on, and ours cannot start inside it, so every command would fail';
  return setting ? [{ status: 'fail', detail, fix: `turn off ${setting}` }] : [];
}

function lostSettings({ files }: Recipe, client: Client): Problem[] {
  return files.flatMap(({ path, purpose, changes, executable }) => {
    const text = readSettings(path);
    // A launcher may name another Node than ours and still work, so it is tried and not compared.
    const needed = changes.filter(({ isOptional }) => !isOptional);
    const isThere = executable ? isExecutable(path) : addChanges(path, text, needed) === text;
    return isThere ? [] : [failure(`${path} no longer has ${purpose}`, client)];
  });
}

// Neither trial runs a command or writes to the log.
function failedLaunchers({ shell, hook }: RouteFiles, client: Client): Problem[] {
  const trials = [
    [shell, '--version', /^agint-bash /],
    [hook, '--help', /agint-guard hook/],
  ] as const;
  return trials.flatMap(([launcher, option, expected]) => {
    const { stdout, stderr, error } = spawnSync(launcher, [option], { encoding: 'utf8', input: '' });
    const cause = error?.message ?? stderr.trim().split('\n')[0];
    return expected.test(stdout ?? '') ? [] : [failure(`${launcher} does not start: ${cause}`, client)];
  });
}

function switchedOff({ switches = [] }: Recipe, workspace: string): Problem[] {
  return switches.flatMap(({ file, key, isOff }) => {
    const path = resolve(workspace, file);
    const value = withPlainText(path, readSettings(path), (text) =>
      path.endsWith('.toml') ? valueAt(parseToml(text), key) : jsonAt(text, key),
    );
    if (value === undefined || !isOff(value)) return [];
    return [{ status: 'fail', detail: `${key.join('.')} in ${path} turns the route off`, fix: 'remove that setting' }];
  });
}

function warnings(route: Route, { shim }: RouteFiles, env: Environment, cwd: string): Problem[] {
  const { client } = route;
  const { usesPath, ignoresRewrites } = TRAITS[client];
  const here = findPlaces(env, cwd).workspace;
  const problems: Problem[] = [];
  if (!workspaceFor(route, here, env)) {
    const detail = `${here} is not one of its workspaces, so every tool is refused there`;
    problems.push({ status: 'warn', detail, fix: `run: agint-guard setup ${client} --all-projects` });
  }
  if (usesPath && realPath(bashOnPath(env) ?? '/') !== shim) {
    problems.push({
      status: 'warn',
      detail: ignoresRewrites
        ? 'with this PATH every command is refused'
        : 'with this PATH the hook must rewrite each command, or refuse it if Gemini has rules of its own for commands',
      fix: `start it as: PATH=${shellWord(dirname(shim))}:"$PATH" ${client}`,
    });
  }
  return problems;
}
