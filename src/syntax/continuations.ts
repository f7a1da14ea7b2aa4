// Bash removes a backslash-newline before it looks for tokens, and unbash only afterwards. So a line that continues in
// the middle of a token is parsed a second time, joined, and trusted only if both trees have the same shape.
import { forEachChild, parse, type SyntaxNode } from 'unbash';

const GLUED = /\S\\\n\S/;
/** A whole-line comment, a run of continuations, or any other escape. */
const PIECE = /^[ \t]*#[^'"`$)}\]\n]*$|((?:\\\n)+)|\\./gm;
const NAMING_KEYS = ['operator', 'parameter', 'name', 'terminator'];

/** Where a continuation splits a token in a way that changes the tree, if one does. */
export function splitToken(text: string, script: SyntaxNode): number | undefined {
  if (!GLUED.test(text)) return undefined;
  const nodes = nodesOf(script);
  const kept = new Uint8Array(text.length);
  for (const node of nodes) {
    if (node.type === 'HereDoc' && node.delimiter?.quoted) kept.fill(1, node.body.pos, node.body.end);
  }
  let first: number | undefined;
  const joined = text.replace(PIECE, (piece, run: string | undefined, at: number) => {
    if (!run || kept[at] || !/^\S\S$/.test(text.charAt(at - 1) + text.charAt(at + run.length))) return piece;
    first ??= at;
    return '';
  });
  return first === undefined || shapeOf(nodes) === shapeOf(nodesOf(parse(joined))) ? undefined : first;
}

/** What stands in escaped backticks has positions of its own, and is checked by itself. */
function nodesOf(script: SyntaxNode): SyntaxNode[] {
  const nodes = [script];
  for (const node of nodes) {
    forEachChild(node, (child) => {
      if (child.type !== 'Literal' && !(child.type === 'Script' && child.source !== undefined)) nodes.push(child);
    });
  }
  return nodes;
}

function shapeOf(nodes: SyntaxNode[]): string {
  const describe = (node: SyntaxNode): string => {
    const names = NAMING_KEYS.map((key) => Reflect.get(node, key)).filter((value) => typeof value === 'string');
    if (node.type === 'SimpleExpansion') names.push(node.text);
    return `${node.type} ${names.join(' ').replaceAll('\\\n', '')} ${node.type === 'Script' && !!node.errors?.length}`;
  };
  return nodes.map(describe).join('\n');
}
