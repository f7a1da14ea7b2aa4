// Where a permitted command runs: on its own, with a network, or in a session.
import { networkSettings } from '../network/settings.js';
import type { RunningSandbox, SandboxRequest } from '../sandbox/request.js';
import { startSandbox } from '../sandbox/start.js';
import type { Guard } from './guard.js';
import type { Call, Judgement } from './judge.js';

export interface Origin extends Pick<Call, 'client'> {
  /** The decision that the sandbox serves, if it serves just one. */
  command?: Judgement;
  notify(message: string): void;
}

/** What a session's process needs to judge the execs of a command's jobs as the command's own were. It is plain JSON. */
export interface Judging extends Omit<Origin, 'notify'> {
  guard: Omit<Guard, 'policy' | 'shadow'>;
}

/** The eval profile has no network and leaves nothing behind, so it never joins a session. */
export async function startConfined(guard: Guard, request: SandboxRequest, origin: Origin): Promise<RunningSandbox> {
  const { command, client, notify } = origin;
  if (guard.session !== null && request.profile !== 'eval') {
    const { policy: _policy, shadow: _shadow, ...plain } = guard;
    const judging: Judging = { guard: plain, command, client };
    const { startInSession } = await import('./session/join.js');
    return startInSession(guard.session, request, { record: command?.record, judging }, notify);
  }
  const network = networkSettings(request.boundary, request.profile);
  if (!network) return startSandbox(request);
  const { startWithNetwork } = await import('./session/network.js');
  return startWithNetwork(request, network, command?.record, notify);
}
