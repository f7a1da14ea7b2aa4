import type { ArrayValue, Assignment } from '../../syntax/parse.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import { type Field, originOf, type Scope } from '../scope.js';
import { evaluateText } from '../words/arithmetic.js';
import { expandText, expandWords } from '../words/expand.js';
import { allKnown, type Elements, listOf } from './state.js';

const LONG_ARRAY = 16;
const LONG_TEXT = 256;

/** An argument of a simple command. `declare` and its kin may be given whole arrays. */
export interface Argument extends Field {
  assigned?: Elements;
}

export function expandDeclaration(node: Assignment, scope: Scope): Argument {
  const assigned = assignedValue(node, scope);
  return { text: `${node.name}=${assigned.get('0') ?? ''}`, origin: originOf(node, scope), assigned };
}

/** The key that a subscript's text selects. */
export function subscript(name: string, text: string, scope: Scope): string {
  const { shell } = scope.walk;
  if (shell.isAssociative(name)) return text;
  const index = evaluateText(text, scope);
  if (index === undefined) return UNKNOWN;
  return String(index < 0 ? index + shell.elements(name).size : index);
}

/** The elements that the variable has after this assignment. */
export function assignedValue(node: Assignment, scope: Scope): Elements {
  const { name, value, index, append } = node;
  const { shell, budget } = scope.walk;
  if (budget.isLow && addsToLongValue(node, scope)) shell.assign(name, UNKNOWN);
  const text = value.type === 'Word' ? expandText(value, scope) : '';
  if (value.type === 'Word' && !index && !append) return listOf([text]);

  const elements = new Map(append || index ? shell.elements(name) : []);
  budget.spend(elements.size / 4);
  if (value.type === 'ArrayValue') return addElements(elements, value, scope);
  const key = index ? subscript(name, expandText(index, scope), scope) : '0';
  if (!isKnown(key)) return listOf([UNKNOWN, ...elements.values(), text]);
  const before = append ? (elements.get(key) ?? (allKnown(elements) ? '' : UNKNOWN)) : '';
  budget.spendOnText(before);
  return elements.set(key, before + text);
}

/** `x+=a`, `x[n]=a` or `x="$x a"`, which would take quadratic time if the value were kept for ever. */
function addsToLongValue({ name, text, index, append }: Assignment, { walk: { shell } }: Scope): boolean {
  const uses = text.split(/\$\{?/).filter((rest, at) => at > 0 && rest.startsWith(name)).length;
  if (!(append || index ? uses === 0 : uses === 1) || !shell.isAssigned(name)) return false;
  const elements = shell.elements(name);
  return elements.size > LONG_ARRAY || (elements.get('0') ?? '').length > LONG_TEXT;
}

function addElements(elements: Map<string, string>, array: ArrayValue, scope: Scope): Elements {
  let next = elements.size;
  for (const word of array.elements) {
    if (/^\[.*\]=/s.test(word.text)) {
      const text = expandText(word, scope);
      const close = text.indexOf(']=');
      const key = text.slice(1, close);
      elements.set(key, text.slice(close + 2));
      if (/^\d+$/.test(key)) next = Number(key) + 1;
    } else for (const { text } of expandWords([word], scope)) elements.set(String(next++), text);
  }
  return elements;
}
