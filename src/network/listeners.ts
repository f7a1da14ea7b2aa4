// The sockets that we listen on for a sandbox: the proxy, the host's ports and the ssh agent.
import { createServer, type Server, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../base/failure.js';
import { Connections } from './connections.js';

/** What a sandbox can make us spend outside its own limits is bounded by this. */
const MOST_CONNECTIONS = 1024;

export class Listeners {
  private readonly servers = new Set<Server>();
  private accepted = 0;
  readonly connections: Connections;

  constructor(private readonly notify: (message: string) => void) {
    this.connections = new Connections(notify);
  }

  /** The caller makes it listen. */
  add(serve: (client: Socket) => Promise<void>): Server {
    const complain = (error: unknown): void =>
      this.notify(`agint-bash: the proxy cannot take a connection: ${messageOf(error)}\n`);
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      this.accepted++;
      client.on('error', () => client.destroy());
      const fail = (error: unknown): void => {
        complain(error);
        client.destroy();
      };
      if (this.connections.size >= MOST_CONNECTIONS) return fail(`${MOST_CONNECTIONS} are open already`);
      this.connections.add(client);
      serve(client).catch(fail);
    });
    this.servers.add(server);
    return server.on('error', complain).on('close', () => this.servers.delete(server));
  }

  async close(): Promise<void> {
    // Connections may still be queued. Node accepts one in each poll, and two turns are sure to hold a poll.
    for (let before = -1; before !== this.accepted; await nextTurn().then(nextTurn)) before = this.accepted;
    for (const server of this.servers) server.close();
    await this.connections.close();
  }
}
