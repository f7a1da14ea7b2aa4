// The entries of `workspace_permissions.network.allow`, and which destinations they name.

import type { Boundary } from './schema.js';

export const ALLOW_SETTING = 'workspace_permissions.network.allow';

/** Where the proxy listens inside. It lies above the ports that Linux hands out by itself. */
export const PROXY_PORT = 61080;

/** `host` is as `canonicalHost` spells it. */
export interface Destination {
  host: string;
  port: number;
}

export interface AllowEntry {
  host: string;
  /** Whether it names the subdomains of `host`, at any depth, and not `host` itself. */
  wildcard: boolean;
  /** Without one, every port. */
  port: number | undefined;
}

const HOST = /^(?:[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])$/;
const LONGEST_HOST = 253;

/**
 * The one spelling of a host: lower case, Punycode, no trailing dot, IPv4 in dotted decimal and IPv6 compressed in
 * brackets. Undefined if the text is not a host.
 */
export function canonicalHost(text: string): string | undefined {
  const url = `http://${text.includes(':') && !text.startsWith('[') ? `[${text}]` : text}:1/`;
  if (/[\s/\\?#@]/.test(text) || !URL.canParse(url)) return undefined;
  const host = new URL(url).hostname.replace(/\.$/, '');
  return HOST.test(host) && host.length <= LONGEST_HOST ? host : undefined;
}

/** An entry that is no host, such as 999.1.1.1, allows nothing. */
export function parseAllowlist(entries: readonly string[]): AllowEntry[] {
  return entries.flatMap((entry) => {
    const [, wildcard, name = '', port] = /^(\*\.)?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
    const host = canonicalHost(name);
    return host ? [{ host, wildcard: Boolean(wildcard), port: port ? Number(port) : undefined }] : [];
  });
}

export function isListed(allowlist: readonly AllowEntry[], { host, port }: Destination): boolean {
  return allowlist.some(
    (entry) =>
      (entry.port ?? port) === port && (entry.wildcard ? host.endsWith(`.${entry.host}`) : host === entry.host),
  );
}

/** The names by which programs in the sandbox call one another. */
export const LOCAL_HOSTS: readonly string[] = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'];

/** One of those, or any other address of 127.0.0.0/8. */
export function isLoopbackHost(host: string): boolean {
  return LOCAL_HOSTS.includes(host) || /^127(?:\.\d+){3}$/.test(host);
}

/** Whether a connection to a port of the loopback inside may leave the sandbox. Null is a port that cannot be known. */
export function leadsOut({ workspace_permissions: { network, host_ports } }: Boundary, port: number | null): boolean {
  const entries = parseAllowlist(network === 'denied' ? [] : network.allow);
  const ports = [...host_ports, ...(entries.length > 0 ? [PROXY_PORT] : [])];
  if (port === null) return ports.length > 0;
  return ports.includes(port) || entries.some((entry) => isLoopbackHost(entry.host) && (entry.port ?? port) === port);
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}
