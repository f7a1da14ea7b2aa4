// One workspace's resident engine. src/engine/daemon/address.ts starts it: daemon.cjs STATE-DIRECTORY WORKSPACE IDLE-TIME
import { setFlagsFromString } from 'node:v8';
import { milliseconds } from '../boundary/units.js';
import { leaveCallersCgroup } from '../sandbox/limits/cgroup.js';
import { Daemon } from './daemon.js';

const DEFAULT_IDLE_MS = 10 * 60_000;

// Most functions run once for each command, so V8 would leave them interpreted for hundreds of commands. As arguments,
// flags that a later V8 has dropped would keep Node from starting.
for (const flag of ['--always-sparkplug', '--no-lazy-feedback-allocation']) setFlagsFromString(flag);

const [stateDir = '', workspace = '', idleTime = ''] = process.argv.slice(2);
leaveCallersCgroup();
const daemon = new Daemon(stateDir, workspace, milliseconds(idleTime) || DEFAULT_IDLE_MS);
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => daemon.terminate());
// Node would open its debugger to every local user.
process.on('SIGUSR1', () => undefined);
// What it has to say cannot be written while its disk is full, and it must go on.
process.stderr.on('error', () => undefined);
