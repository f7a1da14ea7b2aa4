// Takes callers, hands each to the engine, and ends when it is no longer wanted.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, Failure, OUT_OF_DESCRIPTORS, unless, unlessUnreachable } from '../base/errors.js';
import { closeAll, tryLstat } from '../base/files.js';
import { cStrings } from '../base/names.js';
import { addon, nativeDirectory } from '../base/native.js';
import { packageRoot, packageVersion } from '../base/package.js';
import { ancestryOf } from '../base/processes.js';
import { DAEMON_PROGRAM, linksTo, socketPath } from '../engine/daemon/address.js';
import type { CallerMessage, DaemonMessage, DaemonStatus, Invoke, Order } from '../engine/daemon/protocol.js';
import { type Traits, traitsOf } from '../engine/daemon/traits.js';
import type { EndReason } from '../engine/session/session.js';
import { Sessions } from '../engine/session/sessions.js';
import { unmarkEdited } from '../git/shadows.js';
import { Spares } from '../sandbox/spares.js';
import { UsageError } from '../shell/invocation.js';
import { Connection, type DaemonState, Declined, OTHER_WORKSPACE } from './connection.js';
import { serveNativeCaller } from './native-caller.js';
import { serveNodeCaller } from './node-caller.js';

const LISTENER = 0;
const CHECK_EVERY_MS = 1000;
const YIELD_AFTER_MS = 60_000;
/** With a change to any of these, this process is no longer what the installation would run. */
const RELEASE_FILES = [
  DAEMON_PROGRAM,
  join(packageRoot, 'package.json'),
  join(nativeDirectory, 'fingerprint'),
  process.execPath,
];

