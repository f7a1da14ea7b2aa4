// The plugins ask `agint-guard hook` in a process of its own, so no client's runtime has to load the guard.
import { execFile } from 'node:child_process';
import type { Fields, HookAnswer } from '../hook-messages.js';
import { HOOK_DEADLINE_SECONDS } from '../route.js';

/** `project` is where the person started the client. Anything but a clear answer is a denial. */
export function askHook(
  [program, ...args]: [string, ...string[]],
  project: string,
  message: Fields,
  env: NodeJS.ProcessEnv = process.env,
): Promise<HookAnswer> {
  return new Promise<string>((resolve, reject) => {
    const limits = { timeout: HOOK_DEADLINE_SECONDS * 1000, killSignal: 'SIGKILL', maxBuffer: Infinity } as const;
    const options = { cwd: project, env, ...limits };
    const hook = execFile(program, args, options, (error, stdout, stderr) =>
      error
        ? reject(new Error(stderr.trim() || `agint-guard: the hook crashed or hung: ${error.message}`))
        : resolve(stdout),
    );
    hook.stdin?.on('error', () => undefined).end(JSON.stringify({ cwd: project, ...message }));
  })
    .then(readAnswer)
    .catch((error: Error): HookAnswer => ({ action: 'deny', reason: error.message }));
}

function readAnswer(output: string): HookAnswer {
  if (output === '') return { action: 'pass' };
  const { permissionDecision, permissionDecisionReason, updatedInput } = JSON.parse(output).hookSpecificOutput;
  if (permissionDecision) return { action: permissionDecision, reason: permissionDecisionReason };
  return updatedInput ? { action: 'rewrite', input: updatedInput } : { action: 'pass' };
}
