// What a boundary says about the network. Every command loads this file, and no other of this folder.

import { isLoopbackHost, LOCAL_HOSTS, PROXY_PORT, parseAllowlist, withoutBrackets } from '../boundary/allowlist.js';
import type { Profile } from '../boundary/places.js';
import type { Boundary, Credential } from '../boundary/schema.js';

export interface NetworkSettings {
  allow: string[];
  ports: number[];
  hostPorts: number[];
  credentials: Credential[];
  sshAgent: boolean;
}

export const NOTHING_PASSES: NetworkSettings = {
  allow: [],
  ports: [],
  hostPorts: [],
  credentials: [],
  sshAgent: false,
};

/** Undefined if nothing may pass in either direction. */
export function networkSettings(boundary: Boundary, profile: Profile): NetworkSettings | undefined {
  const { network, ports, host_ports: hostPorts, credentials, ssh_agent: sshAgent } = boundary.workspace_permissions;
  const allow = network === 'denied' ? [] : network.allow;
  const isOpen = profile !== 'eval' && (allow.length + ports.length + hostPorts.length > 0 || sshAgent);
  return isOpen ? { allow, ports, hostPorts, credentials, sshAgent } : undefined;
}

/** With no way out, no retry can succeed, and npm's take over a minute. */
const OFFLINE = {
  ...{ npm_config_fetch_retries: '0', npm_config_audit: 'false', npm_config_update_notifier: 'false' },
  ...{ PIP_RETRIES: '0', PIP_DISABLE_PIP_VERSION_CHECK: '1', CARGO_NET_RETRY: '0' },
};

/** The variables that lead programs to the proxy, or keep them from waiting for a network. */
export function proxyVariables(boundary: Boundary, profile: Profile): Record<string, string> {
  const allow = networkSettings(boundary, profile)?.allow;
  if (!allow?.length) return profile === 'eval' ? {} : OFFLINE;
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  // Programs match no_proxy by the end of the host alone, so a local name that is listed must go to the proxy for every port.
  const listed = parseAllowlist(allow).map(({ host }) => host);
  const names = LOCAL_HOSTS.filter((host) => !listed.some((name) => `.${name}`.endsWith(`.${host}`)));
  const range = listed.some((host) => host.startsWith('127.') && isLoopbackHost(host)) ? [] : ['127.0.0.0/8'];
  const direct = [...names.map(withoutBrackets), ...range].join(',');
  return {
    // Python reads the lower-case name, and httpx fails at once on a SOCKS proxy unless an extra is installed.
    ...{ http_proxy: proxy, https_proxy: proxy, no_proxy: direct, all_proxy: proxy },
    ...{ HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: direct, ALL_PROXY: `socks5h://127.0.0.1:${PROXY_PORT}` },
    NODE_USE_ENV_PROXY: '1',
  };
}
