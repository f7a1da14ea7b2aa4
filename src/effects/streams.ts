import { isKnown, UNKNOWN } from '../syntax/unknown.js';
import type { Scope } from './scope.js';

/** Text in a pipe. It is worked out only if something uses it, since that may take file facts. */
export type Stream = () => string;

const STANDARD_INPUT = new Set(['-', '/dev/stdin', '/dev/fd/0', '/proc/self/fd/0']);

export function unknownStream(): string {
  return UNKNOWN;
}

export function joined(streams: Stream[]): Stream {
  return () => streams.map((stream) => stream()).join('');
}

/** A standard input, which `read` uses up piece by piece. */
export class Input {
  readonly #stream: Stream;
  #text: string | undefined;
  #offset = 0;

  constructor(stream: Stream) {
    this.#stream = stream;
  }

  static unknown(): Input {
    return new Input(unknownStream);
  }

  get offset(): number {
    return this.#offset;
  }

  /** What has not been read yet. */
  rest(): string {
    this.#text ??= this.#stream();
    return this.#text.slice(this.#offset);
  }

  /** The text up to the delimiter. `complete` says whether the delimiter was there, if that can be known. */
  take(delimiter: string): { text: string; complete: boolean | undefined } {
    const rest = this.rest();
    const end = rest.indexOf(delimiter);
    if (end === -1 && !isKnown(rest)) return { text: UNKNOWN, complete: undefined };
    const text = end === -1 ? rest : rest.slice(0, end);
    this.#offset += text.length + 1;
    return { text, complete: end !== -1 };
  }
}

/** What reading this path gives, as far as the command itself says. */
export function contentOf(path: string, scope: Scope): Stream {
  return STANDARD_INPUT.has(path) ? () => scope.stdin.rest() : (scope.walk.pipes.get(path) ?? unknownStream);
}
