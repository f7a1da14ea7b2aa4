import { forEachChild, parse, type SyntaxNode } from 'unbash';

/** Every node of the text's syntax tree. */
export function nodesOf(text: string): SyntaxNode[] {
  const nodes: SyntaxNode[] = [parse(text)];
  for (const node of nodes) forEachChild(node, (child) => nodes.push(child));
  return nodes;
}
