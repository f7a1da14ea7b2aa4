// Passes on one request in plain HTTP. The reply goes back as it comes, and the connection ends with it.
import type { Socket } from 'node:net';
import { Transform } from 'node:stream';
import { Scrubber } from './credentials/scrub.js';
import { endToEnd, type Header, ProxyRefusal, type Request, readReplyHead, without, writeHead } from './http.js';
import type { Route } from './route.js';
import { copy, splice } from './streams.js';
import { upstreamRefusal } from './upstream.js';

/** `authority` is the host that was judged, as the URL spells it. `path` is passed on byte for byte. */
export async function forward(request: Request, route: Route, authority: string, path: string): Promise<void> {
  const { method, socket: client, upgrade } = request;
  const { upstream } = route;
  if (upstream?.secrets.length && method === 'TRACE') {
    throw new ProxyRefusal(403, "refused TRACE, whose reply would hold the password of the operator's proxy");
  }
  const far = await route.open();
  if (client.destroyed) return void far.destroy();
  client.on('close', () => far.destroy());

  const { connection = '', upgrade: protocols = '', 'http2-settings': settings } = request.headers;
  const upgrading: Header[] = [
    ['Connection', connection],
    ['Upgrade', protocols],
    ...(settings ? [['HTTP2-Settings', String(settings)] as Header] : []),
  ];
  writeHead(far, `${method} ${upstream ? `http://${authority}` : ''}${path} HTTP/${request.httpVersion}`, [
    // A server that many sites share goes by this header, which must not name another site than the URL does.
    ['Host', authority],
    ...without(endToEnd(request.rawHeaders), /^host$/i),
    ...(upgrade ? upgrading : [['Connection', 'close'] as Header]),
    ...(upstream?.headers ?? []),
  ]);
  // Nothing but this request's body may follow: the operator's proxy would serve a second request unjudged.
  ('transfer-encoding' in request.headers ? request.pipe(chunked()) : request).pipe(far, { end: false });

  const { status, lines } = await readReplyHead(far);
  if (upstream && status === 407) throw upstreamRefusal(upstream, status, route);
  // A proxy's error page may quote the request.
  const secrets = status >= 400 ? (upstream?.secrets ?? []) : [];
  const scrubber = new Scrubber(secrets.map((secret) => [secret, '*']));
  const isUpgraded = upgrade && status === 101;
  const kept = isUpgraded ? lines : [...lines.filter((line) => !HOP_HEADER.test(line)), 'Connection: close'];
  writeHead(client, scrubber.text(kept.join('\r\n')), []);
  if (isUpgraded) return splice(client, far);
  if (secrets.length > 0) passScrubbed(far, scrubber, client);
  else copy(far, client);
  far.on('end', () => far.destroySoon());
  if (upgrade) client.resume().on('end', () => client.destroySoon());
}

const HOP_HEADER = /^(?:connection|keep-alive|proxy-[\w-]*):/i;

function passScrubbed(far: Socket, scrubber: Scrubber, client: Socket): void {
  far.on('error', () => client.destroy());
  far.pipe(scrubber.stream()).pipe(client);
}

function chunked(): Transform {
  return new Transform({
    transform: (chunk: Buffer, _encoding, done) =>
      done(null, Buffer.concat([Buffer.from(`${chunk.length.toString(16)}\r\n`), chunk, Buffer.from('\r\n')])),
    flush: (done) => done(null, '0\r\n\r\n'),
  });
}
