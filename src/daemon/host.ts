import type { Environment } from '../boundary/places.js';
import type { Residence } from '../engine/confine.js';
import type { Traits } from '../engine/daemon/traits.js';
import type { Sessions } from '../engine/session/sessions.js';
import { cgroupParents } from '../sandbox/limits/cgroup.js';
import type { Spares } from '../sandbox/spares.js';
import type { Connection } from './connection.js';

export const OTHER_WORKSPACE = 'other workspace';

/** The daemon, as the code that serves one caller sees it. */
export interface Host {
  stateDir: string;
  workspace: string;
  sessions: Sessions;
  spares: Spares;
  traits: Traits;
}

/** A caller starts the launcher itself if the sandbox would otherwise lack its terminal, or get other limits. */
export function residenceFor(
  host: Host,
  connection: Connection,
  env: Environment,
  inSession: boolean,
  atTerminal: boolean,
): Residence {
  const { traits } = connection;
  // The kernel lets a process into a session's cgroup only from near by.
  const isShutOut = (): boolean =>
    inSession && traits?.cgroup !== host.traits.cgroup && Object.keys(cgroupParents(env).directories).length > 0;
  const startsItself = (atTerminal && !inSession) || (traits?.resources !== host.traits.resources && !isShutOut());
  return { sessions: host.sessions, spares: host.spares, starter: startsItself ? connection.starter() : undefined };
}
