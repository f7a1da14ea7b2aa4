// Tests. Only comparisons of known text have a certain result: files may change before the test runs.
import type { TestExpression, Word } from '../../syntax/parse.js';
import { Pattern } from '../../syntax/pattern.js';
import { isKnown } from '../../syntax/unknown.js';
import { type Field, noteFile, originOf, type Scope } from '../scope.js';
import { expandPattern, expandText } from '../words/expand.js';

export type Truth = boolean | undefined;

const FILE_TEST = /^-[a-hkprsuwxGLNOS]$/;
const FILE_COMPARISON = /^-(?:nt|ot|ef)$/;

export function not(truth: Truth): Truth {
  return truth === undefined ? undefined : !truth;
}

export function all(truths: Truth[]): Truth {
  return truths.includes(false) ? false : truths.includes(undefined) ? undefined : true;
}

export function any(truths: Truth[]): Truth {
  return not(all(truths.map(not)));
}

export function matchesPattern(subject: string, word: Word, scope: Scope): Truth {
  const pattern = expandPattern(word, scope);
  if (pattern === '*') return true;
  if (!isKnown(subject + pattern) || scope.walk.shell.isOn('nocasematch')) return undefined;
  return new Pattern(pattern, scope.walk.budget).matches(subject);
}

function testText(operator: string, text: string): Truth {
  if (!isKnown(text) || (operator !== '-n' && operator !== '-z')) return undefined;
  return (text === '') === (operator === '-z');
}

/** `[[ … ]]` */
export function testExpression(node: TestExpression, scope: Scope): Truth {
  const field = (word: Word): Field => ({ text: expandText(word, scope), origin: originOf(word, scope) });
  switch (node.type) {
    case 'TestGroup':
      return testExpression(node.expression, scope);
    case 'TestNot': {
      const truth = testExpression(node.operand, scope);
      return node.negations.length % 2 === 1 ? not(truth) : truth;
    }
    case 'TestLogical':
      return (node.operator === '&&' ? all : any)(node.operands.map((operand) => testExpression(operand, scope)));
    case 'TestUnary': {
      const operand = field(node.operand);
      if (FILE_TEST.test(node.operator)) noteFile('name', operand, scope);
      return testText(node.operator, operand.text);
    }
    case 'TestBinary': {
      const left = field(node.left);
      if (node.operator === '==' || node.operator === '=') return matchesPattern(left.text, node.right, scope);
      if (node.operator === '!=') return not(matchesPattern(left.text, node.right, scope));
      const right = field(node.right);
      if (FILE_COMPARISON.test(node.operator)) for (const side of [left, right]) noteFile('name', side, scope);
      return undefined;
    }
  }
}

/** `test` and `[`, without the closing bracket. */
export function testArguments(args: Field[], scope: Scope): Truth {
  const texts = args.map(({ text }) => text);
  for (const [index, field] of args.entries()) {
    const [before = '', after = ''] = [texts[index - 1], texts[index + 1]];
    if (FILE_TEST.test(before) && !/^[!=]?=$/.test(after)) noteFile('name', field, scope);
    else if (FILE_COMPARISON.test(before) || FILE_COMPARISON.test(after)) noteFile('name', field, scope);
  }
  const [first = '', second = '', third] = texts;
  if (texts.length === 2) return testText(first, second);
  if (texts.length !== 3 || !texts.every(isKnown) || !/^[!=]?=$/.test(second)) return undefined;
  return (first === third) === (second !== '!=');
}
