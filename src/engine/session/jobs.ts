// The sandboxes of a session's finished commands in which processes still run.
import type { LimitName } from '../../sandbox/limits/limits.js';
import type { OwnSandbox } from '../../sandbox/request.js';
import type { Guard } from '../guard.js';
import { settlementMessage } from '../messages.js';
import { serverNotes } from '../notes/network.js';

export interface Reporter {
  tell(text: string): void;
  log(event: string, details: object): void;
}

interface Job {
  /** The id of its command's decision. */
  of: string | undefined;
  /** As of its last report. */
  activity: number;
}

export class Jobs {
  readonly #jobs = new Map<OwnSandbox, Job>();

  constructor(
    private readonly session: Reporter,
    private readonly guard: () => Guard,
  ) {}

  get size(): number {
    return this.#jobs.size;
  }

  /** Settles when the sandbox's last process has ended, and that is logged. */
  async keep(
    sandbox: OwnSandbox,
    of: string | undefined,
    onLimit: (limit: LimitName | undefined) => void,
  ): Promise<void> {
    this.#jobs.set(sandbox, { of, activity: -1 });
    const { limit, programs, execCount, quarantined, notes } = await sandbox.emptied;
    onLimit(limit?.name);
    this.#jobs.delete(sandbox);
    this.session.tell(settlementMessage({ quarantined, notes }));
    this.session.log('jobs-ended', { of, limit, programs, execCount, quarantined });
  }

  /** Before a command: tells what has been refused to the jobs, or held back from them, since the last. */
  report(): void {
    for (const [sandbox, job] of this.#jobs) {
      if (job.activity === sandbox.activity()) continue;
      job.activity = sandbox.activity();
      const outcome = sandbox.settle();
      const { quarantined } = outcome;
      const servers = serverNotes({ guard: this.guard(), outcome }).map(({ text }) => text);
      this.session.tell(settlementMessage({ quarantined, notes: [...outcome.notes, ...servers] }));
      if (quarantined.length > 0) this.session.log('quarantine', { of: job.of, quarantined });
    }
  }
}
