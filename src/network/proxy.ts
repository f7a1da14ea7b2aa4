// The only way out of a sandbox: an HTTP proxy that runs outside it.
import type { lookup } from 'node:dns';
import { lookup as lookUpName } from 'node:dns/promises';
import { Agent, type Server as HttpServer, type IncomingMessage } from 'node:http';
import { createServer, isIP, type LookupFunction, type Socket } from 'node:net';
import type { PrepareRequestFunctionOpts, PrepareRequestFunctionResult } from 'proxy-chain';
import { errorCode, messageOf } from '../base/failure.js';
import { type Admission, admit, type Resolver } from './admission.js';
import { type AllowEntry, canonicalHost, type Destination, isListed, LOCAL_HOSTS } from './allowlist.js';
import { type Inside, splice } from './inside.js';
import { PROXY_PORT } from './settings.js';

/** A name that is listed but cannot be resolved is allowed, with no address and an `error`. */
export type Connection = Destination & Admission & { error?: string };

export interface ProxyOptions {
  allowlist(): readonly AllowEntry[];
  inside: Pick<Inside, 'connect'>;
  /** Called before anything is sent. If it throws, nothing is. */
  record(connection: Connection): void;
  notify(message: string): void;
}

const resolveByHost: Resolver = async (name) => (await lookUpName(name, { all: true })).map(({ address }) => address);

/** Returns the function that serves a client's socket. */
export async function createProxy(
  { allowlist, inside, record, notify }: ProxyOptions,
  resolve: Resolver = resolveByHost,
): Promise<(client: Socket) => void> {
  const { Server, RequestError } = await import('proxy-chain');
  // The library knows its own errors by this name, which bundling changes.
  Object.defineProperty(RequestError, 'name', { value: 'RequestError' });
  // It keeps no connection for reuse, so each one is judged and recorded.
  const httpAgent = new Agent();

  const refusal = (status: number, problem: string): Error => {
    const message = `agint-bash: ${problem}\n`;
    notify(message);
    return new RequestError(message, status);
  };

  async function route({ hostname, port, request }: PrepareRequestFunctionOpts): Promise<PrepareRequestFunctionResult> {
    const host = canonicalHost(hostname);
    if (!host) throw new RequestError('agint-bash: the request names no valid host\n', 400);
    const destination = { host, port };
    if (LOCAL_HOSTS.includes(host) && port !== PROXY_PORT && !isListed(allowlist(), destination)) {
      const server = await inside.connect(port);
      if (server) return routeBackInside(server, request);
    }

    const admission = await admit(allowlist(), destination, resolve).catch((error: unknown) => ({
      decision: 'allow' as const,
      addresses: [],
      error: errorCode(error) ?? messageOf(error),
    }));
    try {
      record({ ...destination, ...admission });
    } catch (error) {
      throw refusal(503, `refused a connection to ${host}:${port}: ${messageOf(error)}`);
    }
    if ('error' in admission) throw refusal(502, `cannot resolve ${host} (${admission.error})`);
    if (admission.decision === 'deny') {
      const advice = `Instead: use an allowed host, or ask the operator to add "${admission.missingEntry}" there.`;
      throw refusal(403, `refused a connection to ${host}:${port}: ${admission.reason}\n  ${advice}`);
    }
    if (request.method !== 'CONNECT') nameTheJudgedHost(request);
    return { httpAgent, dnsLookup: answering(admission.addresses) as typeof lookup };
  }

  const { server } = new Server({ prepareRequestFunction: route, authRealm: 'agint-bash' });
  return (client) => server.emit('connection', client);
}

/** A lookup that gives the addresses that were judged, whatever the name resolves to by now. */
function answering(addresses: string[]): LookupFunction {
  const [first = ''] = addresses;
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_name, options, answer) =>
    setImmediate(() => (options.all ? answer(null, all) : answer(null, first, isIP(first))));
}

/** A server that many sites share goes by the Host header, which must not name another site than the URL does. */
function nameTheJudgedHost(request: IncomingMessage): void {
  // Of several Host headers, proxy-chain sends on the first.
  request.rawHeaders.unshift('Host', new URL(request.url ?? '').host);
}

/** For a server of the sandbox's own, which a program called by way of the proxy. Nothing leaves. */
function routeBackInside(server: Socket, { socket, method }: IncomingMessage): PrepareRequestFunctionResult {
  server.on('error', () => socket.destroy());
  if (method === 'CONNECT')
    return { customConnectServer: createServer((client) => splice(client, server)) as HttpServer };
  return { httpAgent: Object.assign(new Agent(), { createConnection: () => server }) };
}
