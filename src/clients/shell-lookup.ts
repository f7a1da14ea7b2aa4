// Finds out which shell a client would start.
import { delimiter, join, resolve } from 'node:path';
import { packageRoot } from '../base/package.js';
import { isExecutable } from '../base/programs.js';
import { type Environment, realPath } from '../boundary/places.js';
import { TRAITS } from './client.js';
import type { HookCall } from './hook-answers.js';

export function bashOnPath(env: Environment): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((directory) => resolve(directory, 'bash'))
    .find(isExecutable);
}

/** Whether the client's own shell is ours. Our plugins say which shell that is. */
export function isRouted({ client, guard: { env }, call: { message }, files }: HookCall): boolean {
  const ours = [join(packageRoot, 'bin/agint-bash'), ...(files ? [files.shell, files.shim] : [])].map(realPath);
  const { shell: source = [] } = TRAITS[client];
  const named = Array.isArray(source) ? source.map((name) => env[name]).find(Boolean) : message.shell;
  const shell = source === 'path' ? bashOnPath(env) : named;
  return typeof shell === 'string' && isExecutable(shell) && ours.includes(realPath(shell));
}
