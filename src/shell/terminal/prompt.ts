import type { Profile } from '../../boundary/places.js';

/** PS1: the profile, the directory and the last status, green or red. Bash expands it, so it can be changed as ever. */
export function defaultPrompt(profile: Profile, hasColour: boolean): string {
  const paint = (colour: string, text: string): string =>
    hasColour ? `\\[\\e[${colour}m\\]${text}\\[\\e[0m\\]` : text;
  return `${paint('36', `agint:${profile}`)} \\W ${paint('$(($? ? 31 : 32))', '[$?]')} $ `;
}
