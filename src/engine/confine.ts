// Where a permitted command runs: on its own, with a network, or in a session.
import { networkSettings } from '../network/settings.js';
import type { RunningSandbox, SandboxRequest } from '../sandbox/request.js';
import { startSandbox } from '../sandbox/start.js';
import { insideOf } from './check.js';
import type { Guard } from './guard.js';
import type { Runner } from './request.js';
import { execSupervisor, type Origin } from './supervise.js';
import { mayRunUnseenCode } from './unseen-code.js';

/** What a session's process needs to judge the execs of a command's jobs as the command's own were. It is plain JSON. */
export interface Judging extends Omit<Origin, 'notify'> {
  guard: Omit<Guard, 'policy' | 'shadow'>;
}

export const inNewSandbox: Runner = (guard, request, permit) => {
  const { source, stdio, umask, client, notify } = request;
  const origin = { permit, client, notify };
  const isSeenWhole = guard.profile === 'eval' && !mayRunUnseenCode(guard, permit.subject);
  const program = { source, options: request.options?.words ?? [], arguments: request.arguments ?? [], isSeenWhole };
  return startConfined(guard, { program, stdio, umask, superviseExec: execSupervisor(guard, origin) }, origin);
};

/** What a sandbox needs beside what the guard says. */
export type Particulars = Pick<SandboxRequest, 'program' | 'stdio' | 'superviseExec'> & Partial<SandboxRequest>;

/** The eval profile has no network and leaves nothing behind, so it never joins a session. */
export async function startConfined(guard: Guard, particulars: Particulars, origin: Origin): Promise<RunningSandbox> {
  const { boundary, places, profile, cwd, readOnly, env: hostEnv } = guard;
  const env = { ...insideOf(guard).variables, ...particulars.env };
  const request: SandboxRequest = { boundary, places, profile, cwd, readOnly, hostEnv, ...particulars, env };
  const { permit, client, notify } = origin;
  const record = permit?.judgement.record;
  if (guard.session !== null && profile !== 'eval') {
    const { policy: _policy, shadow: _shadow, ...plain } = guard;
    const judging: Judging = { guard: plain, permit, client };
    const { startInSession } = await import('./session/join.js');
    return startInSession(guard.session, request, { record, judging }, notify);
  }
  const network = networkSettings(boundary, profile);
  if (!network) return startSandbox(request);
  const { startWithNetwork } = await import('./session/network.js');
  return startWithNetwork(request, network, record, notify);
}
