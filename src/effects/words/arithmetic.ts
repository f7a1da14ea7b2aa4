// Arithmetic, as far as it picks subscripts and file names. A variable that it assigns becomes unknown.
import type { ArithmeticExpression } from '../../syntax/parse.js';
import { UNKNOWN } from '../../syntax/unknown.js';
import { noteFork, originOf, type Scope } from '../scope.js';
import { capture } from '../shell/scripts.js';
import { expandQuoted } from './expand.js';

const DECIMAL = /^-?(?:0|[1-9]\d{0,14})$/;
const ASSIGNS = /^(?:[-+*/%&|^]?=|<<=|>>=|\+\+|--)$/;
const OPERATIONS: Record<string, (left: number, right: number) => number> = {
  '+': (left, right) => left + right,
  '-': (left, right) => left - right,
  '*': (left, right) => left * right,
  '/': (left, right) => Math.trunc(left / right),
  '%': (left, right) => left % right,
};

/** The value of a decimal number, or of a variable that holds one. */
export function evaluateText(text: string, { walk: { shell } }: Scope): number | undefined {
  const [, name] = /^\$?([A-Za-z_]\w*)$/.exec(text.trim()) ?? [];
  const digits = (name ? (shell.value(name) ?? '') : text).trim() || '0';
  return DECIMAL.test(digits) ? Number(digits) : undefined;
}

export function evaluate(node: ArithmeticExpression | undefined, scope: Scope): number | undefined {
  scope.walk.budget.spend(1);
  switch (node?.type) {
    case undefined:
      return 0;
    case 'ArithmeticGroup':
      return evaluate(node.expression, scope);
    case 'ArithmeticWord':
      return evaluateText(node.parts ? expandQuoted(node.parts, scope) : node.value, scope);
    case 'ArithmeticCommandExpansion':
      noteFork('a command substitution', originOf(node, scope), scope);
      capture(node.script, node, scope);
      return undefined;
    case 'ArithmeticTernary':
      for (const operand of [node.test, node.consequent, node.alternate]) evaluate(operand, scope);
      return undefined;
    case 'ArithmeticUnary': {
      if (ASSIGNS.test(node.operator)) return forget(node.operand, scope);
      const operand = evaluate(node.operand, scope);
      return node.operator === '-' && operand !== undefined ? -operand : undefined;
    }
    case 'ArithmeticBinary': {
      const left = ASSIGNS.test(node.operator) ? forget(node.left, scope) : evaluate(node.left, scope);
      const right = evaluate(node.right, scope);
      const result = left === undefined || right === undefined ? undefined : OPERATIONS[node.operator]?.(left, right);
      return Number.isSafeInteger(result) ? result : undefined;
    }
  }
}

function forget(target: ArithmeticExpression, scope: Scope): undefined {
  const [name] = (target.type === 'ArithmeticWord' && /^[A-Za-z_]\w*/.exec(target.value)) || [];
  if (name) scope.walk.shell.assign(name, UNKNOWN);
  evaluate(target, scope);
}
