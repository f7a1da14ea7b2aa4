// The Console for a real terminal: line editing, history, and a pseudo-terminal for commands.
import { isatty } from 'node:tty';
import type { Guard } from '../../engine/guard.js';
import type { LastingBash } from './bash.js';
import { complete } from './completion.js';
import type { Console, TypedLine } from './console.js';
import { type EditingHelp, Editor } from './editor.js';
import { History } from './history.js';
import { CTRL_C, Keyboard } from './keyboard.js';
import { readPlainLine } from './plain-line.js';
import { Pty } from './pty.js';
import { enterRawMode, RESET_DISPLAY } from './raw-mode.js';
import { Recording } from './recording.js';
import { Screen } from './screen.js';

/** Keys that came with a command wait this long for it to end, so that a run of pasted lines is not echoed over again. */
const TYPE_AHEAD_WAIT_MS = 50;

export class TerminalConsole implements Console {
  readonly isTerminal = true;
  readonly hasColour: boolean;
  readonly stdio: Console['stdio'];
  readonly #keyboard = new Keyboard();
  readonly #screen: Screen;
  readonly #editor: Editor;
  readonly #pty: Pty;
  readonly #history: History;
  #restore: (() => Promise<unknown>) | undefined;

  private constructor(
    private readonly guard: Guard,
    keepsHistory: boolean,
  ) {
    this.#screen = new Screen(guard.env.TERM === 'dumb');
    this.#editor = new Editor(this.#keyboard, this.#screen);
    this.#pty = new Pty(this.#screen.size, (bytes) => this.#screen.show(bytes));
    this.#history = new History(guard, keepsHistory);
    this.hasColour = !this.#screen.isDumb && !guard.env.NO_COLOR;
    this.stdio = [this.#pty.slave, isatty(1) ? this.#pty.slave : 1, this.#pty.slave];
  }

  static async open(
    guard: Guard,
    { records, keepsHistory }: { records: boolean; keepsHistory: boolean },
  ): Promise<Console> {
    const io = new TerminalConsole(guard, keepsHistory);
    const screen = io.#screen;
    if (records) screen.recording = new Recording(guard, screen.size);
    io.#restore = await enterRawMode(io.#pty.slave, screen.isDumb ? '' : RESET_DISPLAY);

    const hangUp = (): boolean => process.kill(process.pid, 'SIGHUP');
    process.stdin.on('data', (bytes: Buffer) => io.#keyboard.press(bytes));
    process.stdin.on('end', hangUp).on('error', hangUp);
    // A program that drives the terminal may signal us rather than type the key.
    process.on('SIGINT', () => io.#keyboard.press(Buffer.from(CTRL_C)));
    process.stderr.on('resize', () => {
      io.#pty.resize(screen.size);
      screen.say(screen.recording?.resize(screen.size) ?? '');
      io.#editor.redraw();
    });
    return io;
  }

  say(text: string): void {
    if (text === '') return;
    this.#pty.drain();
    this.#screen.say(text);
  }

  readLine(prompt: string, bash: LastingBash): Promise<TypedLine> {
    return this.#read(prompt, bash, {
      history: this.#history.entries,
      complete: (beforeCursor) => complete(beforeCursor, bash, this.guard),
    });
  }

  remember(command: string): void {
    this.#history.add(command);
  }

  async ask(question: string, bash: LastingBash): Promise<TypedLine> {
    const typedAhead = this.#keyboard.takeAll();
    try {
      return await this.#read(question, bash);
    } finally {
      this.#keyboard.putBack(typedAhead);
    }
  }

  async forwardKeys(running: Promise<void>, bash: LastingBash, onKeys: () => void): Promise<void> {
    let hasForwarded = false;
    const forward = (): void => {
      const keys = this.#keyboard.takeAll();
      if (keys.length === 0) return;
      hasForwarded = true;
      this.#pty.keys.write(keys);
      onKeys();
    };
    const timer = setTimeout(forward, TYPE_AHEAD_WAIT_MS);
    this.#keyboard.listen(forward);
    try {
      await running;
    } finally {
      clearTimeout(timer);
      this.#keyboard.listen(undefined);
      this.#keyboard.putBack(this.#pty.keys.takeBack());
    }
    if (hasForwarded) this.#keyboard.putBack(await bash.takeInput());
  }

  async close(): Promise<void> {
    this.#pty.drain();
    await this.#restore?.();
    this.#screen.recording?.seal();
  }

  async #read(prompt: string, bash: LastingBash, help?: EditingHelp): Promise<TypedLine> {
    const { echoes } = bash.state;
    this.#pty.drain();
    const isEdited = echoes && !this.#screen.isDumb;
    if (!isEdited) this.#screen.say(prompt);
    const echo = (text: string): void => this.#screen.say(echoes ? text : '');
    try {
      return await bash.whileAlive(isEdited ? this.#editor.read(prompt, help) : readPlainLine(this.#keyboard, echo));
    } finally {
      this.#keyboard.listen(undefined);
      this.#editor.abandon();
    }
  }
}
