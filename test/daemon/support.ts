import { once } from 'node:events';
import { expect } from 'vitest';
import { agintBash, makeWorld } from '../support/world.js';

export const OFF = { env: { AGINT_DAEMON: 'off' } };

/** A world whose daemon is running. The caller stops it, or leaves it to end with the scratch directory. */
export function daemonWorld(options = {}, program = agintBash) {
  const world = makeWorld({ empty: true, daemon: 'off', ...options });
  Object.assign(world.env, { AGINT_DAEMON: 'on', AGINT_DAEMON_IDLE: '5m' });
  const daemons = () => JSON.parse(world.guard(['daemon', 'status', '--json']).stdout).daemons;
  expect(world.host(program, ['-c', 'true'])).toMatchObject({ status: 0, stderr: '' });
  return Object.assign(world, {
    program,
    daemons,
    daemon: () => daemons()[0],
    stop: () => void world.guard(['daemon', 'stop']),
    /** Runs a line of the host's bash, in which "$0" is agint-bash. */
    sh: (line, given = undefined) => world.host('bash', ['-c', line, program], given),
    logged: (type) => world.records().filter((record) => record.type === type),
  });
}

export async function ending(child) {
  const text = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].on('data', (chunk) => {
      text[name] += chunk;
    });
  }
  const [status, signal] = await once(child, 'close');
  return { status, signal, ...text };
}
