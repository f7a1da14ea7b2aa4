// Tab completion. Names are listed inside the sandbox, so none of the host's shows; what may not be read is left out.
import { shellWord } from '../../base/quote.js';
import { printable } from '../../base/text.js';
import { check } from '../../engine/check.js';
import type { Guard } from '../../engine/guard.js';
import type { LastingBash } from './bash.js';
import { HELPER_NAMES } from './helpers.js';
import type { BashState } from './state.js';

export interface Completion {
  /** What all the choices would add at the cursor. */
  insert: string;
  choices: string[];
}

const MOST_JUDGED = 2000;
const BUILTINS = `alias bg break builtin case cd command continue declare dirs disown echo eval exec exit export fg for
  function getopts hash help history if jobs kill let local mapfile popd printf pushd pwd read readonly return select set
  shift shopt source time trap type ulimit umask unalias unset until wait while`.split(/\s+/);
const BEFORE_COMMAND = /(?:^|[;&|({`\n]|\b(?:if|then|else|do|while|until|time|exec|command|which|type|xargs))\s*$/;
const BEFORE_DIRECTORY = /\b(?:cd|pushd|rmdir)\s+$/;

export async function complete(beforeCursor: string, bash: LastingBash, guard: Guard): Promise<Completion> {
  const { state } = bash;
  const [, variable] = /\$(\w*)$/.exec(beforeCursor) ?? [];
  if (variable !== undefined) return choose(variable, Object.keys(state.variables), '');

  const { start, word, quote } = lastWord(beforeCursor);
  const before = beforeCursor.slice(0, start);
  if (BEFORE_COMMAND.test(before) && !word.includes('/')) {
    return choose(word, word === '' ? [] : await commandNames(word, bash), quote);
  }
  const path = word.replace(/^~(?=\/)|\$\{?(\w+)\}?/g, (whole, name = 'HOME') => state.variables[name] ?? whole);
  const found = await bash.glob(`${literal(path)}*`);
  const wanted = found.filter((match) => !/(?:^|\/)\.\.?\/$/.test(match) || path.endsWith('..'));
  const fitting = BEFORE_DIRECTORY.test(before) ? wanted.filter((match) => match.endsWith('/')) : wanted;
  if (fitting.length > MOST_JUDGED) return { insert: '', choices: [] };
  const readable = fitting.filter((match) => mayRead(match, state, guard));
  return choose(path.slice(path.lastIndexOf('/') + 1), readable.map(lastName), quote);
}

/** The word that ends the text, without its quoting, and the quote that is still open. */
function lastWord(text: string): { start: number; word: string; quote: string } {
  let [start, word, quote] = [0, '', ''];
  for (let index = 0; index < text.length; index++) {
    const character = text.charAt(index);
    if (character === '\\' && quote !== "'") word += text.charAt(++index);
    else if (quote ? character === quote : /['"]/.test(character)) quote = quote ? '' : character;
    else if (!quote && /[\s;&|()<>=`]/.test(character)) [start, word] = [index + 1, ''];
    else word += character;
  }
  return { start, word, quote };
}

async function commandNames(prefix: string, bash: LastingBash): Promise<string[]> {
  const { functions, aliases, variables } = bash.state;
  const names = [...BUILTINS, ...HELPER_NAMES, ...Object.keys(functions), ...Object.keys(aliases)];
  for (const directory of new Set(variables.PATH?.split(':'))) {
    const found = await bash.glob(`${literal(`${directory || '.'}/${prefix}`)}*`);
    for (const path of found) if (!path.endsWith('/')) names.push(lastName(path));
  }
  return names;
}

function mayRead(path: string, state: BashState, guard: Guard): boolean {
  return check(guard, { command: `: <${shellWord(path)}` }, state).verdict.decision !== 'deny';
}

function choose(typed: string, names: string[], quote: string): Completion {
  const choices = [...new Set(names)].filter((name) => name.startsWith(typed) && printable(name) === name).sort();
  const [first = [], last = []] = [choices[0], choices.at(-1)].map((choice) => [...(choice ?? '').slice(typed.length)]);
  const differs = first.findIndex((character, index) => character !== last[index]);
  const shared = (differs === -1 ? first : first.slice(0, differs)).join('');
  const isWhole = choices.length === 1 && !choices[0]?.endsWith('/');
  return { insert: escaped(shared, quote) + (isWhole ? `${quote} ` : ''), choices };
}

function escaped(text: string, quote: string): string {
  if (quote === "'") return text.replaceAll("'", `'\\''`);
  return text.replace(quote ? /["$`\\]/g : /[ !"#$&'()*;<=>?[\\\]`{|}~]/g, '\\$&');
}

function literal(text: string): string {
  return text.replace(/[*?[\\]/g, '\\$&');
}

function lastName(path: string): string {
  return path.slice(path.lastIndexOf('/', path.length - 2) + 1);
}
