// Field splitting.
import { escapePattern } from '../../syntax/pattern.js';

/** Part of a word after its expansions. */
export interface Piece {
  text: string;
  /**
   * quoted:   taken as it is
   * written:  unquoted in the source, so its wildcards count
   * expanded: the result of an unquoted expansion, so it is split too
   * boundary: parts two elements of `"$@"`; its text joins them where no fields are made
   */
  kind: 'quoted' | 'written' | 'expanded' | 'boundary';
}

export function textOf(pieces: Piece[]): string {
  return pieces.reduce((text, piece) => text + piece.text, '');
}

export function patternOf(pieces: Piece[]): string {
  return pieces.reduce((text, piece) => text + (piece.kind === 'quoted' ? escapePattern(piece.text) : piece.text), '');
}

export function splitFields(pieces: Piece[], separators: () => string): Piece[][] {
  const fields: Piece[][] = [];
  let field: Piece[] = [];
  let afterBlank = false;
  const close = (): void => {
    fields.push(field);
    field = [];
  };
  for (const piece of pieces) {
    if (piece.kind === 'boundary') {
      if (field.length > 0) close();
      afterBlank = false;
    } else if (piece.kind !== 'expanded') field.push(piece);
    else {
      const [{ text }, ifs] = [piece, separators()];
      for (let start = 0, at = 0; at <= text.length; at++) {
        const character = text.charAt(at);
        if (character !== '' && !ifs.includes(character)) continue;
        if (at > start) field.push({ text: text.slice(start, at), kind: 'written' });
        start = at + 1;
        if (character === '') break;
        // Blanks around another separator belong to it, but two other separators enclose an empty field.
        const [isBlank, hasText] = [isWhite(character), field.length > 0];
        if (hasText || (!isBlank && !afterBlank)) close();
        afterBlank = isBlank && (hasText || afterBlank);
      }
    }
  }
  if (field.length > 0) close();
  return fields;
}

function isWhite(character: string): boolean {
  return character === ' ' || character === '\t' || character === '\n';
}

/** Splits a line as `read` does: the last of `count` values takes all the rest. */
export function splitLine(line: string, separators: string, count: number = Number.POSITIVE_INFINITY): string[] {
  const values = splitFields([{ text: line, kind: 'expanded' }], () => separators).map(textOf);
  if (values.length <= count || count === 0) return values;
  const start = values.slice(0, count - 1).reduce((from, value) => line.indexOf(value, from) + value.length + 1, 0);
  const rest = line.slice(start);
  return [...values.slice(0, count - 1), separators.includes(' ') ? rest.trim() : rest];
}
