// Whether a file tool's call would give a file something for the host to run. The text that the call would leave is
// worked out where that is certain. Clients also match loosely, and then any sign of such a thing counts.
import { type ContentTest, changesWhatRuns } from './content.js';

type Replacement = [old: string, fresh: string];

export function editChangesWhatRuns(test: ContentTest, before: string, input: unknown): boolean {
  const objects = objectsIn(input);
  const textsNamed = (pattern: RegExp, among = objects): string[] =>
    among.flatMap((object) =>
      Object.entries(object).flatMap(([key, value]) => (pattern.test(key) && typeof value === 'string' ? value : [])),
    );
  const patches = textsNamed(/^(?:command|input|patch|patch_?text)$/i).filter((text) => /^\*\*\* /m.test(text));
  const contents = textsNamed(/^(?:content|file_?text)$/i);
  const replacements = [
    ...patches.flatMap((patch) =>
      patch
        .split(/^(?:@@|\*\*\* ).*\n?/m)
        .filter(Boolean)
        .map(fromHunk),
    ),
    ...objects.flatMap((object) =>
      textsNamed(/^new_?(?:str|string|text)$/i, [object]).map(
        (fresh): Replacement => [textsNamed(/^old_?(?:str|string|text)$/i, [object])[0] ?? '', fresh],
      ),
    ),
  ];
  // Such as a move or a download, whose content we are not shown.
  if (contents.length + replacements.length === 0 || patches.some((patch) => /^\*\*\* Move to/m.test(patch)))
    return true;
  if (contents.some((content) => changesWhatRuns(test, before, content))) return true;

  const isCertain = (text: string, old: string): boolean => (old === '' ? text === '' : text.split(old).length === 2);
  const after = replacements.reduce<string | undefined>(
    (text, [old, fresh]) => (text !== undefined && isCertain(text, old) ? text.replace(old, () => fresh) : undefined),
    before,
  );
  if (after !== undefined) return changesWhatRuns(test, before, after);
  const everywhere = replacements.reduce(
    (text, [old, fresh]) => (old ? text.replaceAll(old, () => fresh) : text),
    before,
  );
  const pieces = [before, everywhere, ...replacements.map(([, fresh]) => fresh)];
  return pieces.some((text) => test(`---\n${text.replace(/^---/gm, '')}`) !== '');
}

function objectsIn(input: unknown): object[] {
  const found: unknown[] = [typeof input === 'string' ? { input } : input];
  for (const value of found) if (typeof value === 'object' && value !== null) found.push(...Object.values(value));
  return found.filter((value) => typeof value === 'object' && value !== null);
}

function fromHunk(hunk: string): Replacement {
  const side = (other: RegExp): string => hunk.replace(other, '').replace(/^[ +-]/gm, '');
  return [side(/^\+.*\n?/gm), side(/^-.*\n?/gm)];
}
