// A Node process as the daemon's caller, as src/native/client is one: it hands over its work and waits for the result.
import { closeSync, openSync } from 'node:fs';
import { constants } from 'node:os';
import { deferred } from '../../base/deferred.js';
import { Failure } from '../../base/errors.js';
import { closeAll } from '../../base/files.js';
import { addon } from '../../base/native.js';
import { isStopped } from '../../base/processes.js';
import { spawnLauncher } from '../../sandbox/launch.js';
import { joinSettlements } from '../../sandbox/part.js';
import type { RunningCommand, SandboxOutcome, StreamSpec } from '../../sandbox/request.js';
import { requireLinux } from '../../sandbox/requirements.js';
import { terminalAmong } from '../../sandbox/streams.js';
import type { Confined, SandboxOptions } from '../confine.js';
import type { Result } from '../execute.js';
import { type Guard, withoutPolicies } from '../guard.js';
import type { Request } from '../request.js';
import type { ParentCommand } from '../supervise.js';
import { connectToDaemon, errorsPath } from './address.js';
import { Channel, takeBytes } from './channel.js';
import { type CallerMessage, type DaemonMessage, PROTOCOL, type ShellCall, type Work } from './protocol.js';

type ToDaemon = Channel<CallerMessage, DaemonMessage>;

interface Caller extends Pick<Request, 'notify' | 'confirm' | 'signal' | 'umask'> {
  streams: StreamSpec[];
  onStarted(channel: ToDaemon): void;
}

/** A daemon that is just ending takes no work, and the next try starts a new one. */
const MOST_TRIES = 5;
const [TELL_AFTER_SECONDS, GIVE_UP_AFTER_SECONDS] = [3, 15];

export async function executeInDaemon(guard: Guard, given: Request): Promise<Result> {
  const { source, stdio, notify, confirm, onStart, signal, umask, timeoutMs, ...rest } = given;
  const request = {
    ...rest,
    source: { from: source.from, base64: Buffer.from(source.text).toString('base64') },
    timeoutMs: Number.isFinite(timeoutMs) ? timeoutMs : undefined,
    canConfirm: confirm !== undefined,
  };
  let stopSharing: (() => void) | undefined;
  const onStarted = (channel: ToDaemon): void => {
    const atTerminal = terminalAmong(stdio) !== undefined;
    const send = signalBy(channel);
    const isFromKeyboard = (name: string): boolean => atTerminal && (name === 'SIGINT' || name === 'SIGQUIT');
    if (atTerminal) stopSharing = shareTerminal(send);
    onStart?.({ signal: (name) => send(name, isFromKeyboard(name) ? 'group' : undefined) });
  };
  const work = { program: 'command', protocol: PROTOCOL, guard: withoutPolicies(guard), request } as const;
  const caller = { streams: stdio, notify, confirm, signal, umask, onStarted };
  return invoke<Result>(guard, work, caller).finally(() => stopSharing?.());
}

export async function startShellInDaemon(
  guard: Guard,
  options: SandboxOptions,
  origin: ParentCommand,
): Promise<Confined> {
  const { stdio, extraDescriptors = {}, ...rest } = options;
  const shell = { ...rest, extraNumbers: Object.keys(extraDescriptors).map(Number) };
  const started = deferred<ToDaemon>();
  let { notify } = origin;
  const finished = invoke<SandboxOutcome>(
    guard,
    { program: 'shell', protocol: PROTOCOL, guard: withoutPolicies(guard), shell, client: origin.client },
    {
      streams: [...stdio, ...Object.values(extraDescriptors)],
      notify: (text) => notify(text),
      onStarted: started.resolve,
    },
  );
  finished.catch(started.reject);
  const channel = await started.promise;
  const signal = signalBy(channel);
  return {
    signal,
    finished,
    stop: () => signal('SIGKILL'),
    settle: () => call(channel, { method: 'settle' }) ?? joinSettlements([]),
    beginCommand(next, { notify: nextNotify, ...plain }) {
      notify = nextNotify;
      if (!call(channel, { method: 'begin', guard: withoutPolicies(next), origin: plain })) signal('SIGKILL');
    },
  };
}

