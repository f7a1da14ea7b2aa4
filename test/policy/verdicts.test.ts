import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { judgeIn, readCases } from './support.js';

const { verdict, rules } = await judgeIn();

test.each(readCases('verdicts'))('$want: $command $tool', ({ want, rule, ...subject }) => {
  expect(verdict(subject).decision).toBe(want);
  expect(rules(subject)).toEqual(rule ? expect.arrayContaining([rule]) : []);
});

const [, ...sections] = readFileSync('test/fixtures/verdicts/model-labelled.txt', 'utf8').split(/^## /m);

describe.each(sections.map((section) => section.trim().split('\n')))('%s', (rule, ...lines) => {
  test.each(lines.filter(Boolean))('%s', (line) => {
    const found = rules(line.startsWith('{"') ? JSON.parse(line) : line.replaceAll('⏎', '\n'));
    if (rule === 'allow') expect(found).toEqual([]);
    else expect(found).toContain(rule);
  });
});

describe('a forbidden program in every position of the syntax', () => {
  const cases = readCases('nested-commands');
  const withProgram = (program, command) =>
    command
      .replaceAll('MARK', program)
      .replace(`M"A"'R'K`, `${program[0]}"${program[1]}"'${program[2]}'${program.slice(3)}`)
      .replace('MA\\\nRK', `${program.slice(0, 2)}\\\n${program.slice(2)}`)
      .replace('\\x4dARK', `\\x${program.charCodeAt(0).toString(16)}${program.slice(1)}`);
  const decisionOn = ({ command }) => verdict(withProgram('chroot', command)).decision;

  test('is denied wherever bash would run it', () => {
    const running = cases.filter(({ runs, kind }) => runs && kind !== 'runtime');
    expect(new Set(running.map(({ kind }) => kind))).toEqual(new Set(['matrix', 'syntax']));
    expect(running.filter((item) => decisionOn(item) !== 'deny')).toEqual([]);
  });

  test('is allowed where it is inert', () => {
    expect(cases.filter(({ kind }) => kind === 'inert').map(decisionOn)).toEqual(Array(10).fill('allow'));
  });

  test('is found, rather than refused with its whole form, in all but the listed forms', async () => {
    const refused = cases.filter(
      ({ runs, command }) => runs && verdict(withProgram('true', command)).decision === 'deny',
    );
    const listed = refused.map(({ command }) => `${JSON.stringify(command)}\n`).join('');
    await expect(listed).toMatchFileSnapshot('../fixtures/verdicts/refused-forms.jsonl');
  });
});
