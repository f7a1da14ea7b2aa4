// Running a judged command in a session, from a process other than the daemon: the library, a script, a terminal.
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { deferred } from '../../base/deferred.js';
import { closeAll } from '../../base/descriptors.js';
import { Failure } from '../../base/failure.js';
import { addon } from '../../base/native.js';
import { isStopped } from '../../base/processes.js';
import { spawnLauncher } from '../../sandbox/launch.js';
import { joinSettlements } from '../../sandbox/part.js';
import type { RunningSandbox, SandboxOutcome } from '../../sandbox/request.js';
import { requireLinux } from '../../sandbox/requirements.js';
import { openStdio, terminalAmong } from '../../sandbox/streams.js';
import type { Confined, Particulars, Tally } from '../confine.js';
import { connectToDaemon, errorsPath } from '../daemon/address.js';
import { Channel, takeBytes } from '../daemon/channel.js';
import { watchDaemon } from '../daemon/patience.js';
import {
  type Attribution,
  type Call,
  type CallerMessage,
  type DaemonMessage,
  type Join,
  PROTOCOL,
} from '../daemon/protocol.js';
import type { Guard } from '../guard.js';
import type { Origin } from '../supervise.js';

type ToDaemon = Channel<CallerMessage, DaemonMessage>;

/** A daemon that is just ending takes no command, and the next try starts a new one. */
const MOST_TRIES = 5;

export async function joinSession(guard: Guard, particulars: Particulars, origin: Origin): Promise<Confined> {
  requireLinux();
  const { stdio, extraDescriptors = {}, program, ...rest } = particulars;
  const { source } = program;
  const join: Join = {
    type: 'join',
    protocol: PROTOCOL,
    ...attributionOf(guard, origin),
    particulars: {
      ...rest,
      umask: rest.umask ?? process.umask(),
      program: { ...program, source: { from: 'terminal' } },
    },
    extraNumbers: Object.keys(extraDescriptors).map(Number),
    source: 'text' in source ? { from: source.from, base64: Buffer.from(source.text).toString('base64') } : undefined,
  };
  const { passed, pipes, release } = await openStdio(particulars);
  const [stdin = null, stdout = null, stderr = null] = pipes;
  try {
    const atTerminal = terminalAmong(stdio) !== undefined && source.from !== 'terminal';
    const sandbox = await attend(await submit(guard, join, [...passed.values()], origin), origin, atTerminal);
    return { ...sandbox, stdin, stdout, stderr, finished: sandbox.finished.finally(() => stdin?.destroy()) };
  } catch (error) {
    for (const pipe of pipes) pipe?.destroy();
    throw error;
  } finally {
    release();
  }
}

function attributionOf(
  { policy: _policy, shadow: _shadow, ...guard }: Guard,
  { permit, client, shell }: Origin,
): Attribution {
  return { guard, origin: { permit, client, shell } };
}

/** Settles once a daemon has taken the command, which is not offered to any other after that. */
async function submit(
  { places, env, session }: Guard,
  join: Join,
  descriptors: number[],
  { notify }: Origin,
): Promise<ToDaemon> {
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const socket = connectToDaemon(places, env.AGINT_DAEMON_IDLE);
    if (socket === undefined) continue;
    const channel: ToDaemon = new Channel(socket);
    const reply = deferred<DaemonMessage | undefined>();
    channel.onClose = () => reply.resolve(undefined);
    // Left unread in the socket of a stopped daemon, the streams would stay open after we had gone.
    channel.onMessage = (message) =>
      message.type === 'streams' ? void channel.send({ type: 'reply' }, descriptors) : reply.resolve(message);
    const giveUp = ({ message, fix }: Failure): void => reply.resolve({ type: 'failed', problem: message, fix });
    channel.send(join);
    const answer = await reply.promise.finally(watchDaemon(addon().peerOf(socket)[0], () => true, notify, giveUp));
    if (answer?.type === 'taken') return channel;
    channel.close();
    if (answer?.type === 'failed') throw new Failure(answer.problem, answer.fix);
  }
  const fix = `see ${errorsPath(places.stateDir)}, run \`agint-guard doctor\`, or unset AGINT_SESSION`;
  throw new Failure(`the daemon, which the session ${session} needs, does not start`, fix);
}

