// Which part of a file's text the host would run. Clients parse leniently and each in its own way, so these tests do
// not parse: they err towards finding something.

/** The part of a text that makes the host run something, or '' if there is none. */
export type ContentTest = (text: string) => string;

/** Those of JSON and TOML. */
const ESCAPE = /\\(?:u[\da-fA-F]{4}|U[\da-fA-F]{8}|x[\da-fA-F]{2})/g;
const PLAIN_KEY = /^[\w-]+(?=:(?:\s|$))/;

export function frontMatterTest(keys: string[]): ContentTest {
  // Without an escape or a tag, YAML cannot spell a key but by its letters.
  const maySpellKey = (text: string): boolean => /\\|!!/.test(text) || keys.some((key) => text.includes(key));
  return (text) => {
    const [opening = '', ...rest] = text.trimStart().split(/\r\n|[\r\n\u0085\u2028\u2029]/);
    if (!opening.startsWith('---')) return '';
    const end = rest.indexOf('---');
    const lines = end === -1 ? rest : rest.slice(0, end);
    // `---js` asks the gray-matter library to evaluate what follows.
    if (/^---\s*(?:js|javascript|coffee)/i.test(opening)) return [opening, ...lines].join('\n');

    const isOddSyntaxUnsafe = maySpellKey([opening, ...lines].join('\n'));
    // The opening line counts as a key in odd syntax, and so does a mapping that is indented beneath it.
    let counts = isOddSyntaxUnsafe;
    const found = [opening.slice(3), ...lines].filter((line) => {
      const key = PLAIN_KEY.exec(line)?.[0];
      if (key !== undefined) counts = keys.includes(key);
      else if (/^[^\s#-]/.test(line)) counts = isOddSyntaxUnsafe;
      return counts && !/^(?:#|\s*$)/.test(line);
    });
    return found.join('\n');
  };
}

/** A task can start any other in its file, so all of the file counts. */
export function settingsTest(runs: string): ContentTest {
  const decode = (escaped: string): string => String.fromCharCode(Number.parseInt(escaped.slice(2), 16));
  return (text) => (new RegExp(runs, 'im').test(text.replace(ESCAPE, decode)) ? text : '');
}

/** Whether a new text makes the host run anything that the old one did not. Taking it all away is harmless. */
export function changesWhatRuns(test: ContentTest, before: string, after: string): boolean {
  return !['', test(before)].includes(test(after));
}
