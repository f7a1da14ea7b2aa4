// The way to a receiver through the operator's proxy. Node's own clients ignore the proxy variables.
import { readFileSync } from 'node:fs';
import type { Agent } from 'node:http';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { isLoopbackHost } from '../../boundary/allowlist.js';
import { upstreamFor } from '../../network/upstream.js';

const DEFAULT_TIMEOUT_MS = 10_000;

const setting = (name: string): string | undefined =>
  process.env[`OTEL_EXPORTER_OTLP_LOGS_${name}`] || process.env[`OTEL_EXPORTER_OTLP_${name}`] || undefined;

/** Undefined if the receiver is reached directly. */
export function proxyAgentFor({ protocol, hostname: host, port }: URL): Agent | undefined {
  const isPlain = protocol === 'http:';
  const destination = { host, port: Number(port) || (isPlain ? 80 : 443) };
  const upstream = upstreamFor(process.env, destination, { isPlain, isLocal: isLoopbackHost(host) });
  if (!upstream) return undefined;
  const proxy = `${upstream.isSecure ? 'https' : 'http'}://${upstream.host}:${upstream.port}`;
  const headers = Object.fromEntries(upstream.headers);
  if (isPlain) return new HttpProxyAgent(proxy, { headers });
  // The exporters apply these settings only to an agent of their own, and time a request only once it has a socket.
  const agent = new HttpsProxyAgent(proxy, { headers, timeout: Number(setting('TIMEOUT')) || DEFAULT_TIMEOUT_MS });
  const [ca, cert, key] = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY']
    .map(setting)
    .map((file) => file && readFileSync(file));
  Object.assign(agent.options, { ca, cert, key });
  return agent;
}
