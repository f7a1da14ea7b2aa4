// Ports of the host, and other hosts.
import { basename } from 'node:path';
import { wildcard } from '../../base/wildcard.js';
import { canonicalHost, isListed, isLoopbackHost, parseAllowlist } from '../../boundary/allowlist.js';
import { listeners } from '../../sandbox/port-holders.js';
import { type Evidence, known, openedBy, reported, type Wall } from './wall.js';

export function portWalls(evidence: Evidence): Wall[] {
  const { ports, host_ports } = evidence.guard.boundary.workspace_permissions;
  const own = [...ports, ...host_ports, ...reported(evidence, 'listen').map(Number)];
  const tried = reported(evidence, 'port')
    .map(Number)
    .filter((port) => !own.includes(port));
  const onHost = new Set(tried.length > 0 ? listeners('/proc/self/net').values() : []);
  return tried
    .filter((port) => onHost.has(port))
    .map((port) =>
      openedBy(`The host listens on port ${port}, but the sandbox has a localhost of its own.`, 'port', port),
    );
}

export function networkWalls(evidence: Evidence): Wall[] {
  const { guard, outcome, scene, failed } = evidence;
  if (reported(evidence, 'network').length === 0) return [];
  const { network } = guard.boundary.workspace_permissions;
  if (network !== 'denied' && network.allow.length > 0) return failed ? [pastTheProxy(evidence, network.allow)] : [];
  const isClient = wildcard(known.network_clients);
  const programs = [
    ...outcome.programs.map((path) => basename(path)),
    ...scene.runs.flatMap(({ program }) => program ?? []),
  ];
  const hosts = hostsOf(evidence);
  const isNamed = hosts.some((host) => evidence.command.includes(`//${host}`));
  if (!failed && !isNamed && !programs.some(isClient)) return [];
  if (hosts.length > 0)
    return hosts.map((host) => openedBy(`${host} was not reached: this sandbox has no network.`, 'host', host));
  const text =
    'A program tried to reach another host, and this sandbox has no network. ' +
    'The operator can run: agint-guard allow host NAME, or agint-guard init --preset NAME';
  return [{ text }];
}

function pastTheProxy(evidence: Evidence, allow: string[]): Wall {
  const [host] = hostsOf(evidence);
  const text =
    `A program tried to reach ${host ?? 'another host'} directly. ` +
    'The hosts in workspace_permissions.network.allow can be reached only through $https_proxy or $ALL_PROXY.';
  const isAllowed = !host || parseAllowlist(allow).some((entry) => isListed([entry], { host, port: entry.port ?? 0 }));
  return isAllowed ? { text } : openedBy(`${text} This one is not among them.`, 'host', host);
}

function hostsOf(evidence: Evidence): string[] {
  return reported(evidence, 'network')
    .flatMap((name) => canonicalHost(name) ?? [])
    .filter((host) => !isLoopbackHost(host));
}
