import { runTable } from './table.js';

// The other entrances never use the daemon, except for a session.
runTable(['-c', 'script', 'stdin', "a client's launcher", 'session'], { AGINT_DAEMON: 'on', AGINT_DAEMON_IDLE: '20s' });
