import { parse, type SyntaxNode } from 'unbash';
import { childrenOf } from './parse.js';

/** Whether bash would ask for another line. `text` is what has been typed, without its last newline. */
export function isIncomplete(text: string): boolean {
  const script = parse(text);
  const [error] = script.errors ?? [];
  if (error) {
    if (error.message.startsWith('unterminated')) return true;
    const wantsMore = error.message.startsWith('expected') && error.message !== 'expected redirect target';
    // What is missing must be missing at the end.
    return wantsMore && (script.errors?.at(-1)?.pos ?? 0) >= text.trimEnd().length;
  }
  const nodes: SyntaxNode[] = [script];
  for (const node of nodes) {
    if (node.type === 'HereDoc' && !node.closing) return true;
    // A backslash that ends a comment continues nothing, so it must end a word.
    if (node.type === 'Word' && node.end === text.length && endsInEscape(node.text)) return true;
    if (node.type !== 'Word') for (const child of childrenOf(node)) nodes.push(child);
  }
  return false;
}

function endsInEscape(word: string): boolean {
  return word.replaceAll('\\\\', '').endsWith('\\');
}
