import { expect, test } from 'vitest';
import { explainVerdict } from '../../src/shell/explain.js';
import { judgeIn } from '../policy/support.js';

const { verdict, world } = await judgeIn();
const explain = (command, colour = false) =>
  explainVerdict(command, verdict(command), colour).replaceAll(world.workspace, '/w');
const excerpt = (command) => explain(command).split('\n').slice(3, 5);

test('an allowed command is one word', () => {
  expect(explain('ls')).toBe('allow\n');
});

test('a denial shows the words, how they resolved, the rule and the way forward', () => {
  expect(explain('f=notes.txt; cat "$f" | head').split('\n')).toEqual([
    'deny',
    '',
    'deny bash-read-secret (SECRET_READ): This file is a secret and may not be read.',
    '  f=notes.txt; cat "$f" | head',
    '                   ^^^^ reads /w/.env',
    expect.stringMatching(/^ {2}Instead: Use a template/),
    '',
  ]);
});

test('the underline finds its words within bash -c', () => {
  expect(excerpt("bash -c 'cat .env'")).toEqual(["  bash -c 'cat .env'", '               ^^^^ reads /w/.env']);
});

test('the underline allows for wide characters and escapes', () => {
  expect(excerpt('cat 说明\t.env')).toEqual(['  cat 说明\\t.env', '            ^^^^ reads /w/.env']);
});

test('of several lines, the offending one is shown with its number', () => {
  expect(excerpt('ls\nls\ncat .env\nls')).toEqual(['  3 | cat .env', '          ^^^^ reads /w/.env']);
});

test('a huge command gives a short explanation', () => {
  const padding = 'a '.repeat(100_000);
  expect(explain(`echo ${padding}; chroot ${padding}; echo ${padding}`).length).toBeLessThan(1000);
});

test('control characters stay text, and colour is added only on request', () => {
  const command = 'cat "/etc/\x1b[2J\r\u202e"';
  for (const character of '\x1b\r\u202e') expect(explain(command)).not.toContain(character);
  expect(explain(command, true)).toContain('\x1b[31m');
});
