// The deployments that the gate has queued.
import { Failure } from '../../base/failure.js';
import { approveDeployment } from '../../gate/deploy.js';
import { Ledger } from '../../gate/ledger.js';
import { appendRecord } from '../../log/append.js';
import type { RejectionEntry } from '../../log/entries.js';
import { withLogLock } from '../../log/lock.js';
import { hasRecordOfType } from '../../log/read.js';
import type { PendingAsk } from './waiting.js';

export function queuedDeployments(stateDir: string): PendingAsk[] {
  // The ledger verifies the whole log, which those who do not use the gate need not wait for.
  if (!hasRecordOfType(stateDir, 'gate-deploy-queued')) return [];
  const queue = new Ledger(stateDir).queue().filter(({ approved }) => !approved);
  return queue.map(({ id, time, head, repository, change }) => {
    const whileQueued = (answer: () => unknown): unknown =>
      withLogLock(stateDir, () => {
        if (!queuedDeployments(stateDir).some((queued) => queued.id === id)) throw new Failure(`${id} is settled`);
        return answer();
      });
    return {
      ...{ id, time, kind: 'deployment', workspace: repository, text: `deploy ${head}`, more: { head, change } },
      details: () => [`A deployment of ${head} in ${repository} is over the rate of automatic ones.`],
      approve({ by }) {
        whileQueued(() => approveDeployment(stateDir, id, by));
        return `Approved one deployment of ${head} in ${repository}. Ask to deploy it again.`;
      },
      reject({ by, reason }) {
        whileQueued(() => appendRecord<RejectionEntry>(stateDir, { type: 'rejection', of: id, by, reason }));
        return `Rejected the deployment of ${head}.`;
      },
    };
  });
}
