// The open connections to a sandbox. The kernel can hold megabytes of what a command wrote when it ends, so those are
// delivered before the connections are closed.
import type { Socket } from 'node:net';
import { deferred } from '../base/deferred.js';
import { copyTargets } from './streams.js';

const CHECK_EVERY_MS = 1000;
/** How many checks in a row a receiver may leave bytes waiting. */
const MOST_STALLED_CHECKS = 30;

export class Connections {
  /** Our sockets towards the sandbox. Each stays here until the socket that it is copied to has closed too. */
  private readonly open = new Set<Socket>();
  private readonly emptied = deferred<void>();
  private isClosing = false;

  constructor(private readonly notify: (message: string) => void) {}

  get size(): number {
    return this.open.size;
  }

  add(socket: Socket): void {
    const forget = (): void => {
      this.open.delete(socket);
      if (this.isClosing && this.size === 0) this.emptied.resolve();
    };
    this.open.add(socket);
    socket.on('close', () => {
      const target = copyTargets.get(socket);
      if (target && !target.destroyed) target.on('close', forget);
      else forget();
    });
  }

  cutOff(): void {
    for (const socket of this.open) {
      socket.destroy(new Error('cut off'));
      copyTargets.get(socket)?.destroy();
    }
  }

  /** Call it once the sandbox's processes have ended. It waits for as long as bytes keep moving. */
  async close(): Promise<void> {
    if (this.size === 0) return;
    this.isClosing = true;
    for (const socket of this.open) {
      if (socket.readableEnded) socket.destroy();
      else socket.on('end', () => socket.destroy());
    }
    let [lastRead, stalledChecks] = [-1, 0];
    const timer = setInterval(() => {
      const sockets = [...this.open];
      const read = sockets.reduce((sum, { bytesRead }) => sum + bytesRead, 0);
      stalledChecks = read === lastRead ? stalledChecks + 1 : 0;
      lastRead = read;
      if (stalledChecks === 0) return;
      if (!sockets.some(hasBacklog)) return this.cutOff();
      if (stalledChecks === 3) this.notify('agint-bash: waiting for a receiver to take what the command sent\n');
      if (stalledChecks < MOST_STALLED_CHECKS) return;
      this.notify('agint-bash: the receiver took nothing for 30 s, so the rest of what the command sent is dropped\n');
      this.cutOff();
    }, CHECK_EVERY_MS);
    await this.emptied.promise;
    clearInterval(timer);
  }
}

const hasBacklog = (socket: Socket): boolean =>
  socket.readableLength + (copyTargets.get(socket)?.writableLength ?? 0) > 0;
