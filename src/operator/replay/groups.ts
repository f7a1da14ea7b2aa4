import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

interface Group {
  count: number;
  held: string[];
  /** The offset and length of each run of lines on disk. */
  spilled: [number, number][];
}

const MOST_HELD = 1000;

/** Lines sorted into named groups. They spill to a nameless file, so a million changes take little memory. */
export class LineGroups {
  readonly #groups = new Map<string, Group>();
  #descriptor: number | undefined;
  #size = 0;

  add(name: string, line: string): void {
    const group = this.#groups.get(name) ?? { count: 0, held: [], spilled: [] };
    this.#groups.set(name, group);
    group.count++;
    if (group.held.push(line) < MOST_HELD) return;
    const bytes = Buffer.from(group.held.splice(0).join('\n'));
    this.#descriptor ??= openNamelessFile();
    writeFileSync(this.#descriptor, bytes);
    group.spilled.push([this.#size, bytes.length]);
    this.#size += bytes.length;
  }

  /** Each group's name and size, in the order of the names. */
  counts(): [string, number][] {
    return [...this.#groups.keys()].sort().map((name) => [name, (this.#groups.get(name) as Group).count]);
  }

  /** Every line, group after group. It can be read once. */
  *lines(): Generator<string> {
    for (const [name] of this.counts()) {
      const { held, spilled } = this.#groups.get(name) as Group;
      for (const [offset, length] of spilled) {
        const bytes = Buffer.alloc(length);
        readSync(this.#descriptor as number, bytes, 0, length, offset);
        yield bytes.toString();
      }
      yield* held;
    }
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }
}

function openNamelessFile(): number {
  const directory = mkdtempSync(join(tmpdir(), 'agint-replay-'));
  const descriptor = openSync(join(directory, 'lines'), 'w+', 0o600);
  rmSync(directory, { recursive: true, force: true });
  return descriptor;
}
