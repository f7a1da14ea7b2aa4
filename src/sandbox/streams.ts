// The descriptors that bash starts with.
import { fstatSync, openSync } from 'node:fs';
import type { Socket } from 'node:net';
import { closeAll } from '../base/descriptors.js';
import { Failure } from '../base/failure.js';
import { addon } from '../base/native.js';
import { type Invocation, LIBRARY_DESCRIPTOR } from './invocation.js';
import { openPreload } from './preload.js';
import type { SandboxRequest, Stream } from './request.js';

export interface Streams {
  /** Our descriptors, by the number that bash gets, stdin first. */
  passed: Map<number, number>;
  /** Adds one that was opened for the occasion. */
  pass(number: number, descriptor: number): void;
  /** Closes those of `passed` that were opened for the occasion. */
  release(): void;
  /** Our ends of the pipes that were asked for. */
  pipes: (Socket | null)[];
}

/** Bash stays in the caller's process group, or makes its stdin its own controlling terminal, or has none. */
export type TerminalUse = 'share' | 'own' | undefined;

export function terminalUse({ stdio, program, enclosure }: SandboxRequest): TerminalUse {
  if (program.source.from === 'terminal') return terminalAmong([stdio[0]]) === undefined ? undefined : 'own';
  return terminalAmong(stdio) === undefined || enclosure?.session ? undefined : 'share';
}

/** One of the caller's streams that is a terminal: a device of the tty, console or pty drivers. */
export function terminalAmong(stdio: readonly Stream[]): number | undefined {
  return stdio
    .filter((stream) => typeof stream === 'number')
    .find((descriptor) => {
      const stats = fstatSync(descriptor);
      const major = Math.floor(stats.rdev / 256) % 4096;
      return stats.isCharacterDevice() && (major === 4 || major === 5 || (major >= 136 && major <= 143));
    });
}

export async function openStreams(request: SandboxRequest, { sealed, preloads }: Invocation): Promise<Streams> {
  const streams = await openStdio(request);
  try {
    if (sealed) streams.pass(sealed.descriptor, addon().memoryFile(sealed.bytes));
    if (preloads) streams.pass(LIBRARY_DESCRIPTOR, openPreload('judged-script.so'));
    return streams;
  } catch (error) {
    streams.release();
    for (const pipe of streams.pipes) pipe?.destroy();
    throw error;
  }
}

/** Only those that the caller asked for. */
export async function openStdio({
  stdio,
  extraDescriptors = {},
}: Pick<SandboxRequest, 'stdio' | 'extraDescriptors'>): Promise<Streams> {
  for (const descriptor of [...stdio, ...Object.values(extraDescriptors)]) {
    if (typeof descriptor === 'number' && fstatSync(descriptor).isDirectory()) {
      throw new Failure('a standard stream is a directory, which would lead out of the sandbox', 'redirect a file');
    }
  }
  const net = stdio.includes('pipe') ? await import('node:net') : undefined;
  const passed = new Map<number, number>();
  const opened: number[] = [];
  const pass = (number: number, descriptor: number): void => {
    opened.push(descriptor);
    passed.set(number, descriptor);
  };

  const open = (stream: Stream, number: number): Socket | null => {
    if (typeof stream === 'number') passed.set(number, stream);
    else if (stream === 'ignore' || !net) pass(number, openSync('/dev/null', 'r+'));
    else {
      const [read, write] = addon().pipe();
      pass(number, number === 0 ? read : write);
      return new net.Socket({ fd: number === 0 ? write : read, readable: number !== 0, writable: number === 0 });
    }
    return null;
  };
  const pipes: Streams['pipes'] = [];
  try {
    for (const [number, stream] of stdio.entries()) pipes.push(open(stream, number));
  } catch (error) {
    closeAll(opened);
    for (const pipe of pipes) pipe?.destroy();
    throw error;
  }
  for (const [number, descriptor] of Object.entries(extraDescriptors)) passed.set(Number(number), descriptor);
  return { passed, pass, pipes, release: () => closeAll(opened) };
}
