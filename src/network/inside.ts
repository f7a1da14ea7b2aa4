import type { Socket } from 'node:net';

/** A sandbox's network, as it is reached from outside. */
export interface Inside {
  /** A socket that listens on the sandbox's loopback. */
  listen(port: number): Promise<number>;
  /** A connection to the sandbox's loopback, or undefined if nothing there accepts one. */
  connect(port: number): Promise<Socket | undefined>;
  listeningPorts(): Set<number>;
}

/** Copies each way, passing on the end of one direction while the other goes on. */
export function splice(one: Socket, other: Socket): void {
  const copy = (from: Socket, to: Socket): void => {
    from.setNoDelay(true).pipe(to);
    from.on('error', () => to.destroy()).on('close', () => to.destroySoon());
  };
  copy(one, other);
  copy(other, one);
}
