/** "; did you mean NAME?" for the name that a misspelt one is closest to, or nothing if none is close. */
export function didYouMean(given: string, names: readonly string[]): string {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_\s]/g, '');
  const word = plain(given).slice(0, 64);
  const [best] = names
    .map((name) => ({ name, edits: editDistance(word, plain(name)) }))
    .filter(
      ({ name, edits }) => edits <= Math.max(2, word.length / 3) || (word.length > 2 && plain(name).includes(word)),
    )
    .sort((a, b) => a.edits - b.edits);
  return best ? `; did you mean ${best.name}?` : '';
}

/** Levenshtein's distance, a row at a time. */
function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (const letter of from) {
    let [diagonal, left] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
    row = row.map((above, index) => {
      left = Math.min(above + 1, left + 1, diagonal + (letter === to[index - 1] ? 0 : 1));
      diagonal = above;
      return left;
    });
  }
  return row.at(-1) ?? 0;
}
