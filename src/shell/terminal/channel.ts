// Our end of the socket to src/native/judged-input.c. Bash answers each order once, and reports once unasked at the start.
import { randomBytes } from 'node:crypto';
import { closeSync } from 'node:fs';
import { addon, type Watcher } from '../../base/native.js';
import { openPreload } from '../../sandbox/preload.js';
import { QueuedWriter, readReady } from './descriptors.js';

const [LIBRARY_DESCRIPTOR, CHANNEL_DESCRIPTOR] = [58, 59];
const KEY_SIZE = 16;
const MESSAGE_SIZE = 4096;
const LARGEST_REPLY = 64 * 1024 * 1024;
const END_OF_REPLY = Buffer.of(0, 0);
const ORDERS = { run: 'r', setStatus: 's', endInput: 'e', takeInput: 'k', glob: 'g' } as const;

export const PRELOAD = `/proc/self/fd/${LIBRARY_DESCRIPTOR}`;

export type Order = keyof typeof ORDERS;
export type Reply = { letter: string; bytes: Buffer }[];

export class Channel {
  /** For bash, by the number that it gets. Close them once it has them. */
  readonly handed: Record<number, number>;
  readonly #socket: number;
  readonly #writer: QueuedWriter;
  readonly #key = randomBytes(KEY_SIZE);
  #watcher: Watcher | undefined;
  #received: Buffer[] = [];
  #onReply: ((reply: Reply) => void) | undefined;

  constructor() {
    const [ours, theirs] = addon().socketPair();
    const library = openPreload('judged-input.so');
    this.handed = { [LIBRARY_DESCRIPTOR]: library, [CHANNEL_DESCRIPTOR]: theirs };
    this.#socket = ours;
    this.#watcher = addon().watch(ours, () => this.#receive());
    this.#writer = new QueuedWriter(ours, MESSAGE_SIZE);
    this.#writer.write(this.#key);
  }

  /** Never settles if bash ends or replaces itself first. */
  nextReply(): Promise<Reply> {
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  request(order: Order, text = ''): Promise<Reply> {
    if (this.#watcher) this.#writer.write(Buffer.from(`${ORDERS[order]}${text}\0`));
    return this.nextReply();
  }

  close(): void {
    if (!this.#watcher) return;
    addon().unwatch(this.#watcher);
    this.#watcher = undefined;
    this.#writer.takeBack();
    closeSync(this.#socket);
  }

  #receive(): void {
    const message = readReady(this.#socket, Buffer.allocUnsafe(MESSAGE_SIZE));
    if (!message || this.#received.length * MESSAGE_SIZE > LARGEST_REPLY) {
      this.close();
      return;
    }
    if (!message.subarray(0, KEY_SIZE).equals(this.#key)) return;
    this.#received.push(message.subarray(KEY_SIZE));
    const tail = Buffer.concat([Buffer.of(0), ...this.#received.slice(-2)]).subarray(-END_OF_REPLY.length);
    if (tail.equals(END_OF_REPLY)) this.#onReply?.(fieldsOf(Buffer.concat(this.#received.splice(0))));
  }
}

function fieldsOf(bytes: Buffer): Reply {
  const fields: Reply = [];
  for (let start = 0, end = bytes.indexOf(0); end > start; start = end + 1, end = bytes.indexOf(0, start)) {
    fields.push({ letter: bytes.toString('latin1', start, start + 1), bytes: bytes.subarray(start + 1, end) });
  }
  return fields;
}
