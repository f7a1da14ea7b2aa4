// Where daemons are found: in a directory that only their user can enter, and that no sandbox can see.
//   HASH.socket   the daemon of one installation and confinement
//   INODE.link    leads an installation's native client to one of them
import { closeSync, constants, mkdirSync, openSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { UNWRITABLE, unless } from '../../base/expected.js';
import { sha256 } from '../../base/hash.js';
import { withDescriptor } from '../../base/look.js';
import { addon, addonIfBuilt, nativeDirectory } from '../../base/native.js';
import { packageRoot } from '../../base/package.js';
import { openLauncher, spawnLauncher } from '../../sandbox/launch.js';
import { encodeSteps } from '../../sandbox/steps.js';
import { hindersDaemon, traitsOf } from './traits.js';

export const DAEMON_PROGRAM: string = join(packageRoot, 'dist', 'bundle', 'daemon.cjs');
/** The young generation would otherwise grow to 48 MB. */
const NODE_OPTIONS = ['--max-semi-space-size=4'];

export function daemonDirectory(stateDir: string): string {
  return join(stateDir, 'daemon');
}

export function socketPath(stateDir: string): string {
  const hash = sha256(`${packageRoot}\0${traitsOf('self')?.confinement}`);
  return join(daemonDirectory(stateDir), `${hash.slice(0, 16)}.socket`);
}

export function linkPath(stateDir: string): string {
  return join(daemonDirectory(stateDir), `${statSync(nativeDirectory, { bigint: true }).ino}.link`);
}

/** What the daemon wrote to its stderr. */
export function errorsPath(stateDir: string): string {
  return join(daemonDirectory(stateDir), 'errors');
}

/**
 * Connects to the socket. If nothing listens there, what a dead daemon left is removed; then, given `serve`, a new
 * listener is made and lent to it. Of callers that race, one does so and the others find it.
 */
export function connectTo(path: string, serve?: (listener: number) => void): number | undefined {
  const native = addon();
  return withDescriptor(dirname(path), constants.O_RDONLY | constants.O_DIRECTORY, (directory) => {
    // The address of a socket holds only 107 bytes.
    const address = Buffer.from(`/proc/self/fd/${directory}/${basename(path)}\0`);
    native.lockFile(directory);
    const socket = native.connectTo(address);
    if (socket !== undefined) return socket;
    rmSync(path, { force: true });
    if (!serve) return undefined;
    const listener = native.listenAt(address);
    try {
      serve(listener);
      return native.connectTo(address);
    } finally {
      closeSync(listener);
    }
  });
}

/** Starts the daemon if need be. It gets none of our streams, and no variable that could make Node load a file. */
export function connectToDaemon(stateDir: string, idleTime = ''): number | undefined {
  mkdirSync(daemonDirectory(stateDir), { recursive: true, mode: 0o700 });
  return connectTo(socketPath(stateDir), (listener) => {
    closeSync(openLauncher());
    const command = [process.execPath, ...NODE_OPTIONS, DAEMON_PROGRAM, stateDir, idleTime];
    const errors = openSync(errorsPath(stateDir), 'a', 0o600);
    const plan = addon().memoryFile(encodeSteps([['daemon', ...command]]));
    try {
      addon().reap(spawnLauncher([listener, errors, errors, plan]));
    } finally {
      closeSync(errors);
      closeSync(plan);
    }
  });
}

/** For the native client, which found none. Where that cannot be done, commands go on running in their own process. */
export function startDaemon(stateDir: string, idleTime: string | undefined): void {
  const own = traitsOf('self');
  if (!addonIfBuilt() || !own || hindersDaemon(own)) return;
  unless([...UNWRITABLE, 'EAGAIN', 'ENOTSUP', 'EADDRINUSE'], () => {
    const socket = connectToDaemon(stateDir, idleTime);
    const link = linkPath(stateDir);
    const linked = connectTo(link);
    if (linked === undefined) unless(['EEXIST'], () => symlinkSync(basename(socketPath(stateDir)), link));
    for (const descriptor of [socket, linked]) if (descriptor !== undefined) closeSync(descriptor);
  });
}
