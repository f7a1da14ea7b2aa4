// `.env` files, and the text that commands read in place of one.
import { standInFor } from './stand-in.js';

/** A quoted value may span lines. One whose quote is never closed takes the rest of the file. */
const ENTRY =
  /^[ \t]*(export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=[ \t]*(?:("(?:\\[\s\S]|[^"\\])*"?|'[^']*'?|`[^`]*`?).*|(.*))/gm;
/** Pasted without quotes, its last line would pass for a name and an equals sign. */
const PEM_BLOCK = /-----BEGIN [^\n"']*\n(?:[A-Za-z0-9+/=]+\n)+-----END /g;
const URL_SCHEME = /^(?:jdbc:)?[a-z][a-z\d+]*:\/\//;

const HEADER = '# These values are stand-ins, but for those in workspace_permissions.env_public.\n';

export interface EnvEntry {
  isExported: boolean;
  name: string;
  /** With its quotes. */
  written: string;
  value: string;
}

export const isEnvFile = (name: string): boolean => /^\.env(?:\.|$)|\.env$/.test(name);

export function entriesOf(saved: string): EnvEntry[] {
  const text = saved.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const inBlocks = new Set(text.match(PEM_BLOCK)?.flatMap((block) => block.split('\n')));
  return [...text.matchAll(ENTRY)].flatMap(([line, exported, name = '', quoted, bare = '']) => {
    const isPaddedBase64 = /^[A-Za-z0-9]{16,}==?$/.test(line) && /[a-z]/.test(line);
    if (isPaddedBase64 || inBlocks.has(line)) return [];
    const written = quoted ?? bare.replace(/(?:^|\s)#.*/, '').trim();
    return [{ isExported: Boolean(exported), name, written, value: quoted?.slice(1, -1) ?? written }];
  });
}

/** Only names, and the values of public ones, are kept: a comment may hold an old secret. */
export function standInEnvFile(text: string, isPublic: (name: string) => boolean): string {
  const lines = entriesOf(text).map(({ isExported, name, written, value }) => {
    const shown = isPublic(name) && !/^(["'`])(?![\s\S]*\1$)/.test(written) ? written : standInValue(name, value);
    return `${isExported ? 'export ' : ''}${name}=${shown}\n`;
  });
  return (HEADER + lines.join('')).replaceAll('\0', '');
}

/** Applications parse their URLs as they start. */
function standInValue(name: string, value: string): string {
  const scheme = URL_SCHEME.exec(value)?.[0];
  return scheme ? `${scheme}stand-in.invalid/stand-in` : value && standInFor(name, value);
}
