// The hook's answer for the client's shell tool. The command must end up in our shell, or not run.
import { dirname, join } from 'node:path';
import { Failure } from '../base/failure.js';
import { packageRoot } from '../base/package.js';
import { isWithin } from '../base/paths.js';
import { shellLine, shellWord } from '../base/quote.js';
import { realPath, requireUsableWorkspace } from '../boundary/places.js';
import { commandEffects } from '../effects/command.js';
import type { RunEffect } from '../effects/effect.js';
import { type Checked, check } from '../engine/check.js';
import { carrySavedOutputs } from '../engine/shared-tmp.js';
import { visibleTrees } from '../paths/trees.js';
import { clientDirectory, TRAITS } from './client.js';
import { codexPolicyFor, patchIn } from './codex-policy.js';
import { type HookCall, judgeAndAnswer, logRefusal, refuse } from './hook-answers.js';
import type { HookAnswer, ToolCall } from './hook-messages.js';
import { isShellSilent, SILENCE_ADVICE } from './hook-shell.js';
import { lendScratch } from './hook-tool.js';
import { LAUNCH_OPTIONS } from './launch.js';
import { copilotDenial, restrictsCommands } from './own-rules.js';
import { isRouted } from './shell-lookup.js';

const AGINT_BASH = join(packageRoot, 'bin/agint-bash');

export async function answerCommand(hookCall: HookCall, command: string): Promise<HookAnswer> {
  const { client, guard, call, files } = hookCall;
  const patch = client === 'codex' ? patchIn(command) : undefined;
  if (patch !== undefined) return answerPatch(hookCall, patch);
  if (files) await requireWorkspace(hookCall, command);
  carrySavedOutputs(guard.places, command);

  const shellIsOurs = isRouted(hookCall);
  // A lasting shell has a directory and variables of its own, so only it can judge its commands.
  if (shellIsOurs && call.message.shell_lasts === true) return { action: 'pass' };
  const checked = check(guard, { command });
  // Only Linux has a sandbox to send a command to. Elsewhere the verdict stands alone.
  if (checked.verdict.decision !== 'deny' && process.platform === 'linux') {
    if (shellIsOurs) return { action: 'pass' };
    if (client === 'codex') return rewriteForCodex(hookCall, command, checked);
    // The client would fall back to plain bash without a word.
    if (files) {
      await requireRewritable(hookCall, command, checked);
      return rewrite(hookCall, command, [files.shell, ...conversationOption(call)]);
    }
  }
  return judgeAndAnswer(hookCall, { command }, checked);
}

// Codex sends the patch again as a call of its patch tool, and that is logged.
async function answerPatch(hookCall: HookCall, patch: string): Promise<HookAnswer> {
  const subject = { tool: 'apply_patch', input: { command: patch } };
  const checked = check(hookCall.guard, subject);
  if (checked.verdict.decision !== 'allow') return judgeAndAnswer(hookCall, subject, checked);
  lendScratch(hookCall.guard, checked);
  return { action: 'pass' };
}

async function requireWorkspace(hookCall: HookCall, command: string): Promise<void> {
  const { boundary, places, profile, cwd } = hookCall.guard;
  try {
    requireUsableWorkspace(places);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    await refuse(hookCall, { command }, error.message, `the person starts ${hookCall.client} in a project's directory`);
  }
  if (cwd !== '/tmp' && !visibleTrees(boundary, places, profile).some(({ path }) => isWithin(cwd, realPath(path)))) {
    await refuse(hookCall, { command }, `${cwd} lies outside the workspace`, `run the command in ${places.workspace}`);
  }
}

async function requireRewritable(hookCall: HookCall, command: string, checked: Checked): Promise<void> {
  const { client, guard, call, files, parent } = hookCall;
  const { ignoresRewrites, shell } = TRAITS[client];
  if (ignoresRewrites || restrictsCommands(client, guard.env, guard.places.workspace, call)) {
    const problem = `the shell of ${client} is not agint-bash, and the command cannot safely be rewritten`;
    const fix =
      shell === 'path' && files
        ? `the person starts it as: PATH=${shellWord(dirname(files.shim))}:"$PATH" ${client}`
        : 'the operator runs `agint-guard doctor`, which says how to route it';
    await refuse(hookCall, { command }, problem, fix);
  }
  const denial = client === 'copilot' ? copilotDenial(runsOf(command, checked), parent) : undefined;
  if (denial)
    await refuse(hookCall, { command }, `Copilot CLI was started with --deny-tool ${denial}`, 'do without it');
}

function runsOf(command: string, { situation }: Checked): RunEffect[] {
  return commandEffects(command, situation).filter((effect) => effect.kind === 'run');
}

async function rewriteForCodex(hookCall: HookCall, command: string, checked: Checked): Promise<HookAnswer> {
  const { guard, call, files } = hookCall;
  const { env, places } = guard;
  const ruleDirectories = [clientDirectory('codex', env), join(places.workspace, '.codex')].map((path) =>
    join(path, 'rules'),
  );
  const { readOnly, confirm, forbiddenBy } = codexPolicyFor(runsOf(command, checked), call.transcript, ruleDirectories);
  if (forbiddenBy) {
    const reason = `A rule of Codex's own forbids this command: see ${forbiddenBy}`;
    await logRefusal(hookCall, { command }, reason, 'Reach the goal another way.');
    return { action: 'deny', reason };
  }
  const options = [...(confirm ? [LAUNCH_OPTIONS.confirm] : []), ...(readOnly ? [LAUNCH_OPTIONS.readOnly] : [])];
  const variables = ['AGINT_CLIENT=codex', `AGINT_WORKSPACE=${places.workspace}`];
  const launcher = files
    ? [files.shell, ...options, ...conversationOption(call)]
    : ['/usr/bin/env', ...variables, ...(readOnly ? ['AGINT_READ_ONLY=1'] : []), process.execPath, AGINT_BASH];
  return rewrite(hookCall, command, launcher);
}

function conversationOption({ conversation }: ToolCall): string[] {
  return conversation === undefined ? [] : [LAUNCH_OPTIONS.conversation + conversation];
}

async function rewrite(hookCall: HookCall, command: string, launcher: string[]): Promise<HookAnswer> {
  if (!(await isShellSilent(hookCall.parent, hookCall.files))) {
    const problem = `the hook's shell prints at start-up, so ${hookCall.client} would run the command outside the sandbox`;
    await refuse(hookCall, { command }, problem, SILENCE_ADVICE);
  }
  const input = { ...Object(hookCall.call.input), command: shellLine([...launcher, '-c', command]) };
  return { action: 'rewrite', input };
}
