// The operator's own proxy, as their http_proxy, https_proxy, all_proxy and no_proxy describe it.
import { isIP } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import ipaddr from 'ipaddr.js';
import { canonicalHost, type Destination, isLoopbackHost, withoutBrackets } from '../boundary/allowlist.js';
import type { Environment } from '../boundary/places.js';
import { type Header, ProxyRefusal } from './http.js';

export interface Upstream extends Destination {
  isSecure: boolean;
  /** The variable that names it. */
  variable: string;
  headers: Header[];
  /** What its replies must not pass on. */
  secrets: string[];
}

const named = (env: Environment, name: string): string | undefined =>
  [name, name.toUpperCase()].find((variable) => env[variable]?.trim());

/** `isLocal`: the destination is on the host's loopback, which a proxy on another machine would take for its own. */
export function upstreamFor(
  env: Environment,
  destination: Destination,
  { isPlain, isLocal }: { isPlain: boolean; isLocal: boolean },
): Upstream | undefined {
  const variable =
    named(env, isPlain || destination.port === 80 ? 'http_proxy' : 'https_proxy') ?? named(env, 'all_proxy');
  const exempt = env[named(env, 'no_proxy') ?? '']?.split(/[\s,]+/) ?? [];
  if (!variable || destination.host === 'localhost' || exempt.some((entry) => exempts(entry, destination))) return;
  const upstream = parseProxy(variable, env[variable]?.trim() ?? '');
  if (isLocal) return upstream && isLoopbackHost(upstream.host) ? upstream : undefined;
  if (upstream) return upstream;
  throw new ProxyRefusal(502, `the operator's ${variable} is not the URL of an http:// or https:// proxy`);
}

function parseProxy(variable: string, given: string): Upstream | undefined {
  const text = given.includes('://') ? given : `http://${given}`;
  if (!/^https?:/i.test(text) || !URL.canParse(text)) return undefined;
  const { protocol, hostname, port, username, password } = new URL(text);
  const isSecure = protocol === 'https:';
  const basic = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  const authenticates = Boolean(username || password);
  return {
    ...{ host: hostname, port: Number(port) || (isSecure ? 443 : 80), isSecure, variable },
    headers: authenticates ? [['Proxy-Authorization', `Basic ${basic}`]] : [],
    secrets: authenticates ? [basic, percentDecode(password)] : [],
  };
}

/** An entry of no_proxy is `*`, a domain with its subdomains, an address or a range; a name may have a port. */
function exempts(entry: string, { host, port }: Destination): boolean {
  if (entry === '*') return true;
  const address = withoutBrackets(host);
  if (ipaddr.isValidCIDR(entry)) {
    const range = ipaddr.parseCIDR(entry);
    return isIP(address) === (range[0].kind() === 'ipv4' ? 4 : 6) && ipaddr.parse(address).match(range);
  }
  const [, name = '', onlyPort = port] = (isIP(entry) ? [entry, entry] : /^\*?\.?(.*?)(?::(\d+))?$/.exec(entry)) ?? [];
  const domain = canonicalHost(name);
  return domain !== undefined && Number(onlyPort) === port && `.${host}`.endsWith(`.${domain}`);
}

export function upstreamRefusal(upstream: Upstream, status: number, { host, port }: Destination): ProxyRefusal {
  const advice =
    status === 407
      ? `It wants Basic authentication, with a name and password in the operator's ${upstream.variable}.`
      : "A host that needs no proxy belongs in the operator's no_proxy.";
  const proxy = `the operator's proxy ${upstream.host}:${upstream.port}`;
  return new ProxyRefusal(502, `${proxy} answered ${status} for ${host}:${port}\n  ${advice}`);
}
