import ipaddr from 'ipaddr.js';

export type AddressClass = 'public' | 'loopback' | 'private' | 'link-local' | 'reserved';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

/** By the names of ipaddr.js. Every other special range is reserved. */
const CLASSES: Record<string, AddressClass> = {
  unicast: 'public',
  loopback: 'loopback',
  unspecified: 'loopback', // connecting to 0.0.0.0 or :: reaches this machine
  private: 'private',
  carrierGradeNat: 'private',
  uniqueLocal: 'private',
  deprecatedSiteLocal: 'private',
  linkLocal: 'link-local',
};

/** IPv6 ranges that lead to an IPv4 address (mapped, NAT64, 6to4), and the byte at which that address starts. */
const CARRIERS = Object.entries({ '::ffff:0:0/96': 12, '64:ff9b::/96': 12, '2002::/16': 2 }).map(([range, start]) => ({
  range: ipaddr.IPv6.parseCIDR(range),
  start,
}));

const GLOBAL_IPV6 = ipaddr.IPv6.parseCIDR('2000::/3');

/** Azure's host agent, the one metadata service that lies in a public range. */
const AZURE_HOST_AGENT = '168.63.129.16';

function carriedBy(address: Address): Address {
  const carrier = address.kind() === 'ipv6' && CARRIERS.find(({ range }) => address.match(range));
  return carrier ? ipaddr.fromByteArray(address.toByteArray().slice(carrier.start, carrier.start + 4)) : address;
}

/** Where an IP address leads. Whatever is not one counts as reserved. */
export function classifyAddress(text: string): AddressClass {
  if (!ipaddr.isValid(text)) return 'reserved';
  const address = carriedBy(ipaddr.parse(text));
  const found = CLASSES[address.range()] ?? 'reserved';
  if (found !== 'public') return found;
  const isGlobal = address.kind() === 'ipv6' ? address.match(GLOBAL_IPV6) : address.toString() !== AZURE_HOST_AGENT;
  return isGlobal ? 'public' : 'reserved';
}
