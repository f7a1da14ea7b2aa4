// One request to a host that gets credentials: real values go into its headers, and come out of the reply.
import { type Agent, type IncomingMessage, type ServerResponse, request as send } from 'node:http';
import type { Socket } from 'node:net';
import type { Transform } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import zlib from 'node:zlib';
import { messageOf } from '../../base/failure.js';
import { canonicalHost } from '../../boundary/allowlist.js';
import { endToEnd, type Header, hasBody, ProxyRefusal, type Request, without, writeHead } from '../http.js';
import type { Route } from '../route.js';
import type { Credential, ProxyOptions } from '../rules.js';
import { peek } from '../streams.js';
import { type Replacement, Scrubber } from './scrub.js';

const FAST_ZLIB = { level: 1, flush: zlib.constants.Z_SYNC_FLUSH };
const FAST_BROTLI = {
  flush: zlib.constants.BROTLI_OPERATION_FLUSH,
  params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 1 },
};

/** A reply is decoded to be scrubbed, and encoded again, since the client may be saving it as it is. */
const CODINGS = new Map<string, (firstByte: number) => [decode: Transform, encode: Transform]>([
  ['gzip', () => [zlib.createGunzip(), zlib.createGzip(FAST_ZLIB)]],
  // Some servers leave out zlib's header, whose first byte names method 8.
  [
    'deflate',
    (firstByte) =>
      firstByte % 16 === 8
        ? [zlib.createInflate(), zlib.createDeflate(FAST_ZLIB)]
        : [zlib.createInflateRaw(), zlib.createDeflateRaw(FAST_ZLIB)],
  ],
  ['br', () => [zlib.createBrotliDecompress(), zlib.createBrotliCompress(FAST_BROTLI)]],
]);

/** How long the end of a WebSocket message waits for more. */
const FRAME_PATIENCE_MS = 20;

const listIn = (header: string = ''): string[] =>
  header
    .toLowerCase()
    .split(/\s*,\s*/)
    .filter(Boolean);

export interface Swapped {
  headers: Header[];
  /** The variables whose stand-ins were found. */
  variables: string[];
  /** Each Basic authentication as it is sent, and as it came. */
  basics: Replacement[];
}

export function swapStandIns(given: Header[], credentials: readonly Credential[]): Swapped {
  const variables = new Set<string>();
  const basics: Replacement[] = [];
  const swap = (text: string): string => {
    const found = credentials.filter(({ standIn }) => text.includes(standIn));
    for (const { variable } of found) variables.add(variable);
    return found.reduce((result, { standIn, value }) => result.split(standIn).join(value), text);
  };
  const headers = given.map(([name, value]): Header => {
    const [, scheme, encoded] = /^(Basic +)(\S+)$/i.exec(value) ?? [];
    const pair = Buffer.from(encoded ?? '', 'base64').toString('latin1');
    const real = swap(pair);
    if (real === pair) return [name, swap(value)];
    const sent = Buffer.from(real, 'latin1').toString('base64');
    basics.push([sent, encoded ?? '']);
    return [name, scheme + sent];
  });
  return { headers, variables: [...variables], basics };
}

