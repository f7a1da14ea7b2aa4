// The output of the few programs that commands use to make words and scripts.
import { posix } from 'node:path';
import type { Budget } from '../../syntax/limits.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import { absolute, type Field, type Scope } from '../scope.js';
import { contentOf, joined, type Stream, unknownStream } from '../streams.js';
import type { Arguments } from './arguments.js';

const ESCAPE = /\\(?:x([\da-fA-F]{1,2})|u([\da-fA-F]{1,4})|(0?[0-7]{1,3})|([abefnrtv\\]))/g;
const LETTERS: Record<string, string> = { a: '\x07', b: '\b', e: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const DIRECTIVE = /%([-+ #\d.*]{0,16})([a-zA-Z%(])/g;

export function decodeEscapes(text: string): string {
  return text.replace(ESCAPE, (_, hex?: string, unicode?: string, octal?: string, letter?: string) => {
    if (letter) return LETTERS[letter] ?? letter;
    return String.fromCharCode(octal ? Number.parseInt(octal, 8) : Number.parseInt(hex ?? unicode ?? '', 16));
  });
}

export function echo(args: Field[]): string {
  const words = args.map(({ text }) => text);
  const count = words.findIndex((word) => !/^-[neE]+$/.test(word));
  const options = words.splice(0, count === -1 ? words.length : count).join('');
  const line = words.join(' ');
  return (options.includes('e') ? decodeEscapes(line) : line) + (options.includes('n') ? '' : '\n');
}

export function printf(operands: Field[], budget: Budget): string {
  const [format = '', ...values] = operands.map(({ text }) => text);
  let [output, used] = ['', 0];
  do {
    budget.spendOnText(format);
    output += decodeEscapes(format).replace(DIRECTIVE, (_, modifiers: string, letter: string) => {
      if (letter === '%') return letter;
      const value = values[used++] ?? '';
      if (modifiers !== '') return UNKNOWN;
      if (letter === 'q') return `'${value.replaceAll("'", "'\\''")}'`;
      if (letter === 'b') return decodeEscapes(value);
      return letter === 's' || (letter === 'd' && /^[1-9]\d*$/.test(value)) ? value : UNKNOWN;
    });
  } while (used > 0 && used < values.length);
  return output;
}

function lines(texts: string[]): string {
  return texts.map((text) => `${text}\n`).join('');
}

/** Where a program is cannot be known, but its name can. */
export function whereIs(operands: Field[]): string {
  return lines(operands.map(({ text }) => (text.includes('/') ? text : `${UNKNOWN}/${text}`)));
}

interface Printing {
  flags: Map<string, string>;
  texts: string[];
  operands: Field[];
  directory: string;
  scope: Scope;
}

function content({ texts, scope }: Printing): string {
  return joined((texts.length > 0 ? texts : ['-']).map((path) => contentOf(path, scope)))();
}

export const PRINTERS: Record<string, (printing: Printing) => string> = {
  echo: ({ operands }) => echo(operands),
  printf: ({ operands, scope }) => printf(operands, scope.walk.budget),
  content,
  input: ({ scope }) => scope.stdin.rest(),
  decoded: (printing) => {
    const text = content(printing);
    return isKnown(text) ? Buffer.from(text, 'base64').toString() : UNKNOWN;
  },
  location: ({ operands }) => whereIs(operands),
  directory: ({ directory }) => lines([directory]),
  temporary: () => lines([`/tmp/${UNKNOWN}`]),
  dirname: ({ texts }) => lines(texts.map((text) => (isKnown(posix.basename(text)) ? posix.dirname(text) : UNKNOWN))),
  basename: ({ texts: [path = '', suffix], flags }) =>
    flags.size > 0 ? UNKNOWN : lines([posix.basename(path, suffix)]),
  realpath: ({ texts, directory, scope }) => {
    const paths = texts.map((text) => absolute(text, directory));
    return lines(paths.map((path) => (isKnown(path) ? scope.walk.facts.realPath(path) : path)));
  },
  listing: ({ texts, flags, directory, scope: { walk } }) => {
    if (texts.length === 0 || [...flags.keys()].some((flag) => !/^-[1d]$/.test(flag))) return UNKNOWN;
    const isListed = (path: string): boolean =>
      !isKnown(path) || (!flags.has('-d') && walk.facts.kind(walk.facts.realPath(path)) === 'directory');
    return lines(texts.map((text) => (isListed(absolute(text, directory)) ? UNKNOWN : text)));
  },
};

export function outputOf({ spec, flags, operands }: Arguments, scope: Scope): Stream {
  const printer = spec.prints && PRINTERS[spec.prints];
  if (!printer) return unknownStream;
  const { shell, budget } = scope.walk;
  const printing = { flags, operands, texts: operands.map(({ text }) => text), directory: shell.directory, scope };
  return () => {
    const text = printer(printing);
    budget.spendOnText(text);
    return text;
  };
}
