import { join } from 'node:path';
import { Failure } from '../../base/failure.js';
import { type Environment, hostHomeOf, realPath } from '../../boundary/places.js';

export const CLIENTS = ['dsh', 'claude-code', 'codex', 'gemini', 'opencode'] as const;
export type Client = (typeof CLIENTS)[number];

interface Traits {
  /** The variable that it sets for every command. */
  marker: string;
  /** The variable that names the conversation, if it sets one. */
  conversation?: string;
  /** Its shell tool, and that tool's argument for the directory. */
  shellTool: string;
  directoryArgument?: string;
}

export const TRAITS: Record<Client, Traits> = {
  dsh: { marker: 'DSH_SHELL', conversation: 'DSH_SESSION_ID', shellTool: 'bash', directoryArgument: 'workdir' },
  'claude-code': { marker: 'CLAUDECODE', conversation: 'CLAUDE_CODE_SESSION_ID', shellTool: 'Bash' },
  codex: { marker: 'CODEX_THREAD_ID', conversation: 'CODEX_THREAD_ID', shellTool: 'Bash' },
  gemini: { marker: 'GEMINI_CLI', shellTool: 'run_shell_command', directoryArgument: 'dir_path' },
  // Our plugin sets this conversation variable.
  opencode: { marker: 'OPENCODE', conversation: 'AGINT_CONVERSATION', shellTool: 'bash', directoryArgument: 'workdir' },
};

// Each is spelt as the client spells it, since preambles and Codex's trust entries are compared as text.
export function claudeDirectory(env: Environment): string {
  return env.CLAUDE_CONFIG_DIR || join(env.HOME || hostHomeOf(env), '.claude');
}

export function codexDirectory(env: Environment): string {
  return env.CODEX_HOME ? realPath(env.CODEX_HOME) : join(env.HOME || hostHomeOf(env), '.codex');
}

export function geminiDirectory(env: Environment): string {
  return join(env.GEMINI_CLI_HOME || hostHomeOf(env), '.gemini');
}

export function clientNamed(name: string): Client {
  const client = CLIENTS.find((known) => known === name);
  if (!client) throw new Failure(`there is no client named "${name}"`, `name one of: ${CLIENTS.join(', ')}`);
  return client;
}

/** Who started this shell. The environment says so, never the command, which the model writes. */
export function callingClient(env: Environment): string | null {
  return env.AGINT_CLIENT || (CLIENTS.find((client) => env[TRAITS[client].marker]) ?? null);
}
