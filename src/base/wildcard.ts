/** A test for words against a pattern with `*` (any text) and `{a,b}` (either). It never backtracks. */
export function wildcard(pattern: string): (word: string) => boolean {
  const choices = alternatives(pattern).map((choice) => choice.split('*'));
  return (word) => choices.some((pieces) => hasPieces(word, pieces));
}

function alternatives(pattern: string): string[] {
  const braces = /\{([^{}]*,[^{}]*)\}/.exec(pattern);
  if (!braces) return [pattern];
  const [before, after] = [pattern.slice(0, braces.index), pattern.slice(braces.index + braces[0].length)];
  return (braces[1] as string).split(',').flatMap((choice) => alternatives(before + choice + after));
}

function hasPieces(word: string, [first = '', ...others]: string[]): boolean {
  const last = others.pop();
  if (last === undefined) return word === first;
  if (!word.startsWith(first)) return false;
  let position = first.length;
  for (const piece of others) {
    const found = word.indexOf(piece, position);
    if (found === -1) return false;
    position = found + piece.length;
  }
  return word.length - last.length >= position && word.endsWith(last);
}
