// Serves src/engine/daemon/client.ts: a session's command, or the interactive shell's lasting bash.
import { closeSync, writeFile } from 'node:fs';
import { Failure, messageOf } from '../base/errors.js';
import { EXIT_FAILURE } from '../base/exit-status.js';
import { type Confined, startConfined } from '../engine/confine.js';
import { type DaemonMessage, type Invoke, PROTOCOL, type ShellCall } from '../engine/daemon/protocol.js';
import { withPolicies } from '../engine/guard.js';
import type { Request } from '../engine/request.js';
import type { SessionCommand } from '../engine/session/command.js';
import type { Connection } from './connection.js';

export async function serveNodeCaller(
  connection: Connection,
  invoke: Extract<Invoke, { protocol: number }>,
): Promise<DaemonMessage> {
  const [input, output, errors, ...extra] = await connection.streams();
  connection.take(EXIT_FAILURE);
  const common = { umask: invoke.umask, stdio: [input, output, errors] as Request['stdio'] };
  const onStart: Request['onStart'] = (command) => {
    connection.attach(command);
    connection.channel.post({ type: 'started' });
  };
  try {
    if (invoke.protocol !== PROTOCOL)
      throw new Failure('agint-bash was upgraded while this program ran', 'start it again');
    const guard = withPolicies(invoke.guard);
    if (invoke.program === 'command') {
      const { source, canConfirm, ...given } = invoke.request;
      const request: Request = {
        ...{ ...given, ...common, onStart, notify: connection.say, signal: connection.cancellation.signal },
        source: { from: source.from, text: Buffer.from(source.base64, 'base64') },
        confirm: canConfirm
          ? async (verdict) => (await connection.ask({ type: 'confirm', verdict })).isConfirmed
          : undefined,
      };
      return { type: 'finished', result: await connection.execute(guard, request) };
    }
    const { extraNumbers, ...given } = invoke.shell;
    const extraDescriptors = Object.fromEntries(extra.map((descriptor, i) => [extraNumbers[i], descriptor]));
    const origin = { client: invoke.client, notify: connection.say };
    const shell = await startConfined(
      guard,
      { ...given, ...common, extraDescriptors },
      origin,
      connection.servicesFor(guard, []),
    );
    connection.release();
    answerCalls(connection, shell);
    onStart(shell);
    return { type: 'finished', result: await shell.finished };
  } catch (error) {
    return { type: 'failed', problem: messageOf(error), fix: error instanceof Failure ? error.fix : undefined };
  }
}

function answerCalls(connection: Connection, shell: Confined): void {
  const perform = async (call: ShellCall): Promise<unknown> => {
    if (call.method === 'begin') {
      shell.beginCommand(withPolicies(call.guard), { ...call.origin, notify: connection.say });
      return true;
    }
    // The shell prints its prompt next, which must follow the command's output.
    await (shell as Confined & SessionCommand).flush();
    return shell.settle();
  };
  connection.onMessage = async (message, [pipe]) => {
    if (message.type !== 'call' || pipe === undefined) return;
    // The caller takes an empty answer for a failure.
    const answer = await perform(message).catch((error: unknown) =>
      connection.say(`agint-bash: ${messageOf(error)}\n`),
    );
    writeFile(pipe, JSON.stringify(answer ?? null), () => closeSync(pipe));
  };
}
