import { delimiter, join, resolve } from 'node:path';
import { packageRoot } from '../base/package.js';
import { isExecutable } from '../base/programs.js';
import { type Environment, realPath } from '../boundary/places.js';
import type { Client } from './client.js';
import type { Judged } from './hook-answers.js';

export function bashOnPath(env: Environment): string | undefined {
  return (env.PATH ?? '')
    .split(delimiter)
    .map((directory) => resolve(directory, 'bash'))
    .find(isExecutable);
}

/** Whether the client's own shell is ours. Our plugins say which shell that is. */
export function isRouted({ client, guard: { env }, call: { message }, files }: Judged): boolean {
  const ours = [join(packageRoot, 'bin/agint-bash'), ...(files ? [files.shell, files.shim] : [])].map(realPath);
  const shells: Record<Client, () => unknown> = {
    'claude-code': () => env.CLAUDE_CODE_SHELL || env.SHELL,
    gemini: () => bashOnPath(env),
    qwen: () => bashOnPath(env),
    codex: () => undefined,
    copilot: () => undefined,
    dsh: () => message.shell,
    opencode: () => message.shell,
    pi: () => message.shell,
  };
  const shell = shells[client]();
  return typeof shell === 'string' && isExecutable(shell) && ours.includes(realPath(shell));
}
