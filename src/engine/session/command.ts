// One command of a session, from the session's side.
import { closeSync, writeFile } from 'node:fs';
import { Socket } from 'node:net';
import { deferred } from '../../base/deferred.js';
import type { ExecSubject } from '../../policy/verdict.js';
import type { Enclosure } from '../../sandbox/enclosure.js';
import { joinSettlements } from '../../sandbox/part.js';
import type { OwnSandbox, SandboxOutcome, SandboxRequest } from '../../sandbox/request.js';
import { startSandbox } from '../../sandbox/start.js';
import type { Channel } from './channel.js';
import { CANCELLING, type CallerMessage, type RunOrder, type SessionMessage } from './protocol.js';

export type ToCaller = Channel<SessionMessage, CallerMessage>;
type ExecJudge = SandboxRequest['superviseExec'];

/** The caller judges execs for as long as it waits, as it would outside a session. After that, `judgeJobs` does. */
export class Command {
  /** Whether the caller is still waiting for bash to end. */
  isForeground = true;
  private isCancelled = false;
  private sandbox: OwnSandbox | undefined;
  private latestVerdict: Promise<unknown> = Promise.resolve();
  private answer = deferred<{ refusal?: string } | undefined>();

  constructor(
    private readonly caller: ToCaller,
    private readonly judgeJobs: ExecJudge,
  ) {
    caller.onMessage = (message, descriptors) => this.obey(message, descriptors);
    caller.onClose = () => this.isForeground && this.signal('SIGKILL');
  }

  async start(order: RunOrder, descriptors: number[], enclosure: Enclosure): Promise<OwnSandbox> {
    const { from, base64, ...program } = order.program;
    const [stdin, stdout, stderr, ...extra] = descriptors as [number, number, number, ...number[]];
    this.sandbox = await startSandbox({
      ...order.request,
      program: { ...program, source: from === 'terminal' ? { from } : { from, text: Buffer.from(base64, 'base64') } },
      stdio: [stdin, stdout, stderr],
      extraDescriptors: Object.fromEntries(extra.map((descriptor, i) => [order.extraNumbers[i], descriptor])),
      enclosure,
      superviseExec: (exec, cwd, pid) => this.judge(exec, cwd, pid),
    });
    this.caller.send({ type: 'started' });
    if (this.isCancelled) this.sandbox.stop();
    return this.sandbox;
  }

  /** Waits for bash to end. A command that was given up keeps no jobs. */
  async foreground(sandbox: OwnSandbox): Promise<SandboxOutcome> {
    try {
      const outcome = await sandbox.finished;
      if (outcome.leftBehind === 0 || !(this.isCancelled || outcome.limit)) return outcome;
      sandbox.stop();
      return { ...outcome, leftBehind: 0, ...joinSettlements([outcome, await sandbox.emptied]) };
    } finally {
      this.isForeground = false;
      this.answer.resolve(undefined);
    }
  }

  notify(text: string): boolean {
    return this.isForeground && this.caller.send({ type: 'notice', text });
  }

  signal(name: NodeJS.Signals, whom?: 'group'): void {
    this.isCancelled ||= CANCELLING.includes(name);
    this.sandbox?.signal(name, whom);
  }

  /** One exec at a time is put to the caller, so that its socket is never full. */
  private judge(exec: ExecSubject, cwd: string, pid: number): Promise<string | undefined> {
    const verdict = this.latestVerdict.then(async () => {
      this.answer = deferred();
      const isAsked = this.isForeground && this.caller.send({ type: 'exec', exec, cwd, pid });
      const answer = isAsked ? await this.answer.promise : undefined;
      return answer ? answer.refusal : this.judgeJobs(exec, cwd, pid);
    });
    this.latestVerdict = verdict.catch(() => undefined);
    return verdict;
  }

  private obey(message: CallerMessage, descriptors: number[]): void {
    if (message.type === 'verdict') this.answer.resolve(message);
    else if (message.type === 'signal' && this.isForeground) this.signal(message.name, message.whom);
    else if (message.type === 'leave') for (const pipe of descriptors) discard(pipe);
    else if (message.type === 'inquiry') {
      const [pipe] = descriptors as [number];
      writeFile(pipe, JSON.stringify(this.sandbox?.[message.about]() ?? null), () => closeSync(pipe));
    }
  }
}

function discard(pipe: number): void {
  const output = new Socket({ fd: pipe, writable: false });
  output.on('error', () => output.destroy()).resume();
}
