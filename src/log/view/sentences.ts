// Records other than decisions, outcomes and connections, in the words of rules/records.yaml.
import data from '../../../rules/records.yaml';
import { heldBackIn, type LogRecord } from '../entries.js';

const SENTENCES = new Map(Object.entries(data as Record<string, string>));
const KEY = /\{(\w+)\}/g;

export function sentenceOf(record: LogRecord): string {
  const values: Record<string, unknown> = { ...record, quarantined: heldBackIn(record).map(({ path }) => path) };
  const word = (key: string): string => inWords(values[key]);
  const variant = word('event') || word('passed') || word('allowed');
  const sentence = SENTENCES.get(`${record.type} ${variant}`) ?? SENTENCES.get(record.type);
  if (!sentence) return inWords(Object.fromEntries(fieldsOf(record))) || 'A record with no further keys';
  return sentence
    .replace(/\[(.*?)\]/g, (_, part: string) =>
      [...part.matchAll(KEY)].every(([, key = '']) => word(key)) ? part : '',
    )
    .replace(KEY, (_, key: string) => word(key) || '?');
}

/** Each of a record's own keys that has a value. */
export function fieldsOf(record: LogRecord): [string, string][] {
  const { type, format, id, time, seq, prev, hash, ...fields } = record;
  return Object.entries(fields)
    .map(([key, value]): [string, string] => [key, inWords(value)])
    .filter(([, text]) => text);
}

function inWords(value: unknown): string {
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  if (Array.isArray(value)) return value.map(inWords).join(', ');
  const members = Object.entries(value).map(([key, member]) => [key, inWords(member)]);
  return members.flatMap(([key, text]) => (text ? `${key} ${text}` : [])).join('; ');
}
