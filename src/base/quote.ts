/** One word of sh. Codex's rules see through these quotes, but not through backslashes. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

export function shellLine(words: string[]): string {
  // A first word with `=` would be an assignment.
  return words
    .map(shellWord)
    .join(' ')
    .replace(/^\w+\+?=\S*/, "'$&'");
}
