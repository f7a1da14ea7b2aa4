// Judges one tool call of a client. Each call leaves one decision record: from here, or from the shell that runs it.

import { join, resolve } from 'node:path';
import { Failure } from '../../base/failure.js';
import { packageRoot } from '../../base/package.js';
import { isWithin } from '../../base/paths.js';
import { isExecutable } from '../../base/programs.js';
import { shellLine } from '../../base/quote.js';
import { type Environment, findPlaces, realPath } from '../../boundary/places.js';
import { commandEffects } from '../../effects/command.js';
import { type Checked, check } from '../../engine/check.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { judge } from '../../engine/judge.js';
import { advisoryMessage, refusalMessage } from '../../engine/messages.js';
import { withSearchedSecret } from '../../engine/search-reach.js';
import type { Subject } from '../../policy/verdict.js';
import { type Client, codexDirectory, TRAITS } from './client.js';
import { codexStance, patchIn } from './codex-policy.js';
import type { Answer, Fields, ToolCall } from './hook-messages.js';
import { LAUNCH_OPTIONS } from './launch.js';
import { bashOnPath } from './programs.js';
import { type RouteFiles, readRoute, routeEnvironment, routeFiles, workspaceFor } from './route.js';

export interface Hook {
  client: Client;
  /** Where `setup` keeps this client's route, if it was run. */
  routeDirectory?: string | undefined;
  env: Environment;
  cwd: string;
}

const AGINT_BASH = join(packageRoot, 'bin/agint-bash');
const SEARCH_ADVICE = "  For a search: narrow its path or file pattern, or use the shell's grep, which skips secrets.";

export async function answerToolCall(hook: Hook, call: ToolCall): Promise<Answer> {
  const { shellTool, directoryArgument } = TRAITS[hook.client];
  const cwd = resolve(hook.cwd, call.cwd ?? '.');
  if (call.tool !== shellTool) return answerOtherTool(await guardFor(hook, cwd, false), hook, call);
  const input: Fields = Object(call.input);
  const { command } = input;
  if (typeof command !== 'string') throw new Failure(`the call of ${call.tool} has no command`);
  const patch = hook.client === 'codex' ? patchIn(command) : undefined;
  if (patch !== undefined) return answerPatch(await guardFor(hook, cwd, false), hook, call, patch);
  const directory = resolve(cwd, String((directoryArgument && input[directoryArgument]) || '.'));
  return answerCommand(await guardFor(hook, directory, true), hook, call, command);
}

/** The workspace follows from where the person started the client, never from the directory of a call. */
function guardFor({ client, routeDirectory, env, cwd: here }: Hook, cwd: string, isShell: boolean): Promise<Guard> {
  const project = client === 'claude-code' ? env.CLAUDE_PROJECT_DIR : undefined;
  if (!routeDirectory) {
    const start = project || (isWithin(realPath(cwd), realPath(here)) && here !== '/' ? here : cwd);
    return openGuard({ cwd, env: { ...env, AGINT_WORKSPACE: findPlaces(env, start).workspace } });
  }
  const route = readRoute(routeDirectory);
  const start = realPath(project || here);
  const workspace = workspaceFor(route, start);
  if (!isWithin(start, workspace)) {
    const fix = `the operator runs \`agint-guard setup ${client}\` in that project`;
    throw new Failure(`${client} was started in ${start}, which is not one of its workspaces`, fix);
  }
  if (isShell && !isWithin(workspaceFor(route, cwd), workspace)) {
    throw new Failure(`${cwd} lies outside the workspace`, `run the command in ${workspace}`);
  }
  return openGuard({ cwd, env: { ...env, ...routeEnvironment(route, start) } });
}

async function answerOtherTool(guard: Guard, hook: Hook, call: ToolCall): Promise<Answer> {
  const asked = { tool: call.tool, input: call.input };
  const subject = withSearchedSecret(guard, asked);
  const answer = await settle(guard, hook, call, subject);
  const isRefusedSearch = answer.action === 'deny' && subject !== asked;
  return isRefusedSearch ? { ...answer, reason: `${answer.reason}\n${SEARCH_ADVICE}` } : answer;
}

// Codex sends the patch again as a call of its patch tool, and that is logged.
async function answerPatch(guard: Guard, hook: Hook, call: ToolCall, patch: string): Promise<Answer> {
  const subject = { tool: 'apply_patch', input: { command: patch } };
  const checked = check(guard, subject);
  return checked.verdict.decision === 'allow' ? { action: 'pass' } : settle(guard, hook, call, subject, checked);
}