async function invoke<T>({ places, env, session }: Guard, work: Work, caller: Caller): Promise<T> {
  requireLinux();
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const socket = connectToDaemon(places, env.AGINT_DAEMON_IDLE);
    const result = socket === undefined ? undefined : await converse(new Channel(socket), work, caller);
    if (result) return result as T;
  }
  const fix = `see ${errorsPath(places.stateDir)}, run \`agint-guard doctor\`, or unset AGINT_SESSION`;
  throw new Failure(`the daemon, which the session ${session} needs, does not start`, fix);
}

/** Settles with nothing if this daemon has not taken the work. Work that it has taken is not offered to any other. */
async function converse(channel: ToDaemon, work: Work, caller: Caller): Promise<unknown> {
  const result = deferred<unknown>();
  let isTaken = false;
  const obey = async (message: DaemonMessage, descriptors: number[]): Promise<void> => {
    if (message.type === 'taken') isTaken = true;
    // Only on request: left unread in the socket of a stopped daemon, they would stay open after we had gone.
    else if (message.type === 'streams') sendStreams(channel, caller.streams);
    else if (message.type === 'confirm')
      channel.send({ type: 'reply', isConfirmed: await caller.confirm?.(message.verdict) });
    else if (message.type === 'print') caller.notify(takeBytes(descriptors.pop() as number).toString());
    // The launcher detaches itself at once.
    else if (message.type === 'spawn') addon().reap(spawnLauncher(descriptors));
    else if (message.type === 'started') caller.onStarted(channel);
    else if (message.type === 'failed') throw new Failure(message.problem, message.fix);
    else result.resolve(message.type === 'finished' ? message.result : undefined);
  };
  channel.onMessage = (message, descriptors) =>
    void obey(message, descriptors)
      .catch(result.reject)
      .finally(() => closeAll(descriptors));
  const death = new Failure('the daemon died, and the command with it', 'the next command starts a new session');
  channel.onClose = () => (isTaken ? result.reject(death) : result.resolve(undefined));

  let seconds = 0;
  const watchdog = setInterval(() => {
    const [pid] = addon().peerOf(channel.socket);
    seconds = !isTaken || isStopped(pid) ? seconds + 1 : 0;
    if (seconds === TELL_AFTER_SECONDS)
      caller.notify(`agint-bash: waiting for the daemon, process ${pid}, which does not answer\n`);
    if (seconds < GIVE_UP_AFTER_SECONDS) return;
    channel.close();
    result.reject(new Failure('the daemon does not answer', `continue or kill process ${pid}`));
    // Only the daemon can end the command, and close its streams.
    if (isTaken) process.kill(pid, 'SIGCONT');
  }, 1000);
  const cancel = (): void => void channel.send({ type: 'cancel' });
  try {
    channel.send({ type: 'invoke', umask: caller.umask ?? process.umask(), ...work });
    if (caller.signal?.aborted) cancel();
    caller.signal?.addEventListener('abort', cancel);
    return await result.promise;
  } finally {
    caller.signal?.removeEventListener('abort', cancel);
    clearInterval(watchdog);
    channel.close();
  }
}

function sendStreams(channel: ToDaemon, streams: StreamSpec[]): void {
  const nothing = openSync('/dev/null', 'r+');
  try {
    channel.send(
      { type: 'reply' },
      streams.map((stream) => (stream === 'ignore' ? nothing : stream)),
    );
  } finally {
    closeSync(nothing);
  }
}

function signalBy(channel: ToDaemon): RunningCommand['signal'] {
  return (name, whom) => void channel.send({ type: 'signal', number: constants.signals[name], whom });
}

/** Waits for the answer, as the same call on a sandbox of our own would. One that has ended has nothing to tell. */
function call<T>(channel: ToDaemon, request: ShellCall): T | null {
  const [read, write] = addon().pipe();
  channel.send({ type: 'call', ...request }, [write]);
  closeSync(write);
  return JSON.parse(takeBytes(read).toString() || 'null');
}

/** The command is not in our process group, so what the terminal does to us is passed on. Returns how to stop that. */
function shareTerminal(signal: RunningCommand['signal']): () => void {
  const pass = (name: NodeJS.Signals): void => signal(name, 'group');
  const suspend = (): void => {
    pass('SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  };
  process.on('SIGTSTP', suspend).on('SIGCONT', pass).on('SIGWINCH', pass);
  return () => process.off('SIGTSTP', suspend).off('SIGCONT', pass).off('SIGWINCH', pass);
}
