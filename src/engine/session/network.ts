// Gives an enclosure its ways in and out, and logs what passes.
import { Socket } from 'node:net';
import { Failure } from '../../base/failure.js';
import { appendRecord } from '../../log/append.js';
import type { Inside } from '../../network/inside.js';
import { type Network, openNetwork } from '../../network/network.js';
import type { NetworkSettings } from '../../network/settings.js';
import { type Enclosure, openEnclosure } from '../../sandbox/enclosure.js';
import type { RunningSandbox, SandboxRequest } from '../../sandbox/request.js';
import { startSandbox } from '../../sandbox/start.js';
import { tokenFinder } from '../../tokens/finder.js';

/** Whose connections they are: a command's, by the id of its decision, or a session's. */
interface Owner {
  of?: string | undefined;
  session: string | null;
}

export function networkOf(
  enclosure: Enclosure,
  { boundary, places }: Pick<SandboxRequest, 'boundary' | 'places'>,
  owner: Owner,
  notify: (message: string) => void,
): Promise<Network> {
  const inside: Inside = {
    async listen(port) {
      const fd = await enclosure.bind(port);
      if (fd === undefined) throw new Failure(`the proxy cannot listen on port ${port} in the sandbox`);
      return fd;
    },
    async connect(port) {
      const fd = await enclosure.connect(port);
      return fd === undefined ? undefined : new Socket({ fd, allowHalfOpen: true });
    },
    listeningPorts: enclosure.listeningPorts,
  };
  const findTokens = tokenFinder(boundary.hard_constraints.outbound_secrets);
  return openNetwork(inside, {
    notify,
    record(connection) {
      const entry = { type: 'connection', ...connection, ...owner, workspace: places.workspace };
      appendRecord(places.stateDir, entry, { findTokens });
    },
  });
}

/** A sandbox outside any session, with a network that ends when it does. */
export async function startWithNetwork(
  request: SandboxRequest,
  settings: NetworkSettings,
  decision: string | undefined,
  notify: (message: string) => void,
): Promise<RunningSandbox> {
  const enclosure = await openEnclosure(request);
  let network: Network | undefined;
  const close = async (): Promise<void> => {
    await network?.close();
    enclosure.close();
  };
  try {
    network = await networkOf(enclosure, request, { of: decision, session: null }, notify);
    network.configure(settings);
    const sandbox = await startSandbox({ ...request, enclosure });
    return { ...sandbox, finished: sandbox.finished.finally(close) };
  } catch (error) {
    await close();
    throw error;
  }
}
