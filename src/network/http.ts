// HTTP helpers that the proxy and the credential interceptor share.
import { createServer, IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { errorCode, messageOf } from '../base/failure.js';
import { readMessage } from './streams.js';

export type Header = [name: string, value: string];

/** Why a connection or request is not passed on, as an HTTP status and a note for the command. */
export class ProxyRefusal extends Error {
  constructor(
    readonly status: number,
    problem: string,
  ) {
    super(`agint-bash: ${problem}\n`);
  }
}

export const causeOf = (error: unknown): string => errorCode(error) ?? messageOf(error);

/** These concern one connection only. The proxy itself answers `Expect`. */
const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|upgrade|http2-settings|expect)$/i;

export function endToEnd(raw: string[]): Header[] {
  const all = raw.flatMap((name, index): Header[] => (index % 2 ? [] : [[name, raw[index + 1] ?? '']]));
  return all.filter(([name]) => !HOP_BY_HOP.test(name));
}

export const without = (headers: Header[], names: RegExp): Header[] => headers.filter(([name]) => !names.test(name));

export function writeHead(socket: Socket, firstLine: string, headers: Header[]): void {
  socket.write(`${[firstLine, ...headers.map((header) => header.join(': '))].join('\r\n')}\r\n\r\n`, 'latin1');
}

export interface ReplyHead {
  status: number;
  /** The status line and the headers. */
  lines: string[];
}

/** Passes over interim replies such as 100 Continue. */
export async function readReplyHead(socket: Socket): Promise<ReplyHead> {
  for (;;) {
    const head = await readMessage(socket, (bytes) => {
      const end = /\n\r?\n/.exec(bytes.toString('latin1'));
      return end ? end.index + end[0].length : undefined;
    });
    const lines = head?.toString('latin1').trimEnd().split(/\r?\n/) ?? [];
    const status = Number(/^HTTP\/1\.\d (\d{3})/.exec(lines[0] ?? '')?.[1]);
    if (!status) throw new Error('it gave no HTTP reply');
    if (status >= 200 || status === 101) return { status, lines };
  }
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return 'transfer-encoding' in headers || Number(headers['content-length']) > 0;
}

/** Node leaves the body of a request with `Upgrade` unparsed, and Java sends such. It passes as an ordinary request. */
export class Request extends IncomingMessage {
  declare private asksToUpgrade: boolean;

  get upgrade(): boolean {
    return this.asksToUpgrade && (this.method === 'CONNECT' || !hasBody(this));
  }

  set upgrade(asks: boolean) {
    this.asksToUpgrade = asks;
  }
}

/** A server to which connections are handed. A request to upgrade comes to `serve` like any other. */
export function httpServer(
  serve: (request: Request, response: ServerResponse) => Promise<void>,
  refusalFor: (error: unknown) => ProxyRefusal,
): Server<typeof Request> {
  const handle = (request: Request, response: ServerResponse): void =>
    void serve(request, response).catch((error: unknown) => {
      const { status, message } = refusalFor(error);
      if (response.headersSent) request.socket.destroy();
      else response.writeHead(status, { 'content-type': 'text/plain', connection: 'close' }).end(message);
    });
  const options = { IncomingMessage: Request, requestTimeout: 0, maxHeaderSize: 2 ** 16, requireHostHeader: false };
  const server = createServer(options, handle);
  server.keepAliveTimeout = 0;
  return server.on('upgrade', (request: Request, socket: Socket, rest: Buffer) => {
    socket.unshift(rest);
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(socket);
    socket.on('drain', () => response.emit('drain'));
    handle(
      request,
      response.on('finish', () => socket.destroySoon()),
    );
  });
}
