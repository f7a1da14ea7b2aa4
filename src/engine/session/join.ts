// Running a command in a session, from the caller's side. The session's process starts the sandbox and stays with it.
import { type SpawnOptions, spawn } from 'node:child_process';
import { closeSync } from 'node:fs';
import { join } from 'node:path';
import { deferred } from '../../base/deferred.js';
import { Failure } from '../../base/failure.js';
import { addon } from '../../base/native.js';
import { packageRoot, packageVersion } from '../../base/package.js';
import { joinSettlements } from '../../sandbox/part.js';
import type { RunningSandbox, SandboxOutcome, SandboxRequest } from '../../sandbox/request.js';
import { findBash, requireLinux } from '../../sandbox/requirements.js';
import { terminalAmong } from '../../sandbox/streams.js';
import { unjudged } from '../../sandbox/supervisor.js';
import { type Channel, openChannel, takeText } from './channel.js';
import {
  CANCELLING,
  type CallerMessage,
  type Inquiry,
  type JobOrigin,
  type RunOrder,
  type SessionMessage,
  type SessionSettings,
  termsOf,
} from './protocol.js';
import { connectTo, socketPath } from './sockets.js';
import { openSessionStreams, type SessionStreams } from './streams.js';

type ToSession = Channel<CallerMessage, SessionMessage>;

/** A session that is just ending takes no command, and the next try starts a new one. */
const MOST_TRIES = 5;
/** How long the output of a command that was cut short waits for a caller that does not read. */
const PATIENCE_MS = 1000;

export async function startInSession(
  name: string,
  request: SandboxRequest,
  origin: JobOrigin,
  notify: (message: string) => void,
): Promise<RunningSandbox> {
  requireLinux();
  const { boundary, places, hostEnv } = request;
  const settings = { name, terms: termsOf(boundary, packageVersion()), boundary, places, hostEnv };
  const order = orderFor(request, settings.terms, origin);
  const streams = openSessionStreams(request.stdio);
  const descriptors = [...streams.descriptors, ...Object.values(request.extraDescriptors ?? {})];
  try {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const socket = connectTo(socketPath(places, name), (listener) => startSessionProcess(settings, listener));
      const channel = socket === undefined ? undefined : await submit(openChannel(socket), order, descriptors);
      if (channel) return attend(channel, request, streams, notify);
    }
    throw new Failure(`the session ${name} does not start`, 'run `agint-guard doctor`, or unset AGINT_SESSION');
  } catch (error) {
    streams.finish(() => undefined);
    streams.stdin?.destroy();
    throw error;
  } finally {
    streams.release();
  }
}

function orderFor(request: SandboxRequest, terms: string, origin: JobOrigin): RunOrder {
  const { program, stdio: _stdio, superviseExec: _superviseExec, extraDescriptors = {}, ...plain } = request;
  const { source, ...rest } = program;
  const base64 = 'text' in source ? Buffer.from(source.text).toString('base64') : '';
  return {
    type: 'run',
    terms,
    request: { umask: process.umask(), ...plain },
    program: { ...rest, from: source.from, base64 },
    extraNumbers: Object.keys(extraDescriptors).map(Number),
    origin,
  };
}

/**
 * It gets none of the caller's streams, and no variable that could make Node load a file of the workspace. Bash starts
 * it and exits, so that a client that kills a command's whole process tree does not take the session along.
 */
function startSessionProcess(settings: SessionSettings, listener: number): void {
  const input = addon().memoryFile(Buffer.from(JSON.stringify(settings)));
  const program = [process.execPath, join(packageRoot, 'dist', 'bundle', 'session.cjs')];
  const options: SpawnOptions = { stdio: [input, 'ignore', 'ignore', listener], detached: true, cwd: '/', env: {} };
  // An error shows as a session that does not answer.
  spawn(findBash(), ['--norc', '-c', '"$@" <&0 &', 'bash', ...program], options).on('error', () => undefined);
  closeSync(input);
}

