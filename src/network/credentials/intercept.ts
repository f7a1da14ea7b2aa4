// Terminates TLS for the hosts that get credentials. Any other connection is passed on unread.
import { Agent, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { causeOf, endToEnd, httpServer, ProxyRefusal, type Request } from '../http.js';
import { type Route, secure } from '../route.js';
import type { Observer, ProxyOptions } from '../rules.js';
import { peek, splice } from '../streams.js';
import { exchange, swapStandIns } from './exchange.js';

export interface Interception extends ProxyOptions {
  /** Also tells the command. */
  refusalFor(error: unknown): ProxyRefusal;
}

const TLS_HANDSHAKE = 0x16;
const REQUEST_LINE = /^[A-Z]+ \S+ HTTP\/1\.[01]\r?\n/;
/** How a client says that it does not trust a certificate. */
const DISTRUST = /UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_UNKNOWN/;

/** A tunnel may carry TLS, plain HTTP or anything else, such as ssh. If the server speaks first, it is neither. */
export async function interceptTunnel(options: Interception, route: Route, client: Socket, far: Socket): Promise<void> {
  const decided = new AbortController();
  const first = await Promise.race([peek(client, decided.signal), peek(far, decided.signal).then(() => undefined)]);
  decided.abort();
  const isTls = first?.[0] === TLS_HANDSHAKE;
  const isPlain = route.isListedLoopback && REQUEST_LINE.test(first?.toString('latin1') ?? '');
  if (client.destroyed || !(isTls || isPlain)) return splice(client, far);

  client.on('close', () => far.destroy());
  const rules = options.rules();
  const name = route.names.find((each) => route.credentials[0]?.hosts.some(({ host }) => host === each)) ?? route.host;
  const prepare = async (socket: Socket): Promise<Socket> => (isTls ? secure(socket, name, rules) : socket);
  // A server that cannot be verified fails the client's handshake, as it would without us.
  const agent = agentFor(async () => prepare(await route.open()), await prepare(far));
  const near = isTls ? await impersonate(options, name, client) : client;
  if (client.destroyed) return agent.destroy();
  client.on('close', () => agent.destroy());

  const serve = async (request: Request, response: ServerResponse): Promise<void> => {
    await exchange(options, { route, agent, path: request.url ?? '' }, request, response).catch((error: unknown) => {
      // The client is to see a broken connection as one, and may then try again.
      if (error instanceof ProxyRefusal) throw error;
      near.destroy();
    });
  };
  httpServer(serve, options.refusalFor).emit('connection', near);
}

export async function interceptPlain(
  options: Interception,
  route: Route,
  request: Request,
  response: ServerResponse,
  path: string,
): Promise<void> {
  const agent = agentFor(route.open);
  request.socket.on('close', () => agent.destroy());
  response.shouldKeepAlive = false;
  await exchange(options, { route, agent, path }, request, response);
}

export function warnOfClearText({ notify }: Observer, { host, port, credentials }: Route, request: Request): void {
  for (const variable of swapStandIns(endToEnd(request.rawHeaders), credentials).variables) {
    const reason = "plain HTTP carries the real value only to a listed port of the host's loopback";
    notify(`agint-bash: ${host}:${port} got the stand-in for ${variable}: ${reason}\n`);
  }
}

async function impersonate({ rules, notify }: Interception, host: string, client: Socket): Promise<Socket> {
  const [{ TLSSocket }, secureContext] = await Promise.all([import('node:tls'), rules().impersonate(host)]);
  if (client.destroyed) return client;
  const near = new TLSSocket(client, { isServer: true, secureContext, ALPNProtocols: ['http/1.1', 'http/1.0'] });
  return near.on('error', (error) => {
    near.destroy();
    if (!DISTRUST.test(causeOf(error))) return;
    const advice = 'Instead: have the program trust the file that $SSL_CERT_FILE names.';
    notify(
      `agint-bash: a program refused our certificate for ${host}, which is in workspace_permissions.credentials\n  ${advice}\n`,
    );
  });
}

/** Keeps one connection to the server, and opens another if the server closes that. */
function agentFor(open: () => Promise<Socket>, opened?: Socket): Agent {
  const unused = opened ? [opened.on('end', () => opened.destroy())] : [];
  const createConnection = (_options: unknown, done: (error: unknown, socket?: Socket) => void): void => {
    const socket = unused.pop();
    (socket?.readyState === 'open' ? Promise.resolve(socket) : open()).then((ready) => done(null, ready), done);
  };
  return Object.assign(new Agent({ keepAlive: true }), { createConnection });
}
