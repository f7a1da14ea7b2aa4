// Reading the start of a connection, and passing on the rest.
import { closeSync } from 'node:fs';
import type { Socket } from 'node:net';
import { addon } from '../base/native.js';

const LONGEST_MESSAGE = 2 ** 18;
/** After this much, a transfer is worth a thread. */
const BULK_BYTES = 2 ** 20;

/**
 * Reads one message and leaves what follows in the stream. `measure` gives the message's length once it can tell.
 * Undefined if the stream ends first, the message is too long, or the signal aborts.
 */
export function readMessage(
  socket: Socket,
  measure: (bytes: Buffer) => number | undefined,
  signal?: AbortSignal,
): Promise<Buffer | undefined> {
  if (!socket.readable) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    let held = Buffer.alloc(0);
    const finish = (message?: Buffer): void => {
      socket.off('readable', take).off('end', giveUp).off('close', giveUp);
      resolve(message);
    };
    const giveUp = (): void => finish();
    const take = (): void => {
      const chunk: Buffer | null = socket.read();
      if (!chunk) return;
      held = Buffer.concat([held, chunk]);
      const length = measure(held) ?? Number.POSITIVE_INFINITY;
      if (length <= held.length) {
        finish(held.subarray(0, length));
        socket.unshift(held.subarray(length));
      } else if (held.length > LONGEST_MESSAGE) giveUp();
    };
    socket.on('readable', take).on('end', giveUp).on('close', giveUp);
    signal?.addEventListener('abort', giveUp);
  });
}

/** The first bytes to arrive, which stay in the stream. */
export async function peek(socket: Socket, signal?: AbortSignal): Promise<Buffer | undefined> {
  let first: Buffer | undefined;
  const takeNothing = (bytes: Buffer): number => {
    first = bytes;
    return 0;
  };
  await readMessage(socket, takeNothing, signal);
  return first;
}

/** Copies each way, passing on the end of one direction while the other goes on. */
export function splice(one: Socket, other: Socket): void {
  copy(one, other);
  copy(other, one);
}

export function copy(from: Socket, to: Socket): void {
  if (from.destroyed) return void to.destroy();
  from.setNoDelay(true).pipe(to);
  from.on('error', () => to.destroy()).on('close', () => to.destroySoon());
  if ('encrypted' in from || 'encrypted' in to) return;
  let threshold = BULK_BYTES;
  from.on('data', () => {
    if (from.bytesRead < threshold || from.readableLength > 0) return;
    threshold = from.bytesRead + BULK_BYTES;
    copyInKernel(from, to);
  });
}

/** Node has no public way to a socket's descriptor, nor to stop reading ahead. */
interface Handle {
  fd: number;
  reading: boolean;
  readStop(): void;
  readStart(): void;
}

const handleOf = (socket: Socket): Handle | null => Reflect.get(socket, '_handle');

/** Node stops reading until the source has ended or gone quiet, and then finds the end for itself. */
function copyInKernel(from: Socket, to: Socket): void {
  const source = handleOf(from);
  if (!source) return;
  source.readStop();
  source.reading = true; // so that the stream does not start it again
  const resume = (): void => handleOf(from)?.readStart();

  // The callback comes once all that Node has read is written.
  to.write('', (error) => {
    const target = handleOf(to);
    if (error || !target || from.destroyed) return;
    const native = addon();
    const control = native.relay(source.fd, target.fd);
    if (control === undefined) return resume();
    const stop = (): void => {
      for (const socket of [from, to]) socket.off('close', stop);
      native.unwatch(watcher);
      closeSync(control);
    };
    const watcher = native.watch(control, () => {
      const report = native.receive(control)?.text;
      if (report === undefined) return;
      stop();
      if (report === 'done') resume();
      else from.destroy(new Error('the transfer broke off'));
    });
    for (const socket of [from, to]) socket.on('close', stop);
  });
}
