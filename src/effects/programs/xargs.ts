import { shellWord } from '../../base/quote.js';
import { UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { deeper, type Field, noteFile, type Scope } from '../scope.js';
import { runInNewShell } from '../shell/scripts.js';
import { contentOf, Input } from '../streams.js';
import type { Arguments } from './arguments.js';
import { decodeEscapes } from './printers.js';
import { runProgram } from './run.js';

const ITEM = /(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s"'\\]){1,4096}/gs;
const QUOTING = /"([^"\n]*)"|'([^'\n]*)'|\\(.)/gs;
const PART_OF_ITEM = /\{[\d./#%]{1,4}\}/g;

/** Runs the command on the items of the input. Says whether there was a command. */
export function runXargs({ flags, operands }: Arguments, origin: Origin, outer: Scope): boolean {
  const scope = { ...deeper(outer), stdin: Input.unknown() };
  const placeholder = option(flags, '-I', '-i', '--replace');
  const texts = inputItems(flags, placeholder === undefined ? undefined : '\n', outer);
  const items = (texts.length > 0 ? texts : [UNKNOWN]).map((text) => ({ text, origin }));
  const command = operands.length > 0 ? operands : [{ text: 'echo', origin }];
  scope.walk.budget.spend(items.length);

  if (placeholder !== undefined) {
    for (const item of items) runProgram(substitute(command, placeholder || '{}', item, scope), origin, scope);
  } else {
    const size = Math.max(1, Number(option(flags, '-n', '--max-args')) || items.length);
    for (let at = 0; at < items.length; at += size)
      runProgram([...command, ...items.slice(at, at + size)], origin, scope);
  }
  return operands.length > 0;
}

/** GNU parallel's command is shell text, and its items follow `:::` or are the lines of its input. */
export function runParallel({ flags, operands }: Arguments, origin: Origin, outer: Scope): boolean {
  const scope = { ...deeper(outer), stdin: Input.unknown() };
  const words: string[] = [];
  const items: string[] = [];
  let separator = '';
  for (const field of operands) {
    if (/^:{3,4}\+?$/.test(field.text) || field.text === flags.get('--arg-sep')) separator = field.text;
    else if (separator.startsWith('::::')) noteFile('read', field, scope);
    else (separator ? items : words).push(field.text);
  }
  // Items on the command line are split too.
  const delimiter = decodeEscapes(option(flags, '-d', '--delimiter') || '\n');
  const given = separator ? items.flatMap((item) => item.split(delimiter)) : inputItems(flags, '\n', outer);
  const template = words.join(' ');
  const placeholder = option(flags, '-I', '-i', '--replace') || '{}';
  const hasPlace = template.includes(placeholder) || template.search(PART_OF_ITEM) !== -1;
  const text = hasPlace ? template.replace(PART_OF_ITEM, UNKNOWN) : `${template} ${placeholder}`;
  for (const item of given.length > 0 ? given : [UNKNOWN]) {
    const word = { text: template === '' ? item : shellWord(item), origin };
    for (const script of substitute([{ text, origin }], placeholder, word, scope)) runInNewShell(script, [], [], scope);
  }
  return true;
}

function option(flags: Arguments['flags'], ...names: string[]): string | undefined {
  return names.map((name) => flags.get(name)).find((value) => value !== undefined);
}

/** With no delimiter, given or usual, the items are words that may be quoted. */
function inputItems(flags: Arguments['flags'], usual: string | undefined, scope: Scope): string[] {
  const input = contentOf(option(flags, '-a', '--arg-file') ?? '-', scope)();
  const given = option(flags, '-0', '--null') === '' ? '\0' : option(flags, '-d', '--delimiter');
  const delimiter = given ? decodeEscapes(given) : usual;
  if (delimiter !== undefined) return input.split(delimiter).filter((item) => item !== '');
  return (input.match(ITEM) ?? []).map((item) => item.replace(QUOTING, '$1$2$3'));
}

/** The command with the item in place of each placeholder. */
export function substitute(command: Field[], placeholder: string, item: Field, scope: Scope): Field[] {
  return command.map((field) => {
    const parts = field.text.split(placeholder);
    scope.walk.budget.spend(1 + (field.text.length + parts.length * item.text.length) / 64);
    return field.text === placeholder ? item : { ...field, text: parts.join(item.text) };
  });
}