async function answerCommand(guard: Guard, hook: Hook, call: ToolCall, command: string): Promise<Answer> {
  const files = hook.routeDirectory === undefined ? undefined : routeFiles(hook.routeDirectory);
  const shellIsOurs = isRouted(hook, call, files);
  // A lasting shell has a directory and variables of its own, so only it can judge its commands.
  if (shellIsOurs && call.message.shell_lasts === true) return { action: 'pass' };
  const checked = check(guard, { command });
  // Only Linux has a sandbox to send a command to. Elsewhere the verdict stands alone.
  if (checked.verdict.decision !== 'deny' && process.platform === 'linux') {
    if (shellIsOurs) return { action: 'pass' };
    if (hook.client === 'codex') return rewriteForCodex(guard, call, command, checked, files);
    // The client would fall back to plain bash without a word.
    if (files) {
      await requireRewritable(guard, hook, call);
      return rewrite(call, [files.shell, ...conversationOption(call), '-c', command]);
    }
  }
  return settle(guard, hook, call, { command }, checked);
}

async function settle(
  guard: Guard,
  { client }: Hook,
  call: ToolCall,
  subject: Subject,
  checked?: Checked,
): Promise<Answer> {
  const judgement = await judge(guard, subject, { client }, checked);
  if (judgement.permitted) return { action: 'pass', advice: advisoryMessage(judgement) };
  const asks = judgement.decision === 'ask' && honoursAsk(client, call);
  return { action: asks ? 'ask' : 'deny', reason: refusalMessage(judgement).trimEnd() };
}

// On an ask Codex runs the tool, Gemini hangs when headless, and opencode has no such answer.
function honoursAsk(client: Client, { message }: ToolCall): boolean {
  return client === 'dsh' || (client === 'claude-code' && message.permission_mode !== 'bypassPermissions');
}

/** Whether the client's own shell is ours. Our plugins say which shell that is. */
function isRouted({ client, env }: Hook, { message }: ToolCall, files: RouteFiles | undefined): boolean {
  const ours = [AGINT_BASH, ...(files ? [files.shell, files.shim] : [])].map(realPath);
  const shells: Record<Client, () => unknown> = {
    'claude-code': () => env.CLAUDE_CODE_SHELL || env.SHELL,
    gemini: () => bashOnPath(env),
    codex: () => undefined,
    dsh: () => message.shell,
    opencode: () => message.shell,
  };
  const shell = shells[client]();
  return typeof shell === 'string' && isExecutable(shell) && ours.includes(realPath(shell));
}

// dsh allows no rewrite, since it freezes a call's arguments.
async function requireRewritable({ env, places }: Guard, { client }: Hook, call: ToolCall): Promise<void> {
  const { restrictsCommands } = await import('./own-rules.js');
  if (client === 'dsh' || restrictsCommands(client, env, places.workspace, call)) {
    const problem = `the shell of ${client} is not agint-bash, and the command cannot safely be rewritten`;
    throw new Failure(problem, 'the operator runs `agint-guard doctor`, which says how to route it');
  }
}

async function rewriteForCodex(
  guard: Guard,
  call: ToolCall,
  command: string,
  checked: Checked,
  files?: RouteFiles,
): Promise<Answer> {
  const { env, places } = guard;
  const runs = commandEffects(command, checked.situation).filter((effect) => effect.kind === 'run');
  const ruleDirectories = [codexDirectory(env), join(places.workspace, '.codex')].map((path) => join(path, 'rules'));
  const { readOnly, confirm, forbiddenBy } = codexStance(runs, call.message.transcript_path, ruleDirectories);
  if (forbiddenBy) {
    await judge(guard, { command }, { client: 'codex' }, checked);
    return { action: 'deny', reason: `A rule of Codex's own forbids this command: see ${forbiddenBy}` };
  }
  const variables = ['AGINT_CLIENT=codex', `AGINT_WORKSPACE=${places.workspace}`];
  const launcher = files
    ? [files.shell, ...(confirm ? [LAUNCH_OPTIONS.confirm] : []), ...(readOnly ? [LAUNCH_OPTIONS.readOnly] : [])]
    : ['/usr/bin/env', ...variables, ...(readOnly ? ['AGINT_READ_ONLY=1'] : []), process.execPath, AGINT_BASH];
  return rewrite(call, [...launcher, '-c', command]);
}

function conversationOption({ message: { session_id } }: ToolCall): string[] {
  return typeof session_id === 'string' ? [LAUNCH_OPTIONS.conversation + session_id] : [];
}

function rewrite({ input }: ToolCall, words: string[]): Answer {
  return { action: 'rewrite', input: { ...Object(input), command: shellLine(words) } };
}
