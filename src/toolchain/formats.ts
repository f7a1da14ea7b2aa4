// Keeps the listed keys of a settings file, and drops the rest.
import { wildcard } from '../base/wildcard.js';
import { withStandIns } from '../tokens/classify.js';
import type { Format } from './data.js';

type KeyTest = (key: string) => boolean;

/** Throws if the text is not valid. */
export async function filterSettings(text: string, format: Format, keys: string[]): Promise<string> {
  if (format === 'none') return '';
  const isListed = wildcard(keys);
  if (format === 'lines') return filterLines(text, isListed);
  if (format === 'xml') {
    const { XMLBuilder, XMLParser } = await import('fast-xml-parser');
    const settings = filterTree(new XMLParser({ parseTagValue: false }).parse(text, true), isListed);
    return new XMLBuilder({ format: true }).build(settings ?? { settings: '' });
  }
  const { parse, stringify }: { parse(text: string): unknown; stringify(value: unknown): string } =
    format === 'yaml' ? await import('yaml') : await import('smol-toml');
  return stringify(filterTree(parse(text), isListed) ?? {});
}

/** INI, Java properties, yarn's own format and NAME=VALUE all have a key, then its value, on a line. */
function filterLines(text: string, isListed: KeyTest): string {
  let isInListedKey = false;
  const lines = text.split(/\r?\n/).flatMap((line) => {
    if (/^\[[\w. -]+\]\s*$/.test(line)) return line;
    if (/^\s*(?:[#;]|$)/.test(line)) return [];
    // pip continues a list of URLs or hosts on indented lines.
    const continues = /^\s+(?:\w+:\/\/\S+|[\w.-]+)\s*$/.test(line);
    const [, key = ''] = /^\s*"?(@[^:\s]+:[\w-]+|[^\s"=:]+)/.exec(line) ?? [];
    if (!continues) isInListedKey = [key, key.replaceAll('_', '-'), key.replace(/\[\]$/, '')].some(isListed);
    return isInListedKey ? withStandIns('', line) : [];
  });
  return lines.map((line) => `${line}\n`).join('');
}

function filterTree(value: unknown, isListed: KeyTest, path = '', isTaken = false): unknown {
  if (Array.isArray(value)) {
    const items = value.flatMap((item) =>
      [filterTree(item, isListed, path, isTaken)].filter((kept) => kept !== undefined),
    );
    return items.length > 0 ? items : undefined;
  }
  if (typeof value !== 'object' || value === null) {
    return !isTaken ? undefined : typeof value === 'string' ? withStandIns('', value) : value;
  }
  const entries = Object.entries(value).flatMap(([name, inner]) => {
    const key = path ? `${path}.${name}` : name;
    const kept = filterTree(inner, isListed, key, isTaken || isListed(key));
    return kept === undefined ? [] : [[name, kept]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
