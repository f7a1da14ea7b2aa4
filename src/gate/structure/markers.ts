// Which top-level declarations a comment marks with a tag such as @frozen.
import type { AnyNode, Comment } from 'acorn';
import { declarationsOf, namesDeclaredBy } from './declarations.js';
import { parseJavaScript } from './syntax-tree.js';

type Side = 'above' | 'below' | 'around';
/** The declarations that a marker may belong to, by where each lies from it. */
type Candidates = [side: Side, names: string[]][];

const BLANK_LINE = /\n[^\S\n]*\n/;

/**
 * A marker belongs to the declaration that it stands in or touches: projects write it above or below. If it touches
 * two, or none, the file's other markers say which side is meant. If they do not, it counts for both neighbours.
 */
export function markedDeclarations(code: string, tag: string): Set<string> {
  const comments: Comment[] = [];
  const statements = (code.includes(tag) && parseJavaScript(code, comments)?.body) || [];
  const markers = comments
    .filter(({ value }) => hasTag(value, tag))
    .map((marker) => candidatesFor(marker, statements, comments, code));
  const usualSides = new Set(
    markers.filter(({ length }) => length === 1).flatMap((only) => only.map(([side]) => side)),
  );
  const chosen = markers.flatMap((candidates) => {
    const usual = candidates.filter(([side]) => usualSides.has(side));
    return usual.length > 0 ? usual : candidates;
  });
  return new Set(chosen.flatMap(([, names]) => names));
}

/** As in JSDoc, a tag is a word of its own. One in quotes or backticks is only a mention. */
function hasTag(comment: string, tag: string): boolean {
  const [first = '', ...rest] = comment.split(tag);
  return rest.some((after, index) => /(?:^|[\s*])$/.test(rest[index - 1] ?? first) && !/^[\w-]/.test(after));
}

function candidatesFor(marker: Comment, statements: AnyNode[], comments: Comment[], code: string): Candidates {
  const namesOf = (statement: AnyNode | undefined): string[] =>
    statement ? declarationsOf(statement).flatMap(namesDeclaredBy) : [];
  const around = statements.find(({ start, end }) => start < marker.start && marker.end <= end);
  if (around) return [['around', namesOf(around)]];
  const above = statements.findLast(({ end }) => end <= marker.start);
  const below = statements.find(({ start }) => start >= marker.end);
  if (above && !code.slice(above.end, marker.start).includes('\n')) return [['around', namesOf(above)]];

  const touches = (from: number, to: number): boolean => {
    const between = comments.filter(({ start, end }) => from <= start && end <= to);
    const gaps = [from, ...between.map(({ end }) => end)].map((start, i) => code.slice(start, between[i]?.start ?? to));
    return !gaps.some((gap) => BLANK_LINE.test(gap));
  };
  const neighbours = [
    { side: 'above', names: namesOf(above), isTouched: above && touches(above.end, marker.start) },
    { side: 'below', names: namesOf(below), isTouched: below && touches(marker.end, below.start) },
  ] as const;
  const declarations = neighbours.filter(({ names }) => names.length > 0);
  const touched = declarations.filter(({ isTouched }) => isTouched);
  return (touched.length > 0 ? touched : declarations).map(({ side, names }) => [side, names]);
}