/** Gives the channel back once the command has started, or nothing if the session ended without starting it. */
function submit(channel: ToSession, order: RunOrder, descriptors: number[]): Promise<ToSession | undefined> {
  return new Promise((resolve, reject) => {
    channel.onClose = () => resolve(undefined);
    channel.onMessage = (message) => {
      if (message.type === 'started') return resolve(channel);
      channel.close();
      if (message.type === 'failed') reject(new Failure(message.problem, message.fix));
    };
    channel.send(order, descriptors);
  });
}

function attend(
  channel: ToSession,
  request: SandboxRequest,
  streams: SessionStreams,
  notify: (message: string) => void,
): RunningSandbox {
  const ended = deferred<SandboxOutcome>();
  const cutShort = deferred<void>();
  const atTerminal = terminalAmong(request.stdio) !== undefined && request.program.source.from !== 'terminal';
  const stopSharingTerminal = atTerminal ? shareTerminal(channel) : undefined;

  channel.onMessage = async (message) => {
    if (message.type === 'exec') channel.send({ type: 'verdict', refusal: await verdictOn(request, message) });
    else if (message.type === 'notice') notify(message.text);
    else if (message.type === 'failed') ended.reject(new Failure(message.problem, message.fix));
    else if (message.type === 'finished') ended.resolve(message.outcome);
  };
  channel.onClose = () =>
    ended.reject(new Failure('the session died, and the command with it', 'the next command starts a new session'));

  const finished = ended.promise.finally(() => {
    stopSharingTerminal?.();
    const delivered = streams.finish((pipes) => channel.send({ type: 'leave' }, pipes));
    channel.close();
    streams.stdin?.destroy();
    return delivered;
  });
  const patienceEnds = ended.promise.then(({ limit }) => (limit ? undefined : cutShort.promise));
  patienceEnds.then(() => setTimeout(streams.abandon, PATIENCE_MS).unref(), streams.abandon);

  const signal: RunningSandbox['signal'] = (name, whom) => {
    if (CANCELLING.includes(name)) cutShort.resolve();
    const isFromKeyboard = atTerminal && (name === 'SIGINT' || name === 'SIGQUIT');
    channel.send({ type: 'signal', name, whom: isFromKeyboard ? 'group' : whom });
  };
  const { stdin, stdout, stderr } = streams;
  return {
    ...{ stdin, stdout, stderr, signal, finished },
    stop: () => signal('SIGKILL'),
    settle: () => inquire(channel, 'settle') ?? joinSettlements([]),
    renew: () => inquire(channel, 'renew') ?? { hidden: [], frozen: [], succeeded: false },
  };
}

async function verdictOn(
  request: SandboxRequest,
  { exec, cwd, pid }: Extract<SessionMessage, { type: 'exec' }>,
): Promise<string | undefined> {
  try {
    return await request.superviseExec(exec, cwd, pid);
  } catch (error) {
    return unjudged(error);
  }
}

/** Waits for the answer, as the same call on a sandbox of our own would. One that has ended has nothing to tell. */
function inquire<T>(channel: ToSession, about: Inquiry): T | null {
  const [read, write] = addon().pipe();
  channel.send({ type: 'inquiry', about }, [write]);
  closeSync(write);
  return JSON.parse(takeText(read) || 'null');
}

/** The command is not in our process group, so what the terminal does to us is passed on. Returns how to stop that. */
function shareTerminal(channel: ToSession): () => void {
  const pass = (name: NodeJS.Signals): void => void channel.send({ type: 'signal', name, whom: 'group' });
  const suspend = (): void => {
    pass('SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  };
  process.on('SIGTSTP', suspend).on('SIGCONT', pass).on('SIGWINCH', pass);
  return () => process.off('SIGTSTP', suspend).off('SIGCONT', pass).off('SIGWINCH', pass);
}
