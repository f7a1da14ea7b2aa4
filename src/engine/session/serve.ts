// The process that keeps one session. It takes connections until the session ends.
import { closeSync, readFileSync, rmSync } from 'node:fs';
import { look } from '../../base/look.js';
import { addon } from '../../base/native.js';
import { openChannel } from './channel.js';
import type { ToCaller } from './command.js';
import { News } from './news.js';
import type { CallerMessage, SessionSettings } from './protocol.js';
import { type JobPolicy, reportFailure, Session } from './session.js';
import { socketPath } from './sockets.js';

/** As join.ts hands them over. */
const [SETTINGS, LISTENER] = [0, 3];
const REVIEW_EVERY_MS = 5000;

/** Settles when the process should exit. Callers that are still waiting then see their connection close. */
export async function serveSession(policy: JobPolicy): Promise<void> {
  const settings: SessionSettings = JSON.parse(readFileSync(SETTINGS, 'utf8'));
  const path = socketPath(settings.places, settings.name);
  const inode = look(path)?.ino;
  const isReachable = (): boolean => inode !== undefined && look(path)?.ino === inode;
  try {
    const session = await Session.open(settings, new News(path), policy);
    takeCalls((caller, message, descriptors) => answer(session, settings, caller, message, descriptors));
    for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => session.end('stopped'));
    // If its socket is removed, nobody could stop it any more. Every sandbox dies with this process.
    setInterval(() => (isReachable() ? session.review() : process.exit()), REVIEW_EVERY_MS);
    await session.ended.promise;
  } catch (error) {
    // The first in line is the caller that started this process. Any other starts its own, and hears the same.
    await new Promise<void>((resolve) => {
      takeCalls((caller) => resolve(reportFailure(caller, error)));
      setTimeout(resolve, REVIEW_EVERY_MS);
    });
  }
  if (isReachable()) rmSync(path, { force: true });
}

function takeCalls(onOpening: (caller: ToCaller, message: CallerMessage, descriptors: number[]) => void): void {
  addon().watch(LISTENER, () => {
    const socket = addon().accept(LISTENER);
    if (socket === undefined) return;
    const caller: ToCaller = openChannel(socket);
    caller.onMessage = (message, descriptors) => onOpening(caller, message, descriptors);
  });
}

async function answer(
  session: Session,
  { terms }: SessionSettings,
  caller: ToCaller,
  message: CallerMessage,
  descriptors: number[],
): Promise<void> {
  if (session.isEnding) return;
  if (message.type === 'describe') caller.send({ type: 'description', info: session.describe() });
  else if (message.type === 'stop') session.end('stopped');
  else if (message.type !== 'run' || message.terms !== terms) session.end('replaced');
  else await session.run(caller, message, descriptors);
  for (const descriptor of descriptors) closeSync(descriptor);
}
