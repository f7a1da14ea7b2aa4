import { Failure } from '../../base/failure.js';

const [TELL_AFTER_SECONDS, GIVE_UP_AFTER_SECONDS] = [3, 15];

/** Returns how to stop watching. */
export function watchDaemon(
  pid: number,
  isStuck: () => boolean,
  notify: (message: string) => void,
  giveUp: (failure: Failure) => void,
): () => void {
  let seconds = 0;
  const timer = setInterval(() => {
    seconds = isStuck() ? seconds + 1 : 0;
    if (seconds === TELL_AFTER_SECONDS)
      notify(`agint-bash: waiting for the daemon, process ${pid}, which does not answer\n`);
    if (seconds === GIVE_UP_AFTER_SECONDS)
      giveUp(new Failure('the daemon does not answer', `continue or kill process ${pid}`));
  }, 1000);
  return () => clearInterval(timer);
}
