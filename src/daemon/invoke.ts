// Serves the native client, by the same functions that agint-bash and the hook run in a process of their own.
import { constants } from 'node:os';
import { Failure } from '../base/failure.js';
import { stateDirOf } from '../boundary/places.js';
import { planLaunch } from '../clients/launch.js';
import { takeBytes } from '../engine/daemon/channel.js';
import type { Invoke } from '../engine/daemon/protocol.js';
import { UsageError } from '../shell/invocation.js';
import type { Ending } from '../shell/serve.js';
import { type NativeCall, namesOwnPaths, type Offer, parseCall } from './call.js';
import { offerCommand } from './command.js';
import type { Connection } from './connection.js';
import { offerHook } from './hook.js';
import type { Host } from './host.js';

/** Settles with the reason why the caller is to do the work itself, if there is one. */
export async function serveInvoke(
  host: Host,
  connection: Connection,
  invoke: Invoke,
  [file]: number[],
): Promise<string | undefined> {
  const offer = await offerFor(host, connection, invoke, parseCall(takeBytes(file as number), invoke.count));
  if (typeof offer === 'string') return offer;
  const exit = (ending: Ending): void => {
    const [status, signal] = typeof ending === 'number' ? [ending, 0] : [0, constants.signals[ending]];
    connection.channel.post({ type: 'exit', status, signal });
  };
  const serve = (): Promise<Ending> => {
    // Before its command has started, the caller's own process would die of a signal at once.
    connection.onInterrupt = exit;
    return offer.serve();
  };
  const ending = await (connection.take(offer.failureStatus) ? serve() : Promise.resolve(undefined)).finally(
    offer.release,
  );
  if (ending === undefined) return 'answered too late';
  connection.detach();
  exit(ending);
  return undefined;
}

async function offerFor(
  host: Host,
  connection: Connection,
  { program, umask }: Invoke,
  given: NativeCall,
): Promise<Offer> {
  try {
    const call = program === 'client-shell' ? throughLauncher(given, connection) : given;
    if (namesOwnPaths(call.env)) return 'a setting holds a relative path';
    if (stateDirOf(call.env) !== host.stateDir) return 'other state directory';
    return await (program === 'agint-guard'
      ? offerHook(connection, call)
      : offerCommand(host, connection, call, umask));
  } catch (error) {
    if (error instanceof Failure || error instanceof UsageError) return 'a mistake to report';
    throw error;
  }
}

function throughLauncher(call: NativeCall, { parent }: Connection): NativeCall {
  const [routeDirectory = '', ...given] = call.args;
  const { args, env } = planLaunch(routeDirectory, given, { env: call.env, cwd: call.cwd, parent });
  // The arguments are mostly the last of those given, whose own bytes are kept. The launcher may also write new ones.
  const offset = call.args.length - args.length;
  const rawArgs = args.map((arg, i) => (call.args[offset + i] === arg && call.rawArgs[offset + i]) || Buffer.from(arg));
  return { cwd: call.cwd, args, env: { ...call.env, ...env }, rawArgs };
}
