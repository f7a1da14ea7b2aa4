// The interactive shell: read a command, give it to the engine, and again.

import { isatty } from 'node:tty';
import { Failure } from '../../base/errors.js';
import { EXIT_FAILURE } from '../../base/exit-status.js';
import { counted, printable } from '../../base/text.js';
import { LONGEST_DELAY_MS } from '../../base/time.js';
import { requireUsableWorkspace } from '../../boundary/places.js';
import { execute, type Result } from '../../engine/execute.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { failureMessage, outcomeMessage, settlementMessage } from '../../engine/messages.js';
import { exitCodeOf } from '../../engine/outcome.js';
import type { Request, Runner } from '../../engine/request.js';
import type { Verdict } from '../../policy/verdict.js';
import { limitsOf } from '../../sandbox/limits/limits.js';
import type { SandboxOutcome } from '../../sandbox/request.js';
import { isIncomplete } from '../../syntax/incomplete.js';
import { LIMITS } from '../../syntax/limits.js';
import { isYes, QUESTION, reasonsToAsk } from '../confirm.js';
import { BashEnded, type BashSettings, LastingBash } from './bash.js';
import { type Console, INTERRUPTED, streamConsole, type TypedLine } from './console.js';
import { type HelperContext, runHelper } from './helpers.js';
import { type DshMarkers, readMarkers } from './markers.js';
import { promptCommands } from './prompt.js';
import { commandsToRestore } from './state.js';
import { TerminalConsole } from './terminal-console.js';

const STATUS_INTERRUPTED = 130;
const IS_NOTE = /^agint-bash: (?:note|edit-host-executed):/;
const ENDING_SIGNALS: NodeJS.Signals[] = ['SIGHUP', 'SIGTERM', 'SIGQUIT', 'SIGUSR2', 'SIGALRM'];

export interface ShellSettings extends BashSettings {
  inheritsPrompt: boolean;
}

