// Serves src/engine/session/join.ts: starts a command that its caller has judged and logged, and judges its execs.
import { closeSync, writeFile } from 'node:fs';
import { closeAll } from '../base/descriptors.js';
import { EXIT_FAILURE } from '../base/exit-status.js';
import { Failure, messageOf } from '../base/failure.js';
import { type Confined, type Particulars, startConfined } from '../engine/confine.js';
import { type Attribution, type Call, type Join, PROTOCOL } from '../engine/daemon/protocol.js';
import type { Guard } from '../engine/guard.js';
import type { SessionCommand } from '../engine/session/command.js';
import { buildPolicy } from '../policy/policy.js';
import type { Connection } from './connection.js';
import { type Host, residenceFor } from './host.js';

export async function serveJoin(host: Host, connection: Connection, join: Join): Promise<undefined> {
  const { channel } = connection;
  try {
    if (join.protocol !== PROTOCOL)
      throw new Failure('agint-bash was upgraded while this program ran', 'start it again');
    const descriptors = await connection.ask('streams');
    const sandbox = await start(host, connection, join, descriptors).finally(() => closeAll(descriptors));
    connection.attach(sandbox);
    connection.onMessage = async (message, [pipe]) => {
      if (message.type !== 'call' || pipe === undefined) return;
      // The caller takes an empty answer for a failure.
      const answer = await perform(sandbox, connection, message).catch((error: unknown) =>
        connection.say(`agint-bash: ${messageOf(error)}\n`),
      );
      writeFile(pipe, JSON.stringify(answer ?? null), () => closeSync(pipe));
    };
    channel.post({ type: 'started' });
    const outcome = await sandbox.finished;
    channel.post({ type: 'finished', result: { outcome, tally: sandbox.tally() } });
  } catch (error) {
    channel.post({ type: 'failed', problem: messageOf(error), fix: error instanceof Failure ? error.fix : undefined });
  }
  connection.detach();
  return undefined;
}

async function start(host: Host, connection: Connection, join: Join, descriptors: number[]): Promise<Confined> {
  if (descriptors.length < 3 || !connection.take(EXIT_FAILURE)) throw new Failure('the caller has gone');
  const { particulars: given, source, extraNumbers } = join;
  const [stdin, stdout, stderr, ...extra] = descriptors as [number, number, number, ...number[]];
  const particulars: Particulars = {
    ...given,
    program: {
      ...given.program,
      ...(source && { source: { from: source.from, text: Buffer.from(source.base64, 'base64') } }),
    },
    stdio: [stdin, stdout, stderr],
    extraDescriptors: Object.fromEntries(extra.map((descriptor, i) => [extraNumbers[i], descriptor])),
  };
  const residence = residenceFor(host, connection, join.guard.env, true, false);
  return startConfined(guardOf(join), particulars, { ...join.origin, notify: connection.say }, residence);
}

async function perform(sandbox: Confined, connection: Connection, call: Call): Promise<unknown> {
  // The shell prints its prompt next, which must follow the command's output.
  if (call.method === 'settle') await (sandbox as Confined & SessionCommand).flush();
  if (call.method !== 'attribute') return sandbox[call.method]();
  sandbox.attribute(guardOf(call), { ...call.origin, notify: connection.say });
  return true;
}

function guardOf({ guard }: Attribution): Guard {
  return { ...guard, policy: buildPolicy(guard.boundary, guard.places) };
}
