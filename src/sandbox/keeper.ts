// Speaks with a launcher that has been started: its keeper takes orders, and its init reports.
import { closeSync, writeSync } from 'node:fs';
import { closeAll } from '../base/descriptors.js';
import { OUT_OF_DESCRIPTORS, unless } from '../base/expected.js';
import { addon } from '../base/native.js';
import { encodeSteps, type Step } from './steps.js';

/** Descriptors that show the inside of the sandbox. */
export interface Views {
  /** To the monitor. */
  channel: number;
  root: number;
  /** Its /dev/shm, which can be measured through this even after the sandbox has gone. */
  sharedFiles: number;
  /** Its /proc/sysvipc/shm. */
  sharedSegments: number | undefined;
}

/** Descriptors that show a sandbox which has no command yet. */
export interface Waiting {
  root: number;
  /** Its /proc/self/mountinfo. */
  mountInfo: number;
}

export interface LaunchEvents {
  /** With the step `await-command`: the files are laid out. */
  waiting?(views: Waiting): void;
  /** Bash is about to be executed. The views stay open until `dismiss`. */
  ready?(views: Views): void;
  /** Bash has ended, with this status as wait(2) gives it. */
  ended?(status: number, leftBehind: number): void;
  /** No process is left. `complaints` is what bubblewrap and the launcher had to say. */
  gone(complaints: string): void;
}

export interface Launched {
  /** Gives the steps that lay out the files, for which bash waits, unless it has had them. */
  layOut(steps: Step[]): void;
  /** For a sandbox that is waiting: it goes as far as the exec of bash, which the kernel holds for the supervisor. */
  giveCommand(plan: { steps: Step[]; passed: Map<number, number> }): void;
  takeOver(events: LaunchEvents): void;
  /** Signals bash, or the sandbox's part of our process group. */
  signal(whom: 'signal' | 'group', signal: number): void;
  stop(): void;
  /** Says that we have done our part of the cleaning up. No event follows. */
  dismiss(): void;
}

/** The keepers that have been told to end, each with how to dismiss it. */
const ending = new Map<number, () => void>();

// A keeper that outlived this process would stay a zombie wherever process 1 does not reap, as in many containers.
process.on('exit', () => {
  for (const [keeper, dismiss] of ending) {
    dismiss();
    addon().reap(keeper);
  }
});

/** `keeper` is its process id, if it is our child. */
export function converse(keeper: number | undefined, lifeline: number, reports: number, first: LaunchEvents): Launched {
  const native = addon();
  let events = first;
  const received: number[] = [];
  let complaints = '';
  let [isListening, keeperLives, dismissed, isLaidOut] = [true, true, false, false];
  // The other end may have gone, which its watcher is about to find.
  const send = (socket: number, text: string): void =>
    void unless(['EPIPE', 'ECONNRESET', 'EAGAIN'], () => writeSync(socket, text));

  const order = (letter: 's' | 'd'): void => {
    if (!keeperLives) return;
    send(lifeline, letter);
    if (keeper !== undefined) ending.set(keeper, launched.dismiss);
  };

  const stopListening = (): void => {
    if (!isListening) return;
    isListening = false;
    native.unwatch(reportWatcher);
    closeSync(reports);
  };
  const reportWatcher = native.watch(reports, () => {
    const message = unless(OUT_OF_DESCRIPTORS, () => native.receive(reports) ?? null);
    if (message === undefined) {
      complaints += 'cannot take over the sandbox: too many files are open\n';
      order('s');
    }
    if (!message) return;
    const [report, status, leftBehind] = message.text.split(' ');
    const [channel = -1, root = -1, sharedFiles = -1, sharedSegments] = message.descriptors;
    received.push(...message.descriptors);
    if (message.text === '') {
      stopListening();
      events.gone(complaints.trim());
    } else if (report === '@ready') events.ready?.({ channel, root, sharedFiles, sharedSegments });
    else if (report === '@waiting') events.waiting?.({ mountInfo: channel, root });
    else if (report !== '@ended') complaints += message.text;
    // After the launcher's own complaint, it was not bash that ended.
    else if (!/^cannot /m.test(complaints)) events.ended?.(Number(status), Number(leftBehind));
  });
  // The keeper never writes: this is its end.
  const lifelineWatcher = native.watch(lifeline, () => {
    keeperLives = false;
    native.unwatch(lifelineWatcher);
    closeSync(lifeline);
    if (keeper === undefined) return;
    ending.delete(keeper);
    native.reap(keeper);
  });

  const launched: Launched = {
    layOut(steps) {
      if (!isLaidOut && !sendSteps(lifeline, 'l', steps, [])) send(lifeline, 's');
      isLaidOut = true;
    },
    giveCommand({ steps, passed }) {
      if (!sendSteps(reports, 'command', [...steps, ...passSteps(passed)], [...passed.values()])) send(lifeline, 's');
    },
    takeOver(given) {
      events = given;
    },
    signal: (whom, signal) => void (isListening && send(reports, `${whom} ${signal}`)),
    stop: () => void (dismissed || order('s')),
    dismiss() {
      if (dismissed) return;
      dismissed = true;
      stopListening();
      // The last of these takes the sandbox's mounts down with it, which the caller need not wait for.
      setImmediate(() => closeAll(received));
      order('d');
    },
  };
  return launched;
}

export function passSteps(passed: Map<number, number>): Step[] {
  return [...passed.keys()].map((number) => ['pass', number]);
}

function sendSteps(socket: number, text: string, steps: Step[], descriptors: number[]): boolean {
  const file = addon().memoryFile(encodeSteps(steps));
  try {
    return addon().send(socket, Buffer.from(`${text}\0`), [file, ...descriptors]);
  } finally {
    closeSync(file);
  }
}
