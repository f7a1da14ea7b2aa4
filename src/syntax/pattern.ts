// Bash's patterns. Matching follows every position at once, since a backtracking matcher takes exponential time.
import { BRACKET, characterSet } from '../base/wildcard.js';
import { type Budget, LIMITS, LimitExceeded, TOO_DEEP } from './limits.js';

type Token =
  | { type: 'text'; text: string }
  | { type: 'star' }
  | { type: 'character'; set: RegExp }
  | { type: 'group'; operator: string; choices: Token[][] };

const ANY_CHARACTER = /./s;
const BRACKET_HERE = new RegExp(BRACKET, 'sy');

/** The pattern that matches just this text. */
export function escapePattern(text: string): string {
  return text.replace(/[\\*?[\]()|!^-]/g, '\\$&');
}

export class Pattern {
  readonly #tokens: Token[];
  readonly #budget: Budget;
  readonly #ignoreCase: boolean;

  constructor(source: string, budget: Budget, ignoreCase = false) {
    budget.spendOnText(source);
    this.#tokens = tokenize(ignoreCase ? source.toLowerCase() : source);
    this.#budget = budget;
    this.#ignoreCase = ignoreCase;
  }

  /** The one text that matches, if the pattern has no wildcard. */
  get literal(): string | undefined {
    const [first = { type: 'text', text: '' }] = this.#tokens;
    return this.#tokens.length <= 1 && first.type === 'text' ? first.text : undefined;
  }

  matches(text: string): boolean {
    const subject = this.#ignoreCase ? text.toLowerCase() : text;
    return this.ends(subject, 0).at(-1) === subject.length;
  }

  /** In rising order, where a match that begins at `start` can end. */
  ends(text: string, start: number): number[] {
    return this.#advance(this.#tokens, text, [start]);
  }

  #advance(tokens: Token[], text: string, starts: number[]): number[] {
    let positions = starts;
    for (const token of tokens) {
      if (positions.length === 0) break;
      positions = this.#step(token, text, positions);
      this.#budget.spend((1 + positions.length) / 64);
    }
    return positions;
  }

  #step(token: Token, text: string, starts: number[]): number[] {
    switch (token.type) {
      case 'text':
        return starts.filter((at) => text.startsWith(token.text, at)).map((at) => at + token.text.length);
      case 'character':
        return starts.filter((at) => token.set.test(text.charAt(at))).map((at) => at + 1);
      case 'star':
        return range(starts[0] as number, text.length);
      case 'group':
        return [...this.#stepGroup(token.operator, token.choices, text, starts)].sort((a, b) => a - b);
    }
  }

  #stepGroup(operator: string, choices: Token[][], text: string, starts: number[]): Set<number> {
    const once = (from: number[]): number[] => choices.flatMap((choice) => this.#advance(choice, text, from));
    if (operator === '!') {
      this.#budget.spend((starts.length * text.length) / 64);
      return new Set(
        starts.flatMap((start) => {
          const excluded = new Set(once([start]));
          return range(start, text.length).filter((end) => !excluded.has(end));
        }),
      );
    }
    const reached = new Set(operator === '?' || operator === '*' ? [...starts, ...once(starts)] : once(starts));
    if (operator === '*' || operator === '+') for (const at of reached) for (const end of once([at])) reached.add(end);
    return reached;
  }
}

function range(first: number, last: number): number[] {
  const numbers: number[] = [];
  for (let at = first; at <= last; at++) numbers.push(at);
  return numbers;
}

function tokenize(source: string): Token[] {
  const top: Token[] = [];
  const open: Token[][][] = [];
  const [lastClose, lastBracket] = [source.lastIndexOf(')'), source.lastIndexOf(']')];
  for (let at = 0; at < source.length; at++) {
    const character = source.charAt(at);
    const group = open.at(-1);
    const tokens = group?.at(-1) ?? top;
    BRACKET_HERE.lastIndex = at;
    const bracket = character === '[' && at < lastBracket ? BRACKET_HERE.exec(source) : null;
    if (source[at + 1] === '(' && at < lastClose && '?*+@!'.includes(character)) {
      const choices: Token[][] = [[]];
      tokens.push({ type: 'group', operator: character, choices });
      if (open.push(choices) > LIMITS.nesting) throw new LimitExceeded(TOO_DEEP);
      at++;
    } else if (group && character === '|') group.push([]);
    else if (group && character === ')') open.pop();
    else if (character === '*') tokens.push({ type: 'star' });
    else if (character === '?') tokens.push({ type: 'character', set: ANY_CHARACTER });
    else if (bracket?.[2]) {
      tokens.push({ type: 'character', set: new RegExp(characterSet(bracket[2], bracket[1] !== ''), 'u') });
      at += bracket[0].length - 1;
    } else {
      const text = character === '\\' && at + 1 < source.length ? source.charAt(++at) : character;
      const last = tokens.at(-1);
      if (last?.type === 'text') last.text += text;
      else tokens.push({ type: 'text', text });
    }
  }
  return top;
}
