import MarkdownIt, { type Token } from 'markdown-it';

/** Which part of a document is meant. With neither key, all of it. */
export interface MarkdownPart {
  table?: number | undefined;
  section?: string | undefined;
}

const EMPHASIS = /^(?:em|strong)_(?:open|close)$/;

/** What the part says, whatever its wrapping, padding and emphasis. Undefined if the document has no such part. */
export function markdownStructure(text: string, { table, section }: MarkdownPart = {}): string | undefined {
  let tokens: Token[] | undefined = new MarkdownIt({ html: true }).parse(text, {});
  if (section !== undefined) tokens = sectionOf(tokens, section);
  if (tokens && table !== undefined) tokens = tableOf(tokens, table);
  // Cells beyond the header's are not rendered, but an agent reads the source.
  const lines = text.split(/\r\n?|\n/);
  const lettersOf = ({ map }: Token): string | undefined => lines[map?.[0] ?? 0]?.replace(/[^\p{L}\p{N}]/gu, '');
  const content = tokens
    ?.filter(({ type }) => !type.endsWith('_close'))
    .map((token) => [token.tag, token.type === 'tr_open' ? lettersOf(token) : wordsOf(token)]);
  return content && JSON.stringify(content);
}

function wordsOf({ children, content }: Token): string {
  const words = children?.map((child) => {
    if (child.type === 'text' || EMPHASIS.test(child.type)) return child.content;
    return child.type === 'softbreak' ? ' ' : `\0${child.type} ${child.attrs ?? ''} ${child.content}\0`;
  });
  return words ? words.join('').replace(/\s+/g, ' ').trim() : content;
}

/** From the heading to the next of its rank or above. */
function sectionOf(tokens: Token[], heading: string): Token[] | undefined {
  const start = tokens.findIndex(
    ({ type }, index) => type === 'heading_open' && wordsOf(tokens[index + 1] as Token) === heading,
  );
  const rank = tokens[start]?.tag;
  if (rank === undefined) return undefined;
  const end = tokens.findIndex(({ type, tag }, index) => index > start && type === 'heading_open' && tag <= rank);
  return tokens.slice(start, end === -1 ? undefined : end);
}

function tableOf(tokens: Token[], number: number): Token[] | undefined {
  const nth = (wanted: string): number | undefined =>
    tokens.flatMap(({ type }, index) => (type === wanted ? index : []))[number - 1];
  const start = nth('table_open');
  return start === undefined ? undefined : tokens.slice(start, nth('table_close'));
}
