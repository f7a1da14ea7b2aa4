// What a boundary says about the network. Every command loads this file, and no other of this folder but allowlist.ts.
import type { Profile } from '../boundary/places.js';
import type { Boundary } from '../boundary/schema.js';
import { LOCAL_HOSTS, parseAllowlist, withoutBrackets } from './allowlist.js';

/** Where the proxy listens inside. It lies above the ports that Linux hands out by itself. */
export const PROXY_PORT = 61080;

export interface NetworkSettings {
  allow: string[];
  ports: number[];
}

/** Undefined if nothing may pass in either direction. */
export function networkSettings(boundary: Boundary, profile: Profile): NetworkSettings | undefined {
  const { network, ports } = boundary.workspace_permissions;
  const allow = network === 'denied' ? [] : network.allow;
  return profile === 'eval' || allow.length + ports.length === 0 ? undefined : { allow, ports };
}

/** The variables that lead programs to the proxy. */
export function proxyVariables(boundary: Boundary, profile: Profile): Record<string, string> {
  const allow = networkSettings(boundary, profile)?.allow;
  if (!allow?.length) return {};
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  // Programs match no_proxy by the end of the host alone, so a local name that is listed must go to the proxy for every port.
  const listed = parseAllowlist(allow).map(({ host }) => `.${host}`);
  const direct = LOCAL_HOSTS.filter((host) => !listed.some((name) => name.endsWith(`.${host}`)))
    .map(withoutBrackets)
    .join(',');
  return {
    ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: direct },
    ...{ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: direct },
    NODE_USE_ENV_PROXY: '1',
  };
}
