// The credentials in a file of settings. INI, JSON, YAML, TOML and XML are alike enough for one scanner, and so a file
// keeps its layout and comments, and need not be valid.
import { ResultCache } from '../base/result-cache.js';
import { namesCredential, withStandIns } from './classify.js';
import type { standInFor } from './stand-in.js';

const either = (...choices: string[]): string => `(?:${choices.join('|')})`;

const STRING = either(
  String.raw`(?:"{3}|'{3})\s*(?<long>[\s\S]{0,9999}?)\s*(?:"{3}|'{3})`,
  String.raw`"(?<double>(?:\\.|[^"\\\r\n])*)"?`,
  String.raw`'(?<single>[^'\n]*)'`,
);
/** No URL is a name, since it may hold a password. A colon needs a blank after it, unless the name starts its line. */
const NAME = either(
  String.raw`(?<quote>["'])(?<quoted>(?:\\.|(?!://|\k<quote>)[^\\\n]){0,300})\k<quote>[ \t]*[=:]`,
  String.raw`(?<![^\s{,\ufeff])(?<bare>(?:(?!://)[^\s"'=,{<>]){1,300})[ \t]*(?:=|:(?=[\s"'])|(?<=^\w{1,30}):(?!//))`,
);
const VALUE = either(
  STRING,
  // A list or a table, whose members come next.
  String.raw`(?<=":\s{0,9})(?=[[{])|(?=[[{](?:\s|["'[\]{}]|[\w-]+ ?[=:,]|$))`,
  String.raw`[|>][+-]?\r?\n(?<indent>[ \t]+)(?<block>[^\r\n]*(?:\r?\n\k<indent>[^\r\n]*)*)`,
  String.raw`(?<=(?:":|[{,]\s{0,80}[^\s=]{1,300}[ \t]{0,9}[:=])[ \t]{0,9})(?<member>[^\s,\]}]+)(?=[ \t]*[,\]}])`,
  String.raw`(?<rest>\S(?:[^\r\n]*[^\s,])?)`,
);
const ELEMENT = String.raw`<(?<element>[\w.-]+)>\s*(?:<!\[CDATA\[(?<data>.{0,999}?)\]\]>|(?<content>[^<\s](?:[^<\n]*[^<\s])?))`;
const NAMED = new RegExp(String.raw`${NAME}[ \t]*${VALUE}`, 'dmy');
const OTHER = new RegExp(either(ELEMENT, STRING, String.raw`(?<word>[^\s"'<>{}[\],]+)`), 'dy');
const VALUE_GROUPS = ['long', 'double', 'single', 'block', 'member', 'rest', 'data', 'content', 'word'];
/** An argument or a header, as in `"--token=…"`, `"API_KEY=…"` and `"X-Api-Key: …"`. */
const ASSIGNMENT = /^(?:([\w.-]+)=|(\w+(?:-\w+)+|authorization): ?)/i;

export interface HiddenValue {
  name: string;
  real: string;
  shown: string;
}

function mapValues(text: string, change: (name: string, value: string) => string): string {
  let [result, copied, previous] = ['', 0, ''];
  for (let at = 0; at < text.length; ) {
    NAMED.lastIndex = OTHER.lastIndex = at;
    const match = NAMED.exec(text) ?? OTHER.exec(text);
    at += match?.[0].length ?? 1;
    const [start, end] = VALUE_GROUPS.map((group) => match?.indices?.groups?.[group]).find(Boolean) ?? [];
    if (start === undefined || end === undefined || match?.[0] === '-') continue;
    const { quoted, bare, element, word } = match?.groups ?? {};
    const [value, own] = [text.slice(start, end), quoted ?? bare ?? element];
    // `"--api-key", "…"`, Yarn's `"//host/:_authToken" "…"` and NuGet's `key="Password" value="…"`.
    const followsName =
      (own === 'value' && namesCredential(previous)) || (!own && /^--[\w-]+$|_auth\w*$|_password$/.test(previous));
    const isName = own === 'key' && text.startsWith('" value=', end);
    const isInList = !word && /[[,]\s*["']$/.test(text.slice(Math.max(0, start - 80), start));
    const [lead = '', variable, header] = (own === undefined && ASSIGNMENT.exec(value)) || [];
    const inner = variable ?? header ?? '';
    const changed =
      lead && namesCredential(inner)
        ? lead + change(inner, value.slice(lead.length))
        : change(followsName ? previous : isName ? '' : (own ?? (isInList ? 'argument' : '')), value);
    [result, copied, previous] = [result + text.slice(copied, start) + changed, end, changed === value ? value : ''];
  }
  return result + text.slice(copied);
}

interface Hidden {
  text: string;
  hidden: HiddenValue[];
}

/** Every git reads a repository's settings several times, and they may name thousands of branches. */
const scans = new ResultCache<Hidden>(128);
const LONGEST_KEPT = 2 ** 18;

export function hideCredentials(
  text: string,
  isKnown: (real: string) => boolean = () => false,
  standIn?: typeof standInFor,
): Hidden {
  const usual = text.length > LONGEST_KEPT ? undefined : scans.get(text, () => scan(text, withStandIns));
  const shownFor = (name: string, real: string): string => {
    const shown = withStandIns(name, real, standIn);
    return shown === real || isKnown(real) ? real : shown;
  };
  return usual?.hidden.every(({ name, real, shown }) => shown === shownFor(name, real)) ? usual : scan(text, shownFor);
}

function scan(text: string, shownFor: (name: string, real: string) => string): Hidden {
  const hidden: HiddenValue[] = [];
  const hide = (name: string, real: string): string => {
    const shown = shownFor(name, real);
    if (shown !== real) hidden.push({ name, real, shown });
    return shown;
  };
  return { text: mapValues(text, hide), hidden };
}

/** A credential returns only to a value that is as it was shown, under the same name, so it cannot be sent elsewhere. */
export function restoreCredentials(text: string, hidden: HiddenValue[]): string {
  const left = [...hidden];
  return mapValues(text, (name, value) => {
    const index = left.findIndex((each) => each.name === name && each.shown === value);
    return index === -1 ? value : (left.splice(index, 1)[0] as HiddenValue).real;
  });
}
