// Pieces of regular expressions that find their way through bash source, for agint-rules, which has no parser.
// The alternatives of each repetition start differently, so that no text makes them backtrack exponentially.
import data from '../../rules/exported-patterns.yaml';
import { escapeRegExp } from '../base/text.js';
import { expandBraces } from '../base/wildcard.js';

type Kind = 'readers' | 'searchers' | 'copiers' | 'writers' | 'removers' | 'editors' | 'listers' | 'senders';

export const programs = data as Record<Kind | 'interpreters' | 'shells' | 'wrappers', string[]>;

const { raw } = String;

export function either(sources: string[]): string {
  return sources.length > 0 ? `(?:${sources.join('|')})` : '(?!)';
}

const PLAIN = raw`[^\s;&|()<>'"\x60]`;
const NAME_CHARACTER = raw`[^\s;&|()<>'"\x60/]`;
const QUOTED = raw`'[^']*'|"(?:[^"\\<]|<(?!<)|\\[^])*"|\\[^]`;

export const WORD_END: string = `(?!${PLAIN})`;
export const WORD: string = raw`(?!#)(?:[^\s;&|()<>'"\x60\\]|${QUOTED})+`;
/** From the end of a word to the start of a later one in the same command, past an opening quote. */
export const LATER_WORD: string = raw`(?:[ \t]+${WORD})*?[ \t]+['"]?`;
export const COMMAND_END: string = raw`['"]?[ \t]*(?:$|[;&|)\n]|\d?>)`;

const HERE_DOCUMENT = raw`<<-?[ \t]*['"]?(\w+)['"]?(?=\s)(?:(?!\n\t*\1\n)[^])*\n\t*\1(?=\n)`;
/** The start of the text, up to any place outside quotes, comments and here-documents. A pattern holds it only once. */
export const IN_CODE: string = raw`^(?:[^'"\\#<]|${QUOTED}|(?<=\S)#|(?<!\S)#[^\n]*(?=\n)|<(?!<)|<<<|${HERE_DOCUMENT})*?`;

function globSource(glob: string, character: string): string {
  const translate = (token: string): string => {
    if (token.startsWith('**')) return `(?:${PLAIN}*/)?`;
    return token === '*' ? `${character}*` : token === '?' ? character : escapeRegExp(token);
  };
  return either(expandBraces(glob).map((choice) => choice.replace(/\*\*\/?|./g, translate)));
}

/** A whole word that matches one of the globs. */
export function words(globs: string | string[]): string {
  return either([globs].flat().map((glob) => globSource(glob, PLAIN))) + WORD_END;
}

const COMMAND_PREFIX = either([
  raw`\w+=(?:${WORD})?[ \t]+`,
  raw`${words(programs.wrappers)}(?:[ \t]+[-\d]${PLAIN}*)*[ \t]+`,
  raw`find${LATER_WORD}-exec(?:dir)?[ \t]+`,
  raw`${words(programs.shells)}[ \t]+(?:-\w*c[ \t]+['"]?|<<-?[ \t]*['"]?\w+['"]?\n)`,
  raw`(?:eval|trap)[ \t]+['"]?`,
]);

/** After IN_CODE: up to the name of a command, past whatever only runs it. */
export const COMMAND_START: string = raw`(?:^|[;&|\n\x60]|(?<![=(])\((?!\()|"[^"\\]*?\$\()[ \t]*${COMMAND_PREFIX}{0,8}\\?(?:[\w./-]*/)?`;

const HOME = raw`(?:~|\$HOME"?|\$\{HOME\}"?)`;
const ANCHORS: Record<string, string> = {
  '': raw`(?:/proc/self/root)?(?:/\.?(?=/))*/`,
  '.': raw`(?:\./)?`,
  '~': `${HOME}/`,
  $HOME: `${HOME}/`,
  $DSH_HOME: raw`(?:\$DSH_HOME"?|\$\{DSH_HOME\}"?|${HOME}/\.dsh)/`,
};

/** The start of a word that names one of these boundary paths, or something beneath one. */
export function paths(patterns: string[]): string {
  const sourceOf = (pattern: string): string => {
    const [first = '', ...rest] = pattern.replace(/(?<=.)\/$/, '').split('/');
    const anchor = Object.hasOwn(ANCHORS, first) ? ANCHORS[first] : undefined;
    const start = anchor ?? (first.startsWith('$') ? '' : `(?:${PLAIN}*/)?`);
    const names = globSource((anchor ? rest : [first, ...rest]).join('/'), NAME_CHARACTER);
    // Only a slash shows that a word is a directory.
    return start + names + (pattern.endsWith('/') ? '/' : `(?=/|${WORD_END})`);
  };
  return either(patterns.map(sourceOf));
}
