// A command, a script or stdin, for a native client of agint-bash.
import { fstatSync } from 'node:fs';
import { closeAll } from '../base/descriptors.js';
import { EXIT_FAILURE } from '../base/exit-status.js';
import { Failure } from '../base/failure.js';
import { findPlaces } from '../boundary/places.js';
import { inNewSandbox, joinsSession } from '../engine/confine.js';
import { takeBytes } from '../engine/daemon/channel.js';
import { openGuard } from '../engine/guard.js';
import type { Verdict } from '../policy/verdict.js';
import { terminalAmong } from '../sandbox/streams.js';
import { hasPerson, isTerminal } from '../shell/confirm.js';
import { parseInvocation } from '../shell/invocation.js';
import { plainScript } from '../shell/script.js';
import { type Caller, isInteractive, serveInvocation } from '../shell/serve.js';
import { isYes, QUESTION, reasonsToAsk } from '../shell/terminal/question.js';
import { LONGEST_TEXT, type NativeCall, type Offer } from './call.js';
import type { Connection } from './connection.js';
import { type Host, OTHER_WORKSPACE, residenceFor } from './host.js';

export async function offerCommand(
  host: Host,
  connection: Connection,
  call: NativeCall,
  umask: number,
): Promise<Offer> {
  const { cwd, args, env, rawArgs } = call;
  const invocation = parseInvocation(args);
  const { mode, operand } = invocation;
  if (mode === 'help' || mode === 'version') return 'not a command';
  if (findPlaces(env, cwd).workspace !== host.workspace) return OTHER_WORKSPACE;
  const script = mode === 'script' ? plainScript(await openGuard({ cwd, env }), args[operand] ?? '') : undefined;
  if (mode === 'script' && !script) return 'not a plain file';
  if (rawArgs.reduce((sum, { length }) => sum + length, script?.stats.size ?? 0) > LONGEST_TEXT) return 'long text';
  const stdio = (await connection.ask('streams')) as Caller['stdio'];
  const release = (): void => closeAll(stdio);
  const atTerminal = terminalAmong(stdio) !== undefined;
  const findObstacle = async (): Promise<string | undefined> => {
    if (stdio.length < 3) return 'answered too late';
    if (isInteractive(invocation, stdio)) return 'not a command';
    // Ctrl-Z and resizing are passed on to a session by src/engine/session/join.ts.
    if (atTerminal && env.AGINT_SESSION) return 'a session at a terminal';
    return mode === 'stdin' ? fetchInput(connection, stdio) : undefined;
  };
  const obstacle = await findObstacle();
  if (obstacle) {
    release();
    return obstacle;
  }

  const caller: Caller = {
    ...{ args, env, stdio, umask, script, say: connection.say, signal: connection.interruption.signal },
    cwd: () => cwd,
    bytesOf: (index) => rawArgs[index] as Buffer,
    confirm: (verdict) => (hasPerson(stdio) ? confirm(connection, verdict) : undefined),
    onStart: (command) => connection.attach(command),
    runner(guard, request, permit) {
      if (connection.interruptedBy) throw new Failure(`its caller got ${connection.interruptedBy} before it started`);
      return inNewSandbox(guard, request, permit, residenceFor(host, connection, env, joinsSession(guard), atTerminal));
    },
  };
  return { failureStatus: EXIT_FAILURE, serve: () => serveInvocation(caller), release };
}

/** Has the caller read its stdin to the end, and puts the file that holds it in that stream's place. */
async function fetchInput(connection: Connection, stdio: Caller['stdio']): Promise<string | undefined> {
  if (isTerminal(stdio[0])) return 'not a plain file';
  const [input] = await connection.ask('read-all');
  if (input === undefined) return 'not a plain file';
  closeAll(stdio.splice(0, 1, input));
  return fstatSync(input).size > LONGEST_TEXT ? 'long text' : undefined;
}

async function confirm(connection: Connection, verdict: Verdict): Promise<boolean> {
  connection.say(reasonsToAsk(verdict) + QUESTION);
  const [answer] = await connection.ask('read-line');
  return answer !== undefined && isYes(takeBytes(answer).toString());
}
