// The sandboxes of a session's finished commands in which processes still run.
import { messageOf } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import type { LimitName } from '../../sandbox/limits/limits.js';
import type { OwnSandbox } from '../../sandbox/request.js';
import { settlementMessage } from '../messages.js';

const REVIEW_EVERY_MS = 5000;

export interface Reporter {
  tell(text: string): void;
  log(event: string, details: object): void;
}

export class Jobs {
  /** Each with the id of its command's decision. */
  readonly #sandboxes = new Map<OwnSandbox, string | undefined>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly session: Reporter) {}

  get size(): number {
    return this.#sandboxes.size;
  }

  /** Settles when the sandbox's last process has ended, and that is logged. */
  async keep(
    sandbox: OwnSandbox,
    of: string | undefined,
    onLimit: (limit: LimitName | undefined) => void,
  ): Promise<void> {
    this.#sandboxes.set(sandbox, of);
    this.#timer ??= setInterval(() => this.#review(), REVIEW_EVERY_MS);
    const { limit, programs, execCount, quarantined, notes } = await sandbox.emptied;
    onLimit(limit?.name);
    this.#sandboxes.delete(sandbox);
    if (this.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    }
    this.session.tell(settlementMessage({ quarantined, notes }));
    this.session.log('jobs-ended', { of, limit, programs, execCount, quarantined });
  }

  /**
   * What a job has planted would otherwise pass for the user's own. And the command could read a new secret by way of
   * an older job, such as a file server.
   */
  reviewBeforeCommand(): void {
    this.#review();
  }

  #review(): void {
    for (const [sandbox, of] of this.#sandboxes) {
      const problem = this.#reviewOne(sandbox, of);
      if (!problem) continue;
      sandbox.stop();
      this.session.tell(`agint-bash: a background job was ended, because ${problem}\n`);
    }
  }

  /** Quarantines what the job has created that the host would run, and protects what the host has made or replaced. */
  #reviewOne(sandbox: OwnSandbox, of: string | undefined): string | undefined {
    try {
      const { quarantined, notes } = sandbox.settle();
      this.session.tell(settlementMessage({ quarantined, notes }));
      if (quarantined.length > 0) this.session.log('quarantine', { of, quarantined });
      return sandbox.renew().succeeded ? undefined : 'a new file could not be protected from it';
    } catch (error) {
      return `its workspace could not be checked: ${printable(messageOf(error))}`;
    }
  }
}
