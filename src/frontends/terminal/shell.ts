// The interactive shell: read a command, decide, log, run, and again.

import { isatty } from 'node:tty';
import { EXIT_DENIED, EXIT_FAILURE } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { requireUsableWorkspace } from '../../boundary/places.js';
import { check } from '../../engine/check.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { type Judgement, judge } from '../../engine/judge.js';
import { advisoryMessage, failureMessage, outcomeMessage, refusalMessage } from '../../engine/messages.js';
import { exitCodeOf } from '../../engine/outcome.js';
import type { CommandSubject, Verdict } from '../../policy/verdict.js';
import { BashEnded } from './bash.js';
import { Executor, type ExecutorSettings } from './executor.js';
import { type HelperContext, runHelper } from './helpers.js';
import { type Marked, readMarkers } from './markers.js';
import { isYes, QUESTION, reasonsToAsk } from './question.js';
import { CommandReader } from './reader.js';
import { INTERRUPTED, type Seat, streamSeat } from './seat.js';
import { maskNewSecrets } from './secrets.js';
import { TerminalSeat } from './terminal-seat.js';

const STATUS_INTERRUPTED = 130;
const LEAVING = /^\s*exit(?: +\d+)?\s*$/;
const ENDING_SIGNALS: NodeJS.Signals[] = ['SIGHUP', 'SIGTERM', 'SIGQUIT', 'SIGUSR2', 'SIGALRM'];

export interface ShellSettings extends ExecutorSettings {
  explain(command: string, verdict: Verdict, colour: boolean): string;
}

/** Settles with the exit status, or the signal to die of, once the terminal is as it was. */
export async function runShell(guard: Guard, settings: ShellSettings): Promise<number | NodeJS.Signals> {
  requireUsableWorkspace(guard.places);
  const isTerminal = isatty(0) && isatty(2);
  const records = !['', '0'].includes(guard.env.AGINT_RECORD ?? '');
  if (records && !isTerminal) throw new Failure('only a terminal can be recorded', 'unset AGINT_RECORD');
  const keepsHistory = settings.client === null;
  const seat = isTerminal ? await TerminalSeat.open(guard, { records, keepsHistory }) : streamSeat;
  try {
    if (records) seat.say('This terminal is being recorded. To watch it later: agint-guard replay --play\n');
    return await new Shell(guard, seat, settings).serve();
  } finally {
    await seat.close();
  }
}

class Shell {
  readonly #executor: Executor;
  readonly #reader: CommandReader;
  /** An agent that has been given a terminal could answer its own questions. */
  readonly #hasPerson: boolean;
  #last: HelperContext['last'];
  #signalled: NodeJS.Signals | undefined;

  constructor(
    private guard: Guard,
    private readonly seat: Seat,
    private readonly settings: ShellSettings,
  ) {
    this.#executor = new Executor(guard, seat, settings);
    this.#reader = new CommandReader(seat);
    this.#hasPerson = seat.isTerminal && settings.client === null;
  }

  async serve(): Promise<number | NodeJS.Signals> {
    const executor = this.#executor;
    await executor.start(this.guard);
    for (const name of this.seat.isTerminal ? ENDING_SIGNALS : [...ENDING_SIGNALS, 'SIGINT' as const]) {
      process.on(name, () => {
        this.#signalled ??= name;
        executor.bash.hangUp();
      });
    }
    if (this.#hasPerson && !this.settings.inheritsPrompt) {
      this.seat.say(`bash inside the boundary of ${printable(this.guard.places.workspace)}. Type :help for more.\n`);
    }
    for (;;) {
      try {
        if (this.#signalled) executor.bash.hangUp();
        await this.#serveOne();
      } catch (error) {
        if (!(error instanceof BashEnded)) throw error;
        const { outcome } = error;
        this.seat.say(outcomeMessage({ ...outcome, leftBehind: 0 }, this.guard.profile));
        if (this.#signalled || !outcome.limit) return this.#signalled ?? exitCodeOf(outcome);
        this.#reader.dropRest();
        this.seat.say(await this.#restart());
        await executor.bash.setStatus(exitCodeOf(outcome));
      }
    }
  }

  async #serveOne(): Promise<void> {
    const { bash } = this.#executor;
    const line = await this.#reader.next(bash);
    if (line === null) return bash.endInput();
    if (line === INTERRUPTED) return bash.setStatus(STATUS_INTERRUPTED);
    if (/^[ \t]*$/.test(line)) return bash.setStatus(bash.state.status);

    const marked = readMarkers(line);
    try {
      await this.#reloadBoundary();
      if (!(await this.#help(line))) await this.#judgeAndRun(line, marked);
    } catch (error) {
      if (!this.#executor.bash.isAlive) throw error;
      await this.#refuse(failureMessage('agint-bash', error), EXIT_FAILURE, marked);
    }
  }

  async #judgeAndRun(command: string, marked: Marked | undefined): Promise<void> {
    const judgement = await this.#judge(command, marked?.shown);
    if (!judgement.permitted) {
      const wasDeclined = judgement.decision === 'ask' && this.#hasPerson;
      return this.#refuse(wasDeclined ? '' : refusalMessage(judgement), EXIT_DENIED, marked);
    }
    const isLeaving = LEAVING.test(marked?.shown ?? command);
    const notice = (isLeaving ? '' : maskNewSecrets(this.#executor.bash.sandbox)) + advisoryMessage(judgement);
    if (!marked) this.seat.say(notice);
    await this.#executor.run(this.guard, marked?.withNotice(notice) ?? command, judgement);
    if (this.#executor.bash.state.status === STATUS_INTERRUPTED) this.#reader.dropRest();
  }

  #refuse(message: string, status: number, marked: Marked | undefined): Promise<void> {
    this.seat.say(marked?.refusal(message, status) ?? message);
    this.#reader.dropRest();
    return this.#executor.bash.setStatus(status);
  }

  /** The rules follow the file from command to command. The workspace stays what it was at the start. */
  async #reloadBoundary(): Promise<void> {
    const { cwd, env, places } = this.guard;
    this.guard = await openGuard({ cwd, env: { ...env, AGINT_WORKSPACE: places.workspace } });
  }

  #subject(command: string): CommandSubject {
    const { arguments: given, options } = this.#executor.bash.state;
    return { command, arguments: given, options };
  }

  async #judge(command: string, shown: string | undefined): Promise<Judgement> {
    const subject = this.#subject(command);
    const checked = check(this.guard, subject, this.#executor.bash.state);
    const { verdict } = checked;
    this.#last = { command, verdict };
    let isApproved = false;
    if (verdict.decision === 'ask' && this.#hasPerson) {
      this.seat.say(reasonsToAsk(verdict));
      const answer = await this.seat.ask(QUESTION, this.#executor.bash);
      isApproved = typeof answer === 'string' && isYes(answer);
    }
    return judge(this.guard, subject, { client: this.settings.client, shown, confirm: () => isApproved }, checked);
  }

  async #restart(): Promise<string> {
    await this.#executor.restart(this.guard);
    return 'agint-bash: restarted. Jobs have ended; the directory, variables, functions and aliases are kept.\n';
  }

  async #help(command: string): Promise<boolean> {
    const result = await runHelper(command, {
      guard: this.guard,
      last: this.#last,
      check: (text) => check(this.guard, this.#subject(text), this.#executor.bash.state).verdict,
      explain: (text, verdict) => this.settings.explain(text, verdict, this.seat.hasColour),
      restart: () => this.#restart(),
    });
    if (!result) return false;
    this.seat.say(result.output);
    await this.#executor.bash.setStatus(result.status);
    return true;
  }
}
