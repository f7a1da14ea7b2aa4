// Judges one tool call of a client. Each call leaves one record: from here, or from the shell that runs it.

import { resolve } from 'node:path';
import { Failure, messageOf } from '../base/errors.js';
import { EXIT_USAGE } from '../base/exit-status.js';
import { isWithin } from '../base/paths.js';
import { type Environment, findPlaces, realPath, stateDirOf } from '../boundary/places.js';
import { check } from '../engine/check.js';
import { openGuard } from '../engine/guard.js';
import { judge } from '../engine/judge.js';
import { failureMessage } from '../engine/messages.js';
import { copyInToolFiles } from '../engine/shared-tmp.js';
import { appendRecord } from '../log/append.js';
import { ROUTE_RULE } from '../policy/verdict.js';
import { type Client, TRAITS } from './client.js';
import { clientPaths, clientProcess, conversationId, readConversation, saveConversation } from './conversation.js';
import { answerCommand } from './hook-command.js';
import { type Fields, formatAnswer, type HookAnswer, type HookToolCall, parseToolCall } from './hook-messages.js';
import { answerTool, type HookCall, RouteRefusal } from './hook-tool.js';
import { readRoute, requireNoPlantedVariable, routeEnvironment, routeFiles, workspaceFor } from './route.js';

interface Hook {
  client: Client;
  /** Where `setup` keeps this client's route, if it was run. */
  routeDirectory?: string | undefined;
  env: Environment;
  cwd: string;
  /** The id of the process that started the hook. */
  parent: number;
}

/** The `hook_event_name` by which `doctor` tries a route. It is refused, and not logged. */
export const TRIAL_EVENT = 'AgintDoctor';

/** It never rejects. Status 2 with text on stderr blocks a call in every client, whatever else has been printed. */
export async function answerMessage(
  hook: Hook,
  text: string,
): Promise<{ stdout: string; stderr: string; status: number }> {
  let call: HookToolCall | undefined;
  let answer: HookAnswer = { action: 'deny', reason: TRIAL_EVENT };
  try {
    call = parseToolCall(text);
    if (call.message.hook_event_name !== TRIAL_EVENT) answer = await answerCall(hook, call);
  } catch (error) {
    const stderr = failureMessage('agint-guard', logFailure(hook, call, error));
    // Copilot CLI shows the model only the JSON.
    if (hook.client !== 'copilot') return { stdout: '', stderr, status: EXIT_USAGE };
    answer = { action: 'deny', reason: stderr.trimEnd() };
  }
  const stdout = formatAnswer(hook.client, answer);
  // A script that calls the hook itself keeps status 0 for a denial, unless a start-up file may have printed.
  if (answer.action !== 'deny' || !(hook.routeDirectory || hook.env.BASH_ENV)) return { stdout, stderr: '', status: 0 };
  return { stdout, stderr: `${answer.reason}\n`, status: EXIT_USAGE };
}

async function answerCall(hook: Hook, given: HookToolCall): Promise<HookAnswer> {
  const { client } = hook;
  const { shellTools, directoryArgument = '' } = TRAITS[client];
  const { command, ws, [directoryArgument]: directory }: Fields = Object(given.input);
  // Claude Code's Monitor can watch a WebSocket instead of a command.
  const isShell = shellTools.includes(given.tool) && (ws === undefined || command !== undefined);
  if (isShell && typeof command !== 'string') throw new Failure(`the call of ${given.tool} has no command`);
  const subject = isShell ? { command: String(command) } : { tool: given.tool, input: given.input };
  const cwd = resolve(hook.cwd, given.cwd ?? '.', String((isShell && directoryArgument && directory) || '.'));
  const { uncoveredStart, ...call } = await openCall(hook, given, cwd);
  try {
    if (uncoveredStart) {
      const fix = `the operator runs \`agint-guard setup ${client}\` in that project, or once with --all-projects`;
      throw new RouteRefusal(`${client} was started in ${uncoveredStart}, which is not one of its workspaces`, fix);
    }
    copyInToolFiles(call.guard.places);
    return await (isShell ? answerCommand(call, String(command)) : answerTool(call));
  } catch (error) {
    if (!(error instanceof RouteRefusal)) throw error;
    const { message: reason, fix: advice = '' } = error;
    const rules = [{ id: ROUTE_RULE, code: 'CLIENT_ROUTE', action: 'deny' as const, reason, advice, evidence: [] }];
    const checked = check(call.guard, subject);
    await judge(call.guard, subject, { client }, { ...checked, verdict: { decision: 'deny', rules } });
    return { action: 'deny', reason: failureMessage('agint-guard', error).trimEnd() };
  }
}

/**
 * The workspace follows from where the person started the client, never from the directory of a call.
 * `uncoveredStart` is that place, if the route does not cover it.
 */
async function openCall(hook: Hook, call: HookToolCall, cwd: string): Promise<HookCall & { uncoveredStart?: string }> {
  const { client, routeDirectory, cwd: here } = hook;
  const files = routeDirectory === undefined ? undefined : routeFiles(routeDirectory);
  const route = files && readRoute(files.directory);
  const env: Environment = { ...hook.env, ...route?.env, AGINT_CLIENT_PATHS: undefined };
  const isStartedHere = route || (isWithin(realPath(cwd), realPath(here)) && here !== '/');
  const start = realPath(env[TRAITS[client].project ?? ''] || (isStartedHere ? here : cwd));
  if (route) requireNoPlantedVariable(route, env, start);

  const caller = clientProcess(hook.parent);
  const id = conversationId(client, call.conversation, caller);
  const earlier = route && readConversation(client, id, env);
  const covered = route && workspaceFor(route, start, env, earlier?.start === start ? earlier.workspace : undefined);
  const workspace = covered ?? findPlaces(route ? { ...env, AGINT_WORKSPACE: '' } : env, start).workspace;
  const paths = clientPaths(client, env, { start, workspace }, { ...call, argv: caller.argv });
  if (covered) saveConversation(client, id, env, { start, workspace, paths });

  const own = route ? routeEnvironment(route, workspace) : { AGINT_WORKSPACE: workspace };
  const guard = await openGuard({ cwd, env: { ...env, ...own, AGINT_CLIENT_PATHS: JSON.stringify(paths) } });
  return { ...call, client, caller, guard, files, uncoveredStart: route && !covered ? start : undefined };
}

/** With no boundary or no message there is no decision, so this has a record of its own. Returns what to report. */
function logFailure(
  { client, routeDirectory, env, cwd }: Hook,
  call: HookToolCall | undefined,
  error: unknown,
): unknown {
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
