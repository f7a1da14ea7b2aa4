import { join } from 'node:path';
import { Failure } from '../base/failure.js';
import { configHomeOf, type Environment, hostHomeOf, realPath } from '../boundary/places.js';

export const CLIENTS = ['dsh', 'claude-code', 'codex', 'gemini', 'opencode', 'pi', 'qwen', 'copilot'] as const;
export type Client = (typeof CLIENTS)[number];

interface Traits {
  /** The variable that it sets for every command. */
  marker: string;
  /** The variable that names the conversation to a command, if it sets one. */
  conversation?: string;
  /** The variable that tells a hook where the client was started. Otherwise that is the hook's own directory. */
  project?: string;
  /** The tools that start its shell, and their argument for the directory. */
  shellTools: string[];
  directoryArgument?: string;
  /** It finds bash on PATH. */
  usesPath?: boolean;
  /** It takes no changed arguments from a hook. */
  ignoresRewrites?: boolean;
  /** Its own folder, spelt as it spells it: preambles and Codex's trust entries are compared as text. */
  directory(env: Environment): string;
}

const homeOf = (env: Environment): string => env.HOME || hostHomeOf(env);

export const TRAITS: Record<Client, Traits> = {
  dsh: {
    marker: 'DSH_SHELL',
    conversation: 'DSH_SESSION_ID',
    shellTools: ['bash'],
    directoryArgument: 'workdir',
    ignoresRewrites: true,
    directory: (env) => realPath(env.DSH_HOME || join(hostHomeOf(env), '.dsh')),
  },
  'claude-code': {
    marker: 'CLAUDECODE',
    conversation: 'CLAUDE_CODE_SESSION_ID',
    project: 'CLAUDE_PROJECT_DIR',
    shellTools: ['Bash', 'Monitor'],
    directory: (env) => env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude'),
  },
  codex: {
    marker: 'CODEX_THREAD_ID',
    conversation: 'CODEX_THREAD_ID',
    shellTools: ['Bash'],
    directory: (env) => (env.CODEX_HOME ? realPath(env.CODEX_HOME) : join(homeOf(env), '.codex')),
  },
  gemini: {
    marker: 'GEMINI_CLI',
    project: 'GEMINI_PROJECT_DIR',
    shellTools: ['run_shell_command'],
    directoryArgument: 'dir_path',
    usesPath: true,
    directory: (env) => join(env.GEMINI_CLI_HOME || hostHomeOf(env), '.gemini'),
  },
  opencode: {
    marker: 'OPENCODE',
    conversation: 'AGINT_CONVERSATION', // our plugin sets it
    shellTools: ['bash'],
    directoryArgument: 'workdir',
    directory: (env) => join(configHomeOf(env), 'opencode'),
  },
  pi: {
    marker: 'PI_SESSION_ID',
    conversation: 'PI_SESSION_ID',
    shellTools: ['bash'],
    directory: (env) => env.PI_CODING_AGENT_DIR || join(homeOf(env), '.pi/agent'),
  },
  qwen: {
    marker: 'QWEN_CODE',
    conversation: 'QWEN_CODE_SESSION_ID',
    project: 'QWEN_PROJECT_DIR',
    shellTools: ['run_shell_command', 'monitor'],
    directoryArgument: 'directory',
    usesPath: true,
    ignoresRewrites: true,
    directory: (env) => env.QWEN_HOME || join(homeOf(env), '.qwen'),
  },
  copilot: {
    marker: 'COPILOT_CLI',
    conversation: 'COPILOT_AGENT_SESSION_ID',
    project: 'COPILOT_PROJECT_DIR',
    shellTools: ['bash'],
    directory: (env) => env.COPILOT_HOME || join(homeOf(env), '.copilot'),
  },
};

export function clientDirectory(client: Client, env: Environment): string {
  return TRAITS[client].directory(env);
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
