// Gathers lines into complete commands.

import { counted } from '../../base/wording.js';
import { isIncomplete } from '../../syntax/incomplete.js';
import { LIMITS } from '../../syntax/limits.js';
import type { LastingBash } from './bash.js';
import type { Console, TypedLine } from './console.js';

export class CommandReader {
  /** The rest of a paste. Its commands are judged one at a time, each against the state that the last one left. */
  #lines: string[] = [];

  constructor(private readonly io: Console) {}

  async next(bash: LastingBash): Promise<TypedLine> {
    const { prompt, variables } = bash.state;
    let command = await this.#nextLine(prompt, bash);
    while (typeof command === 'string' && command.length <= LIMITS.characters && isIncomplete(command)) {
      const line = await this.#nextLine(variables.PS2 ?? '', bash);
      if (line === null) break;
      command = typeof line === 'string' ? `${command}\n${line}` : line;
    }
    if (typeof command === 'string') this.io.remember(command);
    return command;
  }

  /** After a refusal or Ctrl-C, what was pasted with the command may no longer be safe to run. */
  dropRest(): void {
    const count = this.#lines.splice(0).filter((line) => line.trim() !== '').length;
    if (count > 0) this.io.say(`agint-bash: the rest of the paste (${counted(count, 'line')}) was not run\n`);
  }

  async #nextLine(prompt: string, bash: LastingBash): Promise<TypedLine> {
    if (this.#lines.length === 0) {
      const typed = await this.io.readLine(prompt, bash);
      if (typeof typed !== 'string') return typed;
      this.#lines = typed.replace(/\n$/, '').split('\n').reverse();
    }
    return this.#lines.pop() as string;
  }
}
