// `agint-guard hook`, for a native client.
import { closeSync, fstatSync, readSync } from 'node:fs';
import { EXIT_USAGE } from '../base/exit-status.js';
import { clientNamed } from '../clients/client.js';
import { answerMessage } from '../clients/hook.js';
import type { Ending } from '../shell/serve.js';
import { LONGEST_TEXT, type NativeCall, type Offer } from './call.js';
import type { Connection } from './connection.js';

export async function offerHook(connection: Connection, { cwd, args, env }: NativeCall): Promise<Offer> {
  const [command, name = '', option, routeDirectory] = args;
  const isPlain = args.length === 2 || (args.length === 4 && option === '--route' && routeDirectory?.startsWith('/'));
  if (command !== 'hook' || !isPlain) return 'not a hook';
  const hook = { client: clientNamed(name), routeDirectory, env, cwd, parent: connection.parent };
  const [input] = await connection.ask('read-all');
  const text = input === undefined ? undefined : takeShortText(input);
  if (text === undefined) return 'long text';
  const serve = async (): Promise<Ending> => {
    const { stdout, stderr, status } = await answerMessage(hook, text);
    connection.say(stdout, 1);
    connection.say(stderr);
    return status;
  };
  return { failureStatus: EXIT_USAGE, serve };
}

/** The file is the caller's stdin by now, so its position is left at the start. */
function takeShortText(file: number): string | undefined {
  try {
    const { size } = fstatSync(file);
    if (size > LONGEST_TEXT) return undefined;
    const bytes = Buffer.allocUnsafe(size);
    return new TextDecoder().decode(bytes.subarray(0, readSync(file, bytes, 0, size, 0)));
  } finally {
    closeSync(file);
  }
}
