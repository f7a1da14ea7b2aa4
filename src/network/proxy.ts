// The only way out of a sandbox: a proxy that runs outside it, and speaks HTTP and SOCKS5 on one port.
import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { canonicalHost, type Destination } from '../boundary/allowlist.js';
import { causeOf, httpServer, ProxyRefusal, type Request } from './http.js';
import { forward } from './plain-http.js';
import { findRoute, type Route } from './route.js';
import type { ProxyOptions } from './rules.js';
import { readSocksRequest, SOCKS_VERSION, socksReply } from './socks.js';
import { peek, splice } from './streams.js';

export interface ProxyServer {
  serve(client: Socket): Promise<void>;
  /** For a connection to one of `host_ports`, which names no destination. */
  serveHostPort(client: Socket, port: number): Promise<void>;
}

/** Tells the client whether its tunnel is open. */
type TunnelReply = (refusal?: ProxyRefusal) => void;

const loadInterceptor = () => import('./credentials/intercept.js');

export function createProxy(options: ProxyOptions): ProxyServer {
  const refusalFor = (error: unknown): ProxyRefusal => {
    const refusal =
      error instanceof ProxyRefusal ? error : new ProxyRefusal(502, `a connection broke off (${causeOf(error)})`);
    if (error === refusal && refusal.status !== 400) options.notify(refusal.message);
    return refusal;
  };
  const interception = { ...options, refusalFor };

  async function tunnel(client: Socket, destination: () => Destination, answer: TunnelReply): Promise<void> {
    let route: Route;
    let far: Socket;
    try {
      route = await findRoute(options, destination(), client);
      far = await route.open();
    } catch (error) {
      return answer(refusalFor(error));
    }
    answer();
    if (route.credentials.length === 0) splice(client, far);
    else await (await loadInterceptor()).interceptTunnel(interception, route, client, far);
  }

  const busy = new WeakSet<Socket>();
  async function servePlain(request: Request, response: ServerResponse): Promise<void> {
    // The first reply closes the connection, and the client then sends a pipelined request again.
    if (busy.has(request.socket)) return;
    busy.add(request.socket);
    const [, authority = '', rest = ''] = /^http:\/\/(?:[^/?#@]*@)?([^/?#]*)([^#]*)/i.exec(request.url ?? '') ?? [];
    const path = rest.startsWith('/') ? rest : `/${rest}`;
    const route = await findRoute(options, parseAuthority(authority, 80), request.socket, true);
    const judged = route.port === 80 ? route.host : `${route.host}:${route.port}`;
    if (route.credentials.length === 0) return forward(request, route, judged, path);
    const { interceptPlain, warnOfClearText } = await loadInterceptor();
    if (route.isListedLoopback) return interceptPlain(interception, route, request, response, path);
    warnOfClearText(options, route, request);
    return forward(request, route, judged, path);
  }

  const server = httpServer(servePlain, refusalFor).on('connect', ({ url = '' }, client: Socket, rest: Buffer) => {
    client.unshift(rest);
    const answer: TunnelReply = (refusal) => {
      if (!refusal) return void client.write('HTTP/1.1 200 Connection established\r\n\r\n');
      const head = `HTTP/1.1 ${refusal.status} ${STATUS_CODES[refusal.status]}\r\nConnection: close\r\n`;
      client.end(`${head}Content-Length: ${Buffer.byteLength(refusal.message)}\r\n\r\n${refusal.message}`).resume();
    };
    tunnel(client, () => parseAuthority(url), answer).catch((error: unknown) => client.destroy(refusalFor(error)));
  });

  async function serve(client: Socket): Promise<void> {
    const first = await peek(client);
    if (!first) return void client.destroy();
    if (first[0] !== SOCKS_VERSION) return void server.emit('connection', client);
    const wanted = await readSocksRequest(client);
    if (!wanted) return;
    const answer: TunnelReply = (refusal) =>
      void (refusal ? client.end(socksReply(refusal.status)).resume() : client.write(socksReply(200)));
    await tunnel(client, () => destinationOf(wanted.name, wanted.port), answer);
  }

  const destroyOnFailure = (client: Socket, serving: Promise<void>): Promise<void> =>
    serving.catch((error: unknown) => void client.destroy(refusalFor(error)));
  return {
    serve: (client) => destroyOnFailure(client, serve(client)),
    serveHostPort(client, port) {
      const answer: TunnelReply = (refusal) => void (refusal && !client.destroyed && client.resetAndDestroy());
      const serving = tunnel(client, () => ({ host: 'localhost', port }), answer);
      return destroyOnFailure(client, serving);
    },
  };
}

function parseAuthority(text: string, usualPort?: number): Destination {
  const [, name = '', port = usualPort] = /^(\[.*\]|[^:]*)(?::(\d+))?$/.exec(text) ?? [];
  return destinationOf(name, Number(port));
}

function destinationOf(name: string, port: number): Destination {
  const host = canonicalHost(name);
  if (host && port > 0 && port < 2 ** 16) return { host, port };
  throw new ProxyRefusal(400, 'the request names no valid host and port');
}
