// Replaces tokens with placeholders. Within a record one token has one placeholder, so the command and its facts agree.
import { escapeRegExp, placeholderFor, type Token, type TokenFinder } from '../policy/tokens.js';
import type { Entry } from './entries.js';

/** `context` is what a reader sees just before the text: its key, or the option before it in an argv. */
type Rewrite = (text: string, context: string) => string;

/** Our own identifiers: a command must not be able to blank them by calling them passwords. */
const IDENTIFIER = /^(?:id|code|boundary|of|parent|approval|request)=$/;
const MOST_TRACED = 256;

/** The entry without its tokens, and with their number under `redacted` if it had any. */
export function redact<E extends Entry>(entry: E, findTokens: TokenFinder): E {
  const everything: string[] = [];
  mapStrings(entry, '', (text, context) => {
    everything.push(context + text);
    return text;
  });
  if (findTokens(everything.join('\n')).length === 0) return entry;

  const placeholders = new Map<string, string>();
  const placeholderOf = (secret: string, token: Token): string => {
    if (!placeholders.has(secret)) placeholders.set(secret, placeholderFor(token, placeholders.size + 1));
    return placeholders.get(secret) as string;
  };
  const recognised = mapStrings(entry, '', (text, context) => {
    let result = '';
    let copied = 0;
    for (const token of findTokens(context + text)) {
      const [start, end] = [Math.max(0, token.start - context.length), token.end - context.length];
      if (end <= 0) continue;
      result += text.slice(copied, start) + placeholderOf(text.slice(start, end), token);
      copied = end;
    }
    return result + text.slice(copied);
  });
  if (placeholders.size === 0) return entry;
  return { ...(replaceCopies(recognised, placeholders) as E), redacted: placeholders.size };
}

/** A value may turn up again without its name, in a path or a fact. Plain words are left: they may be programs. */
function replaceCopies(value: unknown, placeholders: Map<string, string>): unknown {
  const traced = [...placeholders.keys()]
    .filter((secret) => secret.length >= 8 && !/^[a-z_-]+$|^REDACTED_/.test(secret))
    .slice(0, MOST_TRACED)
    .sort((a, b) => b.length - a.length);
  if (traced.length === 0) return value;
  const copies = new RegExp(['REDACTED_[A-Z]{5}_\\d+', ...traced.map(escapeRegExp)].join('|'), 'g');
  return mapStrings(value, '', (text, context) =>
    IDENTIFIER.test(context)
      ? text
      : text.replace(copies, (found) => (traced.includes(found) && placeholders.get(found)) || found),
  );
}

function mapStrings(value: unknown, context: string, rewrite: Rewrite): unknown {
  if (typeof value === 'string') return rewrite(value, context);
  if (Array.isArray(value)) {
    return value.map((item, index) => {
      const previous = value[index - 1];
      const followsOption = typeof previous === 'string' && /^-[\w-]{1,40}$/.test(previous);
      return mapStrings(item, followsOption ? `${String(value[0]).slice(-20)} ${previous} ` : context, rewrite);
    });
  }
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => {
      const name = /([\w-]*)\W{0,2}$/.exec(key.slice(-32))?.[1];
      return [rewrite(key, ''), mapStrings(member, `${name}=`, rewrite)];
    }),
  );
}
