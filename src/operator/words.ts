import { shellLine } from '../base/quote.js';

/** One word is bash source as it stands; several are a program and its arguments. */
export function commandOf(words: string[]): string {
  return words.length === 1 ? (words[0] as string) : shellLine(words);
}
