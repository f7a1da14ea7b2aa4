// Splits SQL into statements, enough to tell a keyword from the same word in a string, a comment or a subquery.

// A line that starts with a backslash is a command of the client, and T-SQL ends a batch with GO.
const TOKEN =
  /'[^']*'?|"[^"]*"?|`[^`]*`?|--.*|\/\*[\s\S]*?(?:\*\/|$(?!\n))|^[ \t]*(?:\\.*|go[ \t]*$)|\\g|[();]|[\w$]+|\S/gim;

/**
 * Each in single spaces, with what is in parentheses as a statement of its own.
 * If the server `rollsBack` every kind of statement, those of a transaction that ends so are left out.
 */
export function sqlStatements(texts: string[], rollsBack: boolean): string[] {
  const statements: string[] = [];
  const open: string[][] = [[]];
  let begun: number | undefined;
  const close = (): void => {
    const statement = (open.pop() ?? []).join(' ');
    if (rollsBack && /^rollback(?! to)/i.test(statement)) statements.length = begun ?? statements.length;
    if (/^(?:rollback(?! to)|commit|end)/i.test(statement)) begun = undefined;
    if (/^(?:begin(?: work| transaction)?|start transaction)$/i.test(statement)) begun ??= statements.length;
    statements.push(statement);
  };
  for (const token of texts.flatMap((text) => [...(text.match(TOKEN) ?? []), ';'])) {
    if (token === '(') open.push([]);
    else if (token === ')' && open.length > 1) {
      close();
      open.at(-1)?.push('()');
    } else if (/^(?:;|\s*\\.|\s*go\s*$)/i.test(token)) {
      close();
      open.push([]);
    } else if (!/^(?:--|\/\*)/.test(token)) open.at(-1)?.push(/^['"`]/.test(token) ? '?' : token);
  }
  while (open.length > 0) close();
  return statements;
}
