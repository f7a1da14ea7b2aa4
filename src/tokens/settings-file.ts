// The credentials in a file of settings. INI, JSON, YAML, TOML and XML are alike enough for one scanner, and so a file
// keeps its layout and comments, and need not be valid.
import { withStandIns } from './classify.js';
import type { standInFor } from './stand-in.js';

const QUOTED = String.raw`"(?<double>(?:\\.|[^"\\\n])*)"|'(?<single>[^'\n]*)'`;
const NAME = String.raw`(?<![^\s"'{,])(?<name>[^\s"'=,{<>]{1,300})["']?[ \t]*(?:=|:(?=[\s"']))[ \t]*`;
const VALUE = new RegExp(String.raw`["']?${NAME}(?:${QUOTED}|(?<rest>[^\s"'{[](?:[^\r\n]*[^\s,])?))`, 'dy');
const OTHER = new RegExp(String.raw`<(?<name>[\w.-]+)>(?<rest>[^<\n]+)|${QUOTED}|(?<word>[^\s"'<>{}[\],]+)`, 'dy');

export interface HiddenValue {
  name: string;
  real: string;
  shown: string;
}

function mapValues(text: string, change: (name: string, value: string) => string): string {
  let [result, copied, previous] = ['', 0, ''];
  for (let at = 0; at < text.length; ) {
    VALUE.lastIndex = OTHER.lastIndex = at;
    const match = VALUE.exec(text) ?? OTHER.exec(text);
    at += match?.[0].length ?? 1;
    const { double, single, rest, word } = match?.indices?.groups ?? {};
    const [start, end] = double ?? single ?? rest ?? word ?? [];
    if (start === undefined || end === undefined) continue;
    const [value, own] = [text.slice(start, end), match?.groups?.name];
    // `"--api-key", "…"`, Yarn's `"//host/:_authToken" "…"` and NuGet's `key="Password" value="…"`.
    const followsName = own === 'value' || (!own && /^--[\w-]+$|_auth\w*$|_password$/.test(previous));
    const name = followsName
      ? previous
      : own === 'key' && /^" value=/.test(text.slice(end, end + 8))
        ? ''
        : (own ?? '');
    // On one line of JSON, a number or a switch ends at its comma.
    const length =
      rest && text[start - 1] !== '=' ? (/^(?:true|false|null|[\d.]+)(?=[,}])/.exec(value)?.[0].length ?? 0) : 0;
    if (length > 0) at = start + length;
    else [result, copied] = [result + text.slice(copied, start) + change(name, value), end];
    previous = value;
  }
  return result + text.slice(copied);
}

export function hideCredentials(
  text: string,
  isKnown: (real: string) => boolean = () => false,
  standIn?: typeof standInFor,
): { text: string; hidden: HiddenValue[] } {
  const hidden: HiddenValue[] = [];
  const hide = (name: string, real: string): string => {
    const shown = withStandIns(name, real, standIn);
    if (shown === real || isKnown(real)) return real;
    hidden.push({ name, real, shown });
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
