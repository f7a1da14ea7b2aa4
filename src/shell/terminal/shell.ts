// The interactive shell: read a command, give it to the engine, and again.

import { isatty } from 'node:tty';
import { EXIT_FAILURE } from '../../base/exit-status.js';
import { Failure } from '../../base/failure.js';
import { printable } from '../../base/text.js';
import { requireUsableWorkspace } from '../../boundary/places.js';
import { check } from '../../engine/check.js';
import { execute, type Result } from '../../engine/execute.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { failureMessage, outcomeMessage } from '../../engine/messages.js';
import { exitCodeOf } from '../../engine/outcome.js';
import type { Request, Runner } from '../../engine/request.js';
import type { CommandSubject, Verdict } from '../../policy/verdict.js';
import { BashEnded } from './bash.js';
import { type Console, INTERRUPTED, streamConsole } from './console.js';
import { Executor, type ExecutorSettings } from './executor.js';
import { type HelperContext, runHelper } from './helpers.js';
import { type DshMarkers, readMarkers } from './markers.js';
import { isYes, QUESTION, reasonsToAsk } from './question.js';
import { CommandReader } from './reader.js';
import { TerminalConsole } from './terminal-console.js';

const STATUS_INTERRUPTED = 130;
const IS_NOTE = /^agint-bash: (?:note|edit-host-executed):/;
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
  const io = isTerminal ? await TerminalConsole.open(guard, { records, keepsHistory }) : streamConsole;
  try {
    if (records) io.say('This terminal is being recorded. To watch it later: agint-guard replay --play\n');
    return await new Shell(guard, io, settings).serve();
  } finally {
    await io.close();
  }
}

/** How bash ended. */
type Ending = Pick<Result, 'exitCode' | 'limit'>;

class Shell {
  readonly #executor: Executor;
  readonly #reader: CommandReader;
  /** An agent that has been given a terminal could answer its own questions. */
  readonly #hasPerson: boolean;
  #last: HelperContext['last'];
  /** Notes that came after dsh's end marker, which its model is shown with the next command. */
  #unseen = '';
  #signalled: NodeJS.Signals | undefined;

  constructor(
    private guard: Guard,
    private readonly io: Console,
    private readonly settings: ShellSettings,
  ) {
    this.#executor = new Executor(io, settings);
    this.#reader = new CommandReader(io);
    this.#hasPerson = io.isTerminal && settings.client === null;
  }

  async serve(): Promise<number | NodeJS.Signals> {
    const executor = this.#executor;
    await executor.start(this.guard);
    for (const name of this.io.isTerminal ? ENDING_SIGNALS : [...ENDING_SIGNALS, 'SIGINT' as const]) {
      process.on(name, () => {
        this.#signalled ??= name;
        executor.bash.hangUp();
      });
    }
    if (this.#hasPerson && !this.settings.inheritsPrompt) {
      this.io.say(`bash inside the boundary of ${printable(this.guard.places.workspace)}. Type :help for more.\n`);
    }
    for (;;) {
      const ending = await this.#serveOne().catch((error: unknown): Ending => {
        if (!(error instanceof BashEnded)) throw error;
        const { outcome } = error;
        this.io.say(outcomeMessage({ ...outcome, leftBehind: 0 }, this.guard.profile));
        return { exitCode: exitCodeOf(outcome), limit: outcome.limit };
      });
      if (!ending) continue;
      if (this.#signalled || !ending.limit) return this.#signalled ?? ending.exitCode;
      this.#reader.dropRest();
      this.io.say(await this.#restart());
      await executor.bash.setStatus(ending.exitCode);
    }
  }

  async #serveOne(): Promise<Ending | undefined> {
    const { bash } = this.#executor;
    if (this.#signalled) bash.hangUp();
    const line = await this.#reader.next(bash);
    if (line === null) await bash.endInput();
    else if (line === INTERRUPTED) await bash.setStatus(STATUS_INTERRUPTED);
    else if (/^[ \t]*$/.test(line)) await bash.setStatus(bash.state.status);
    else return this.#serveLine(line, readMarkers(line));
    return undefined;
  }

  async #serveLine(line: string, marked: DshMarkers | undefined): Promise<Ending | undefined> {
    try {
      await this.#reloadBoundary();
      if (!(await this.#help(line))) return await this.#execute(line, marked);
    } catch (error) {
      if (!this.#executor.bash.isAlive) throw error;
      await this.#refuse(failureMessage('agint-bash', error), EXIT_FAILURE, marked);
    }
    return undefined;
  }

  async #execute(command: string, marked: DshMarkers | undefined): Promise<Ending | undefined> {
    const { bash } = this.#executor;
    let [notices, hasStarted, wasAsked] = [marked ? this.#unseen : '', false, false];
    this.#unseen = '';
    const confirm = async (verdict: Verdict): Promise<boolean> => {
      wasAsked = true;
      this.io.say(reasonsToAsk(verdict));
      const answer = await this.io.ask(QUESTION, bash);
      return typeof answer === 'string' && isYes(answer);
    };
    const notify = (message: string): void => {
      if (!hasStarted) notices += message;
      else this.io.say(message);
      if (hasStarted && marked && IS_NOTE.test(message)) this.#unseen += message;
    };
    const runner: Runner = async (guard, request, permit) => {
      hasStarted = true;
      if (!marked) this.io.say(notices);
      return this.#executor.run(guard, request, permit, marked?.withNotice(notices) ?? command);
    };
    const request: Request = {
      source: { from: 'argument', text: Buffer.from(command) },
      arguments: bash.state.arguments,
      options: { words: [], enabled: bash.state.options },
      shell: bash.state,
      stdio: this.io.stdio,
      client: this.settings.client,
      shown: marked?.shown,
      confirm: this.#hasPerson ? confirm : undefined,
      notify,
    };

    const result = await execute(this.guard, request, runner);
    this.#last = { command, verdict: result };
    if (!result.permitted) await this.#refuse(wasAsked ? '' : notices, result.exitCode, marked);
    else if (result.exitCode === STATUS_INTERRUPTED) this.#reader.dropRest();
    // dsh waits for PROMPT_COMMAND's mark right before the prompt, and the notes have come between them.
    if (this.#unseen && bash.isAlive) await bash.setStatus(bash.state.status);
    return bash.isAlive ? undefined : result;
  }

  #refuse(message: string, status: number, marked: DshMarkers | undefined): Promise<void> {
    this.io.say(marked?.refusal(message, status) ?? message);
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

  async #restart(): Promise<string> {
    await this.#executor.restart(this.guard);
    return 'agint-bash: restarted. Jobs have ended; the directory, variables, functions and aliases are kept.\n';
  }

  async #help(command: string): Promise<boolean> {
    const result = await runHelper(command, {
      guard: this.guard,
      last: this.#last,
      check: (text) => check(this.guard, this.#subject(text), this.#executor.bash.state).verdict,
      explain: (text, verdict) => this.settings.explain(text, verdict, this.io.hasColour),
      restart: () => this.#restart(),
    });
    if (!result) return false;
    this.io.say(result.output);
    await this.#executor.bash.setStatus(result.status);
    return true;
  }
}
