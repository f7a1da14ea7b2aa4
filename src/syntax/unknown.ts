/**
 * Stands in a text for a stretch that cannot be known before the command runs, so that `/etc/$x` keeps what is known
 * of it. It is a Unicode noncharacter, which the parser carries through `eval` like any letter.
 */
export const UNKNOWN = '\uffff';

export function isKnown(text: string): boolean {
  return !text.includes(UNKNOWN);
}
