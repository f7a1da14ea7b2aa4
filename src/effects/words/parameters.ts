// $name and ${…}.
import type { Budget } from '../../syntax/limits.js';
import type * as Syntax from '../../syntax/parse.js';
import { childrenOf } from '../../syntax/parse.js';
import { Pattern } from '../../syntax/pattern.js';
import { isKnown, UNKNOWN } from '../../syntax/unknown.js';
import type { Scope } from '../scope.js';
import { subscript } from '../shell/assignments.js';
import { allKnown, POSITIONAL } from '../shell/state.js';
import { evaluateText } from './arithmetic.js';
import { expandPattern, expandText, wordPieces } from './expand.js';
import { type Piece, textOf } from './fields.js';

/** Trying a pattern at every position of a longer text would take too long; the result is unknown. */
const LONGEST_EDITED = 1024;

interface Selection {
  /** Empty if the parameter is unset. */
  values: string[];
  /** `@` or `*`, if all the elements were asked for. */
  all?: string | undefined;
}

export function expandVariable(name: string, quoted: boolean, scope: Scope): Piece[] {
  return toPieces(orUnknownIfRefused(select(name, undefined, scope), scope), quoted, scope);
}

export function expandParameter(node: Syntax.ParameterExpansionPart, quoted: boolean, scope: Scope): Piece[] {
  const { parameter, prefix, operation } = node;
  const index = node.index && expandText(node.index, scope);
  let selection = select(parameter, index, scope);
  if (prefix === '!') selection = indirect(selection, parameter, scope);
  if (operation?.type === 'Default') return withDefault(selection, node, operation, quoted, scope);
  const { values, all } = orUnknownIfRefused(selection, scope);
  if (prefix === '#') {
    const length = all ? values.length : [...(values[0] ?? '')].length;
    return toPieces({ values: [values.every(isKnown) ? String(length) : UNKNOWN] }, quoted, scope);
  }
  if (operation?.type === 'Slice' && all) {
    const list = node.index ? values : [scope.walk.shell.value('0') ?? UNKNOWN, ...values];
    return toPieces({ values: slicer(operation, scope)(list) ?? [UNKNOWN], all }, quoted, scope);
  }
  const edit = operation && editor(operation, scope);
  return toPieces({ values: edit ? values.map(edit) : values, all }, quoted, scope);
}

function select(name: string, index: string | undefined, scope: Scope): Selection {
  const { shell } = scope.walk;
  if (name === '@' || name === '*') return { values: [...shell.elements(POSITIONAL).values()], all: name };
  if (name === '#') {
    const elements = shell.elements(POSITIONAL);
    return { values: [allKnown(elements) ? String(elements.size) : UNKNOWN] };
  }
  if (!/^(?:\w+|[$!?-])$/.test(name)) return { values: [UNKNOWN] };
  const isPositional = /^\d+$/.test(name) && Number(name) > 0;
  const elements = shell.elements(isPositional ? POSITIONAL : name);
  if (index === '@' || index === '*') return { values: [...elements.values()], all: index };
  const key = isPositional ? String(Number(name) - 1) : index === undefined ? '0' : subscript(name, index, scope);
  // An unknown subscript may select any element.
  if (!isKnown(key))
    return { values: [shell.journal.pick({ possible: [UNKNOWN, ...elements.values()], unknown: UNKNOWN })] };
  const value = elements.get(key) ?? (allKnown(elements) ? undefined : UNKNOWN);
  return { values: value === undefined ? [] : [value] };
}

function indirect({ values, all }: Selection, name: string, scope: Scope): Selection {
  if (!all) return select(values[0] ?? UNKNOWN, undefined, scope);
  return { values: values.every(isKnown) ? [...scope.walk.shell.elements(name).keys()] : [UNKNOWN], all };
}

/** With `set -u`, bash stops rather than take an unset variable for empty. */
function orUnknownIfRefused(selection: Selection, scope: Scope): Selection {
  const isRefused = selection.values.length === 0 && !selection.all && scope.walk.shell.isOn('nounset');
  return isRefused ? { values: [UNKNOWN] } : selection;
}

function toPieces({ values, all }: Selection, quoted: boolean, { walk: { shell, budget } }: Scope): Piece[] {
  for (const value of values) budget.spendOnText(value);
  const kind = quoted ? 'quoted' : 'expanded';
  if (!all) return [{ text: values[0] ?? '', kind }];
  const joint = all === '*' ? shell.separators.charAt(0) : ' ';
  if (quoted && all === '*') return [{ text: values.join(joint), kind }];
  // Unquoted, bash joins the elements with the first separator and splits again, which can keep empty ones.
  const separator = quoted ? '' : shell.separators.charAt(0).trim();
  const boundary: Piece = separator === '' ? { text: joint, kind: 'boundary' } : { text: separator, kind };
  return values.flatMap((text, index): Piece[] => (index === 0 ? [{ text, kind }] : [boundary, { text, kind }]));
}

