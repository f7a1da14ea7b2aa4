// The ways into and out of one private network.
import { createServer, type Socket } from 'node:net';
import { messageOf } from '../base/failure.js';
import { type AllowEntry, parseAllowlist } from './allowlist.js';
import type { Inside } from './inside.js';
import { PortForwarder } from './ports.js';
import type { ProxyOptions } from './proxy.js';
import { type NetworkSettings, PROXY_PORT } from './settings.js';

/** What a sandbox can make the proxy spend outside its own limits is bounded by these. */
const MOST_CONNECTIONS = 1024;
const MOST_NOTICES = 20;

export interface Network {
  /** Called as each command starts. Taking an entry off the allowlist ends the proxy's open connections. */
  configure(settings: NetworkSettings): void;
  close(): Promise<void>;
}

/** Nothing passes until it is configured. A notice is given once for each command. */
export async function openNetwork(inside: Inside, observer: Pick<ProxyOptions, 'record' | 'notify'>): Promise<Network> {
  let entries: string[] = [];
  let allowlist: AllowEntry[] = [];
  const clients = new Set<Socket>();
  const noticed = new Set<string>();

  const notify = (message: string): void => {
    if (noticed.has(message) || noticed.size >= MOST_NOTICES) return;
    noticed.add(message);
    observer.notify(message);
  };
  // With an error, proxy-chain closes the far side too.
  const cutOff = (): void => {
    for (const client of clients) client.destroy(new Error('cut off'));
  };
  const ports = new PortForwarder({ inside, notify });

  // Most commands connect to nothing, so the proxy is loaded by the first that does.
  let proxy: Promise<(client: Socket) => void> | undefined;
  const listener = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    clients.add(client);
    client.on('error', () => client.destroy()).on('close', () => clients.delete(client));
    proxy ??= import('./proxy.js').then(({ createProxy }) =>
      createProxy({ allowlist: () => allowlist, inside, record: observer.record, notify }),
    );
    proxy
      .then((serve) => serve(client))
      .catch((error: unknown) => {
        notify(`agint-bash: cannot start the proxy: ${messageOf(error)}\n`);
        client.destroy();
      });
  });
  listener.maxConnections = MOST_CONNECTIONS;
  listener.on('error', (error) => notify(`agint-bash: the proxy cannot take a connection: ${error.message}\n`));
  listener.listen({ fd: await inside.listen(PROXY_PORT), exclusive: true });

  return {
    configure({ allow, ports: declared }) {
      if (entries.some((entry) => !allow.includes(entry))) cutOff();
      entries = allow;
      allowlist = parseAllowlist(allow);
      noticed.clear();
      ports.declare(declared);
    },
    close() {
      listener.close();
      cutOff();
      return ports.close();
    },
  };
}
