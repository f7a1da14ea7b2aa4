// Words as bash sees them: braces, tilde, expansions, splitting and globs, in that order.
import { expandBraces } from '../../syntax/braces.js';
import type { Word, WordPart } from '../../syntax/parse.js';
import { UNKNOWN } from '../../syntax/unknown.js';
import type { Origin } from '../effect.js';
import { type Field, noteFork, originOf, type Scope } from '../scope.js';
import { capture, parseSource } from '../shell/scripts.js';
import { evaluate } from './arithmetic.js';
import { type Piece, patternOf, splitFields, textOf } from './fields.js';
import { expandGlob } from './globs.js';
import { expandParameter, expandVariable } from './parameters.js';

const NEEDS_EXPANSION = /[\\'"$`~*?[{(]/;
const READS_FILE = /^\$\(\s*<[^;&|<>(]*\)$/;
const TILDE_PREFIX = /^([A-Za-z_]\w*=)?~([\w.+-]*)(?=[/:]|$)/;

export function expandWords(words: readonly Word[], scope: Scope): Field[] {
  const { budget } = scope.walk;
  const fields: Field[] = [];
  for (const word of words) {
    const origin = originOf(word, scope);
    const variants = expandBraces(word, budget);
    for (const text of variants ?? [word.text]) {
      budget.spendOnText(text);
      if (!NEEDS_EXPANSION.test(text)) {
        if (text !== '') fields.push({ text, origin });
      } else addFields(fields, variants ? reread(text, origin, scope) : wordPieces(word, scope), origin, scope);
    }
  }
  return fields;
}

/** Braces are expanded as text, so what they make is parsed afresh: `$a{b,c}` is `$ab $ac`. */
function reread(text: string, holder: Origin, outer: Scope): Piece[] {
  const scope = { ...outer, source: { text: `: ${text.replace(/^#/, '\\#')}`, holder } };
  const command = parseSource(scope)?.commands[0]?.command;
  const word = command?.type === 'Command' ? command.args[0] : undefined;
  return word?.type === 'Word' ? wordPieces(word, scope) : [{ text: UNKNOWN, kind: 'quoted' }];
}

function addFields(fields: Field[], pieces: Piece[], origin: Origin, scope: Scope): void {
  const { shell, budget } = scope.walk;
  for (const field of splitFields(pieces, () => shell.separators)) {
    budget.spend(1);
    const hasWildcard = field.some(({ kind, text }) => kind === 'written' && /[*?[(]/.test(text));
    const matches = hasWildcard ? expandGlob(patternOf(field), textOf(field), origin, scope) : undefined;
    for (const match of matches ?? [{ text: textOf(field), origin }]) fields.push(match);
  }
}

/** A word where nothing is split or globbed, as in an assignment. */
export function expandText(word: Word, scope: Scope): string {
  return textOf(wordPieces(word, scope));
}

export function expandPattern(word: Word, scope: Scope): string {
  return patternOf(wordPieces(word, scope));
}

/** Parts as if in double quotes. */
export function expandQuoted(parts: readonly WordPart[], scope: Scope): string {
  return textOf(piecesOf(parts, true, scope));
}

export function wordPieces(word: Word, scope: Scope, quoted = false): Piece[] {
  const { parts } = word;
  if (quoted) return parts ? piecesOf(parts, true, scope) : [{ text: word.value, kind: 'quoted' }];
  const pieces = parts ? piecesOf(parts, false, scope) : literalPieces(word.text);
  const [prefix, assignment = '', user = ''] = TILDE_PREFIX.exec(word.text) ?? [];
  const [first] = pieces;
  if (prefix === undefined || !first?.text.startsWith(prefix)) return pieces;
  const home: Piece = { text: assignment + homeOf(user, scope), kind: 'quoted' };
  return [home, { text: first.text.slice(prefix.length), kind: 'written' }, ...pieces.slice(1)];
}

function homeOf(user: string, { walk: { shell, facts } }: Scope): string {
  if (user === '') return shell.value('HOME') ?? facts.variable('HOME') ?? UNKNOWN;
  if (user === '+') return shell.directory;
  if (user === '-') return shell.value('OLDPWD') ?? '~-';
  if (/^[+-]?\d+$/.test(user)) return UNKNOWN;
  return user === 'root' ? '/root' : `/home/${user}`;
}

function literalPieces(source: string): Piece[] {
  if (!source.includes('\\')) return source === '' ? [] : [{ text: source, kind: 'written' }];
  return source.split(/(\\.)/s).flatMap((text, index): Piece[] => {
    if (text === '' || text === '\\\n') return [];
    return [index % 2 === 0 ? { text, kind: 'written' } : { text: text.slice(1), kind: 'quoted' }];
  });
}

function piecesOf(parts: readonly WordPart[], quoted: boolean, scope: Scope): Piece[] {
  const pieces: Piece[] = []; // flatMap is several times slower, and every word comes here
  for (const part of parts) for (const piece of partPieces(part, quoted, scope)) pieces.push(piece);
  return pieces;
}

function partPieces(part: WordPart, quoted: boolean, scope: Scope): Piece[] {
  const result = (text: string): Piece[] => {
    scope.walk.budget.spendOnText(text);
    return [{ text, kind: quoted ? 'quoted' : 'expanded' }];
  };
  switch (part.type) {
    case 'Literal':
      return quoted ? [{ text: part.value, kind: 'quoted' }] : literalPieces(part.text);
    case 'SingleQuoted':
      return [{ text: quoted ? part.text : part.value, kind: 'quoted' }];
    case 'AnsiCQuoted':
      return [{ text: part.value.split('\0', 1)[0] as string, kind: 'quoted' }];
    case 'DoubleQuoted':
    case 'LocaleString':
      if (part.parts.length === 0) return [{ text: '', kind: 'quoted' }];
      return piecesOf(part.parts, true, scope);
    case 'Glob':
    case 'ExtendedGlob':
    case 'BraceExpansion':
      return enclosingPieces(part, quoted, scope);
    case 'SimpleExpansion':
      return expandVariable(part.text.slice(1).replaceAll('\\\n', ''), quoted, scope);
    case 'ParameterExpansion':
      return expandParameter(part, quoted, scope);
    case 'ArithmeticExpansion':
      return result(String(evaluate(part.expression, scope) ?? UNKNOWN));
    case 'CommandExpansion':
      if (!READS_FILE.test(part.text)) noteFork('a command substitution', originOf(part, scope), scope);
      return result(withoutLastNewlines(capture(part.script, part, scope)()).replaceAll('\0', ''));
    case 'ProcessSubstitution': {
      noteFork('a process substitution', originOf(part, scope), scope);
      const stream = capture(part.script, part, scope);
      const path = `/dev/fd/${63 + scope.walk.pipes.size}`;
      scope.walk.pipes.set(path, stream);
      return [{ text: path, kind: 'quoted' }];
    }
  }
}

/** Brackets, braces and the like: their own punctuation as it is written, and the parts within it expanded. */
function enclosingPieces(
  { text, pos, parts = [] }: { text: string; pos: number; parts?: readonly WordPart[] | undefined },
  quoted: boolean,
  scope: Scope,
): Piece[] {
  const punctuation = (source: string): Piece[] =>
    quoted ? [{ text: source, kind: 'quoted' }] : literalPieces(source);
  const [first, last] = [parts[0], parts.at(-1)];
  if (!first || !last) return punctuation(text);
  return [
    ...punctuation(text.slice(0, first.pos - pos)),
    ...piecesOf(parts, quoted, scope),
    ...punctuation(text.slice(last.end - pos)),
  ];
}

function withoutLastNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}
