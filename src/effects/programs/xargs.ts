import { UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { deeper, type Field, type Scope } from '../scope.js';
import { contentOf, Input } from '../streams.js';
import type { Arguments } from './arguments.js';
import { decodeEscapes } from './printers.js';
import { runProgram } from './run.js';

const ITEM = /(?:"[^"\n]*"|'[^'\n]*'|\\.|[^\s"'\\]){1,4096}/gs;
const QUOTING = /"([^"\n]*)"|'([^'\n]*)'|\\(.)/gs;

/** Runs the command on the items of the input. Says whether there was a command. */
export function runXargs({ flags, operands }: Arguments, origin: Origin, outer: Scope): boolean {
  const option = (...names: string[]): string | undefined =>
    names.map((name) => flags.get(name)).find((value) => value !== undefined);
  const scope = { ...deeper(outer), stdin: Input.unknown() };
  const input = contentOf(option('-a', '--arg-file') ?? '-', outer)();
  const placeholder = option('-I', '-i', '--replace');
  const delimiter = option('-0', '--null') === '' ? '\0' : option('-d', '--delimiter');
  const texts = splitItems(input, delimiter ? decodeEscapes(delimiter) : placeholder === undefined ? undefined : '\n');
  const items = (texts.length > 0 ? texts : [UNKNOWN]).map((text) => ({ text, origin }));
  const command = operands.length > 0 ? operands : [{ text: 'echo', origin }];
  scope.walk.budget.spend(items.length);

  if (placeholder !== undefined) {
    for (const item of items) runProgram(substitute(command, placeholder || '{}', item, scope), origin, scope);
  } else {
    const size = Math.max(1, Number(option('-n', '--max-args')) || items.length);
    for (let at = 0; at < items.length; at += size)
      runProgram([...command, ...items.slice(at, at + size)], origin, scope);
  }
  return operands.length > 0;
}

function splitItems(input: string, delimiter: string | undefined): string[] {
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