/** Settles with the exit status, or the signal to die of, once the terminal is as it was. */
export async function runShell(guard: Guard, settings: ShellSettings): Promise<number | NodeJS.Signals> {
  requireUsableWorkspace(guard.places);
  const isTerminal = isatty(0) && isatty(2);
  const records = !['', '0'].includes(guard.env.AGINT_RECORD ?? '');
  if (records && !isTerminal) throw new Failure('only a terminal can be recorded', 'unset AGINT_RECORD');
  const io = isTerminal ? await new TerminalConsole(guard, settings.client === null).open(records) : streamConsole;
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
  #bash!: LastingBash;
  /** The rest of a paste, last line first. Each command is judged against the state that the one before it left. */
  #pasted: string[] = [];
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
    this.#hasPerson = io.isTerminal && settings.client === null;
  }

  async serve(): Promise<number | NodeJS.Signals> {
    await this.#launch(this.guard);
    await this.#setUp(await promptCommands(this.guard, this.io, this.settings.inheritsPrompt, this.settings.client));
    for (const name of this.io.isTerminal ? ENDING_SIGNALS : [...ENDING_SIGNALS, 'SIGINT' as const]) {
      process.on(name, () => {
        this.#signalled ??= name;
        this.#bash.hangUp();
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
      this.#dropPasted();
      this.io.say(await this.#restart());
      await this.#bash.setStatus(ending.exitCode);
    }
  }

  async #serveOne(): Promise<Ending | undefined> {
    const bash = this.#bash;
    if (this.#signalled) bash.hangUp();
    const line = await this.#readCommand();
    if (line === null) await bash.endInput();
    else if (line === INTERRUPTED) await bash.setStatus(STATUS_INTERRUPTED);
    else if (/^[ \t]*$/.test(line)) await bash.setStatus(bash.state.status);
    else return this.#serveLine(line, readMarkers(line));
    return undefined;
  }

  async #readCommand(): Promise<TypedLine> {
    const { prompt, variables } = this.#bash.state;
    let command = await this.#readLine(prompt);
    while (typeof command === 'string' && command.length <= LIMITS.characters && isIncomplete(command)) {
      const line = await this.#readLine(variables.PS2 ?? '');
      if (line === null) break;
      command = typeof line === 'string' ? `${command}\n${line}` : line;
    }
    if (typeof command === 'string') this.io.history?.add(command);
    return command;
  }

  async #readLine(prompt: string): Promise<TypedLine> {
    if (this.#pasted.length === 0) {
      const typed = await this.io.readLine(prompt, this.#bash);
      if (typeof typed !== 'string') return typed;
      this.#pasted = typed.replace(/\n$/, '').split('\n').reverse();
    }
    return this.#pasted.pop() as string;
  }

  /** After a refusal or Ctrl-C, what was pasted with the command may no longer be safe to run. */
  #dropPasted(): void {
    const count = this.#pasted.splice(0).filter((line) => line.trim() !== '').length;
    if (count > 0) this.io.say(`agint-bash: the rest of the paste (${counted(count, 'line')}) was not run\n`);
  }

  async #serveLine(line: string, marked: DshMarkers | undefined): Promise<Ending | undefined> {
    try {
      // The rules follow the file from command to command. The workspace stays what it was at the start.
      const { cwd, env, places } = this.guard;
      this.guard = await openGuard({ cwd, env: { ...env, AGINT_WORKSPACE: places.workspace } });
      const helped = await runHelper(line, {
        guard: this.guard,
        state: this.#bash.state,
        last: this.#last,
        hasColour: this.io.hasColour,
        restart: () => this.#restart(),
      });
      if (!helped) return await this.#execute(line, marked);
      this.io.say(helped.output);
      await this.#bash.setStatus(helped.status);
    } catch (error) {
      if (!this.#bash.isAlive) throw error;
      await this.#refuse(failureMessage('agint-bash', error), EXIT_FAILURE, marked);
    }
    return undefined;
  }

  async #execute(command: string, marked: DshMarkers | undefined): Promise<Ending | undefined> {
    const bash = this.#bash;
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
    const runner: Runner = async (guard, { client, shell, notify }, permit) => {
      hasStarted = true;
      if (!marked) this.io.say(notices);
      // The latest command also answers for the execs of jobs, and of what bash runs at its prompt.
      bash.sandbox.beginCommand(guard, { permit, client, shell, notify });
      return { ...bash.sandbox, finished: this.#run(guard, marked?.withNotice(notices) ?? command) };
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
    else if (result.exitCode === STATUS_INTERRUPTED) this.#dropPasted();
    // dsh waits for PROMPT_COMMAND's mark right before the prompt, and the notes have come between them.
    if (this.#unseen && bash.isAlive) await bash.setStatus(bash.state.status);
    return bash.isAlive ? undefined : result;
  }

  #refuse(message: string, status: number, marked: DshMarkers | undefined): Promise<void> {
    this.io.say(marked?.refusal(message, status) ?? message);
    this.#dropPasted();
    return this.#bash.setStatus(status);
  }

  async #run({ boundary, profile }: Guard, text: string): Promise<SandboxOutcome> {
    const [bash, limits] = [this.#bash, limitsOf(boundary, profile)];
    const { sandbox } = bash;
    let limit: SandboxOutcome['limit'];
    const timeOut = (): void => {
      limit = { name: 'time', value: limits.spelt.time };
      sandbox.stop();
    };
    const timer = setTimeout(timeOut, Math.min(limits.timeMs, LONGEST_DELAY_MS));
    try {
      // A person who is typing into an editor has not hung.
      await this.io.forwardKeys(bash.run(text), bash, () => this.#hasPerson && timer.refresh());
      return { status: bash.state.status, signal: null, leftBehind: 0, ...sandbox.settle() };
    } catch (error) {
      if (!(error instanceof BashEnded)) throw error;
      return { ...error.outcome, ...(limit && { limit }), leftBehind: 0 };
    } finally {
      clearTimeout(timer);
    }
  }

  /** Starts a new sandbox, whose bash is given what the old one knew. */
  async #restart(): Promise<string> {
    const { isAlive, sandbox, state } = this.#bash;
    this.#bash.hangUp();
    const outcome = await sandbox.finished;
    if (isAlive) this.io.say(settlementMessage(outcome));
    await this.#launch({ ...this.guard, cwd: this.guard.places.workspace });
    // A program that was killed may have left the terminal raw. The eval profile could not start stty.
    const canReset = this.io.isTerminal && this.guard.profile !== 'eval';
    const reset = canReset ? [`/bin/stty sane iutf8 ${state.echoes ? 'echo' : '-echo'}`] : [];
    await this.#setUp([...reset, ...commandsToRestore(this.#bash.state, state)]);
    await this.#bash.setStatus(state.status);
    return 'agint-bash: restarted. Jobs have ended; the directory, variables, functions and aliases are kept.\n';
  }

  async #launch(guard: Guard): Promise<void> {
    this.#bash = await LastingBash.start(guard, this.settings, this.io.stdio, (message) => this.io.say(message));
  }

  /** Runs our own commands. Bash keeps no history file, since the agent's commands share its home directory. */
  #setUp(commands: string[]): Promise<void> {
    return this.#bash.run(`{ ${['unset HISTFILE', 'history -c', ...commands].join('; ')}; } 2>/dev/null || :`);
  }
}
