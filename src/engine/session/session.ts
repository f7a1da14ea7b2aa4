// A session: its commands, the jobs that they leave, and when it all ends.

import { deferred } from '../../base/deferred.js';
import { Failure, messageOf } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { LONGEST_DELAY_MS } from '../../base/time.js';
import { milliseconds } from '../../boundary/units.js';
import { appendRecord } from '../../log/append.js';
import type { Network } from '../../network/network.js';
import { networkSettings, PROXY_PORT } from '../../network/settings.js';
import { type Enclosure, openEnclosure } from '../../sandbox/enclosure.js';
import { sharedBudget } from '../../sandbox/limits/budget.js';
import { type LimitName, limitsOf } from '../../sandbox/limits/limits.js';
import type { Settlement } from '../../sandbox/part.js';
import type { OwnSandbox, SandboxOutcome, SandboxRequest } from '../../sandbox/request.js';
import { Command, type ToCaller } from './command.js';
import { networkOf } from './network.js';
import type { News } from './news.js';
import type { RunOrder, SessionInfo, SessionSettings } from './protocol.js';

/** Why a session ended: the word in the log, and what commands are told. */
const ENDINGS = {
  stopped: 'it was stopped',
  idle: 'no command had come for workspace_permissions.session_idle_time',
  'session time': 'it reached workspace_permissions.max_session_time',
  memory: 'its processes together reached workspace_permissions.max_memory',
  processes: 'its processes together reached workspace_permissions.max_processes',
  replaced: "the boundary's limits or the release of agint-bash changed",
  died: 'it died',
};
export type Ending = keyof typeof ENDINGS;

/** What a session takes from the layer that judges commands and words their outcome. */
export interface JobPolicy {
  judgeOf(judging: unknown, notify: (message: string) => void): SandboxRequest['superviseExec'];
  settlementMessage(settlement: Settlement): string;
}

