// Whether a command has tried to reach past its loopback without the proxy, as the kernel's counters show.
import { closeSync, openSync, readSync } from 'node:fs';
import { PROCESS_GONE, unless } from '../base/expected.js';
import { insidePath } from './exposure.js';
import type { Views } from './launch.js';
import type { Part, Settlement } from './part.js';

/** A packet had no route; or a lookup went to the loopback's port 53, where nothing listens. */
const COUNTERS = { Ip: 'OutNoRoutes', Udp: 'NoPorts' };

export class NetworkAttempts implements Part {
  /** It can still be read when the sandbox has gone. */
  #descriptor: number | undefined;
  #seen = 0;

  /** `isShared`: earlier commands of a session have had this network. */
  constructor(private readonly isShared: boolean) {}

  start(views: Views): void {
    this.#descriptor = unless(PROCESS_GONE, () => openSync(insidePath(views, '/proc/1/net/snmp'), 'r'));
    if (this.isShared) this.#seen = this.#count();
  }

  settle(): Partial<Settlement> {
    const before = this.#seen;
    this.#seen = this.#count();
    return { triedNetwork: this.#seen > before };
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  /** Each protocol has a line of names and a line of numbers. */
  #count(): number {
    if (this.#descriptor === undefined) return 0;
    const buffer = Buffer.allocUnsafe(4000);
    const lines = buffer.toString('latin1', 0, readSync(this.#descriptor, buffer, 0, buffer.length, 0)).split('\n');
    return Object.entries(COUNTERS).reduce((sum, [protocol, name]) => {
      const [names, numbers] = lines.filter((line) => line.startsWith(`${protocol}:`)).map((line) => line.split(' '));
      return sum + Number(numbers?.[names?.indexOf(name) ?? -1] ?? 0);
    }, 0);
  }
}
