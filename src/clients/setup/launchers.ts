// The scripts that clients start. They name Node and this package by full path, so no PATH has a say.
import { join } from 'node:path';
import { Failure } from '../../base/failure.js';
import { nativeDirectory } from '../../base/native.js';
import { packageRoot } from '../../base/package.js';
import { findHostProgram, systemProfiles } from '../../base/programs.js';
import { shellLine, shellWord } from '../../base/quote.js';
import { type Environment, stateDirOf } from '../../boundary/places.js';
import { findBash } from '../../sandbox/requirements.js';
import { type Client, TRAITS } from '../client.js';
import { HOOK_DEADLINE_SECONDS, type RouteFiles } from '../route.js';

export const NOTICE = 'Written by `agint-guard setup`, and removed by its --undo.';

export function bundlePath(name: string): string {
  return join(packageRoot, 'dist/bundle', `${name}.cjs`);
}

function script(...lines: string[]): string {
  return ['#!/bin/sh', `# ${NOTICE}`, ...lines, ''].join('\n');
}

// A project's .env can reach a client's environment, and must not get to load code into the guard.
// The native client asks the daemon, which it finds by the state directory, or else becomes Node.
function nodeScript(program: string, args: string[], env: Environment): string {
  const client = shellWord(join(nativeDirectory, 'agint-client'));
  const command = `${shellLine([process.execPath, ...args])} "$@"`;
  return script(
    'unset NODE_OPTIONS NODE_PATH',
    `export AGINT_STATE_DIR=${shellWord(stateDirOf(env))}`,
    `[ -x ${client} ] && [ -s ${client} ] && exec ${client} ${program} ${command}`,
    `exec ${command}`,
  );
}

export function shellLauncher({ directory }: RouteFiles, env: Environment): string {
  return nodeScript('client-shell', [bundlePath('client-shell'), directory], env);
}

export function hookLauncher(client: Client, { directory }: RouteFiles, env: Environment): string {
  return nodeScript('agint-guard', [join(packageRoot, 'bin/agint-guard'), 'hook', client, '--route', directory], env);
}

/**
 * Clients run the tool if a hook hangs, or fails with any status but 2, or says nothing on stderr.
 * A trap that a start-up file has set could print after the answer, or change the status.
 */
export function hookCommand({ hook }: RouteFiles): string {
  const timeout = findHostProgram('timeout', systemProfiles().join(':'), []);
  if (!timeout) throw new Failure("timeout is not installed in the system's directories", 'install coreutils');
  const bounded = shellLine([timeout, '-s', 'KILL', String(HOOK_DEADLINE_SECONDS), hook]);
  return `trap - EXIT; ${bounded} || { echo "Blocked by agint-guard (hook status $?)." >&2; exit 2; }`;
}

/** A `bash` for a client that finds it on PATH. */
export function pathShim(client: Client, files: RouteFiles): string {
  const { project, marker } = TRAITS[client];
  return script(
    "# The client runs hooks through this bash too. They are the operator's, and their environment tells them apart.",
    `if [ -n "$${project}" ] && [ -z "$${marker}" ]; then exec ${shellWord(findBash())} "$@"; fi`,
    `exec ${shellWord(files.shell)} "$@"`,
  );
}