function withDefault(
  selection: Selection,
  { parameter }: Syntax.ParameterExpansionPart,
  { operator, operand }: Syntax.ParameterDefaultOperation,
  quoted: boolean,
  scope: Scope,
): Piece[] {
  const { shell } = scope.walk;
  const text = selection.values.join(' ');
  const word = wordPieces(operand, scope, quoted).map(
    (piece): Piece => (piece.kind === 'written' ? { ...piece, kind: 'expanded' } : piece),
  );
  let isMissing = operator.startsWith(':') ? text === '' : selection.values.length === 0;
  if (text === UNKNOWN && !operator.endsWith('?')) {
    isMissing = shell.journal.pick({ possible: [true, false], unknown: false });
  }
  if (isMissing === operator.endsWith('+')) return toPieces(selection, quoted, scope);
  if (operator.endsWith('?')) return [{ text: UNKNOWN, kind: 'quoted' }]; // bash stops here
  if (operator.endsWith('=')) shell.assign(parameter, textOf(word));
  return word;
}

/** What the operation does to one value. Its words are expanded once, whatever the values. */
function editor(operation: Syntax.ParameterOperation, scope: Scope): (value: string) => string {
  const { budget } = scope.walk;
  const ifKnown = (operand: string, edit: (value: string) => string) => (value: string) =>
    isKnown(value + operand) && value.length <= LONGEST_EDITED ? edit(value) : UNKNOWN;
  switch (operation.type) {
    case 'Remove': {
      const pattern = expandPattern(operation.operand, scope);
      return ifKnown(pattern, (value) => remove(value, new Pattern(pattern, budget), operation.operator));
    }
    case 'Replace': {
      const pattern = expandPattern(operation.pattern, scope);
      const replacement = expandText(operation.replacement, scope);
      if (replacement.includes('&')) return () => UNKNOWN; // its meaning depends on the version of bash
      return ifKnown(pattern, (value) => replace(value, pattern, replacement, operation.operator, budget));
    }
    case 'Slice': {
      const slice = slicer(operation, scope);
      return ifKnown('', (value) => slice([...value])?.join('') ?? UNKNOWN);
    }
    case 'CaseModification':
      if (!operation.operand?.text) return ifKnown('', (value) => changeCase(value, operation.operator));
  }
  for (const child of childrenOf(operation)) if (child.type === 'Word') expandText(child, scope);
  return () => UNKNOWN;
}

function remove(value: string, pattern: Pattern, operator: string): string {
  const which = operator === '#' || operator === '%%' ? 0 : -1;
  if (operator.startsWith('#')) return value.slice(pattern.ends(value, 0).at(which) ?? 0);
  const starts = Array.from({ length: value.length + 1 }, (_, start) => start);
  return value.slice(0, starts.filter((start) => pattern.ends(value, start).at(-1) === value.length).at(which));
}

function replace(value: string, source: string, replacement: string, operator: string, budget: Budget): string {
  const pattern = new Pattern(source, budget);
  const isAnchored = operator === '/#' || operator === '/%';
  let [result, copied] = ['', 0];
  for (let start = 0; start <= (operator === '/#' ? 0 : value.length); start++) {
    const end = pattern.ends(value, start).at(-1);
    if (end === undefined || (operator === '/%' && end < value.length)) continue;
    if (end === start && !isAnchored && (value !== '' || source === '')) continue;
    budget.spendOnText(replacement);
    result += value.slice(copied, start) + replacement;
    copied = end;
    if (operator !== '//' || end === start) break;
    start = end - 1;
  }
  return result + value.slice(copied);
}

function slicer(operation: Syntax.ParameterSliceOperation, scope: Scope): (items: string[]) => string[] | undefined {
  const number = (word: Syntax.Word): number | undefined => evaluateText(expandText(word, scope), scope);
  const offset = number(operation.offset);
  const length = operation.length ? number(operation.length) : Number.POSITIVE_INFINITY;
  return (items) => {
    if (offset === undefined || length === undefined) return undefined;
    const start = offset < 0 ? items.length + offset : offset;
    const kept = start < 0 ? [] : items.slice(start, length < 0 ? length : start + length);
    return kept.length > 0 || items.every(isKnown) ? kept : undefined;
  };
}

function changeCase(value: string, operator: string): string {
  const changed = operator.length === 2 ? value : value.charAt(0);
  return (operator.startsWith('^') ? changed.toUpperCase() : changed.toLowerCase()) + value.slice(changed.length);
}
