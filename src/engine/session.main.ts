// The program that keeps a session. The first command to name the session starts it.
import { buildPolicy } from '../policy/policy.js';
import { quarantineMessage } from './messages.js';
import { serveSession } from './session/serve.js';
import type { Judging } from './start.js';
import { execSupervisor } from './supervise.js';

serveSession({
  quarantineMessage,
  judgeOf(judging, notify) {
    const { guard, command, client } = judging as Judging;
    return execSupervisor({ ...guard, policy: buildPolicy(guard.boundary, guard.places) }, command, { client }, notify);
  },
}).then(() => process.exit());
