// What `setup` pinned for one client. It lives with that client's launchers, in a directory that no command can write.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Failure, messageOf } from '../../base/failure.js';
import { isWithin } from '../../base/paths.js';
import { configHomeOf, type Environment, realPath } from '../../boundary/places.js';
import type { Client } from './client.js';

export interface Route {
  version: 1;
  client: Client;
  /** The projects that `setup` was run for, the latest first. */
  workspaces: [string, ...string[]];
  /** Whether each conversation gets a lasting sandbox. */
  session: boolean;
  /** Variables as they were at `setup`, so that hook and shell agree whatever the client passes on. */
  env: Record<string, string>;
  /** The settings that make the route, which commands and tools may not change. */
  protect: string[];
}

export interface RouteFiles {
  directory: string;
  route: string;
  undo: string;
  /** Claude Code takes a shell only if its path contains "bash". */
  shell: string;
  hook: string;
  /** For a client that looks bash up on PATH. */
  shim: string;
}

export function routeDirectory(client: Client, env: Environment): string {
  return realPath(join(configHomeOf(env), 'agint/clients', client));
}

export function routeFiles(directory: string): RouteFiles {
  return {
    directory,
    route: join(directory, 'route.json'),
    undo: join(directory, 'undo.json'),
    shell: join(directory, 'agint-bash'),
    hook: join(directory, 'agint-hook'),
    shim: join(directory, 'bin/bash'),
  };
}

export function readRoute(directory: string): Route {
  const file = routeFiles(directory).route;
  try {
    const route = JSON.parse(readFileSync(file, 'utf8')) as Route;
    if (route.version !== 1 || !route.workspaces[0]) throw new Error('it is not a route of version 1');
    return route;
  } catch (error) {
    throw new Failure(`cannot read ${file}: ${messageOf(error)}`, 'remove it and run `agint-guard setup` again');
  }
}

/** The innermost pinned workspace that holds the directory, else the latest. A directory never makes a new one. */
export function workspaceFor({ workspaces }: Route, directory: string): string {
  const here = realPath(directory);
  const holding = workspaces.filter((workspace) => isWithin(here, workspace));
  return holding.sort((one, other) => other.length - one.length)[0] ?? workspaces[0];
}

/** The variables that put the route in force in a directory. */
export function routeEnvironment(route: Route, directory: string): Record<string, string> {
  return {
    ...route.env,
    AGINT_CLIENT: route.client,
    AGINT_WORKSPACE: workspaceFor(route, directory),
    AGINT_PROTECT: route.protect.join('\n'),
  };
}
