// One connection to the daemon.
import { constants } from 'node:os';
import { Failure } from '../base/errors.js';
import { closeAll } from '../base/files.js';
import { addon } from '../base/native.js';
import { type DaemonServices, inNewSandbox, joinsSession } from '../engine/confine.js';
import { Channel } from '../engine/daemon/channel.js';
import type { CallerMessage, CallerQuestion, DaemonMessage } from '../engine/daemon/protocol.js';
import { type Traits, traitsOf } from '../engine/daemon/traits.js';
import { execute, type Result } from '../engine/execute.js';
import type { Guard } from '../engine/guard.js';
import type { Request, Runner } from '../engine/request.js';
import type { Sessions } from '../engine/session/sessions.js';
import { syncLog } from '../log/append.js';
import { cgroupParents } from '../sandbox/limits/cgroup.js';
import type { RunningCommand, StreamSpec } from '../sandbox/request.js';
import type { Spares } from '../sandbox/spares.js';
import { terminalAmong } from '../sandbox/streams.js';

const SIGNAL_NAMES = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name as NodeJS.Signals]),
);

/** Thrown with the reason why the caller is to do the work itself. */
export class Declined extends Error {}
export const OTHER_WORKSPACE = 'other workspace';

/** The daemon, as the code that serves one caller sees it. */
export interface DaemonState {
  stateDir: string;
  workspace: string;
  sessions: Sessions;
  spares: Spares;
  traits: Traits;
}

export class Connection {
  readonly channel: Channel<DaemonMessage, CallerMessage>;
  readonly pid: number;
  /** Undefined for another user's process, or one that cannot be looked at. */
  readonly traits: Traits | undefined;
  /** Whether the caller has been told not to do the work itself. */
  isTaken = false;
  /** Called for a signal that comes before its command has started, which then never does. */
  onInterrupt: ((signal: NodeJS.Signals) => void) | undefined;
  /** Aborts then too, which ends a wait for the operator. */
  readonly cancellation: AbortController = new AbortController();
  /** Takes the messages that are not handled here. */
  onMessage: (message: CallerMessage, descriptors: number[]) => void = (_, descriptors) => closeAll(descriptors);
  readonly #borrowed: number[] = [];
  #interruptedBy: NodeJS.Signals | undefined;
  #command: Pick<RunningCommand, 'signal'> | undefined;
  #onReply: ((reply: Reply) => void) | undefined;

  constructor(
    readonly daemon: DaemonState,
    socket: number,
    onClose: () => void,
  ) {
    const [pid, uid] = addon().peerOf(socket);
    this.pid = pid;
    this.traits = uid === process.geteuid?.() && pid > 0 ? traitsOf(pid) : undefined;
    this.channel = new Channel(socket);
    this.channel.onMessage = (message, descriptors) => {
      if (message.type === 'signal') this.signal(SIGNAL_NAMES.get(message.number) ?? 'SIGKILL', message.whom);
      else if (message.type === 'cancel') this.cancellation.abort();
      else if (message.type === 'reply') this.#takeReply({ ...message, descriptors });
      else this.onMessage(message, descriptors);
    };
    this.channel.onClose = () => {
      this.signal('SIGKILL');
      onClose();
    };
  }

  /** Throws if the caller has given up waiting, and is doing the work itself. */
  take(failureStatus: number): void {
    this.isTaken = this.channel.send({ type: 'taken', failureStatus });
    if (!this.isTaken) throw new Declined('answered too late');
  }

  readonly say = (text: string, stream: 1 | 2 = 2): void => {
    if (text) this.channel.post({ type: 'print', stream }, text);
  };

  /** The reply is empty if the caller has gone, or could not answer. Its descriptors stay open until `release`. */
  async ask(question: CallerQuestion): Promise<Reply> {
    if (this.#interruptedBy) return { descriptors: [] };
    this.channel.post(question);
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  /** Its stdin, stdout and stderr, and any more that it has for bash. */
  async streams(): Promise<[number, number, number, ...number[]]> {
    const { descriptors } = await this.ask({ type: 'streams' });
    if (descriptors.length < 3) throw new Declined('answered too late');
    return descriptors as [number, number, number];
  }

  release(): void {
    this.#takeReply({ descriptors: [] });
    closeAll(this.#borrowed.splice(0));
  }

  /** A caller starts the launcher itself if the sandbox would otherwise lack its terminal, or get other limits. */
  servicesFor(guard: Guard, stdio: StreamSpec[]): DaemonServices {
    const { daemon, traits } = this;
    // The kernel lets a process into a session's cgroup only from near by.
    const isShutOut = (): boolean =>
      traits?.cgroup !== daemon.traits.cgroup && Object.keys(cgroupParents(guard.env).directories).length > 0;
    const hasOwnLimits = traits?.resources !== daemon.traits.resources;
    const startsItself = joinsSession(guard)
      ? hasOwnLimits && !isShutOut()
      : hasOwnLimits || terminalAmong(stdio) !== undefined;
    const spawn = (descriptors: number[]): boolean => this.channel.send({ type: 'spawn' }, descriptors);
    return {
      sessions: daemon.sessions,
      spares: daemon.spares,
      starter: startsItself ? { pid: this.pid, spawn } : undefined,
    };
  }

  /** The caller waits until the outcome's record is written, and not until it is on disk. */
  readonly execute = (guard: Guard, request: Request): Promise<Result> => {
    const runner: Runner = (...given) => {
      if (this.#interruptedBy) throw new Failure(`its caller got ${this.#interruptedBy} before it started`);
      return inNewSandbox(...given, this.servicesFor(guard, request.stdio));
    };
    const sync = (): void => {
      try {
        syncLog(guard.places.stateDir);
      } catch (error) {
        console.error(new Date(), error);
      }
    };
    return execute(guard, { ...request, syncsLater: true }, runner).finally(() => setImmediate(sync));
  };

  /** Passes the caller's signals on to this command, and ends it if the caller goes. */
  readonly attach = (command: Pick<RunningCommand, 'signal'> | undefined): void => {
    this.#command = command;
    if (this.#interruptedBy) command?.signal('SIGKILL');
  };

  signal(name: NodeJS.Signals, whom?: 'group'): void {
    this.#command?.signal(name, whom);
    if (this.#command || name === 'SIGWINCH' || name === 'SIGCONT' || name === 'SIGSTOP') return;
    this.#interruptedBy ??= name;
    this.cancellation.abort();
    this.#takeReply({ descriptors: [] });
    this.onInterrupt?.(name);
  }

  #takeReply(reply: Reply): void {
    if (this.#onReply) this.#borrowed.push(...reply.descriptors);
    else closeAll(reply.descriptors);
    this.#onReply?.(reply);
    this.#onReply = undefined;
  }
}

interface Reply {
  descriptors: number[];
  isConfirmed?: boolean;
}
