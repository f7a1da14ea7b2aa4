import { Failure } from '../../base/failure.js';
import { stateDirOf } from '../../boundary/places.js';

/** Only `-c` and hooks go to the daemon. */
const IS_SERVED = /^(?:[-+][A-Za-z]*c|hook$)/;

/** The native client says so when it found no daemon. One is then started for the next caller, while Node serves this one. */
export async function startDaemonIfAsked(env: NodeJS.ProcessEnv): Promise<void> {
  if (env.AGINT_DAEMON !== 'start') return;
  delete env.AGINT_DAEMON;
  // In a sandbox it would only be ended with the command.
  if (env.AGINT_SANDBOX || !process.argv.slice(2).some((word) => IS_SERVED.test(word))) return;
  const { startDaemon } = await import('./address.js');
  try {
    startDaemon(stateDirOf(env), env.AGINT_DAEMON_IDLE);
  } catch (error) {
    if (!(error instanceof Failure)) throw error; // a damaged installation, which running the command will report
  }
}