/** Settles when the sandbox has started. */
async function attend(
  channel: ToDaemon,
  origin: Origin,
  atTerminal: boolean,
): Promise<Omit<Confined, 'stdin' | 'stdout' | 'stderr'>> {
  const started = deferred<void>();
  const ended = deferred<{ outcome: SandboxOutcome; tally: Tally }>();
  let { notify } = origin;
  let lastTally: Tally = { programs: [], execCount: 0 };

  channel.onMessage = (message, descriptors) => {
    if (message.type === 'print') notify(takeBytes(descriptors.pop() as number).toString());
    // The launcher detaches itself at once.
    else if (message.type === 'spawn') addon().reap(spawnLauncher(descriptors));
    else if (message.type === 'started') started.resolve();
    else if (message.type === 'failed') ended.reject(new Failure(message.problem, message.fix));
    else if (message.type === 'finished') ended.resolve(message.result as Awaited<typeof ended.promise>);
    closeAll(descriptors);
  };
  channel.onClose = () =>
    ended.reject(new Failure('the daemon died, and the command with it', 'the next command starts a new session'));

  const signal: RunningSandbox['signal'] = (name, whom) => {
    const isFromKeyboard = atTerminal && (name === 'SIGINT' || name === 'SIGQUIT');
    channel.send({ type: 'signal', number: constants.signals[name], whom: isFromKeyboard ? 'group' : whom });
  };
  const stopSharingTerminal = atTerminal ? shareTerminal(signal) : undefined;
  const [pid] = addon().peerOf(channel.socket);
  const stopWatching = watchDaemon(
    pid,
    () => isStopped(pid),
    (text) => notify(text),
    (failure) => {
      ended.reject(failure);
      channel.close();
      // Only the daemon can end the command, and close its streams.
      process.kill(pid, 'SIGCONT');
    },
  );
  const finished = ended.promise
    .then(({ outcome, tally }) => {
      lastTally = tally;
      return outcome;
    })
    .finally(() => {
      stopWatching();
      stopSharingTerminal?.();
      channel.close();
    });
  await Promise.race([started.promise, finished]);
  return {
    signal,
    finished,
    stop: () => signal('SIGKILL'),
    settle: () => call(channel, { method: 'settle' }) ?? joinSettlements([]),
    renew: () => void call(channel, { method: 'renew' }),
    tally: () => call(channel, { method: 'tally' }) ?? lastTally,
    attribute(guard, newOrigin) {
      notify = newOrigin.notify;
      if (!call(channel, { method: 'attribute', ...attributionOf(guard, newOrigin) })) signal('SIGKILL');
    },
  };
}

/** Waits for the answer, as the same call on a sandbox of our own would. One that has ended has nothing to tell. */
function call<T>(channel: ToDaemon, request: Call): T | null {
  const [read, write] = addon().pipe();
  channel.send({ type: 'call', ...request }, [write]);
  closeSync(write);
  return JSON.parse(takeBytes(read).toString() || 'null');
}

/** The command is not in our process group, so what the terminal does to us is passed on. Returns how to stop that. */
function shareTerminal(signal: RunningSandbox['signal']): () => void {
  const pass = (name: NodeJS.Signals): void => signal(name, 'group');
  const suspend = (): void => {
    pass('SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  };
  process.on('SIGTSTP', suspend).on('SIGCONT', pass).on('SIGWINCH', pass);
  return () => process.off('SIGTSTP', suspend).off('SIGCONT', pass).off('SIGWINCH', pass);
}