export class Session {
  /** Settles when no process is left and every record is written. */
  readonly ended = deferred<void>();
  isEnding = false;
  private readonly started = new Date().toISOString();
  /** Each with its last turn: they stay until their jobs have ended too. */
  private readonly commands = new Map<Command, Promise<unknown>>();
  private readonly jobs = new Map<OwnSandbox, string | undefined>();
  private network: Network | undefined;
  private idleTimer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly settings: SessionSettings,
    private readonly enclosure: Enclosure,
    private readonly news: News,
    private readonly policy: JobPolicy,
  ) {}

  static async open(settings: SessionSettings, news: News, policy: JobPolicy): Promise<Session> {
    const { name, boundary, hostEnv } = settings;
    const budget = sharedBudget(limitsOf(boundary, 'workspace'), hostEnv);
    const enclosure = await openEnclosure({ ...settings, profile: 'workspace' }, budget);
    const session = new Session(settings, enclosure, news, policy);
    session.network = await networkOf(enclosure, settings, { session: name }, (text) => session.tell(text));
    session.log('start');
    session.awaitIdleness();
    enclosure.gone.then(() => session.end('died'));
    after(boundary.workspace_permissions.max_session_time, () => {
      budget.strike('session time');
      session.end('session time');
    });
    return session;
  }

  describe(): SessionInfo {
    const { name, places } = this.settings;
    return {
      name,
      workspace: places.workspace,
      pid: process.pid,
      started: this.started,
      commands: this.foreground().length,
      jobs: this.jobs.size,
      listening: [...this.enclosure.listeningPorts()].filter((port) => port !== PROXY_PORT).sort((a, b) => a - b),
    };
  }

  /** Settles when the command has started, after which the descriptors are no longer needed. */
  async run(caller: ToCaller, order: RunOrder, descriptors: number[]): Promise<void> {
    const { boundary, profile } = order.request;
    // What a job has planted would otherwise pass for the user's own.
    // And a command could read a new secret by way of an older job, such as a file server.
    this.review();
    this.network?.configure(networkSettings(boundary, profile) ?? { allow: [], ports: [] });
    const command = new Command(
      caller,
      this.policy.judgeOf(order.origin.judging, (text) => this.tell(text)),
    );
    const starting = command.start(order, descriptors, this.enclosure);
    const life = starting.then((sandbox) => this.accompany(command, sandbox, caller, order.origin.record));
    const forget = (error?: unknown): void => {
      if (error) reportFailure(caller, error);
      this.commands.delete(command);
      if (error) this.awaitIdleness();
    };
    this.commands.set(command, life.then(forget, forget));
    clearTimeout(this.idleTimer);
    await starting.catch(() => undefined);
  }

  /** Keeps frozen files read-only for jobs, and quarantines what they have created that the host would run. */
  review(): void {
    for (const [sandbox, of] of this.jobs) {
      const { quarantined, notes } = sandbox.settle();
      this.tell(this.policy.settlementMessage({ quarantined, notes }));
      if (quarantined.length > 0) this.logOrTell('quarantine', { of, quarantined });
      if (sandbox.renew().succeeded) continue;
      sandbox.stop();
      this.tell('agint-bash: a background job was ended, because a new file could not be protected from it\n');
    }
  }

  async end(reason: Ending): Promise<void> {
    if (this.isEnding) return;
    this.isEnding = true;
    if (this.commands.size > 0) this.tell(this.farewell(reason));
    for (const command of this.commands.keys()) command.signal('SIGKILL');
    await Promise.all([...this.commands.values(), this.network?.close()]);
    this.enclosure.close();
    await this.enclosure.gone;
    this.news.setLastWords('');
    this.logOrTell('end', { reason });
    this.ended.resolve();
  }

  private async accompany(command: Command, sandbox: OwnSandbox, caller: ToCaller, of?: string): Promise<void> {
    const news = this.news.take();
    if (news) command.notify(news);
    const outcome = await command.foreground(sandbox);
    caller.send({ type: 'finished', outcome: { ...outcome, leftBehind: 0 } });
    this.awaitIdleness();
    if (outcome.leftBehind === 0) return this.heed(outcome.limit?.name);

    this.jobs.set(sandbox, of);
    this.news.setLastWords(this.farewell('died'));
    const { limit, programs, execCount, quarantined, notes }: SandboxOutcome = await sandbox.emptied;
    this.heed(limit?.name);
    this.jobs.delete(sandbox);
    if (this.jobs.size === 0) this.news.setLastWords('');
    this.tell(this.policy.settlementMessage({ quarantined, notes }));
    this.logOrTell('jobs-ended', { of, limit, programs, execCount, quarantined });
  }

  /** The limit on time is one command's; the others are shared. */
  private heed(limit: LimitName | undefined): void {
    if (limit && limit !== 'time') this.end(limit);
  }

  private foreground(): Command[] {
    return [...this.commands.keys()].filter(({ isForeground }) => isForeground);
  }

  private awaitIdleness(): void {
    if (this.foreground().length > 0) return;
    clearTimeout(this.idleTimer);
    this.idleTimer = after(this.settings.boundary.workspace_permissions.session_idle_time, () => this.end('idle'));
  }

  /** Tells the commands that are running, or else the next one. */
  private tell(text: string): void {
    if (text === '') return;
    const heard = this.foreground().filter((command) => command.notify(text));
    if (heard.length === 0) this.news.add(text);
  }

  private farewell(reason: Ending): string {
    const name = printable(this.settings.name, 100);
    return `agint-bash: the session ${name} ended, and its background jobs with it: ${ENDINGS[reason]}\n`;
  }

  /** For what has already happened, and cannot be refused for want of a record. */
  private logOrTell(event: string, details: object): void {
    try {
      this.log(event, details);
    } catch (error) {
      this.tell(`agint-bash: the session's ${event} record is missing: ${printable(messageOf(error))}\n`);
    }
  }

  private log(event: string, details: object = {}): void {
    const { name, places } = this.settings;
    appendRecord(places.stateDir, { type: 'session', event, session: name, workspace: places.workspace, ...details });
  }
}

function after(duration: string, action: () => void): NodeJS.Timeout {
  return setTimeout(action, Math.min(milliseconds(duration), LONGEST_DELAY_MS));
}

export function reportFailure(caller: ToCaller, error: unknown): void {
  caller.send({ type: 'failed', problem: messageOf(error), fix: error instanceof Failure ? error.fix : undefined });
}
