// Namespaces that sandboxes are started within: a network that we can reach into, and for a session its processes too.

import { closeSync, fstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { deferred } from '../base/deferred.js';
import { addon } from '../base/native.js';
import { type Environment, SYSTEM_TREES } from '../boundary/places.js';
import { findTrees, type Scope } from '../paths/trees.js';
import { HOLDER_COMMAND, launch } from './launch.js';
import type { Budget } from './limits/budget.js';
import { OwnSockets } from './monitor/own-sockets.js';
import { listeners } from './port-holders.js';
import { findBubblewrap, requireLinux, startFailure } from './requirements.js';
import type { Step } from './steps.js';

const HOLDER_ARGUMENTS = [
  ...['--unshare-user', '--unshare-net', '--unshare-pid', '--as-pid-1', '--cap-drop', 'ALL', '--die-with-parent'],
  ...['--cap-add', 'CAP_NET_BIND_SERVICE'], // for a port of the host below 1024
  ...SYSTEM_TREES.flatMap((path) => ['--ro-bind-try', path, path]),
  ...['--proc', '/proc', '--chdir', '/'],
];

export interface Enclosure {
  /** The namespaces that a sandbox joins, the user namespace first. */
  namespaces: number[];
  /** In a session, sandboxes share their process ids and limits, and last until their last process has ended. */
  session?: {
    budget: Budget;
    /** An empty directory, on which the session's /proc is staged. */
    procStage: string;
    /** Ends the processes of sandboxes that have lost their init. */
    killOrphans(): Promise<unknown>;
    sockets: OwnSockets;
  };
  /** A socket that is bound to this port and address of the loopback inside. */
  bind(port: number, address: string): Promise<number | undefined>;
  /** A socket that is connected to it. */
  connect(port: number, address: string): Promise<number | undefined>;
  /** Not those that `bind` gave. */
  listeningPorts(): Set<number>;
  /** Settles when the enclosure has ended, and with it every process of a session. */
  gone: Promise<void>;
  close(): void;
}

export type EnclosureScope = Scope & { hostEnv: Environment };

/** With a budget, the enclosure is a session's. It ends with this process at the latest. */
export async function openEnclosure(scope: EnclosureScope, budget?: Budget): Promise<Enclosure> {
  requireLinux();
  const writable = findTrees(scope).shown.flatMap((tree) => (tree.writable ? [tree.path] : []));
  const bubblewrap = findBubblewrap(scope.hostEnv, [scope.places.workspace, ...writable]);
  const procStage = join(scope.places.stateDir, 'proc');
  if (budget) mkdirSync(procStage, { recursive: true, mode: 0o700 });

  const holder = startHolder([
    ...(budget?.setUp ?? []),
    ['bubblewrap', bubblewrap, ...HOLDER_ARGUMENTS, '--', ...HOLDER_COMMAND],
  ]);
  const views = await holder.greeting;
  if (views.length === 0) throw startFailure(await holder.complaints);
  const [user, network, pid, tables] = views as [number, number, number, number];
  const ourSockets = new Set<string>();
  const sockets = new OwnSockets();
  let closed = false;

  return {
    namespaces: budget ? [user, network, pid] : [user, network],
    session: budget && { budget, procStage, killOrphans: () => holder.ask('orphans'), sockets },
    async bind(port, address) {
      const [socket] = await holder.ask(`bind ${port} ${address}`);
      if (socket !== undefined) ourSockets.add(String(fstatSync(socket).ino));
      return socket;
    },
    connect: async (port, address) => (await holder.ask(`connect ${port} ${address}`))[0],
    listeningPorts() {
      const theirs = [...listeners(`/proc/self/fd/${tables}`)].filter(([inode]) => !ourSockets.has(inode));
      return new Set(theirs.map(([, port]) => port));
    },
    gone: holder.complaints.then(() => undefined),
    close(): void {
      if (closed) return;
      closed = true;
      for (const descriptor of views) closeSync(descriptor);
      sockets.close();
      holder.stop();
    },
  };
}

/** Its messages are the descriptors that they carry. Once it has gone, every message is empty. */
interface Holder {
  greeting: Promise<number[]>;
  ask(request: string): Promise<number[]>;
  /** Settles when it has gone. */
  complaints: Promise<string>;
  stop(): void;
}

/** Starts src/native/launcher/holder.c. */
function startHolder(steps: Step[]): Holder {
  const native = addon();
  const [socket, theirs] = native.socketPair();
  const complaints = deferred<string>();
  const launched = launch(
    { steps, passed: new Map([[0, theirs]]), joined: [], terminal: undefined },
    {
      gone(text) {
        launched.dismiss();
        complaints.resolve(text);
      },
    },
  );
  closeSync(theirs);

  let answer = deferred<number[]>();
  let lives = true;
  const watcher = native.watch(socket, () => {
    const message = native.receive(socket);
    if (!message) return;
    answer.resolve(message.descriptors);
    if (message.text !== '') return;
    lives = false;
    native.unwatch(watcher);
    closeSync(socket);
  });

  // One request at a time, so that the socket is never full.
  let latest = answer.promise;
  const put = (request: string): Promise<number[]> | number[] => {
    answer = deferred();
    return lives && native.send(socket, Buffer.from(`${request}\0`), []) ? answer.promise : [];
  };
  return {
    greeting: latest,
    ask(request) {
      latest = latest.then(() => put(request));
      return latest;
    },
    complaints: complaints.promise,
    stop: launched.stop,
  };
}
