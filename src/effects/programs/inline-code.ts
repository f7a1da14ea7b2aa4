// Inline code is not analysed. It is only scanned for a literal path handed to a call that opens files.
import calls from '../../../rules/programs/file-calls.yaml';
import type { Access } from '../effect.js';
import { type Field, noteFile, type Scope } from '../scope.js';
import { lookUp } from './table.js';

/**
 * `open` takes its access from a mode beside the path; `path` from the method called on the result. A `module`
 * is a file only if it is written like one.
 */
export type CallRole = Access | 'open' | 'path' | 'module' | 'move' | 'copy';

export interface Language {
  /** What starts a comment. */
  comment: string;
  calls: Record<string, CallRole>;
  methods?: Record<string, CallRole>;
}

export const LANGUAGES = calls as Record<string, Language>;

const LITERAL = String.raw`[rbfu]{0,2}(?:'[^'\n]{0,1024}'|"[^"\n]{0,1024}"|\`[^\`\n]{0,1024}\`)`;
const HOME_CALL = String.raw`(?:[\w.]{0,16}expand(?:user|_path)\(\s{0,8})?`;
const ARGUMENTS = new RegExp(
  String.raw`\s{0,8}\(?\s{0,80}(?:[\w$ ]{1,32},\s{0,8})?(?:\w{1,8}\s?=\s?)?(${HOME_CALL})(${LITERAL})(\s{0,8}[+%/.])?\)?` +
    String.raw`(?:\s{0,8},\s{0,80}(?:mode\s?=\s?)?(${LITERAL}))?\)?(?:\.expanduser\(\))?(?:\.(\w{1,32})\(\s{0,8}(${LITERAL})?)?`,
  'y',
);
const INTERPOLATION = /\{[^{}]+/g;
const MODE = /^(?:[rwax][bt+]{0,2}|\+?(?:<|>>?)(?::\S*)?)$/;

export function noteOpenedFiles(languageName: string, code: Field[], scope: Scope): void {
  const language = LANGUAGES[languageName] as Language;
  for (const { text, origin } of code) {
    scope.walk.budget.spendOnText(text);
    for (const { access, path, words } of callsIn(text, language)) {
      if (path.includes('://')) continue;
      const home = path.startsWith('~/') ? scope.walk.shell.value('HOME') : undefined;
      const field = { text: home ? home + path.slice(1) : path, origin: { ...origin, words } };
      noteFile(access, field, scope, access === 'remove' ? { recursive: true, noFollow: true } : {});
    }
  }
}

function* callsIn(text: string, language: Language): Generator<{ access: Access; path: string; words: string }> {
  const token = new RegExp(`'''|"""|['"\`]|${language.comment}|(?:\\w+\\.)?\\w+`, 'g');
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [word] = match;
    const start = token.lastIndex;
    if (/^\W/.test(word)) {
      token.lastIndex = endOf(/^['"`]/.test(word) ? word : '\n', text, start);
      const interpolates = word === '`' || text[match.index - 1] === 'f';
      const holes = interpolates ? text.slice(start, token.lastIndex).match(INTERPOLATION) : null;
      for (const hole of holes ?? []) yield* callsIn(hole.slice(1), language);
      continue;
    }
    const role = lookUp(language.calls, word) ?? lookUp(language.calls, word.slice(word.indexOf('.') + 1));
    ARGUMENTS.lastIndex = start;
    const found = role && ARGUMENTS.exec(text);
    if (found)
      for (const [access, path] of accesses(role, found, language)) yield { access, path, words: word + found[0] };
  }
}

/** Where a string or comment ends. One that is left open on its line ends there. */
function endOf(closer: string, text: string, from: number): number {
  const spansLines = closer.length === 3 || closer === '`';
  for (let at = from; at < text.length; at++) {
    if (text.startsWith(closer, at)) return at + closer.length;
    if (text[at] === '\n' && !spansLines) return at;
    if (text[at] === '\\') at++;
  }
  return text.length;
}

function accesses(role: CallRole, found: RegExpExecArray, language: Language): [Access, string][] {
  const [first = '', second, methodArgument] = [found[2], found[4], found[6]].map((literal) =>
    literal?.replace(/^\w*.|.$/g, ''),
  );
  const [isBuiltOn, method = ''] = [found[3] !== undefined, found[5]];
  if (isBuiltOn) return first.endsWith('/') ? [['name', first]] : [];
  const actual = role === 'path' ? lookUp(language.methods ?? {}, method) : role;
  switch (actual) {
    case undefined:
    case 'path':
      return [];
    case 'module':
      return /^\.{0,2}\//.test(first) ? [['read', first]] : [];
    case 'open':
      return [opened(first, role === 'path' ? methodArgument : second)];
    case 'move':
    case 'copy': {
      const source: [Access, string][] = actual === 'move' ? [['remove', first]] : [];
      return [...source, ['read', first], ['write', second ?? '']];
    }
    default:
      return [[actual, first]];
  }
}

/** Perl puts the mode first, or at the start of the path. */
function opened(first: string, second: string | undefined): [Access, string] {
  const [mode = '', path] = MODE.test(first) && second ? [first, second] : [second, first];
  const writes = (MODE.test(mode) && /^[^:]*[wax+>]/.test(mode)) || path.startsWith('>');
  return [writes ? 'write' : 'read', path.replace(/^[<>]+\s*/, '')];
}
