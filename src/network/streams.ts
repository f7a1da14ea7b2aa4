// Reads a handshake from a socket, and copies between sockets.
import type { Socket } from 'node:net';
import type { Readable } from 'node:stream';

const LONGEST_MESSAGE = 2 ** 18;

/**
 * Reads one message and leaves what follows in the stream. `measure` gives the message's length once it can tell.
 * Undefined if the stream ends first, the message is too long, or the signal aborts.
 */
export function readMessage(
  socket: Readable,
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
export async function peek(socket: Readable, signal?: AbortSignal): Promise<Buffer | undefined> {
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

/** Where each socket's bytes are being copied to. */
export const copyTargets: WeakMap<Socket, Socket> = new WeakMap();

export function copy(from: Socket, to: Socket): void {
  if (from.destroyed) return void to.destroy();
  copyTargets.set(from, to);
  from.setNoDelay(true).pipe(to);
  from.on('error', () => to.destroy()).on('close', () => to.destroySoon());
}
