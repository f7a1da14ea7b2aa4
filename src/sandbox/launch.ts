// Starts the launcher of src/native/launcher.

import { openSync } from 'node:fs';
import { join } from 'node:path';
import { closeAll } from '../base/descriptors.js';
import { Failure } from '../base/failure.js';
import { addon, brokenHelper, isWholeProgram, nativeDirectory } from '../base/native.js';
import { converse, type LaunchEvents, type Launched, passSteps, type Views } from './keeper.js';
import { encodeSteps, type Step } from './steps.js';

export type { Launched, Views, Waiting } from './keeper.js';

const LAUNCHER = join(nativeDirectory, 'agint-launcher');

/** How bubblewrap runs the launcher as the sandbox's process 1, without it being visible there. */
export const INIT_COMMAND: readonly string[] = ['/proc/self/fd/4', 'init'];
export const HOLDER_COMMAND: readonly string[] = ['/proc/self/fd/4', 'holder'];

/** Another process that starts the launcher, so that the sandbox inherits its terminal, limits and cgroup. */
export interface Starter {
  pid: number;
  /** False if it has gone. */
  spawn(descriptors: number[]): boolean;
}

export interface Launch {
  steps: Step[];
  /** Our descriptors, by the number that bash gets. */
  passed: Map<number, number>;
  /** The namespaces to join before bubblewrap starts. */
  joined: number[];
  /** A terminal for bubblewrap to give a name inside. */
  terminal: number | undefined;
  starter?: Starter;
}

export function launch({ steps, passed, joined, terminal, starter }: Launch, events: LaunchEvents): Launched {
  const native = addon();
  const theirs: number[] = [];
  const ours: number[] = [];
  const lend = (descriptor: number): number => {
    theirs.push(descriptor);
    return descriptor;
  };
  const connect = (): [ours: number, theirs: number] => {
    const [near, far] = native.socketPair();
    ours.push(near);
    return [near, lend(far)];
  };

  try {
    const [lifeline, farLifeline] = connect();
    const [reports, farReports] = connect();
    const plan = encodeSteps([
      ...steps,
      ...passSteps(passed),
      ...joined.map((): Step => ['join']),
      // A session's jobs outlast their caller.
      ...(starter && steps.some(([name]) => name === 'linger') ? [['detach'] as const] : []),
    ]);
    const descriptors = [
      farLifeline,
      terminal ?? lend(openSync('/dev/null', 'w')),
      farReports,
      lend(native.memoryFile(plan)),
      lend(openLauncher()),
      ...passed.values(),
      ...joined,
    ];
    if (starter && !starter.spawn(descriptors)) throw new Failure('the caller has gone');
    return converse(starter ? undefined : spawnLauncher(descriptors), lifeline, reports, events);
  } catch (error) {
    closeAll(ours);
    throw error;
  } finally {
    closeAll(theirs);
  }
}

/** How this process reaches a path of the sandbox's. */
export function insidePath({ root }: Views, path: string): string {
  return `/proc/self/fd/${root}${path}`;
}

/** Starts the launcher with these descriptors as its 0, 1, 2… */
export function spawnLauncher(descriptors: number[]): number {
  return addon().spawn(Buffer.from(`${LAUNCHER}\0`), descriptors);
}

export function openLauncher(): number {
  if (!isWholeProgram(LAUNCHER)) throw brokenHelper('agint-launcher');
  return openSync(LAUNCHER, 'r');
}
