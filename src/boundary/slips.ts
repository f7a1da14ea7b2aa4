// Values that the schema accepts but that could never match, so that they would protect nothing in silence.
// Only files are checked. A boundary that the log retained opens as it is.
import { printable } from '../base/text.js';
import { isSettings, type KeyPath, type Layer } from './layer.js';

interface Written {
  value: string;
  /** In quotes, so its spaces and commas were probably meant. */
  isQuoted: boolean;
  /** As it stands in the file, where an escape shows that a strange character was meant. */
  source: string;
}

type Check = [test: (written: Written) => boolean, cause: string, fix: string];

const holds =
  (pattern: RegExp) =>
  ({ value }: Written) =>
    pattern.test(value);
const outsideGlobs = (value: string): string => value.replace(/\{[^{}]*\}|\[[^\]]*\]/g, '*');
const MOST_ALTERNATIVES = 1000;
const AS_LIST = 'write a list, such as [a, b], or give each its own line';

/** Whether the value splits into pieces that each look like a path. */
function isSeveral(value: string, separator: RegExp, looksLikePath: RegExp): boolean {
  const pieces = outsideGlobs(value).split(separator);
  return pieces.length > 1 && pieces.every((piece) => looksLikePath.test(piece));
}

function alternatives(value: string): number {
  let [rest, most] = [value, 1];
  for (let inner = /\{[^{}]*\}/.exec(rest); inner && most <= MOST_ALTERNATIVES; inner = /\{[^{}]*\}/.exec(rest)) {
    most *= inner[0].split(',').length;
    rest = rest.replace(inner[0], '');
  }
  return most;
}

const CURLY = ['is in curly quotes, which YAML takes for letters', 'use straight quotes, or none'] as const;

const UNSEEN: Check[] = [
  [
    ({ source }) => /[\u00a0\u2007]|^["']?\u202f|\u202f["']?$/.test(source),
    'holds a no-break space, which YAML takes for a letter',
    'retype it, or write "\\u00a0" if the name really has one',
  ],
  [
    ({ source }) => /[\u00ad\u200b\u2060\ufeff]|^["']?\p{Cf}|\p{Cf}["']?$/u.test(source),
    'holds an invisible character',
    'retype it',
  ],
  [
    ({ source }) => /^"(?:[^\\]|\\.)*?\\[abefv0]/s.test(source),
    'holds a control character, since a backslash in double quotes starts an escape',
    'use single quotes, and / between directories',
  ],
];

const GLOB: Check[] = [
  ...UNSEEN,
  [holds(/^[“”„‘’‚«]/), ...CURLY],
  [holds(/\{[^{}]*, [^{}]*\}/), 'has a space after a comma in braces, which becomes part of the name', 'write {a,b}'],
  [
    ({ value }) => alternatives(value) > MOST_ALTERNATIVES,
    `has more than ${MOST_ALTERNATIVES} alternatives`,
    'use * instead',
  ],
];

const TRIMMED: Check = [holds(/^\s|\s$/), 'starts or ends with white space', 'remove it'];

const PATH: Check[] = [
  ...GLOB,
  TRIMMED,
  [
    holds(/\\(?![*?[\]{}])|[\n\r\t]/),
    'holds a backslash, but it is no separator here',
    'write / between directories; a path is a glob, not a regular expression',
  ],
  [
    ({ value, isQuoted }) =>
      (!isQuoted && /[,;](?: |$)/.test(outsideGlobs(value))) ||
      isSeveral(value, /\s*[,;|，、]\s*/, /^\S*[./*]\S*$/) ||
      (!isQuoted && isSeveral(value, / +/, /^[.~$*]|\.[A-Za-z]\w*$|\/$/)),
    'is read as one path',
    `${AS_LIST}; if it is one path, put it in quotes`,
  ],
  [
    ({ value, isQuoted }) => !isQuoted && /\S# /.test(value),
    'takes in the comment after it',
    'put a space before the #',
  ],
  [holds(/^!/), 'starts with !, but a path cannot be negated', 'narrow the other paths, or write ? for the character'],
  [holds(/^\.\.(?:\/|$)/), 'climbs from no directory', 'start it with ./ to count from the workspace'],
  [
    holds(/\/\$(?:\{\w+\}|[A-Z_]{2,}(?:\/|$))|^%\w+%/),
    'holds a variable that is not expanded there',
    'write out its value, or use *',
  ],
];

const NAME: Check[] = [
  ...GLOB,
  TRIMMED,
  [({ value }) => /[,;|，、]/.test(outsideGlobs(value)), 'is read as one name', AS_LIST],
];

const oneWord = (fix: string): Check => [
  holds(/^[^/\s]*\s|\s[^/]*$/),
  'is more than one word, and is compared with only one',
  fix,
];

const ARGUMENT: Check[] = [
  ...GLOB,
  [holds(/^-?[\u2010-\u2015\u2212]/), 'starts with a typographic dash', 'retype it with - or --'],
  [
    ({ value, isQuoted }) => /^--?\w[\w-]*(?:,? |,-)/.test(value) || (!isQuoted && /^[\w-]+ --?\w/.test(value)),
    'is compared with one argument at a time',
    AS_LIST,
  ],
];

/** The checks for a value, by the name of its key. */
function checksFor(key: string): Check[] {
  if (/^(?:\w*paths?|except\w*|exempt|rebuildable|private_messages|plugins|scenarios)$/.test(key)) return PATH;
  if (key === 'program')
    return [...NAME, oneWord('give the program here, and what follows under subcommand or arguments')];
  if (key === 'subcommand') {
    const isOption: Check = [holds(/^-/), 'is an option, not a subcommand', 'give it under arguments'];
    return [...NAME, isOption, oneWord('give the first word here, and the others under arguments')];
  }
  if (/^(?:programs|allow|tool|environment|token_\w+|declarations|required_calls)$/.test(key))
    return [...NAME, oneWord(AS_LIST)];
  if (key.endsWith('arguments')) return ARGUMENT;
  // A pattern may well look for a curly quote.
  return key === 'pattern' ? [[holds(/^[“‘„].*[”’“]$/s), ...CURLY], ...UNSEEN] : [];
}

/** Throws for the first such value in a file. */
export function checkSlips(layer: Layer, value: unknown = layer.settings, key: KeyPath = []): void {
  if (Array.isArray(value) || isSettings(value)) {
    const entries = Array.isArray(value) ? value.entries() : Object.entries(value);
    for (const [name, inner] of entries) checkSlips(layer, inner ?? null, [...key, name]);
  }
  if (typeof value !== 'string') return;
  const source = layer.sourceOf(key) ?? `'${value}'`;
  const written = { value, source, isQuoted: /^["']/.test(source) };
  const checks = checksFor(String(key.findLast((name) => typeof name === 'string')));
  const [, cause, fix] = checks.find(([test]) => test(written)) ?? [];
  if (cause) throw layer.mistake(key, `\`${printable(value, 80)}\` ${cause}`, fix);
}
