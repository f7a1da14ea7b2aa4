// `agint-bash -c`, for a native client.

import { closeAll } from '../../base/descriptors.js';
import { EXIT_FAILURE } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { inNewSandbox, joinsSession } from '../../engine/confine.js';
import { takeBytes } from '../../engine/daemon/channel.js';
import type { Verdict } from '../../policy/verdict.js';
import { terminalAmong } from '../../sandbox/streams.js';
import { isTerminal } from '../cli/confirm.js';
import { parseInvocation } from '../cli/invocation.js';
import { type Caller, serveInvocation } from '../cli/serve.js';
import { isYes, QUESTION, reasonsToAsk } from '../terminal/question.js';
import { LONGEST_TEXT, type NativeCall, type Offer } from './call.js';
import type { Connection } from './connection.js';
import { type Host, residenceFor } from './host.js';

export async function offerCommand(
  host: Host,
  connection: Connection,
  call: NativeCall,
  umask: number,
): Promise<Offer> {
  const { cwd, args, env, rawArgs } = call;
  // Scripts and the interactive shell read from the caller, and may have to wait for it.
  if (parseInvocation(args).mode !== 'command') return 'not -c';
  if (rawArgs.reduce((sum, { length }) => sum + length, 0) > LONGEST_TEXT) return 'long text';
  const stdio = (await connection.ask('streams')) as Caller['stdio'];
  const release = (): void => closeAll(stdio);
  const atTerminal = terminalAmong(stdio) !== undefined;
  // Ctrl-Z and resizing are passed on to a session by src/engine/session/join.ts.
  if (stdio.length < 3 || (atTerminal && env.AGINT_SESSION)) {
    release();
    return atTerminal ? 'a session at a terminal' : 'answered too late';
  }

  const caller: Caller = {
    ...{ args, env, stdio, umask, say: connection.say },
    cwd: () => cwd,
    bytesOf: (index) => rawArgs[index] as Buffer,
    confirm: (verdict) => isTerminal(stdio[0]) && isTerminal(stdio[2]) && confirm(connection, verdict),
    onStart: (command) => connection.attach(command),
    runner(guard, request, permit) {
      if (connection.interruptedBy) throw new Failure(`its caller got ${connection.interruptedBy} before it started`);
      return inNewSandbox(guard, request, permit, residenceFor(host, connection, env, joinsSession(guard), atTerminal));
    },
  };
  return { failureStatus: EXIT_FAILURE, serve: () => serveInvocation(caller), release };
}

async function confirm(connection: Connection, verdict: Verdict): Promise<boolean> {
  connection.say(reasonsToAsk(verdict) + QUESTION);
  const [answer] = await connection.ask('read-line');
  return answer !== undefined && isYes(takeBytes(answer).toString());
}
