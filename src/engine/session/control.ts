// What the operator can do with sessions.
import { join } from 'node:path';
import { Failure } from '../../base/failure.js';
import { list } from '../../base/look.js';
import { openChannel } from './channel.js';
import type { Opening, SessionInfo, SessionMessage } from './protocol.js';
import { connectTo, SOCKET_SUFFIX, sessionsDirectory } from './sockets.js';

const PATIENCE_MS = 30_000;

export interface LiveSession extends SessionInfo {
  /** Settles when its last process is gone. */
  stop(): Promise<unknown>;
}

/** Oldest first. What dead sessions left is removed on the way. */
export async function listSessions(stateDir: string): Promise<LiveSession[]> {
  const directory = sessionsDirectory(stateDir);
  const paths = list(directory).flatMap(({ name }) => (name.endsWith(SOCKET_SUFFIX) ? [join(directory, name)] : []));
  const sessions = await Promise.all(
    paths.map(async (path) => {
      const answer = await call(path, { type: 'describe' });
      return answer?.type === 'description' ? [{ ...answer.info, stop: () => call(path, { type: 'stop' }) }] : [];
    }),
  );
  return sessions.flat().sort((a, b) => a.started.localeCompare(b.started));
}

/** The answer, or nothing once the session has ended. */
async function call(path: string, opening: Opening): Promise<SessionMessage | undefined> {
  const socket = connectTo(path);
  if (socket === undefined) return undefined;
  const channel = openChannel<Opening, SessionMessage>(socket);
  let timer: NodeJS.Timeout;
  return new Promise<SessionMessage | undefined>((resolve, reject) => {
    const silence = new Failure(`the session at ${path} does not answer`, 'continue or kill its process, session.cjs');
    timer = setTimeout(reject, PATIENCE_MS, silence);
    channel.onMessage = resolve;
    channel.onClose = () => resolve(undefined);
    channel.send(opening);
  }).finally(() => {
    clearTimeout(timer);
    channel.close();
  });
}
