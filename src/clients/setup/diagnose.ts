// Clients fall back to plain bash and skip broken hooks without a word, so each route is checked and then tried.

import { type SpawnSyncReturns, spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { EXIT_USAGE } from '../../base/exit-status.js';
import { type Failure, messageOf } from '../../base/failure.js';
import type { Finding } from '../../base/finding.js';
import { isExecutable } from '../../base/programs.js';
import { shellWord } from '../../base/quote.js';
import { type Environment, findPlaces, realPath } from '../../boundary/places.js';
import { CLIENTS, type Client, TRAITS } from '../client.js';
import { ownSandboxSetting } from '../client-data.js';
import { TRIAL_EVENT } from '../hook.js';
import { formatAnswer } from '../hook-messages.js';
import { SILENCE_ADVICE } from '../hook-shell.js';
import {
  HOOK_DEADLINE_SECONDS,
  isHookCommand,
  type Route,
  type RouteFiles,
  readRoute,
  routeDirectory,
  routeFiles,
  workspaceFor,
} from '../route.js';
import { bashOnPath } from '../shell-lookup.js';
import { hookCommand } from './launchers.js';
import { type Recipe, recipeFor } from './recipes.js';
import { addChanges, readSettings, withPlainText } from './settings-file.js';
import { jsonAt, valueAt } from './settings-text.js';

const TRIAL_MS = (HOOK_DEADLINE_SECONDS + 5) * 1000;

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
            ...failedTrials(recipe, files, client, env),
            ...switchedOff(recipe, files, workspaceFor(route, cwd, env) ?? route.workspaces[0] ?? cwd),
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
    const isThere = executable ? isExecutable(path) : addChanges(path, text, changes) === text;
    return isThere ? [] : [failure(`${path} lacks ${purpose}, or has an earlier release's`, client)];
  });
}

// Neither trial runs a command or writes to the log.
function failedTrials({ hookShell }: Recipe, files: RouteFiles, client: Client, env: Environment): Problem[] {
  const run = (program: string, args: string[], input: string, more = {}): SpawnSyncReturns<string> =>
    spawnSync(program, args, { encoding: 'utf8', input, env: { ...env, ...more }, timeout: TRIAL_MS });
  const broken = (launcher: string, { error, stderr }: SpawnSyncReturns<string>): Problem[] => [
    failure(`${launcher} does not start: ${error?.message ?? stderr.trim().split('\n')[0]}`, client),
  ];
  const shell = run(files.shell, ['--version'], '');
  if (!shell.stdout?.startsWith('agint-bash ')) return broken(files.shell, shell);

  const trial = JSON.stringify({ hook_event_name: TRIAL_EVENT, tool_name: 'trial', tool_input: {} });
  // Its input comes through a pipe, since bash takes Node's socket for a remote login.
  const hook = hookShell
    ? run('/bin/sh', ['-c', 'cat | "$@"', 'sh', hookShell.program, '-c', hookCommand(files)], trial, hookShell.env)
    : run(files.hook, [], trial);
  if (hook.status !== EXIT_USAGE || !hook.stdout.includes(TRIAL_EVENT)) return broken(files.hook, hook);
  const printed = hook.stdout.replace(formatAnswer(client, { action: 'deny', reason: TRIAL_EVENT }), '').trim();
  const detail = `${hookShell?.program} prints "${printed.split('\n')[0]}" at start-up, so every command is refused`;
  return printed ? [{ status: 'fail', detail, fix: SILENCE_ADVICE }] : [];
}

function switchedOff({ switches }: Recipe, route: RouteFiles, workspace: string): Problem[] {
  const isOff = {
    'is-set': Boolean,
    'is-false': (value: unknown) => value === false,
    'another-shell': (value: unknown) => value !== undefined && value !== route.shell,
    'our-hook': (value: unknown) => [value].flat().some((name) => isHookCommand(name, route)),
  };
  return (switches?.files ?? []).flatMap((file) => {
    const path = resolve(workspace, file);
    const parse = (text: string): unknown => (path.endsWith('.toml') ? parseToml(text) : jsonAt(text, []));
    const settings = withPlainText(path, readSettings(path), parse);
    const keys = switches?.keys.filter(({ key, when }) => isOff[when](valueAt(settings, key))) ?? [];
    const details = keys.map(({ key }) => `${key.join('.')} in ${path} turns the route off`);
    return details.map((detail): Problem => ({ status: 'fail', detail, fix: 'remove that setting' }));
  });
}

function warnings(route: Route, { shim }: RouteFiles, env: Environment, cwd: string): Problem[] {
  const { client } = route;
  const { shell, ignoresRewrites } = TRAITS[client];
  const here = findPlaces(env, cwd).workspace;
  const problems: Problem[] = [];
  if (!workspaceFor(route, here, env)) {
    const detail = `${here} is not one of its workspaces, so every tool is refused there`;
    problems.push({ status: 'warn', detail, fix: `run: agint-guard setup ${client} --all-projects` });
  }
  if (shell === 'path' && realPath(bashOnPath(env) ?? '/') !== shim) {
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
