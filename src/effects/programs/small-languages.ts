// The files and commands that a sed script, an awk program or a patch names.
import { UNKNOWN } from '../../syntax/unknown.js';

type Mention = [role: 'read' | 'write' | 'edit' | 'remove' | 'script', text: string];

/** The expressions below keep a backtracking point for each character, so they see no more than this. */
const LONGEST_PROGRAM = 100_000;

const upTo = (delimiter: string): string => String.raw`(?:\\.|(?!${delimiter})[^\\\n])*${delimiter}`;
const regexUpTo = (delimiter: string): string =>
  String.raw`(?:\\.|\[(?:\^[^\n]|[^\n^])[^\]\n]*\]|(?!${delimiter})[^\\\n[])*${delimiter}`;

const SED_TOKEN = [
  String.raw`[\s\d;{}!,~+$=dDFgGhHIlMnNpPqQxz]+`,
  `/${regexUpTo('/')}`,
  String.raw`\\(?<a>.)${regexUpTo(String.raw`\k<a>`)}`,
  String.raw`s(?<s>.)${regexUpTo(String.raw`\k<s>`)}${upTo(String.raw`\k<s>`)}[\dgpiImMe]*`,
  `y(?<y>.)(?:${upTo(String.raw`\k<y>`)}){2}`,
  String.raw`[aic](?:\\.|[^\\\n])*|#[^\n]*|[:btTv][^;\n]*`,
  String.raw`(?<command>[rRwWe])[ \t]*(?<operand>[^\n]*)`,
].join('|');
let sedToken: RegExp | undefined;

/** Reading stops at the first thing that is not understood. */
function inSed(script: string): Mention[] {
  if (!/[rRwWe]/.test(script)) return [];
  sedToken ??= new RegExp(SED_TOKEN, 'gsy');
  return [...script.slice(0, LONGEST_PROGRAM).matchAll(sedToken)].flatMap(({ groups }): Mention[] => {
    const { command, operand } = groups ?? {};
    if (!command || !operand) return [];
    return [[command === 'e' ? 'script' : command.toLowerCase() === 'r' ? 'read' : 'write', operand]];
  });
}

const AWK_LITERAL = /"((?:\\.|[^"\\\n])*)"?|#.*|(?<=(?:^|[\n(){},;!~&|=])[ \t]{0,8})\/(?:\\.|[^/\\\n])*\/?/g;
/** In these, a string is its number in quotes. `more` shows that something is joined to it. */
const AWK_USES: [Mention[0], RegExp][] = [
  ['script', /\bsystem\s{0,8}\(\s{0,8}"(\d+)"(?<more>\s{0,8}[^\s)])?/g],
  ['script', /[\n;({]\s{0,8}"(\d+)"\s{0,8}\|\s{0,8}getline\b/g],
  ['script', /\bprintf?\b[^\n;{}>|]{0,256}\|\s{0,8}"(\d+)"[ \t]{0,8}[\n;}]/g],
  ['write', /\bprintf?\b[^\n;{}>|]{0,256}>>?\s{0,8}"(\d+)"[ \t]{0,8}[\n;}]/g],
  ['read', /\bgetline\b[^\n;{}()<]{0,64}<\s{0,8}"(\d+)"[ \t]{0,8}[\n;})>]/g],
];

function inAwk(program: string): Mention[] {
  const strings: string[] = [];
  const code = program
    .slice(0, LONGEST_PROGRAM)
    .replace(AWK_LITERAL, (_, text?: string) => (text === undefined ? ' ' : `"${strings.push(text) - 1}"`));
  if (strings.length === 0) return [];
  return AWK_USES.flatMap(([role, use]) =>
    [...code.matchAll(use)].map(({ 1: number, groups }): Mention => {
      const text = (strings[Number(number)] ?? '').replace(/\\(["\\/])/g, '$1');
      return [role, groups?.more ? text + UNKNOWN : text];
    }),
  );
}

const PATCH_HEADER = /^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm;

/** The format of the `apply_patch` tool. */
export function inPatch(patch: string): ['write' | 'edit' | 'remove', string][] {
  return [...patch.matchAll(PATCH_HEADER)].map(([, action, path = '']) => [
    action === 'Update File' ? 'edit' : action === 'Delete File' ? 'remove' : 'write',
    path.trim(),
  ]);
}

export const SMALL_LANGUAGES: Record<string, (code: string) => Mention[]> = { sed: inSed, awk: inAwk, patch: inPatch };
