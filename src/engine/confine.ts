// Where a permitted command runs: on its own, with a network, or in a session.

import { Failure } from '../base/errors.js';
import { networkSettings } from '../network/settings.js';
import type { RunningSandbox, SandboxRequest } from '../sandbox/request.js';
import { carrySettings } from '../toolchain/settings.js';
import { insideOf } from './check.js';
import type { Guard } from './guard.js';
import { commandOrigins } from './journaling.js';
import { startWithParts } from './parts.js';
import type { Permit, Request } from './request.js';
import type { Sessions } from './session/sessions.js';
import { execSupervisor, type ParentCommand } from './supervise.js';

/** These have bash itself run other text, where the verdict could have missed a fork. Null could be any of them. */
const RUN_OTHER_TEXT = ['source', '.', 'eval', 'trap', null];

/** What a sandbox needs beside what the guard says. */
export type SandboxOptions = Pick<SandboxRequest, 'program' | 'stdio'> &
  Partial<Pick<SandboxRequest, 'boundary' | 'env' | 'extraDescriptors' | 'umask'>>;

/** What the daemon adds for its callers. */
export interface DaemonServices extends Pick<SandboxRequest, 'starter' | 'spares'> {
  sessions?: Sessions;
}

export interface Confined extends Omit<RunningSandbox, 'renew'> {
  /** For the interactive shell, whose one sandbox serves many commands. From now on, what happens is this command's. */
  beginCommand(guard: Guard, origin: ParentCommand): void;
}

export function inNewSandbox(
  guard: Guard,
  request: Request,
  permit: Permit,
  services?: DaemonServices,
): Promise<Confined> {
  const { source, stdio, umask, client, notify } = request;
  const isSeenWhole = !permit.runs.some(([name = null]) => RUN_OTHER_TEXT.includes(name));
  const program = { source, options: request.options?.words ?? [], arguments: request.arguments ?? [], isSeenWhole };
  return startConfined(guard, { program, stdio, umask }, { permit, client, notify }, services);
}

/** The eval profile has no network and leaves nothing behind, so it never joins a session. */
export function joinsSession({ session, profile }: Guard): boolean {
  return session !== null && profile !== 'eval';
}

export async function startConfined(
  guard: Guard,
  options: SandboxOptions,
  origin: ParentCommand,
  { sessions, ...services }: DaemonServices = {},
): Promise<Confined> {
  // A lasting shell starts before its first command, which will tell of any problem.
  if (!origin.permit) await carrySettings(guard);
  const { boundary, places, profile, cwd, readOnly, env: hostEnv } = guard;
  const env = { ...insideOf(guard).variables, ...options.env };
  // Once a session's command has returned, what its jobs cause is told to the session.
  const target = { notify: origin.notify };
  const notify = (message: string): void => target.notify(message);
  let judgeExec = execSupervisor(guard, { ...origin, notify });
  const commands = commandOrigins(guard, origin, false);
  const request: SandboxRequest = {
    ...{ boundary, places, profile, cwd, readOnly, hostEnv, commands },
    ...{ ...options, ...services, env },
    superviseExec: (...exec) => judgeExec(...exec),
  };
  const sandbox = await start(guard, request, origin.permit?.judgement.record, target, sessions);
  return {
    ...sandbox,
    beginCommand(nextGuard, next) {
      sandbox.renew();
      commands.push(...commandOrigins(nextGuard, next, true));
      target.notify = next.notify;
      judgeExec = execSupervisor(nextGuard, { ...next, notify });
    },
  };
}

async function start(
  guard: Guard,
  request: SandboxRequest,
  record: string | undefined,
  target: Pick<ParentCommand, 'notify'>,
  sessions: Sessions | undefined,
): Promise<RunningSandbox> {
  if (joinsSession(guard)) {
    if (!sessions) throw new Failure('only the daemon can run the commands of a session');
    return sessions.start(guard, request, record, target);
  }
  if (!networkSettings(guard.boundary, guard.profile)) return startWithParts(request);
  const { startWithNetwork } = await import('./session/network.js');
  return startWithNetwork(request, record, target.notify);
}
