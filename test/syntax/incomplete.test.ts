import { expect, test } from 'vitest';
import { isIncomplete } from '../../src/syntax/incomplete.js';

test.each([
  'echo "a',
  "echo 'a",
  'echo `a',
  'echo $(a',
  'echo ${a',
  'echo a \\',
  'a |',
  'a &&',
  'cat <<E',
  'cat <<E\nbody',
  'if a; then',
  'if a\nthen b\nelse',
  'for i in a b',
  'while a; do b',
  'case a in\na) b;;',
  'f()',
  'f() {',
  '(a',
  'a=(1',
  '[[ a &&',
])('%j needs another line', (text) => {
  expect(isIncomplete(text)).toBe(true);
});

test.each([
  '',
  'echo a',
  'a &',
  'echo \\\\',
  "echo '\\'",
  '# note \\',
  'cat <<E\na\nE',
  'fi',
  'echo )',
  'cat <',
  'a | | b',
  '{ }',
  'if a; then fi',
  'f() echo',
])('%j is complete or beyond mending', (text) => {
  expect(isIncomplete(text)).toBe(false);
});
