// A command's streams in a session. A job that held the caller's own pipe would keep the caller waiting for its end,
// or die of SIGPIPE once the caller had gone. So bash writes to a pipe of ours, which is copied while the command runs.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { Socket } from 'node:net';
import { PassThrough, Writable } from 'node:stream';
import { deferred } from '../../base/deferred.js';
import { unless } from '../../base/expected.js';
import { addon, type Watcher } from '../../base/native.js';
import type { RunningSandbox, SandboxRequest, Stream } from '../../sandbox/request.js';

/** No pipe holds more, unless root has raised fs.pipe-max-size. */
const PIPE_CAPACITY = 2 ** 20;

export interface SessionStreams extends Pick<RunningSandbox, 'stdin' | 'stdout' | 'stderr'> {
  /** For bash: its stdin, stdout and stderr. */
  descriptors: number[];
  /** Closes those of `descriptors` that were opened for the occasion. */
  release(): void;
  /** Copies what has been written so far, and lends `handOver` the pipes. Settles when the caller has it all. */
  finish(handOver: (pipes: number[]) => void): Promise<unknown>;
  /** Stops waiting for a caller that does not read. */
  abandon(): void;
}

export function openSessionStreams([input, output, errors]: SandboxRequest['stdio']): SessionStreams {
  const opened: number[] = [];
  const relays: Relay[] = [];
  const lend = (descriptor: number): number => {
    opened.push(descriptor);
    return descriptor;
  };
  const direct = (stream: Stream): number => (typeof stream === 'number' ? stream : lend(openSync('/dev/null', 'r+')));
  const relayTo = (sink: Writable): number => {
    const [read, write] = addon().pipe();
    relays.push(new Relay(read, sink));
    return lend(write);
  };
  const outputFor = (stream: Stream, piped: PassThrough | null): number => {
    if (piped) return relayTo(piped);
    return pipeBehind(stream) === undefined ? direct(stream) : relayTo(writerOn(stream as number));
  };

  const inputPipe = input === 'pipe' ? addon().pipe() : undefined;
  const [stdout = null, stderr = null] = [output, errors].map((each) => (each === 'pipe' ? new PassThrough() : null));
  const first = outputFor(output, stdout);
  // With 2>&1, one pipe keeps the two in order.
  const areOne = pipeBehind(output) !== undefined && pipeBehind(output) === pipeBehind(errors);
  return {
    stdin: inputPipe ? new Socket({ fd: inputPipe[1], readable: false, writable: true }) : null,
    stdout,
    stderr,
    descriptors: [inputPipe ? lend(inputPipe[0]) : direct(input), first, areOne ? first : outputFor(errors, stderr)],
    release() {
      for (const descriptor of opened.splice(0)) closeSync(descriptor);
    },
    finish(handOver) {
      const pipes = relays.flatMap((relay) => relay.finish() ?? []);
      handOver(pipes);
      for (const pipe of pipes) closeSync(pipe);
      // Streams that the caller asked for are its own to read, in its own time.
      return Promise.all(relays.map(({ sink, delivered }) => sink instanceof PassThrough || delivered.promise));
    },
    abandon() {
      for (const { sink } of relays) if (!(sink instanceof PassThrough)) sink.destroy();
    },
  };
}

/** Names the pipe or socket that a stream is, if it is one. */
function pipeBehind(stream: Stream): string | undefined {
  const stats = typeof stream === 'number' ? fstatSync(stream) : undefined;
  return stats?.isFIFO() || stats?.isSocket() ? `${stats.dev}:${stats.ino}` : undefined;
}

/** Node's own writers would block this process, which must go on judging execs and passing on signals. */
function writerOn(descriptor: number): Writable {
  const sink = new Writable({
    write(chunk: Buffer, _encoding, done): void {
      const attemptFrom = (offset: number): void => {
        if (sink.destroyed) return;
        const written = unless(['EPIPE', 'ECONNRESET'], () => addon().writeSome(descriptor, chunk.subarray(offset)));
        if (written === undefined) sink.destroy();
        else if (offset + written === chunk.length) done();
        else setImmediate(attemptFrom, offset + written);
      };
      attemptFrom(0);
    },
  });
  return sink;
}

/** Copies a pipe to a sink. If the sink closes, so does the pipe, and its writers get SIGPIPE as they would have. */
class Relay {
  readonly delivered = deferred<void>();
  private readonly buffer = Buffer.allocUnsafe(PIPE_CAPACITY);
  private watcher: Watcher | undefined;

  constructor(
    private pipe: number | undefined,
    readonly sink: Writable,
  ) {
    sink.on('drain', () => this.resume());
    sink.on('close', () => {
      this.close();
      this.delivered.resolve();
    });
    this.resume();
  }

  /** One read takes all that the pipe holds. Returns the pipe, if anything can still write to it. */
  finish(): number | undefined {
    this.copy();
    this.pause();
    const { pipe } = this;
    this.pipe = undefined;
    this.sink.end();
    return pipe;
  }

  private copy(): void {
    const { pipe, buffer } = this;
    const size = pipe === undefined ? undefined : unless(['EAGAIN'], () => readSync(pipe, buffer));
    if (size === 0) this.close();
    else if (size && !this.sink.write(Buffer.from(buffer.subarray(0, size)))) this.pause();
  }

  private resume(): void {
    if (this.pipe !== undefined) this.watcher ??= addon().watch(this.pipe, () => this.copy());
  }

  private pause(): void {
    if (this.watcher) addon().unwatch(this.watcher);
    this.watcher = undefined;
  }

  private close(): void {
    this.pause();
    if (this.pipe !== undefined) closeSync(this.pipe);
    this.pipe = undefined;
  }
}
