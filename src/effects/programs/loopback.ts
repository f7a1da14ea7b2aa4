// Whether a program's arguments address nothing but the loopback.
import { isLoopbackHost } from '../../boundary/allowlist.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { LoopbackPorts } from '../effect.js';
import type { Arguments } from './arguments.js';

/** Strict, since programs disagree on odd URLs, and curl expands braces. */
const ADDRESS = new RegExp(
  `^(?:(?:http|ws)(s?)://)?(?:[^\\s/?#@\\\\{}[\\]${UNKNOWN}]*@)?([\\w.]+|\\[::1\\])(?::(\\d+|${UNKNOWN}))?(?:[/?#]|$)`,
);

export function loopbackPorts({ spec, values, operands }: Arguments): LoopbackPorts | undefined {
  const words = spec.addresses ? operands.map(({ text }) => text) : [];
  if (spec.addresses === 'urls') {
    return portsOf(values.flatMap(({ role, field }) => (role === 'url' || role === 'download' ? field.text : [])));
  }
  if (spec.addresses === 'host port') return words.length === 2 ? portsOf([words.join(':')]) : undefined;
  if (spec.addresses !== 'request') return undefined;
  // HTTPie's method is optional, and `:3000` is short for `localhost:3000`.
  const [first = '', second = ''] = words;
  return portsOf([
    (/^(?:get|post|put|patch|delete|head|options)$/i.test(first) ? second : first).replace(/^:(?=\d)/, 'localhost:'),
  ]);
}

/** Undefined unless there are addresses, and all are the loopback's. */
export function portsOf(addresses: string[]): LoopbackPorts | undefined {
  const ports: LoopbackPorts = [];
  for (const address of addresses) {
    const [, secure, host = '', port] = ADDRESS.exec(address) ?? [];
    if (!isLoopbackHost(host)) return undefined;
    // Without a scheme, the program chooses.
    if (port === undefined) ports.push(...(secure === undefined ? [80, 443] : [secure ? 443 : 80]));
    else ports.push(isKnown(port) ? Number(port) : null);
  }
  return ports.length > 0 ? ports : undefined;
}
