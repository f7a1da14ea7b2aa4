// The interactive shell's runner: each command goes to one lasting bash, which is replaced when need be.
import { shellWord } from '../../base/quote.js';
import { LONGEST_DELAY_MS } from '../../base/time.js';
import type { Guard } from '../../engine/guard.js';
import { judge } from '../../engine/judge.js';
import { refusalMessage, settlementMessage } from '../../engine/messages.js';
import type { Permit, Request } from '../../engine/request.js';
import { limitsOf } from '../../sandbox/limits/limits.js';
import type { RunningCommand, SandboxOutcome } from '../../sandbox/request.js';
import { BashEnded, type BashRequest, LastingBash } from './bash.js';
import type { Console } from './console.js';
import { defaultPrompt } from './prompt.js';
import { type BashState, commandsToRestore } from './state.js';

export interface ExecutorSettings extends Omit<BashRequest, 'stdio'> {
  /** Whether the caller's PS1, PS2 and PROMPT_COMMAND count, as they do for a bash that reads no start-up file. */
  inheritsPrompt: boolean;
}

export class Executor {
  bash!: LastingBash;
  readonly #say = (message: string): void => this.io.say(message);

  constructor(
    private readonly io: Console,
    private readonly settings: ExecutorSettings,
  ) {}

  async start(guard: Guard): Promise<void> {
    await this.#launch(guard);
    const variables = { PS1: defaultPrompt(guard.profile, this.io.hasColour), ...(await this.#inheritedPrompt(guard)) };
    await this.#setUp(Object.entries(variables).map(([name, value]) => `declare +x ${name}=${shellWord(value)}`));
  }

  /** A new sandbox, whose bash is given what the old one knew. */
  async restart(guard: Guard): Promise<void> {
    const { bash: old } = this;
    const wasAlive = old.isAlive;
    old.hangUp();
    const outcome = await old.sandbox.finished;
    if (wasAlive) this.#say(settlementMessage(outcome));
    await this.#launch({ ...guard, cwd: guard.places.workspace });
    await this.#setUp([...this.#terminalReset(old.state, guard), ...commandsToRestore(this.bash.state, old.state)]);
    await this.bash.setStatus(old.state.status);
  }

  /** Gives bash a permitted command. `text` is that command, with any notice that has to be printed from within. */
  run(guard: Guard, { client, shell, notify }: Request, permit: Permit, text: string): RunningCommand {
    this.bash.sandbox.renew();
    // The latest command also answers for the execs of jobs, and of what bash runs at its prompt.
    this.bash.sandbox.attribute(guard, { permit, client, shell, notify });
    return { ...this.bash.sandbox, finished: this.#finish(guard, text) };
  }

  async #finish(guard: Guard, text: string): Promise<SandboxOutcome> {
    const { bash, settings } = this;
    const limits = limitsOf(guard.boundary, guard.profile);
    let limit: SandboxOutcome['limit'];
    const strike = (): void => {
      limit = { name: 'time', value: limits.spelt.time };
      bash.sandbox.stop();
    };
    const timer = setTimeout(strike, Math.min(limits.timeMs, LONGEST_DELAY_MS));
    try {
      // A person who is typing into an editor has not hung.
      await this.io.forwardKeys(bash.run(text), bash, () => settings.client === null && timer.refresh());
      return {
        status: bash.state.status,
        signal: null,
        leftBehind: 0,
        ...bash.sandbox.settle(),
        ...bash.sandbox.tally(),
      };
    } catch (error) {
      if (!(error instanceof BashEnded)) throw error;
      return { ...error.outcome, ...(limit && { limit }), leftBehind: 0, ...bash.sandbox.tally() };
    } finally {
      clearTimeout(timer);
    }
  }

  async #launch(guard: Guard): Promise<void> {
    const request = { ...this.settings, stdio: this.io.stdio };
    this.bash = await LastingBash.start(guard, request, this.#say);
  }

  /** Our own commands. Bash keeps no history file, since the agent's commands share its home directory. */
  #setUp(commands: string[]): Promise<void> {
    return this.bash.run(`{ ${['unset HISTFILE', 'history -c', ...commands].join('; ')}; } 2>/dev/null || :`);
  }

  /** A program that was killed may have left the terminal raw. The eval profile could not start stty. */
  #terminalReset({ echoes }: BashState, { profile }: Guard): string[] {
    return this.io.isTerminal && profile !== 'eval' ? [`/bin/stty sane iutf8 ${echoes ? 'echo' : '-echo'}`] : [];
  }

  async #inheritedPrompt(guard: Guard): Promise<Record<string, string>> {
    const { inheritsPrompt, client } = this.settings;
    const names = inheritsPrompt ? ['PS1', 'PS2', 'PROMPT_COMMAND'] : [];
    const inherited = Object.fromEntries(names.flatMap((name) => (guard.env[name] ? [[name, guard.env[name]]] : [])));
    const { PROMPT_COMMAND: command, ...texts } = inherited;
    if (command === undefined) return inherited;
    const judgement = await judge(guard, { command }, { client });
    if (!judgement.permitted) this.#say(refusalMessage(judgement, command));
    return judgement.permitted ? inherited : texts;
  }
}
