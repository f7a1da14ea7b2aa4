// What a client's shell launcher does before it becomes agint-bash.
import { accessSync, constants, existsSync } from 'node:fs';
import { delimiter, dirname } from 'node:path';
import { unless, unlessMissing } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { sha256 } from '../base/hash.js';
import { isWithin } from '../base/paths.js';
import { type Environment, stateDirOf } from '../boundary/places.js';
import { type Client, TRAITS } from './client.js';
import { ownSandboxSetting, requireNoPlantedVariable } from './client-data.js';
import { clientProcess } from './client-process.js';
import { type Conversation, conversationId, readConversation } from './conversation.js';
import { confinedByDsh } from './dsh-runner.js';
import { pinnedWorkspace, type Route, readRoute, routeEnvironment, routeFiles, workspaceFor } from './route.js';

/** The launcher's own options, which precede bash's. Only a hook's rewrite gives them. */
export const LAUNCH_OPTIONS = {
  /** Does nothing here: Codex has a rule to ask before a command that starts so. */
  confirm: '--confirm',
  readOnly: '--read-only',
  conversation: '--conversation=',
  /** The arguments are those that dsh gives to bubblewrap. */
  dshRunner: '--dsh-runner',
} as const;

export interface Launch {
  args: string[];
  env: Record<string, string>;
}

/** The process that was started as the launcher. */
export interface Launcher {
  env: Environment;
  cwd: string;
  /** The id of the process that started it. */
  parent: number;
}

export function planLaunch(routeDirectory: string, given: string[], launcher: Launcher): Launch {
  const route = readRoute(routeDirectory);
  const { client } = route;
  const env = { ...launcher.env, ...route.env };
  const { args, readOnly, ...options }: Options =
    given[0] === LAUNCH_OPTIONS.dshRunner ? confinedByDsh(given) : fromOptions(given);
  const id = conversationId(client, options.conversation ?? env[TRAITS[client].conversation ?? ''], launcher.parent);
  const conversation = readConversation(client, id, env);
  const workspace = workspaceOf(route, conversation, { ...launcher, env });
  requireNoOwnSandbox(client, env, conversation?.start ?? workspace);
  requireNoPlantedVariable(route, env, conversation?.start ?? launcher.cwd);
  const shimDirectory = dirname(routeFiles(routeDirectory).shim);
  const path = env.PATH?.split(delimiter).filter((entry) => entry !== shimDirectory);
  const paths = Object.entries(conversation?.paths ?? {}).map(([use, all]) => [use, all.filter(existsSync)]);
  return {
    args,
    env: {
      ...routeEnvironment(route, workspace),
      AGINT_CLIENT_PATHS: conversation?.paths ? JSON.stringify(Object.fromEntries(paths)) : '',
      ...(path && { PATH: path.join(delimiter) }),
      ...(readOnly && { AGINT_READ_ONLY: '1' }),
      ...(route.session && { AGINT_SESSION: `${client}-${sha256(`${workspace}\n${id}`).slice(0, 12)}` }),
      ...(options.isEvaluation && { AGINT_PROFILE: 'eval', AGINT_SESSION: '' }),
    },
  };
}

/** The launcher's own directory may be the model's choice, so it never makes a workspace. */
function workspaceOf(route: Route, conversation: Conversation | undefined, { env, cwd, parent }: Launcher): string {
  const pinned = pinnedWorkspace(route, cwd);
  if (conversation) return pinned && isWithin(pinned, conversation.workspace) ? pinned : conversation.workspace;
  // No hook has run yet: this is a probe of the client's, or the person's own command.
  if (pinned && !route.allProjects) return pinned;
  const { project = '', directoryArgument } = TRAITS[route.client];
  const start = env[project] || (directoryArgument || route.client === 'codex' ? clientProcess(parent).cwd() : cwd);
  const workspace = (start && workspaceFor(route, start, env)) || pinned || (!route.allProjects && route.workspaces[0]);
  if (workspace) return workspace;
  const problem = `the hook of ${route.client} has not said where it was started`;
  throw new Failure(problem, 'the operator runs `agint-guard doctor`, which says whether hooks are off');
}

/** In a sandbox of the client's the log cannot be written, and the log's own message would blame the disk. */
function requireNoOwnSandbox(client: Client, env: Environment, start: string): void {
  const isWritable = unless(['EROFS', 'EACCES'], () => {
    unlessMissing(() => accessSync(stateDirOf(env), constants.W_OK));
    return true;
  });
  const setting = isWritable ? undefined : ownSandboxSetting(client, env, start);
  if (!setting) return;
  throw new Failure(
    `the sandbox of ${client} is on, and ours cannot start inside it`,
    `the person turns off ${setting}`,
  );
}

interface Options {
  args: string[];
  readOnly: boolean;
  conversation?: string;
  isEvaluation?: boolean;
}

function fromOptions(given: string[]): Options {
  const options: Options = { args: [...given], readOnly: false };
  for (const word of given) {
    if (word === LAUNCH_OPTIONS.readOnly) options.readOnly = true;
    else if (word.startsWith(LAUNCH_OPTIONS.conversation)) {
      options.conversation = word.slice(LAUNCH_OPTIONS.conversation.length);
    } else if (word !== LAUNCH_OPTIONS.confirm) break;
    options.args.shift();
  }
  return options;
}
