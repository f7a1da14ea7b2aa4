// The line editor: Node's readline, with history, search, completion and multi-line text added.
import { createInterface, type Interface } from 'node:readline';
import { PassThrough, Writable } from 'node:stream';
import stringWidth from 'string-width';
import { printable } from '../../base/text.js';
import type { Completion } from './completion.js';
import { INTERRUPTED, type TypedLine } from './console.js';
import {
  BACKSPACE,
  CTRL_C,
  CTRL_D,
  CTRL_G,
  CTRL_R,
  CTRL_W,
  CTRL_Z,
  ENTER,
  type Key,
  type Keyboard,
} from './keyboard.js';
import type { Screen } from './screen.js';

const [PASTE_MARKS_ON, PASTE_MARKS_OFF] = ['\x1b[?2004h', '\x1b[?2004l'];
const OLDER = ['\x1b[A', '\x1bOA', '\x10'];
const NEWER = ['\x1b[B', '\x1bOB', '\x0e'];
const LAST_WORD = '\x1b.';
const MOST_LISTED = 200;

export interface EditingHelp {
  /** Oldest first. */
  history: readonly string[];
  complete(beforeCursor: string): Promise<Completion>;
}

export class Editor {
  readonly #input = new PassThrough();
  readonly #readline: Interface;
  #isEditing = false;

  constructor(
    private readonly keyboard: Keyboard,
    private readonly screen: Screen,
  ) {
    const output = new Writable({
      write(chunk: Buffer, _encoding, done): void {
        screen.say(chunk.toString());
        done();
      },
    });
    Object.defineProperty(output, 'columns', { get: () => screen.size.columns });
    this.#readline = createInterface({ input: this.#input, output, terminal: true, historySize: 0 });
  }

  async read(prompt: string, help?: EditingHelp): Promise<TypedLine> {
    const history = [...(help?.history ?? []), ''];
    let position = history.length - 1;
    const recall = (wanted: number): void => {
      history[position] = this.#readline.line;
      position = Math.max(0, Math.min(wanted, history.length - 1));
      this.#setLine(history[position] as string);
    };

    this.#begin(prompt);
    for (;;) {
      let key = await this.keyboard.nextKey();
      if (key.control === CTRL_R) key = await this.#search(history, prompt);
      const { text, control } = key;
      const { line, cursor } = this.#readline;
      if (text !== undefined) this.#insert(text);
      else if (ENTER.test(control)) return this.#finish(line);
      else if (control === CTRL_C) return this.#finish(INTERRUPTED, '^C');
      else if (control === CTRL_D && line === '') return this.#finish(null);
      else if (control === '\t') await this.#complete(help);
      else if (OLDER.includes(control)) recall(position - 1);
      else if (NEWER.includes(control)) recall(position + 1);
      else if (control === LAST_WORD) this.#insert(/\S*$/.exec(history.at(-2)?.trimEnd() ?? '')?.[0] ?? '');
      else if (control === CTRL_W) this.#replaceBack(/\S*\s*$/.exec(line.slice(0, cursor))?.[0].length ?? 0, '');
      else if (control !== CTRL_Z && !/^.[\]P]./s.test(control)) this.#input.emit('data', Buffer.from(control));
    }
  }

  redraw(): void {
    if (this.#isEditing) this.#readline.prompt(true);
  }

  /** Gives the line up, if there is one. */
  abandon(): void {
    if (this.#isEditing) this.#finish(null);
  }

  #begin(prompt: string): void {
    this.screen.startLine();
    this.screen.setMode(PASTE_MARKS_ON);
    this.#isEditing = true;
    this.#readline.setPrompt(prompt);
    this.#readline.prompt();
  }

  #finish(result: TypedLine, mark = ''): TypedLine {
    this.#isEditing = false;
    this.#readline.write(null, { ctrl: true, name: 'e' });
    this.screen.say(mark);
    this.screen.setMode(PASTE_MARKS_OFF);
    this.#readline.write(null, { name: 'return' });
    return result;
  }

  #setLine(line: string, cursor = line.length): void {
    Object.assign(this.#readline, { line, cursor });
    this.redraw();
  }

  #replaceBack(count: number, text: string): void {
    const { line, cursor } = this.#readline;
    this.#setLine(line.slice(0, cursor - count) + text + line.slice(cursor), cursor - count + text.length);
  }

  #insert(text: string): void {
    // Readline would take a newline for Enter.
    if (/[\n\t\u2028\u2029]/.test(text)) this.#replaceBack(0, text);
    else if (text) this.#readline.write(text);
  }

  async #complete(help: EditingHelp | undefined): Promise<void> {
    if (!help) return;
    const { line, cursor } = this.#readline;
    const { insert, choices } = await help.complete(line.slice(0, cursor));
    if (insert) this.#insert(insert);
    else if (choices.length > 1) {
      this.#finish(null);
      this.screen.say(inColumns(choices, this.screen.size.columns));
      this.#begin(this.#readline.getPrompt());
      this.#setLine(line, cursor);
    }
  }

  /** Ctrl-R. Leaves the match on the line, and returns the key that ended the search. */
  async #search(history: readonly string[], prompt: string): Promise<Key> {
    const original = this.#readline.line;
    let [query, position, isFound] = ['', history.length - 1, true];
    for (let shown = original; ; ) {
      this.#readline.setPrompt(`(${isFound ? '' : 'failed '}reverse-i-search)\`${printable(query)}': `);
      this.#setLine(shown, Math.max(0, shown.lastIndexOf(query)));
      const key = await this.keyboard.nextKey();
      if (key.text !== undefined) query += key.text;
      else if (BACKSPACE.test(key.control)) [query, position] = [[...query].slice(0, -1).join(''), history.length - 1];
      else if (key.control !== CTRL_R) {
        this.#readline.setPrompt(prompt);
        if (key.control === CTRL_G) this.#setLine(original);
        else this.redraw();
        return key;
      }
      const skipped = key.control === CTRL_R ? shown : '';
      const match = history.findLastIndex(
        (entry, index) => index <= position && entry !== skipped && entry.includes(query),
      );
      isFound = match !== -1;
      if (isFound) [position, shown] = [match, history[match] as string];
    }
  }
}

function inColumns(choices: string[], screenWidth: number): string {
  const listed = choices.slice(0, MOST_LISTED);
  const width = Math.max(...listed.map((choice) => stringWidth(choice))) + 2;
  const rowCount = Math.ceil(listed.length / Math.max(1, Math.floor(screenWidth / width)));
  const rows = Array.from({ length: rowCount }, (_, row) =>
    listed
      .filter((_, index) => index % rowCount === row)
      .map((choice) => choice + ' '.repeat(width - stringWidth(choice)))
      .join('')
      .trimEnd(),
  );
  if (choices.length > listed.length) rows.push(`… and ${choices.length - listed.length} more`);
  return `${rows.join('\n')}\n`;
}
