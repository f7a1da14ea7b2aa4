// The sandboxes of a session's finished commands in which processes still run.
import { setTimeout } from 'node:timers/promises';
import { messageOf } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import type { LimitName } from '../../sandbox/limits/limits.js';
import type { OwnSandbox } from '../../sandbox/request.js';
import { settlementMessage } from '../messages.js';

const REVIEW_EVERY_MS = 5000;
const TURN_MS = 20;

export interface Reporter {
  tell(text: string): void;
  log(event: string, details: object): void;
}

export interface Job {
  /** The id of its command's decision. */
  of: string | undefined;
  /** Equal for jobs that have the same view of the same trees. */
  scope: string;
  /** As of its last review, if it has had one. */
  activity?: number;
}

export class Jobs {
  /** The newest last. */
  readonly #jobs = new Map<OwnSandbox, Job>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly session: Reporter) {}

  get size(): number {
    return this.#jobs.size;
  }

  /** Settles when the sandbox's last process has ended, and that is logged. */
  async keep(sandbox: OwnSandbox, { of, scope }: Job, onLimit: (limit: LimitName | undefined) => void): Promise<void> {
    this.#jobs.set(sandbox, { of, scope });
    this.#timer ??= setInterval(() => this.#reviewInTurn(), REVIEW_EVERY_MS);
    const { limit, programs, execCount, quarantined, notes } = await sandbox.emptied;
    onLimit(limit?.name);
    this.#jobs.delete(sandbox);
    if (this.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    this.session.tell(settlementMessage({ quarantined, notes }));
    this.session.log('jobs-ended', { of, limit, programs, execCount, quarantined });
  }

  /**
   * What a job has planted would otherwise pass for the user's own. And the command could read a new secret by way of
   * an older job, such as a file server. A job that has written nothing needs no sweep, and what is open to one job
   * is open to the newest of its scope, so the cost does not grow with their number.
   */
  reviewBeforeCommand(): void {
    const newest = new Set(new Map([...this.#jobs].map(([sandbox, { scope }]) => [scope, sandbox])).values());
    const due = [...this.#jobs].filter(([sandbox, job]) => newest.has(sandbox) || job.activity !== sandbox.activity());
    for (const [sandbox] of due) this.#review(sandbox);
  }

  /** Other callers are served in between. */
  async #reviewInTurn(): Promise<void> {
    for (const sandbox of [...this.#jobs.keys()]) {
      this.#review(sandbox);
      await setTimeout(TURN_MS);
    }
  }

  /** Holds back what the job has created that the host would run, and protects what the host has made or replaced. */
  #review(sandbox: OwnSandbox): void {
    const job = this.#jobs.get(sandbox);
    if (!job) return;
    job.activity = sandbox.activity();
    this.#orEnd(sandbox, () => {
      const { quarantined, notes } = sandbox.settle();
      this.session.tell(settlementMessage({ quarantined, notes }));
      if (quarantined.length > 0) this.session.log('quarantine', { of: job.of, quarantined });
      const { hidden, frozen, succeeded } = sandbox.renew();
      const others = hidden.length + frozen.length > 0 ? [...this.#jobs.keys()].filter((each) => each !== sandbox) : [];
      for (const other of others) this.#orEnd(other, () => other.renew().succeeded);
      return succeeded;
    });
  }

  #orEnd(sandbox: OwnSandbox, protect: () => boolean): void {
    let problem = 'a new file could not be protected from it';
    try {
      if (protect()) return;
    } catch (error) {
      problem = `its workspace could not be checked: ${printable(messageOf(error))}`;
    }
    sandbox.stop();
    this.session.tell(`agint-bash: a background job was ended, because ${problem}\n`);
  }
}
