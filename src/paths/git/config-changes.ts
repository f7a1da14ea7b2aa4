// The difference between two configuration files, and how to apply one without disturbing comments or order.
import {
  formatEntry,
  formatHeader,
  fullNameOf,
  parseGitConfig,
  type Setting,
  type Span,
  setting,
  titleOf,
} from './config.js';

/** Each setting's values, by its full name. In a set of changes, no values means that it is removed. */
export type Values = Map<string, string[]>;

export function valuesOf(settings: readonly Setting[]): Values {
  const values: Values = new Map();
  for (const entry of settings) {
    const name = fullNameOf(entry);
    if (!values.get(name)?.push(entry.value)) values.set(name, [entry.value]);
  }
  return values;
}

export function valuesIn(text: string): Values {
  return valuesOf(parseGitConfig(text).settings);
}

export function settingsOf(values: Values): Setting[] {
  return [...values].flatMap(([name, all]) => all.map((value) => setting(name, value)));
}

export function sameValues(a: readonly string[] = [], b: readonly string[] = []): boolean {
  return a.length === b.length && a.every((value, i) => value === b[i]);
}

export function changesBetween(before: Values, after: Values): Values {
  const names = [...new Set([...after.keys(), ...before.keys()])];
  const changed = names.filter((name) => !sameValues(before.get(name), after.get(name)));
  return new Map(changed.map((name) => [name, after.get(name) ?? []]));
}

/** As `git config` would: a value is replaced where it stands, a new one ends its section, an emptied section goes. */
export function applyChanges(original: string, changes: Values): string {
  if (changes.size === 0) return original;
  const text = original === '' || original.endsWith('\n') ? original : `${original}\n`;
  const { sections } = parseGitConfig(text);
  const linesOf = (name: string): string =>
    (changes.get(name) ?? []).map((value) => formatEntry(setting(name, value))).join('');
  const lastEntries = new Map(sections.flatMap(({ entries }) => entries.map((e) => [fullNameOf(e.setting), e])));

  // The new names' lines, by the title of their section.
  const additions = new Map<string, string>();
  for (const name of changes.keys()) {
    const title = titleOf(setting(name, ''));
    if (!lastEntries.has(name) && linesOf(name)) additions.set(title, (additions.get(title) ?? '') + linesOf(name));
  }

  const lastSections = new Map(sections.map((section) => [section.title, section]));
  const edits: (Span & { lines: string })[] = [];
  for (const section of sections) {
    const { title, entries } = section;
    const added = lastSections.get(title) === section ? (additions.get(title) ?? '') : '';
    const replaced = entries.flatMap((entry) => {
      const name = fullNameOf(entry.setting);
      const lines = lastEntries.get(name) === entry ? linesOf(name) : '';
      return changes.has(name) ? [{ ...wholeLine(text, entry), lines }] : [];
    });
    const isEmptied = entries.length > 0 && replaced.filter(({ lines }) => !lines).length === entries.length && !added;
    if (isEmptied) edits.push({ ...wholeLine(text, section), lines: '' });
    const { end } = wholeLine(text, entries.at(-1) ?? section);
    edits.push(...replaced, ...(added ? [{ start: end, end, lines: added }] : []));
  }

  let [result, position] = ['', 0];
  for (const { start, end, lines } of edits) {
    result += text.slice(position, start);
    // A header may share its line with a setting.
    if (result !== '' && !/[\n\ufeff]$/.test(result.slice(-1))) result += '\n';
    [result, position] = [result + lines, end];
  }
  result += text.slice(position);
  for (const [title, lines] of additions) {
    if (!lastSections.has(title)) result += formatHeader(setting(`${title}.name`, '')) + lines;
  }
  return result;
}

/** The span together with its indentation, and with the comment and line end that follow it. */
function wholeLine(text: string, { start, end }: Span): Span {
  const rest = /[ \t\r]*(?:[#;][^\n]*)?\n/y;
  rest.lastIndex = end;
  let first = start;
  while (text[first - 1] === ' ' || text[first - 1] === '\t') first--;
  return { start: first, end: end + (rest.exec(text)?.[0].length ?? 0) };
}
