/** One word of sh. Codex's rules see through these quotes, but not through the backslashes that shell-quote writes. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

export function shellLine(words: string[]): string {
  return words.map(shellWord).join(' ');
}
