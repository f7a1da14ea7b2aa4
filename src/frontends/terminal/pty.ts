// The pseudo-terminal that the sandbox gets. The user's own terminal never goes in.
import { Failure } from '../../base/failure.js';
import { addon } from '../../base/native.js';
import { packageRoot } from '../../base/package.js';
import { Outlet, readReady } from './descriptors.js';

/** More than the kernel holds for one terminal, so that a job that never stops printing cannot keep the prompt away. */
const MOST_DRAINED = 128 * 1024;
const KEYS_AT_ONCE = 1024;

export interface Size {
  columns: number;
  rows: number;
}

interface NativePty {
  open(columns: number, rows: number): { master: number; slave: number };
  resize(master: number, columns: number, rows: number): void;
}

/** node-pty's streams would read the slave as well, and bash is started by the sandbox, so its bindings are used. */
function loadNodePty(): NativePty {
  try {
    return require('node-pty').native;
  } catch {
    throw new Failure(
      'an interactive shell needs node-pty, which is not installed or was not built',
      `install make, g++ and python3, then run in ${packageRoot}: npm install --include=optional && npm rebuild node-pty`,
    );
  }
}

export class Pty {
  readonly slave: number;
  readonly keys: Outlet;
  readonly #native = loadNodePty();
  readonly #master: number;
  readonly #buffer = Buffer.allocUnsafe(64 * 1024);

  /** The bytes that `onOutput` gets are good only until it returns. */
  constructor(
    { columns, rows }: Size,
    private readonly onOutput: (bytes: Buffer) => void,
  ) {
    const { master, slave } = this.#native.open(columns, rows);
    this.slave = slave;
    this.#master = master;
    this.keys = new Outlet(master, KEYS_AT_ONCE);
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
    this.#native.resize(this.#master, columns, rows);
  }
}
