// The hook's answer for any tool but the client's shell.
import { isShellTool, toolUse } from '../effects/tool-call.js';
import { splitToolName } from '../effects/tool-names.js';
import { type Checked, check } from '../engine/check.js';
import type { Guard } from '../engine/guard.js';
import { lend } from '../engine/shared-tmp.js';
import { withReachedFiles } from '../engine/tool-paths.js';
import { noteOwnFiles } from '../engine/tool-writes.js';
import { type HookCall, judgeAndAnswer, refuse } from './hook-answers.js';
import type { HookAnswer } from './hook-messages.js';
import { isRouted } from './shell-lookup.js';
import { runsInlineCommands } from './skills.js';

const SEARCH_ADVICE = "  For a search: narrow its path or file pattern, or use the shell's grep, which skips secrets.";

export async function answerOtherTool(hookCall: HookCall): Promise<HookAnswer> {
  const { guard, client, call, files } = hookCall;
  const { tool, input } = call;
  const { runsCommand, entry } = toolUse(tool, input);
  const subject = withReachedFiles(guard, { tool, input }, client, call.message.plugin_roots);
  // By its name it is some client's shell, but not this one's, so nothing routes it.
  if (files && runsCommand && isShellTool(tool) && splitToolName(tool).prefix === '') {
    await refuse(hookCall, subject, `${tool} would run the command outside the sandbox`, 'use the shell tool');
  }
  if (
    files &&
    client === 'claude-code' &&
    tool === 'Skill' &&
    !isRouted(hookCall) &&
    runsInlineCommands(guard, input)
  ) {
    const problem = 'this skill runs commands as it loads, and the shell of claude-code is not agint-bash';
    await refuse(hookCall, subject, problem, 'the operator runs `agint-guard doctor`, which says how to route it');
  }
  const checked = check(guard, subject);
  const answer = await judgeAndAnswer(hookCall, subject, checked);
  if (answer.action === 'deny') {
    const isForSecret = entry?.searches && Object(Reflect.get(subject, 'input')).files;
    return isForSecret ? { ...answer, reason: `${answer.reason}\n${SEARCH_ADVICE}` } : answer;
  }
  lendScratch(guard, checked);
  noteOwnFiles(guard, { tool, input });
  return answer;
}

export function lendScratch({ places }: Guard, { scratch }: Checked): void {
  for (const [path, changes] of scratch ?? []) lend(places, path, changes);
}
