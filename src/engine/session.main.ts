// The program that keeps a session. The first command to name the session starts it.
import { buildPolicy } from '../policy/policy.js';
import type { Judging } from './confine.js';
import { settlementMessage } from './messages.js';
import { serveSession } from './session/serve.js';
import { execSupervisor } from './supervise.js';

serveSession({
  settlementMessage,
  judgeOf(judging, notify) {
    const { guard, ...origin } = judging as Judging;
    return execSupervisor({ ...guard, policy: buildPolicy(guard.boundary, guard.places) }, { ...origin, notify });
  },
}).then(() => process.exit());
