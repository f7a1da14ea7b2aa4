// The keys that have been typed and not yet used, whether by the line editor or by a command.
// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters
import { StringDecoder } from 'node:string_decoder';

export const CTRL_C = '\x03';
export const CTRL_D = '\x04';
export const CTRL_G = '\x07';
export const CTRL_R = '\x12';
export const CTRL_U = '\x15';
export const CTRL_W = '\x17';
export const CTRL_Z = '\x1a';
export const ENTER = /^(?:\r\n?|\n)$/;
export const BACKSPACE = /^[\b\x7f]$/;

const [PASTE_START, PASTE_END] = ['\x1b[200~', '\x1b[201~'];
const TEXT = /^[^\x00-\x1f\x7f]+/;
/** A terminal's answer to a program's question, a key's escape sequence, or a control character. */
const CONTROL = /^(?:\x1b[\]P][^\x07\x1b\r\n]*(?:\x07|\x1b\\)|\x1b+(?:\[[ -?]*[@-~]|O?[ -~\b\x7f])|\r\n|.)/s;
const UNFINISHED = /^\x1b+(?:\[[ -?]*|O)?$/;

/** Text to insert, typed or pasted; or one key that is not text. */
export type Key = { text: string; control?: undefined } | { control: string; text?: undefined };

export class Keyboard {
  /** One character for each byte, since a command must get the very bytes. */
  #pending = '';
  #onKeys: (() => void) | undefined;
  readonly #decoder = new StringDecoder();

  press(bytes: Buffer): void {
    this.#pending += bytes.toString('latin1');
    this.#onKeys?.();
  }

  /** Puts keys back, ahead of any that came since. */
  putBack(bytes: Buffer): void {
    this.#pending = bytes.toString('latin1') + this.#pending;
  }

  takeAll(): Buffer {
    return Buffer.from(this.#take(this.#pending.length), 'latin1');
  }

  /** Takes the place of whoever was listening. */
  listen(onKeys: (() => void) | undefined): void {
    this.#onKeys = onKeys;
  }

  async nextKey(): Promise<Key> {
    for (;;) {
      const key = this.#takeKey();
      if (key) return key;
      await new Promise<void>((resolve) => this.listen(resolve));
    }
  }

  #takeKey(): Key | undefined {
    const pending = this.#pending;
    if (pending === '' || UNFINISHED.test(pending)) return undefined;
    if (pending.startsWith(PASTE_START)) {
      const end = pending.indexOf(PASTE_END);
      if (end === -1) return undefined;
      return this.#asText(this.#take(end + PASTE_END.length).slice(PASTE_START.length, end));
    }
    const [text] = TEXT.exec(pending) ?? [];
    if (text) return this.#asText(this.#take(text.length));
    return { control: this.#take(CONTROL.exec(pending)?.[0].length ?? 1) };
  }

  /** A pasted control character could hide part of the line from the person who is about to run it. */
  #asText(bytes: string): Key {
    const text = this.#decoder.write(Buffer.from(bytes, 'latin1'));
    return { text: text.replace(/\r\n?/g, '\n').replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f]/g, '') };
  }

  #take(count: number): string {
    const taken = this.#pending.slice(0, count);
    this.#pending = this.#pending.slice(count);
    return taken;
  }
}
