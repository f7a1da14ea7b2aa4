// Judges one tool call of a client. Each call leaves one record: from here, or from the shell that runs it.

import { resolve } from 'node:path';
import { EXIT_USAGE } from '../base/exit-status.js';
import { Failure, messageOf } from '../base/failure.js';
import { isWithin } from '../base/paths.js';
import { type Environment, findPlaces, realPath, stateDirOf } from '../boundary/places.js';
import { type Guard, openGuard } from '../engine/guard.js';
import { failureMessage } from '../engine/messages.js';
import { collectLoans } from '../engine/shared-tmp.js';
import { appendRecord } from '../log/append.js';
import { type Client, TRAITS } from './client.js';
import { clientPaths, requireNoPlantedVariable } from './client-data.js';
import { clientProcess } from './client-process.js';
import { conversationId, noteConversation, readConversation } from './conversation.js';
import { type HookCall, LoggedRefusal, refuse } from './hook-answers.js';
import { answerCommand } from './hook-command.js';
import { type Fields, formatAnswer, type HookAnswer, parseToolCall, type ToolCall } from './hook-messages.js';
import { answerOtherTool } from './hook-tool.js';
import { readRoute, routeEnvironment, routeFiles, workspaceFor } from './route.js';

export interface Hook {
  client: Client;
  /** Where `setup` keeps this client's route, if it was run. */
  routeDirectory?: string | undefined;
  env: Environment;
  cwd: string;
  /** The id of the process that started the hook. */
  parent: number;
}

export interface Reply {
  stdout: string;
  stderr: string;
  status: number;
}

/** The `hook_event_name` by which `doctor` tries a route. It is refused, and not logged. */
export const TRIAL_EVENT = 'AgintDoctor';

/** It never rejects. Status 2 with text on stderr blocks a call in every client, whatever else has been printed. */
export async function answerMessage(hook: Hook, text: string): Promise<Reply> {
  const { client, routeDirectory, env } = hook;
  const reply = (answer: HookAnswer): Reply => {
    const stdout = formatAnswer(client, answer);
    // A script that calls the hook itself keeps status 0 for a denial, unless a start-up file may have printed.
    const blocks = answer.action === 'deny' && (routeDirectory !== undefined || env.BASH_ENV);
    return blocks ? { stdout, stderr: `${answer.reason}\n`, status: EXIT_USAGE } : { stdout, stderr: '', status: 0 };
  };
  let call: ToolCall | undefined;
  try {
    call = parseToolCall(text);
    const isTrial = call.message.hook_event_name === TRIAL_EVENT;
    return reply(isTrial ? { action: 'deny', reason: TRIAL_EVENT } : await answerToolCall(hook, call));
  } catch (error) {
    const stderr = failureMessage(
      'agint-guard',
      error instanceof LoggedRefusal ? error : logFailure(hook, call, error),
    );
    // Copilot CLI shows the model only the JSON.
    if (client === 'copilot') return reply({ action: 'deny', reason: stderr.trimEnd() });
    return { stdout: '', stderr, status: EXIT_USAGE };
  }
}

async function answerToolCall(hook: Hook, call: ToolCall): Promise<HookAnswer> {
  const { shellTools, directoryArgument } = TRAITS[hook.client];
  const input: Fields = Object(call.input);
  // Claude Code's Monitor can watch a WebSocket instead of a command.
  const isShell = shellTools.includes(call.tool) && (input.ws === undefined || input.command !== undefined);
  const chosen = isShell && directoryArgument ? input[directoryArgument] : undefined;
  const cwd = resolve(hook.cwd, call.cwd ?? '.', String(chosen || '.'));

  const { guard, uncoveredStart } = await openFor(hook, call, cwd);
  const files = hook.routeDirectory === undefined ? undefined : routeFiles(hook.routeDirectory);
  const hookCall: HookCall = { client: hook.client, parent: hook.parent, guard, call, files };
  const { command } = input;
  const subject = isShell && typeof command === 'string' ? { command } : { tool: call.tool, input: call.input };
  if (uncoveredStart) {
    const fix = `the operator runs \`agint-guard setup ${hook.client}\` in that project, or once with --all-projects`;
    await refuse(
      hookCall,
      subject,
      `${hook.client} was started in ${uncoveredStart}, which is not one of its workspaces`,
      fix,
    );
  }
  collectLoans(guard.places);
  if (!isShell) return answerOtherTool(hookCall);
  if (typeof command !== 'string') throw new Failure(`the call of ${call.tool} has no command`);
  return answerCommand(hookCall, command);
}

/**
 * The workspace follows from where the person started the client, never from the directory of a call.
 * `stranger` is that place, if the route does not cover it.
 */
async function openFor(hook: Hook, call: ToolCall, cwd: string): Promise<{ guard: Guard; uncoveredStart?: string }> {
  const { client, routeDirectory, cwd: here, parent } = hook;
  const route = routeDirectory === undefined ? undefined : readRoute(routeDirectory);
  const env: Environment = { ...hook.env, ...route?.env, AGINT_CLIENT_PATHS: undefined };
  const isStartedHere = route || (isWithin(realPath(cwd), realPath(here)) && here !== '/');
  const start = realPath(env[TRAITS[client].project ?? ''] || (isStartedHere ? here : cwd));
  if (route) requireNoPlantedVariable(route, env, start);
  const { conversation, transcript } = call;

  const id = conversationId(client, conversation, parent);
  const earlier = route && readConversation(client, id, env);
  const settled = earlier?.start === start ? earlier.workspace : undefined;
  const covered = route && workspaceFor(route, start, env, settled);
  const workspace = covered ?? findPlaces(route ? { ...env, AGINT_WORKSPACE: '' } : env, start).workspace;
  const paths = clientPaths(client, env, {
    start,
    workspace,
    conversation,
    transcript,
    argv: clientProcess(parent).argv(),
  });
  if (covered) noteConversation(client, id, env, { start, workspace, paths });

  const own = route ? routeEnvironment(route, workspace) : { AGINT_WORKSPACE: workspace };
  const guard = await openGuard({ cwd, env: { ...env, ...own, AGINT_CLIENT_PATHS: JSON.stringify(paths) } });
  return route && !covered ? { guard, uncoveredStart: start } : { guard };
}

/** With no boundary or no message there is no decision, so this has a record of its own. Returns what to report. */
function logFailure({ client, routeDirectory, env, cwd }: Hook, call: ToolCall | undefined, error: unknown): unknown {
  // A parser's message quotes the input, which may hold a token.
  const cause = call ? messageOf(error) : 'the hook message cannot be read';
  const entry = { type: 'refusal', client, tool: call?.tool, cwd, error: cause };
  try {
    appendRecord(stateDirOf({ ...env, ...(routeDirectory && readRoute(routeDirectory).env) }), entry);
    return error;
  } catch (failure) {
    if (messageOf(failure) === messageOf(error)) return error;
    return new Failure(`${messageOf(error)} (not logged: ${messageOf(failure)})`, (error as Failure).fix);
  }
}
