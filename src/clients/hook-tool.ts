// Judging and logging a call in the hook itself, as for any tool but the client's shell.

import { dirname, join } from 'node:path';
import { Failure } from '../base/errors.js';
import { filesBeneath, readText } from '../base/files.js';
import { packageRoot } from '../base/package.js';
import { isWithin } from '../base/paths.js';
import { isExecutable } from '../base/programs.js';
import { realPath } from '../boundary/places.js';
import { isShellTool, toolUse } from '../effects/tool-call.js';
import { type Checked, check } from '../engine/check.js';
import type { Guard } from '../engine/guard.js';
import { journalTool } from '../engine/journaling.js';
import { judge } from '../engine/judge.js';
import { advisoryMessage, refusalMessage } from '../engine/messages.js';
import { lend } from '../engine/shared-tmp.js';
import { callsInProgress, reservePaths } from '../engine/tool-links.js';
import { withReachedFiles } from '../engine/tool-paths.js';
import { noteOwnFiles } from '../engine/tool-writes.js';
import { noteSearch } from '../paths/searches.js';
import type { Subject } from '../policy/verdict.js';
import { type Client, TRAITS } from './client.js';
import type { ClientProcess } from './conversation.js';
import type { HookAnswer, HookToolCall } from './hook-messages.js';
import { isShellSilent } from './hook-shell.js';
import { bashOnPath, type RouteFiles } from './route.js';

export const AGINT_BASH: string = join(packageRoot, 'bin/agint-bash');
export const ASK_DOCTOR = 'the operator runs `agint-guard doctor`, which says how to route it';
const SEARCH_ADVICE = "  For a search: narrow its path or file pattern, or use the shell's grep, which skips secrets.";

/** A call, with all that is settled before it is looked at. */
export interface HookCall extends HookToolCall {
  client: Client;
  caller: ClientProcess;
  guard: Guard;
  /** Undefined if `setup` was not run. */
  files: RouteFiles | undefined;
}

/** A denial that comes from how the client is routed, and not from the boundary. hook.ts logs it. */
export class RouteRefusal extends Failure {}

/** Whether the client's own shell is ours. Our plugins say which shell that is. */
export function isRouted({ client, guard: { env }, message, files }: HookCall): boolean {
  const ours = [AGINT_BASH, ...(files ? [files.shell, files.shim] : [])].map(realPath);
  const { shell: source = [] } = TRAITS[client];
  const named = Array.isArray(source) ? source.map((name) => env[name]).find(Boolean) : message.shell;
  const shell = source === 'path' ? bashOnPath(env) : named;
  return typeof shell === 'string' && isExecutable(shell) && ours.includes(realPath(shell));
}

export async function judgeAndAnswer(call: HookCall, subject: Subject, checked: Checked): Promise<HookAnswer> {
  const { guard, client, message, caller, files } = call;
  const judgement = await judge(guard, subject, { client }, checked);
  const canAsk = TRAITS[client].asks && message.permission_mode !== 'bypassPermissions';
  const asks = judgement.decision === 'ask' && canAsk && (await isShellSilent(caller.shell, files));
  const mayRun = judgement.permitted || asks;
  const notes = mayRun && 'tool' in subject ? journalTool(guard, subject, judgement.record) : '';
  if (judgement.permitted) return { action: 'pass', advice: advisoryMessage(judgement) + notes };
  return { action: asks ? 'ask' : 'deny', reason: refusalMessage(judgement).trimEnd() };
}

export async function answerTool(call: HookCall): Promise<HookAnswer> {
  const { guard, client, tool, input, files } = call;
  const { runsCommand, entry, prefix, paths } = toolUse(tool, input);
  // By its name it is some client's shell, but not this one's, so nothing routes it.
  if (files && runsCommand && isShellTool(tool) && prefix === '') {
    throw new RouteRefusal(`${tool} would run the command outside the sandbox`, 'use the shell tool');
  }
  if (files && client === 'claude-code' && tool === 'Skill' && !isRouted(call) && skillRunsCommands(guard, input)) {
    const problem = 'this skill runs commands as it loads, and the shell of claude-code is not agint-bash';
    throw new RouteRefusal(problem, ASK_DOCTOR);
  }
  const announceSearch = (): unknown => entry?.searches && noteSearch(guard.places, guard.cwd, paths);
  announceSearch();
  if (entry?.searches) await callsInProgress(guard.places);
  const subject = withReachedFiles(guard, { tool, input }, client, call.message.plugin_roots);
  const checked = check(guard, subject);
  const moved = checked.verdict.decision !== 'deny' && (await reservePaths(guard.places, checked.scene.files));
  if (moved)
    throw new RouteRefusal(`the links on the way to ${moved} could lead elsewhere by now`, "give the file's real path");
  const answer = await judgeAndAnswer(call, subject, checked);
  if (answer.action === 'deny') {
    const isForSecret = entry?.searches && Object(subject.input).files;
    return isForSecret ? { ...answer, reason: `${answer.reason}\n${SEARCH_ADVICE}` } : answer;
  }
  // Its time counts from now.
  announceSearch();
  lendScratch(guard, checked);
  noteOwnFiles(guard, { tool, input });
  return answer;
}

export function lendScratch({ places }: Guard, { scratch }: Checked): void {
  for (const [path, changes] of scratch ?? []) lend(places, path, changes);
}

/**
 * Claude Code runs the !`command` lines of a skill in its shell as it loads it, and tells no hook of them. This looks at
 * each skill of the workspace that may be the one named, since the model could have written it.
 */
function skillRunsCommands({ cwd, places: { workspace } }: Guard, input: unknown): boolean {
  const names = String(Object(input).skill).replace(/^\//, '').split(':');
  const folders = new Set([workspace, ...(names.length > 1 ? [`${workspace}/${names[0]}`] : [])]);
  for (let folder = cwd; folder !== '/' && isWithin(folder, workspace); folder = dirname(folder)) folders.add(folder);
  return [...folders]
    .flatMap((folder) => ['skills', 'commands'].flatMap((kind) => filesBeneath(`${folder}/.claude/${kind}`)))
    .map((file) => (file.endsWith('.md') ? file : `${file}/SKILL.md`)) // a skill's folder may be a link
    .map((file) => `${file}\n${readText(file) ?? ''}`)
    .some((text) => /!`|```!/.test(text) && text.includes(names.at(-1) ?? ''));
}
