// Runs permitted commands in the lasting bash, under the supervisor and the time limit, and replaces that bash when needed.

import { LONGEST_DELAY_MS } from '../../base/time.js';
import type { Guard } from '../../engine/guard.js';
import { type Judgement, judge } from '../../engine/judge.js';
import { quarantineMessage, refusalMessage } from '../../engine/messages.js';
import { outcomeLogger } from '../../engine/outcome.js';
import { execSupervisor } from '../../engine/supervise.js';
import { limitsOf } from '../../sandbox/limits/limits.js';
import type { SandboxRequest } from '../../sandbox/request.js';
import { BashEnded, type BashRequest, LastingBash } from './bash.js';
import { defaultPrompt } from './prompt.js';
import type { Seat } from './seat.js';
import { quoted, restoration, type Snapshot } from './state.js';

const MOST_PROGRAMS = 64;

export interface ExecutorSettings extends Omit<BashRequest, 'stdio' | 'superviseExec'> {
  /** Whether the caller's PS1, PS2 and PROMPT_COMMAND count, as they do for a bash that reads no start-up file. */
  inheritsPrompt: boolean;
}

export class Executor {
  bash!: LastingBash;
  /** The latest command's, which also answers for jobs and for what bash runs at its prompt. */
  #supervise: SandboxRequest['superviseExec'];
  #ran = { programs: new Set<string>(), execCount: 0 };
  readonly #say = (message: string): void => this.seat.say(message);

  constructor(
    guard: Guard,
    private readonly seat: Seat,
    private readonly settings: ExecutorSettings,
  ) {
    const nothingYet: Judgement = { decision: 'allow', rules: [], permitted: true, record: '' };
    this.#supervise = execSupervisor(guard, nothingYet, settings, this.#say);
  }

  async start(guard: Guard): Promise<void> {
    await this.#launch(guard);
    const variables = { PS1: defaultPrompt(guard.profile, this.seat.hasColour), ...this.#inheritedPrompt(guard) };
    await this.#setUp(Object.entries(variables).map(([name, value]) => `declare +x ${name}=${quoted(value)}`));
  }

  /** A new sandbox, whose bash is given what the old one knew. */
  async restart(guard: Guard): Promise<void> {
    const { bash: old } = this;
    const wasAlive = old.isAlive;
    old.hangUp();
    const { quarantined } = await old.sandbox.finished;
    if (wasAlive) this.#say(quarantineMessage(quarantined));
    await this.#launch({ ...guard, cwd: guard.places.workspace });
    await this.#setUp([...this.#terminalReset(old.state, guard), ...restoration(this.bash.state, old.state)]);
    await this.bash.setStatus(old.state.status);
  }

  /** Throws BashEnded if the command ends bash or meets a limit. */
  async run(guard: Guard, command: string, judgement: Judgement): Promise<void> {
    const { bash, seat, settings } = this;
    const limits = limitsOf(guard.boundary, guard.profile);
    const logOutcome = outcomeLogger(guard, judgement, this.#say);
    const ran = { programs: new Set<string>(), execCount: 0 };
    this.#ran = ran;
    this.#supervise = execSupervisor(guard, judgement, settings, this.#say);

    let isLate = false;
    const timer = setTimeout(
      () => {
        isLate = true;
        bash.sandbox.stop();
      },
      Math.min(limits.timeMs, LONGEST_DELAY_MS),
    );
    try {
      // A person who is typing into an editor has not hung.
      await seat.attend(bash.run(command), bash, () => settings.client === null && timer.refresh());
    } catch (error) {
      if (!(error instanceof BashEnded)) throw error;
      if (isLate) error.outcome.limit = { name: 'time', value: limits.spelt.time };
      logOutcome({ ...error.outcome, ...ran, programs: [...ran.programs] });
      throw error;
    } finally {
      clearTimeout(timer);
    }
    const quarantined = bash.sandbox.sweep();
    this.#say(quarantineMessage(quarantined));
    logOutcome({ status: bash.state.status, signal: null, quarantined, ...ran, programs: [...ran.programs] });
  }

  async #launch(guard: Guard): Promise<void> {
    const superviseExec: SandboxRequest['superviseExec'] = (exec, cwd) => {
      const refusal = this.#supervise(exec, cwd);
      if (refusal !== undefined) return refusal;
      this.#ran.execCount++;
      if (this.#ran.programs.size < MOST_PROGRAMS) this.#ran.programs.add(exec.executable);
      return undefined;
    };
    this.bash = await LastingBash.start(guard, { ...this.settings, stdio: this.seat.stdio, superviseExec }, this.#say);
  }

  /** Our own commands. Bash keeps no history file, since the agent's commands share its home directory. */
  #setUp(commands: string[]): Promise<void> {
    return this.bash.run(`{ ${['unset HISTFILE', 'history -c', ...commands].join('; ')}; } 2>/dev/null || :`);
  }

  /** A program that was killed may have left the terminal raw. The eval profile could not start stty. */
  #terminalReset({ echoes }: Snapshot, { profile }: Guard): string[] {
    return this.seat.isTerminal && profile !== 'eval' ? [`/bin/stty sane iutf8 ${echoes ? 'echo' : '-echo'}`] : [];
  }

  #inheritedPrompt(guard: Guard): Record<string, string> {
    const { inheritsPrompt, client } = this.settings;
    const names = inheritsPrompt ? ['PS1', 'PS2', 'PROMPT_COMMAND'] : [];
    const inherited = Object.fromEntries(names.flatMap((name) => (guard.env[name] ? [[name, guard.env[name]]] : [])));
    const { PROMPT_COMMAND: command, ...texts } = inherited;
    if (command === undefined) return inherited;
    const judgement = judge(guard, { command }, { client });
    if (!judgement.permitted) this.#say(refusalMessage(judgement, command));
    return judgement.permitted ? inherited : texts;
  }
}
