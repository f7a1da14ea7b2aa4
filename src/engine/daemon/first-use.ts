import { Failure } from '../../base/failure.js';
import { stateDirOf } from '../../boundary/places.js';

/** The native client says so when it found no daemon. One is then started for the next caller, while Node serves this one. */
export async function startDaemonIfAsked(env: NodeJS.ProcessEnv, wouldBeServed: boolean): Promise<void> {
  if (env.AGINT_DAEMON !== 'start') return;
  delete env.AGINT_DAEMON;
  // In a sandbox it would only be ended with the command.
  if (env.AGINT_SANDBOX || !wouldBeServed) return;
  const { startDaemon } = await import('./address.js');
  try {
    startDaemon(stateDirOf(env), env.AGINT_DAEMON_IDLE);
  } catch (error) {
    if (!(error instanceof Failure)) throw error; // a damaged installation, which running the command will report
  }
}
