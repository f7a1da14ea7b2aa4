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
import { codexStance, patchIn } from './codex-policy.js';
import { type Judged, logRefusal, refuse, settle } from './hook-answers.js';
import type { Answer, ToolCall } from './hook-messages.js';
import { isShellSilent, SILENCE_ADVICE } from './hook-shell.js';
import { lendScratch } from './hook-tool.js';
import { LAUNCH_OPTIONS } from './launch.js';
import { copilotDenial, restrictsCommands } from './own-rules.js';
import { isRouted } from './programs.js';

const AGINT_BASH = join(packageRoot, 'bin/agint-bash');

export async function answerCommand(judged: Judged, command: string): Promise<Answer> {
  const { client, guard, call, files } = judged;
  const patch = client === 'codex' ? patchIn(command) : undefined;
  if (patch !== undefined) return answerPatch(judged, patch);
  if (files) await requireWorkspace(judged, command);
  carrySavedOutputs(guard.places, command);

  const shellIsOurs = isRouted(judged);
  // A lasting shell has a directory and variables of its own, so only it can judge its commands.
  if (shellIsOurs && call.message.shell_lasts === true) return { action: 'pass' };
  const checked = check(guard, { command });
  // Only Linux has a sandbox to send a command to. Elsewhere the verdict stands alone.
  if (checked.verdict.decision !== 'deny' && process.platform === 'linux') {
    if (shellIsOurs) return { action: 'pass' };
    if (client === 'codex') return rewriteForCodex(judged, command, checked);
    // The client would fall back to plain bash without a word.
    if (files) {
      await requireRewritable(judged, command, checked);
      return rewrite(judged, command, [files.shell, ...conversationOption(call)]);
    }
  }
  return settle(judged, { command }, checked);
}

// Codex sends the patch again as a call of its patch tool, and that is logged.
async function answerPatch(judged: Judged, patch: string): Promise<Answer> {
  const subject = { tool: 'apply_patch', input: { command: patch } };
  const checked = check(judged.guard, subject);
  if (checked.verdict.decision !== 'allow') return settle(judged, subject, checked);
  lendScratch(judged.guard, checked);
  return { action: 'pass' };
}

async function requireWorkspace(judged: Judged, command: string): Promise<void> {
  const { boundary, places, profile, cwd } = judged.guard;
  try {
    requireUsableWorkspace(places);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    await refuse(judged, { command }, error.message, `the person starts ${judged.client} in a project's directory`);
  }
  if (cwd !== '/tmp' && !visibleTrees(boundary, places, profile).some(({ path }) => isWithin(cwd, realPath(path)))) {
    await refuse(judged, { command }, `${cwd} lies outside the workspace`, `run the command in ${places.workspace}`);
  }
}

async function requireRewritable(judged: Judged, command: string, checked: Checked): Promise<void> {
  const { client, guard, call, files, parent } = judged;
  const { ignoresRewrites, shell } = TRAITS[client];
  if (ignoresRewrites || restrictsCommands(client, guard.env, guard.places.workspace, call)) {
    const problem = `the shell of ${client} is not agint-bash, and the command cannot safely be rewritten`;
    const fix =
      shell === 'path' && files
        ? `the person starts it as: PATH=${shellWord(dirname(files.shim))}:"$PATH" ${client}`
        : 'the operator runs `agint-guard doctor`, which says how to route it';
    await refuse(judged, { command }, problem, fix);
  }
  const denial = client === 'copilot' ? copilotDenial(runsOf(command, checked), parent) : undefined;
  if (denial) await refuse(judged, { command }, `Copilot CLI was started with --deny-tool ${denial}`, 'do without it');
}

function runsOf(command: string, { situation }: Checked): RunEffect[] {
  return commandEffects(command, situation).filter((effect) => effect.kind === 'run');
}

async function rewriteForCodex(judged: Judged, command: string, checked: Checked): Promise<Answer> {
  const { guard, call, files } = judged;
  const { env, places } = guard;
  const ruleDirectories = [clientDirectory('codex', env), join(places.workspace, '.codex')].map((path) =>
    join(path, 'rules'),
  );
  const { readOnly, confirm, forbiddenBy } = codexStance(runsOf(command, checked), call.transcript, ruleDirectories);
  if (forbiddenBy) {
    const reason = `A rule of Codex's own forbids this command: see ${forbiddenBy}`;
    await logRefusal(judged, { command }, reason, 'Reach the goal another way.');
    return { action: 'deny', reason };
  }
  const options = [...(confirm ? [LAUNCH_OPTIONS.confirm] : []), ...(readOnly ? [LAUNCH_OPTIONS.readOnly] : [])];
  const variables = ['AGINT_CLIENT=codex', `AGINT_WORKSPACE=${places.workspace}`];
  const launcher = files
    ? [files.shell, ...options, ...conversationOption(call)]
    : ['/usr/bin/env', ...variables, ...(readOnly ? ['AGINT_READ_ONLY=1'] : []), process.execPath, AGINT_BASH];
  return rewrite(judged, command, launcher);
}

function conversationOption({ conversation }: ToolCall): string[] {
  return conversation === undefined ? [] : [LAUNCH_OPTIONS.conversation + conversation];
}

async function rewrite(judged: Judged, command: string, launcher: string[]): Promise<Answer> {
  if (!(await isShellSilent(judged.parent, judged.files))) {
    const problem = `the hook's shell prints at start-up, so ${judged.client} would run the command outside the sandbox`;
    await refuse(judged, { command }, problem, SILENCE_ADVICE);
  }
  const input = { ...Object(judged.call.input), command: shellLine([...launcher, '-c', command]) };
  return { action: 'rewrite', input };
}
