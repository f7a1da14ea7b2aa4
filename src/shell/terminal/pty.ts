// The pseudo-terminal that the sandbox gets. The user's own terminal never goes in.
import { addon } from '../../base/native.js';
import { QueuedWriter, readReady } from './descriptors.js';

/** More than the kernel holds for one terminal, so that a job that never stops printing cannot keep the prompt away. */
const MOST_DRAINED = 128 * 1024;
const KEYS_AT_ONCE = 1024;

export interface Size {
  columns: number;
  rows: number;
}

export class Pty {
  readonly slave: number;
  readonly keys: QueuedWriter;
  readonly #master: number;
  readonly #buffer = Buffer.allocUnsafe(64 * 1024);

  /** The bytes that `onOutput` gets are good only until it returns. */
  constructor(
    size: Size,
    private readonly onOutput: (bytes: Buffer) => void,
  ) {
    const [master, slave] = addon().openPty();
    this.slave = slave;
    this.#master = master;
    this.resize(size);
    this.keys = new QueuedWriter(master, KEYS_AT_ONCE);
    addon().watch(master, () => this.drain());
  }

  /** Passes on what has been printed so far. */
  drain(): void {
    for (let drained = 0; drained < MOST_DRAINED; ) {
      const bytes = readReady(this.#master, this.#buffer);
      if (!bytes?.length) return;
      drained += bytes.length;
      this.onOutput(bytes);
    }
  }

  resize({ columns, rows }: Size): void {
    addon().resizePty(this.#master, columns, rows);
  }
}
