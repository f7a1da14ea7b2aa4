// One connection to the daemon.
import { constants } from 'node:os';
import { closeAll } from '../base/descriptors.js';
import { addon } from '../base/native.js';
import { Channel } from '../engine/daemon/channel.js';
import type { CallerMessage, DaemonMessage, Question } from '../engine/daemon/protocol.js';
import { type Traits, traitsOf } from '../engine/daemon/traits.js';
import type { Starter } from '../sandbox/launch.js';
import type { RunningCommand } from '../sandbox/request.js';

const SIGNAL_NAMES = new Map(
  Object.entries(constants.signals)
    .reverse()
    .map(([name, number]) => [number, name as NodeJS.Signals]),
);

export class Connection {
  readonly channel: Channel<DaemonMessage, CallerMessage>;
  readonly pid: number;
  /** Undefined for another user's process, or one that cannot be looked at. */
  readonly traits: Traits | undefined;
  /** Whether the caller has been told not to do the work itself. */
  isTaken = false;
  /** A signal that came before its command had started, which then never does. */
  interruptedBy: NodeJS.Signals | undefined;
  onInterrupt: ((signal: NodeJS.Signals) => void) | undefined;
  /** Aborts then too, which ends a wait for the operator. */
  readonly interruption: AbortController = new AbortController();
  /** Takes the messages that are not handled here. */
  onMessage: (message: CallerMessage, descriptors: number[]) => void = (_, descriptors) => closeAll(descriptors);
  #command: RunningCommand | undefined;
  #onReply: ((descriptors: number[]) => void) | undefined;

  constructor(socket: number, onClose: () => void) {
    const [pid, uid] = addon().peerOf(socket);
    this.pid = pid;
    this.traits = uid === process.geteuid?.() && pid > 0 ? traitsOf(pid) : undefined;
    this.channel = new Channel(socket);
    this.channel.onMessage = (message, descriptors) => {
      if (message.type === 'signal') this.signal(SIGNAL_NAMES.get(message.number) ?? 'SIGKILL', message.whom);
      else if (message.type === 'reply') this.#takeReply(descriptors);
      else this.onMessage(message, descriptors);
    };
    this.channel.onClose = () => {
      this.signal('SIGKILL');
      onClose();
    };
  }

  /** The id of the process that started the caller. */
  get parent(): number {
    return this.traits?.parent ?? 0;
  }

  /** False if the caller has given up waiting, and is doing the work itself. */
  take(failureStatus: number): boolean {
    this.isTaken = this.channel.send({ type: 'taken', failureStatus });
    return this.isTaken;
  }

  readonly say = (text: string, stream: 1 | 2 = 2): void => {
    if (text) this.channel.post({ type: 'print', stream }, text);
  };

  /** Settles with no descriptor if the caller has gone, or could not answer. */
  ask(type: Question): Promise<number[]> {
    if (this.interruptedBy) return Promise.resolve([]);
    this.channel.post({ type });
    return new Promise((resolve) => {
      this.#onReply = resolve;
    });
  }

  starter(): Starter {
    return { pid: this.pid, spawn: (descriptors) => this.channel.send({ type: 'spawn' }, descriptors) };
  }

  /** Passes the caller's signals on to this command, and ends it if the caller goes. */
  attach(command: RunningCommand): void {
    this.#command = command;
    if (this.interruptedBy) command.stop();
  }

  /** For when the command has ended: what the caller does after that must not reach its jobs. */
  detach(): void {
    this.#command = undefined;
  }

  signal(name: NodeJS.Signals, whom?: 'group'): void {
    this.#command?.signal(name, whom);
    if (this.#command || name === 'SIGWINCH' || name === 'SIGCONT' || name === 'SIGSTOP') return;
    this.interruptedBy ??= name;
    this.interruption.abort();
    this.#takeReply([]);
    this.onInterrupt?.(name);
  }

  #takeReply(descriptors: number[]): void {
    (this.#onReply ?? closeAll)(descriptors);
    this.#onReply = undefined;
  }
}
