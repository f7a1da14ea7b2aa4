import type { Word, WordPart } from 'unbash';
import { type Budget, LIMITS, LimitExceeded, TOO_DEEP } from './limits.js';

const SEQUENCE = /^(?:([-+]?\d{1,15})\.\.([-+]?\d{1,15})|([a-zA-Z])\.\.([a-zA-Z]))(?:\.\.([-+]?\d{1,15}))?$/;

interface Group {
  /** Offsets of the opening brace, each comma and the closing brace. */
  cuts: number[];
  sequence: RegExpExecArray | null;
}

/** The source text of each word that brace expansion makes of this one, or undefined if it makes no change. */
export function expandBraces(word: Word, budget: Budget): string[] | undefined {
  if (!word.text.includes('{')) return undefined;
  const groups = findGroups(word);
  if (groups.size === 0) return undefined;

  const expand = (start: number, end: number, depth: number): string[] => {
    if (depth > LIMITS.nesting) throw new LimitExceeded(TOO_DEEP);
    let words = [''];
    let copied = start;
    for (let at = start; at < end; at++) {
      const group = groups.get(at);
      if (!group) continue;
      const { cuts, sequence } = group;
      const choices = sequence
        ? listSequence(sequence)
        : cuts.slice(1).flatMap((cut, index) => expand((cuts[index] as number) + 1, cut, depth + 1));
      requireFew(words.length * choices.length);
      budget.spend(words.length * choices.length);
      const between = word.text.slice(copied, at);
      words = words.flatMap((head) => choices.map((choice) => head + between + choice));
      at = cuts.at(-1) as number;
      copied = at + 1;
    }
    return words.map((head) => head + word.text.slice(copied, end));
  };
  return expand(0, word.text.length, 0);
}

function requireFew(count: number): void {
  if (count > LIMITS.braceWords) throw new LimitExceeded(`expands braces to more than ${LIMITS.braceWords} words`);
}

function findGroups(word: Word): Map<number, Group> {
  const { text } = word;
  const opaque = new Map(opaqueParts(word.parts).map(({ pos, end }) => [pos - word.pos, end - word.pos]));
  const groups = new Map<number, Group>();
  const open: number[][] = [];
  for (let at = 0; at < text.length; at = opaque.get(at) ?? at + 1) {
    if (text[at] === '\\') at++;
    else if (text[at] === '{') open.push([at]);
    else if (text[at] === ',') open.at(-1)?.push(at);
    else if (text[at] === '}' && open.length > 0) {
      const cuts = open.pop() as number[];
      const start = cuts[0] as number;
      const sequence = SEQUENCE.exec(text.slice(start + 1, at));
      if (sequence || cuts.length > 1) groups.set(start, { cuts: [...cuts, at], sequence });
    }
  }
  return groups;
}

/** Quotes and expansions, within which braces and commas mean nothing. */
function opaqueParts(parts: readonly WordPart[] = []): WordPart[] {
  return parts.flatMap((part) => {
    if (part.type === 'Literal') return [];
    const isOpen = part.type === 'BraceExpansion' || part.type === 'Glob' || part.type === 'ExtendedGlob';
    return isOpen ? opaqueParts(part.parts) : [part];
  });
}

function listSequence([, from = '', to = '', fromLetter, toLetter, step]: RegExpExecArray): string[] {
  const [first, last] = [fromLetter?.charCodeAt(0) ?? Number(from), toLetter?.charCodeAt(0) ?? Number(to)];
  const stride = (Math.abs(Number(step)) || 1) * (last < first ? -1 : 1);
  const length = Math.floor((last - first) / stride) + 1;
  requireFew(length);
  const width = [from, to].some((bound) => /^-?0\d/.test(bound)) ? Math.max(from.length, to.length) : 0;
  return Array.from({ length }, (_, index) => {
    const value = first + index * stride;
    if (fromLetter) return String.fromCharCode(value).replace(/[\\`]/, '\\$&');
    return value < 0 ? `-${String(-value).padStart(width - 1, '0')}` : String(value).padStart(width, '0');
  });
}
