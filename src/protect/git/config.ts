// Git's configuration files. Git itself is never asked, because a workspace's settings could make it run something.

export interface Setting {
  /** In lower case. */
  section: string;
  subsection: string | undefined;
  name: string;
  value: string;
}

const BLANK = /[ \t\r\n]+|[#;][^\n]*/y;
const HEADER = /\[([A-Za-z0-9.-]+)(?:[ \t]+"((?:[^"\\\n]|\\[^\n])*)")?\]/y;
const NAME = /([A-Za-z][A-Za-z0-9-]*)[ \t]*(=[ \t]*|(?=\n|$))/y;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t', b: '\b', '\\': '\\', '"': '"', '\n': '' };

/** The settings up to the first mistake, and whether the whole text was understood. */
export function parseGitConfig(source: string): { settings: Setting[]; complete: boolean } {
  const text = source.replace(/^\ufeff/, '').replaceAll('\r\n', '\n');
  const settings: Setting[] = [];
  let position = 0;
  let header: RegExpExecArray | undefined;
  const take = (pattern: RegExp): RegExpExecArray | undefined => {
    pattern.lastIndex = position;
    const match = pattern.exec(text) ?? undefined;
    position += match?.[0].length ?? 0;
    return match;
  };

  const takeValue = (): string | undefined => {
    let [value, spaces, quoted] = ['', '', false];
    for (let next = text[position]; next !== undefined && next !== '\n'; next = text[++position]) {
      if (!quoted && (next === '#' || next === ';')) break;
      if (!quoted && (next === ' ' || next === '\t')) {
        spaces += next;
        continue;
      }
      const piece = next === '\\' ? ESCAPES[text[++position] ?? ''] : next === '"' ? '' : next;
      if (piece === undefined) return undefined;
      quoted = quoted !== (next === '"');
      [value, spaces] = [value + spaces + piece, ''];
    }
    return quoted ? undefined : value;
  };

  while (position < text.length) {
    if (take(BLANK)) continue;
    const next = take(HEADER);
    header = next ?? header;
    if (next) continue;
    const [, name, equals] = take(NAME) ?? [];
    const value = equals ? takeValue() : 'true';
    if (!header?.[1] || !name || value === undefined) return { settings, complete: false };
    const subsection = header[2]?.replace(/\\(.)/g, '$1');
    settings.push({ section: header[1].toLowerCase(), subsection, name: name.toLowerCase(), value });
  }
  return { settings, complete: !text.includes('\0') };
}

/** Such as `core.hookspath`, or `remote.*.url` for any remote. */
export function keyOf({ section, subsection, name }: Setting): string {
  return subsection === undefined ? `${section}.${name}` : `${section}.*.${name}`;
}

export function setting(key: string, value: string, subsection?: string): Setting {
  const [section = '', name = ''] = key.split('.');
  return { section, subsection, name, value };
}

export function formatGitConfig(settings: readonly Setting[]): string {
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const headers = settings.map(
    ({ section, subsection }) => `[${section}${subsection === undefined ? '' : ` ${quote(subsection)}`}]\n`,
  );
  return settings
    .map(({ name, value }, i) => `${headers[i] === headers[i - 1] ? '' : headers[i]}\t${name} = ${quote(value)}\n`)
    .join('');
}
