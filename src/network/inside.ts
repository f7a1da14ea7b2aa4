import type { Socket } from 'node:net';

/** A sandbox's network, as it is reached from outside. Addresses are those of its loopback. */
export interface Inside {
  /** A socket that is bound there, or undefined if the port is taken. */
  bind(port: number, address: string): Promise<number | undefined>;
  /** A connection, or undefined if nothing there accepts one. */
  connect(port: number, address: string): Promise<Socket | undefined>;
  /** The ports of the sandbox's own servers. */
  listeningPorts(): Set<number>;
}

export const LOOPBACK: readonly string[] = ['127.0.0.1', '::1'];

/** A server that listens on "localhost" may have taken either address. */
export async function connectInside(inside: Pick<Inside, 'connect'>, port: number): Promise<Socket | undefined> {
  return (await inside.connect(port, '127.0.0.1')) ?? inside.connect(port, '::1');
}
