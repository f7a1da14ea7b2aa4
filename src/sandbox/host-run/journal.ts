// All that the sweep needs to know of a sandbox, as lines of JSON in a file in memory. The keeper holds that file too,
// so that the sweep can be done from it after the supervisor's death.
import { fstatSync, readSync, writeFileSync } from 'node:fs';
import { look } from '../../base/look.js';
import type { Environment } from '../../boundary/places.js';
import type { Scope, VisibleTree } from '../../paths/trees.js';

/** How things stood before the command. */
export interface Baseline extends Pick<Scope, 'boundary' | 'places'> {
  startedAt: number;
  trees: VisibleTree[];
  frozen: string[];
  /** Would be frozen if they existed. */
  absent: string[];
  /** The caller's variables that say where git's settings are. */
  gitEnv: Environment;
}

/** A time in which a call of the sandbox may have written a file. `moved` says that one may have renamed a directory. */
export interface Period {
  start: number;
  end: number;
  moved: boolean;
}

/** A file's last version that was no command's doing, or was harmless. `copy` names its saved content. */
export interface Version {
  copy: string;
  mode: number;
}

/** What one line can say. The first three come from src/native/addon/activity.c, in microseconds. */
interface Line {
  busy?: number;
  quiet?: number;
  moved?: number;
  baseline?: Baseline;
  trusted?: string[];
  /** Null for a file that is gone. */
  versions?: Record<string, Version | null>;
  /** At this time the sandbox had done nothing to these inodes and could write to none; by default, the last ones. */
  untouchedAt?: number;
  untouched?: Record<string, number>;
  /** A path, and the file to which writes to it are diverted, or null once they no longer are. */
  draft?: [path: string, file: string | null];
  /** A call named this path. */
  written?: string;
}

export class Journal {
  readonly periods: Period[] = [];
  /** The marks of what the host may run. */
  readonly trusted: Set<string> = new Set();
  readonly versions: Map<string, Version> = new Map();
  readonly untouched: Map<string, { inode: number; at: number }> = new Map();
  readonly drafts: Map<string, string> = new Map();
  readonly written: Set<string> = new Set();
  baseline!: Baseline;
  #lastUntouched: Record<string, number> = {};
  #position = 0;

  /** Without a baseline, the file must have one. */
  constructor(
    readonly descriptor: number,
    baseline?: Baseline,
  ) {
    if (!baseline) this.update();
    else {
      writeFileSync(descriptor, `${JSON.stringify({ baseline })}\n`);
      this.#position = fstatSync(descriptor).size;
      this.baseline = baseline;
    }
  }

  append(line: Line): void {
    writeFileSync(this.descriptor, `${JSON.stringify(line)}\n`);
    this.update();
  }

  /** Between commands: what has been removed by then is never to be put back. */
  forgetRemoved(): void {
    const gone = [...this.versions.keys()].filter((path) => !look(path));
    if (gone.length > 0) this.append({ versions: Object.fromEntries(gone.map((path) => [path, null])) });
  }

  /** Takes in the lines that have been added since the last call. */
  update(): void {
    const bytes = Buffer.allocUnsafe(fstatSync(this.descriptor).size - this.#position);
    const read = bytes.subarray(0, readSync(this.descriptor, bytes, 0, bytes.length, this.#position));
    const whole = read.subarray(0, read.lastIndexOf('\n') + 1);
    this.#position += whole.length;
    for (const text of whole.toString().split('\n').slice(0, -1)) this.#takeIn(JSON.parse(text));
  }

  #takeIn({ busy, quiet, moved, baseline, trusted = [], versions = {}, draft, written, ...line }: Line): void {
    const open = this.periods.at(-1);
    if (busy) this.periods.push({ start: busy / 1000, end: Number.POSITIVE_INFINITY, moved: true });
    if (quiet && open) Object.assign(open, { end: quiet / 1000, moved: moved === 1 });
    if (baseline) this.baseline = baseline;
    for (const mark of trusted) this.trusted.add(mark);
    for (const [path, version] of Object.entries(versions)) {
      if (version) this.versions.set(path, version);
      else this.versions.delete(path);
    }
    if (draft?.[1]) this.drafts.set(draft[0], draft[1]);
    else if (draft) this.drafts.delete(draft[0]);
    if (written) this.written.add(written);
    if (!line.untouchedAt) return;
    this.#lastUntouched = line.untouched ?? this.#lastUntouched;
    for (const [path, inode] of Object.entries(this.#lastUntouched)) {
      this.untouched.set(path, { inode, at: line.untouchedAt });
    }
  }
}
