// Where sessions are found: one socket each, in a directory that only their user can enter and no sandbox can see.
import { closeSync, constants, mkdirSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sha256 } from '../../base/hash.js';
import { withDescriptor } from '../../base/look.js';
import { addon } from '../../base/native.js';
import type { Places } from '../../boundary/places.js';

export const SOCKET_SUFFIX = '.socket';

export function sessionsDirectory(stateDir: string): string {
  return join(stateDir, 'sessions');
}

/** A session belongs to one workspace. The hash makes any name safe, and short. */
export function socketPath({ stateDir, workspace }: Places, name: string): string {
  return join(sessionsDirectory(stateDir), sha256(`${workspace}\0${name}`).slice(0, 32) + SOCKET_SUFFIX);
}

/**
 * Connects to the socket. If nothing listens there, what a dead session left is removed; then, given `serve`, a new
 * listener is made and lent to it. Of callers that race, one does so and the others find it.
 */
export function connectTo(path: string, serve?: (listener: number) => void): number | undefined {
  const native = addon();
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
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