export async function exchange(
  options: ProxyOptions,
  { route, agent, path }: { route: Route; agent: Agent; path: string },
  request: Request,
  response: ServerResponse,
): Promise<void> {
  const { host, port } = route;
  const { method = '' } = request;
  const isWebSocket = request.upgrade && /^websocket$/i.test(request.headers.upgrade ?? '');
  const authority = requireOwnHost(route, request, path);
  // Only what can be read can be scrubbed: no other protocol, compression or frame extension is offered.
  const offered = listIn(request.headers['accept-encoding']).filter((each) => CODINGS.has(each.replace(/;.*/, '')));
  const passed = without(endToEnd(request.rawHeaders), /^(?:host|accept-encoding|sec-websocket-extensions)$/i);
  const { headers, variables, basics } = swapStandIns(passed, route.credentials);
  const overrides = headers.filter(([name]) => /^x-(?:http-)?method(?:-override)?$/i.test(name));
  const deletes = [method, ...overrides.map(([, value]) => value.toUpperCase())].includes('DELETE');
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  try {
    if (variables.length > 0 && deletes && !(await options.mayDelete?.(`${host}:${port}${path}`, gone.signal))) {
      throw new ProxyRefusal(403, `refused a DELETE to ${host}:${port}, which the operator has not approved`);
    }
    if (gone.signal.aborted) return;
    if (variables.length > 0) options.record({ type: 'credential', variables, host, port, method });
  } catch (error) {
    if (error instanceof ProxyRefusal) throw error;
    throw new ProxyRefusal(503, `refused a request to ${host}:${port}: ${messageOf(error)}`);
  }
  headers.unshift(['Host', authority]);
  headers.push(['Accept-Encoding', offered.join(', ') || 'identity']);
  if (isWebSocket) headers.push(['Connection', 'Upgrade'], ['Upgrade', 'websocket']);
  // Node would otherwise announce a chunked body.
  if (!hasBody(request) && !request.headers['content-length'] && method.startsWith('P'))
    headers.push(['Content-Length', '0']);

  const all = [...route.credentials, ...options.rules().credentials];
  const scrubber = new Scrubber([...basics, ...all.map(({ value, standIn }): Replacement => [value, standIn])]);
  const outgoing = send({ agent, method, path, headers: headers.flat() as never, maxHeaderSize: 2 ** 16 });
  response.on('close', () => response.writableFinished || outgoing.destroy());
  request.pipe(outgoing);
  const [reply, upgraded, rest] = await new Promise<[IncomingMessage, Socket?, Buffer?]>((resolve, reject) => {
    outgoing.on('error', reject).on('response', (message) => resolve([message]));
    if (isWebSocket) outgoing.on('upgrade', (...all) => resolve(all));
    outgoing.on('close', () => reject(new Error('the server closed the connection')));
  });
  if (!upgraded) return passReply(reply, response, scrubber, host);
  upgraded.unshift(rest);
  return passFrames(reply, upgraded, request.socket, scrubber);
}

/** A server that many sites share goes by the Host header, or by a whole URL in place of the path. */
function requireOwnHost({ names, host, port }: Route, request: Request, path: string): string {
  const [given = `${host}:${port}`, ...more] = request.headersDistinct.host ?? [];
  const [, name = '', namedPort = port] = /^(\[.*\]|[^:]*)(?::(\d+))?$/.exec(given) ?? [];
  const canonical = canonicalHost(name) ?? '';
  if (names.includes(canonical) && Number(namedPort) === port && more.length === 0 && /^\/|^\*$/.test(path)) {
    return canonical + given.slice(name.length);
  }
  throw new ProxyRefusal(
    421,
    `refused a request to ${host}:${port}, which gets credentials, because it names another host`,
  );
}

async function passReply(
  reply: IncomingMessage,
  response: ServerResponse,
  scrubber: Scrubber,
  host: string,
): Promise<void> {
  const { statusCode = 502, statusMessage = '', headers } = reply;
  const isEmpty =
    response.req.method === 'HEAD' || [204, 304].includes(statusCode) || headers['content-length'] === '0';
  const [coding, ...further] = isEmpty ? [] : listIn(headers['content-encoding']).filter((each) => each !== 'identity');
  const coders = CODINGS.get(coding ?? '');
  if (
    (coding && !coders) ||
    further.length > 0 ||
    listIn(headers['transfer-encoding']).some((each) => each !== 'chunked')
  ) {
    reply.destroy();
    throw new ProxyRefusal(502, `withheld a reply from ${host}: in its encoding, a credential could not be taken out`);
  }
  const kept = without(
    endToEnd(reply.rawHeaders),
    coders ? /^(?:transfer-encoding|content-length)$/i : /^transfer-encoding$/i,
  );
  response.sendDate = false;
  response.writeHead(
    statusCode,
    scrubber.text(statusMessage),
    kept.flat().map((text) => scrubber.text(text)),
  );
  response.flushHeaders();
  const first = coders && (await peek(reply));
  if (coders && !first) return void (reply.complete ? response.end() : response.destroy());
  const [decode, encode] = first ? coders(first.readUInt8()) : [];
  await pipeline([reply, ...(decode && encode ? [decode, scrubber.stream(), encode] : [scrubber.stream()]), response]);
}

async function passFrames(reply: IncomingMessage, far: Socket, client: Socket, scrubber: Scrubber): Promise<void> {
  const kept = endToEnd(reply.rawHeaders.map((text) => scrubber.text(text)));
  writeHead(client, 'HTTP/1.1 101 Switching Protocols', [...kept, ['Connection', 'Upgrade'], ['Upgrade', 'websocket']]);
  client.on('close', () => far.destroy()).pipe(far);
  await pipeline(far, scrubber.stream(FRAME_PATIENCE_MS), client).catch(() => client.destroy());
}
