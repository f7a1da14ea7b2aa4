// The sockets on which a sandbox reaches us, and the connections that they have taken.
import { createServer, type Server, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../base/failure.js';

/** What a sandbox can make us spend outside its own limits is bounded by this. */
const MOST_CONNECTIONS = 1024;
const LAST_WORDS_MS = 2000;

export class Listeners {
  private readonly servers = new Set<Server>();
  private readonly clients = new Set<Socket>();

  constructor(private readonly notify: (message: string) => void) {}

  /** The caller makes it listen. */
  add(serve: (client: Socket) => Promise<void>): Server {
    const complain = (error: unknown): void =>
      this.notify(`agint-bash: the proxy cannot take a connection: ${messageOf(error)}\n`);
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      client.on('error', () => client.destroy());
      const fail = (error: unknown): void => {
        complain(error);
        client.destroy();
      };
      if (this.clients.size >= MOST_CONNECTIONS) return fail(`${MOST_CONNECTIONS} are open already`);
      this.clients.add(client.on('close', () => this.clients.delete(client)));
      serve(client).catch(fail);
    });
    this.servers.add(server);
    return server.on('error', complain).on('close', () => this.servers.delete(server));
  }

  /** The error closes each far side too. */
  cutOff(): void {
    for (const client of this.clients) client.destroy(new Error('cut off'));
  }

  /** What a command wrote just before it ended is still delivered. */
  async close(): Promise<void> {
    await nextTurn(); // for a connection that is not yet accepted
    for (const server of this.servers) server.close();
    const timer = setTimeout(() => this.cutOff(), LAST_WORDS_MS);
    const drain = (client: Socket): Promise<unknown> =>
      new Promise((resolve) => {
        client.on('close', resolve).on('end', () => client.destroy());
        if (client.readableEnded) client.destroy();
      });
    await Promise.all([...this.clients].map(drain));
    clearTimeout(timer);
  }
}
