import { INTERRUPTED, type TypedLine } from './console.js';
import { BACKSPACE, CTRL_C, CTRL_D, CTRL_U, ENTER, type Keyboard } from './keyboard.js';

/** Reads a line without moving the cursor about: for a dumb terminal, and after `stty -echo`. A tab is text. */
export async function readPlainLine(keyboard: Keyboard, echo: (text: string) => void): Promise<TypedLine> {
  let line = '';
  for (;;) {
    const { text, control = '' } = await keyboard.nextKey();
    if (text !== undefined || control === '\t') {
      line += text ?? control;
      echo(text ?? control);
    } else if (BACKSPACE.test(control) || control === CTRL_U) {
      const kept = [...line];
      const erased = kept.splice(control === CTRL_U ? 0 : -1);
      line = kept.join('');
      echo('\b \b'.repeat(erased.length));
    } else if (control === CTRL_C) {
      echo('^C\n');
      return INTERRUPTED;
    } else if (ENTER.test(control) || (control === CTRL_D && line === '')) {
      echo('\n');
      return control === CTRL_D ? null : line;
    }
  }
}