export class Daemon implements DaemonState {
  readonly sessions = new Sessions(() => this.#exitIfDone());
  readonly spares = new Spares();
  readonly traits = traitsOf('self') as Traits;
  readonly #release = addon().stampPaths(cStrings(RELEASE_FILES));
  readonly #about = { pid: process.pid, version: packageVersion(), packageRoot, started: new Date().toISOString() };
  readonly #socket: string;
  readonly #inode: number | undefined;
  readonly #connections = new Set<Connection>();
  /** The callers whose work is not finished, even if they have gone. */
  readonly #working = new Set<Connection>();
  readonly #declined: Record<string, number> = {};
  #served = 0;
  #lastUse = performance.now();
  /** Settles when its sessions have ended and its socket is free for a successor. */
  #retirement: Promise<void> | undefined;
  #isRetired = false;

  constructor(
    readonly stateDir: string,
    readonly workspace: string,
    private readonly idleMs: number,
  ) {
    this.#socket = socketPath(this);
    this.#inode = tryLstat(this.#socket)?.ino;
    this.#listen();
    process.prependListener('exit', () => this.spares.close());
    setInterval(() => unless(OUT_OF_DESCRIPTORS, () => this.#check()), CHECK_EVERY_MS);
  }

  /** Gives running commands SIGTERM, and ends once their outcomes are logged. */
  terminate(): void {
    this.#retire('stopped');
    for (const connection of this.#working) connection.signal('SIGTERM');
  }

  /** While descriptors are short, callers do without us. */
  #listen(): void {
    const watcher = addon().watch(LISTENER, () => {
      if (unless(OUT_OF_DESCRIPTORS, () => this.#accept() ?? true)) return;
      addon().unwatch(watcher);
      setTimeout(() => this.#listen(), CHECK_EVERY_MS);
    });
  }

  #accept(): void {
    const socket = addon().accept(LISTENER);
    if (socket === undefined) return;
    const connection: Connection = new Connection(this, socket, () => {
      this.#connections.delete(connection);
      this.#exitIfDone();
    });
    this.#connections.add(connection);
    connection.onMessage = async (message, descriptors) => {
      if (message.type !== 'invoke') closeAll(descriptors);
      connection.onMessage = (_, unwanted) => closeAll(unwanted);
      try {
        const isWork = message.type === 'invoke';
        connection.channel.post(
          await (isWork ? this.#serve(connection, message, descriptors) : this.#obey(connection, message)),
        );
      } catch (error) {
        this.#decline(connection, error);
      }
      setImmediate(() => this.#exitIfDone());
    };
  }

  async #serve(connection: Connection, invoke: Invoke, descriptors: number[]): Promise<DaemonMessage> {
    const isEqual = this.#isEqual(connection);
    if (this.#isOutdated()) this.#retire('replaced');
    // It may have been started from an unusual place. The next caller then starts one that suits it.
    if (!isEqual && !this.#isInUse() && performance.now() - this.#lastUse > YIELD_AFTER_MS) this.#retire('idle');
    if (!isEqual || this.#retirement) {
      closeAll(descriptors);
      await this.#retirement;
      throw new Declined(isEqual ? 'ending' : 'other confinement');
    }
    this.#working.add(connection);
    try {
      if ('protocol' in invoke) return await serveNodeCaller(connection, invoke);
      return await serveNativeCaller(connection, invoke, descriptors[0] as number);
    } finally {
      // What the caller does after this must not reach its jobs.
      connection.attach(undefined);
      connection.release();
      this.#working.delete(connection);
      if (connection.isTaken) [this.#served, this.#lastUse] = [this.#served + 1, performance.now()];
    }
  }

  #decline(connection: Connection, error: unknown): void {
    const isMistake = !connection.isTaken && (error instanceof Failure || error instanceof UsageError);
    const reason = error instanceof Declined ? error.message : isMistake ? 'a mistake to report' : undefined;
    this.#declined[reason ?? 'an error'] = (this.#declined[reason ?? 'an error'] ?? 0) + 1;
    if (reason) return void connection.channel.send({ type: reason === OTHER_WORKSPACE ? 'elsewhere' : 'declined' });
    // One caller's trouble must not end the commands of others.
    console.error(new Date(), error);
    connection.channel.close();
    this.#connections.delete(connection);
  }

  #isEqual({ traits }: Connection): boolean {
    return traits?.confinement === this.traits.confinement;
  }

  async #obey(connection: Connection, message: CallerMessage): Promise<DaemonMessage> {
    const isInSandbox = (): boolean => ancestryOf(connection.pid).some(({ name }) => name === 'agint-init');
    if (!this.#isEqual(connection) && (!connection.traits || isInSandbox())) throw new Declined('other confinement');
    return { type: 'finished', result: await this.#carryOut(message as Order) };
  }

  async #carryOut(order: Order): Promise<unknown> {
    if (order.type === 'status') return this.#status();
    if (order.type === 'stop-session') return this.sessions.stop(order.name);
    if (order.type !== 'stop') return undefined;
    await this.#retire('stopped');
    // If nothing is left to finish, the answer is this process's end.
    await new Promise((resolve) => setTimeout(resolve, CHECK_EVERY_MS));
    return this.#working.size;
  }

  #status(): DaemonStatus {
    return {
      ...this.#about,
      workspace: this.workspace,
      commands: this.#working.size,
      served: this.#served,
      declined: this.#declined,
      memoryBytes: process.memoryUsage.rss(),
      sessions: this.sessions.describe(),
    };
  }

  #check(): void {
    const hasMarks = this.#watchMarks();
    if (!this.#retirement && !this.#ownsSocket()) {
      // Its state directory has gone, and logging the end of a session would make it again. Jobs die with this process.
      if (this.#working.size === 0) process.exit();
      this.#retire('stopped');
    } else if (!this.#isInUse()) {
      // One that no native client is led to was started only for its sessions.
      const isWanted = tryLstat(this.workspace) && linksTo(this.#socket).length > 0;
      const idleMs = performance.now() - this.#lastUse;
      const isIdle = isWanted ? idleMs > this.idleMs && !hasMarks : idleMs > CHECK_EVERY_MS;
      if (isIdle || this.#isOutdated()) this.#retire('idle');
    }
  }

  #watchMarks(): boolean {
    try {
      return unmarkEdited(this);
    } catch (error) {
      // The next command meets the same trouble, and tells the operator.
      if (error instanceof Failure || errorCode(error)) return false;
      throw error;
    }
  }

  #isInUse(): boolean {
    return this.#working.size + this.sessions.size > 0;
  }

  #isOutdated(): boolean {
    return !addon().stampPaths(cStrings(RELEASE_FILES)).equals(this.#release);
  }

  #ownsSocket(): boolean {
    return this.#inode !== undefined && tryLstat(this.#socket)?.ino === this.#inode;
  }

  #retire(reason: EndReason): Promise<void> {
    this.#retirement ??= this.sessions.endAll(reason).then(() => {
      const paths = this.#ownsSocket() ? [...linksTo(this.#socket), this.#socket] : [];
      for (const path of paths) unlessUnreachable(() => rmSync(path));
      this.#isRetired = true;
      this.#exitIfDone();
    });
    return this.#retirement;
  }

  /** A caller that was taken may still have its last messages to receive. Any other sees its connection close. */
  #exitIfDone(): void {
    if (!this.#isRetired || this.#working.size > 0) return;
    // A command that was being judged when the others were ended may have begun a session since.
    if (this.sessions.size > 0) this.sessions.endAll('stopped');
    else if (![...this.#connections].some(({ isTaken }) => isTaken)) process.exit();
  }
}
