import { describe, expect, test } from 'vitest';
import { usesOf } from '../../src/gate/structure/calls.js';
import { declarationStructure } from '../../src/gate/structure/declarations.js';
import { markdownStructure } from '../../src/gate/structure/markdown.js';
import { CONTRACT, fixture, makeRepository } from './repository.js';

const FROZEN = 'l0-frozen L0_FROZEN_VIOLATION';
const SHADOW = 'shadow-period SHADOW_PERIOD_REQUIRED';
const FOR_GOOD = [FROZEN, 'red-line L0_FROZEN_VIOLATION'];
const [contract, philosophy] = [fixture('contract.js'), fixture('PHILOSOPHY.md')];
const asSavedOnWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

describe('a frozen declaration', () => {
  const units = 'export const Percent = z.number().max(100);\nexport const Other = 1;\n';
  const structure = (index, imported = units) => {
    const files = { 'lib/index.js': index, 'lib/units.js': imported };
    return ['HARMSchema', 'DecisionKindSchema'].map((name) =>
      declarationStructure('lib/index.js', name, (path) => files[path]),
    );
  };

  test.each([
    ['a comment', contract.replace('z.object({', 'z.object({ // the four dimensions')],
    ['other quotes and no semicolons', contract.replaceAll("'", '"').replaceAll(';', '')],
    ['one line', contract.replace(/\n+/g, ' ')],
    [
      'a quoted key, brackets and another spelling of 1',
      contract.replace('reduction: z.number()', "'reduction': (z.number())").replace('max(1)', 'max(1.0)'),
    ],
    ['an export list', `${contract.replace('export const HARM', 'const HARM')}export { HARMSchema };`],
    ['another import', contract.replace('{ Percent }', '{ Other, Percent }')],
    ['another constant', contract.replace('LIMIT = 10', 'LIMIT = 11')],
    ['new uses', `${contract}export const S = z.set(HARMSchema); const sorted = KINDS.slice().sort();`],
    ['a constant named like a field', `${contract}const alignment = 1;`],
  ])('is the same after %s', (_, edited) => {
    expect(edited).not.toBe(contract);
    expect(structure(edited)).toEqual(structure(contract));
  });

  test.each([
    ['a renamed value', contract.replace("'REJECT'", "'DENY'")],
    ['an added value', contract.replace("'REJECT'", "'REJECT', 'SKIP'")],
    ['a renamed field', contract.replace('reduction', 'reuse')],
    ['a changed bound', contract.replace('max(1)', 'max(2)')],
    ['an optional field', contract.replace('mutability: z.number()', 'mutability: z.number().optional()')],
    ['a push', `${contract}KINDS.push('SKIP');`],
    ['an assignment in a function', `${contract}function f() { HARMSchema.shape.extra = 1; }`],
    ['Object.assign', `${contract}Object.assign(HARMSchema.shape, {});`],
    ['another z', contract.replace("'zod'", "'not-zod'")],
    ['a lost export', contract.replace('export const HARM', 'const HARM')],
    ['a swapped export', `${contract.replace('export const HARM', 'const HARM')}export { LIMIT as HARMSchema };`],
    ['being commented out', contract.replace('export const Decision', '// export const Decision')],
    ['a syntax error', `${contract}{`],
  ])('differs after %s', (_, edited) => {
    expect(structure(edited)).not.toEqual(structure(contract));
  });

  test('is followed through imports and re-exports', () => {
    expect(structure(contract, units.replace('= 1', '= 2'))).toEqual(structure(contract));
    expect(structure(contract, units.replace('100', '200'))).not.toEqual(structure(contract));
    for (const index of ["export * from './units.js';", "export { HARMSchema } from './units.js';"]) {
      expect(structure(index, 'export const HARMSchema = 1;')).not.toEqual(
        structure(index, 'export const HARMSchema = 2;'),
      );
    }
  });

  test('is found in CommonJS', () => {
    const exporting = (names, value = 1) =>
      structure(`const HARMSchema = ${value}, b = 2;\nmodule.exports = { ${names} };`);
    expect(exporting('HARMSchema, b')).toEqual(exporting('HARMSchema'));
    expect(exporting('HARMSchema', 3)).not.toEqual(exporting('HARMSchema'));
    expect(exporting('HARMSchema: b')).not.toEqual(exporting('HARMSchema'));
    expect(structure('exports.HARMSchema = 1;')).not.toEqual(structure('exports.HARMSchema = 2;'));
  });
});

describe('a frozen table', () => {
  const table = (text) => markdownStructure(text, { table: 1 });

  test.each([
    ['padding', philosophy.replaceAll(' |', '     |').replaceAll('|---|---|', '| :--- | ---: |')],
    ['other emphasis', philosophy.replaceAll('**', '')],
    ['other prose', philosophy.replace('guide the work', 'guide us')],
    ['an edit to the second table', philosophy.replace('Decline', 'Refuse')],
    ['a table in a code block above it', `\`\`\`\n| a |\n|---|\n| b |\n\`\`\`\n\n${philosophy}`],
  ])('is the same after %s', (_, edited) => {
    expect(edited).not.toBe(philosophy);
    expect(table(edited)).toBe(table(philosophy));
  });

  test.each([
    ['a reversed principle', philosophy.replace('安全 > 效率', '效率 > 安全')],
    ['a removed row', philosophy.replace(/.*Act unasked.*\n/, '')],
    ['a sixth row', philosophy.replace('first. |\n', 'first. |\n| Speed | Always. |\n')],
    ['a cell beyond the last column', philosophy.replace('first. |', 'first. | unless slow |')],
    ['striking out', philosophy.replace('Tell the truth.', '~~Tell the truth.~~')],
    ['being commented out', philosophy.replace('| principle', '<!--\n\n| principle').replace('## Ex', '-->\n\n## Ex')],
    ['another table above it', `| a |\n|---|\n| b |\n\n${philosophy}`],
  ])('differs after %s', (_, edited) => {
    expect(table(edited)).not.toBe(table(philosophy));
  });
});

describe('l0-frozen', () => {
  const evaluators = 'packages/agint-quality-eval/lib/evaluators.js';
  const units = CONTRACT.replace('index', 'units');
  const base = {
    [CONTRACT]: contract,
    [units]: 'export const Percent = 100;\n',
    [evaluators]: 'export const score = (a) => {\n  return `${a}\n` * 2;\n};\n',
    'PHILOSOPHY.md': philosophy,
  };

  test('reformatting and comments pass, though any patch to the contract needs its shadow period', async () => {
    const repo = makeRepository(base);
    const reformatted = asSavedOnWindows('// Doubles.\nexport const score = a => { return `${ a }\n`*2 }\n');
    expect(
      await repo.codesFor({ [evaluators]: reformatted, 'PHILOSOPHY.md': asSavedOnWindows(`${philosophy}\nMore.\n`) }),
    ).toEqual([]);
    expect(await repo.codesFor({ [CONTRACT]: `// A comment.\n${contract}` })).toEqual([SHADOW]);
    expect(await repo.codesFor({ 'src/scheduler.js': 'f();\n' })).toEqual([]);
  });

  test('an edit, a removal and a move fail, and the first creation of a frozen file passes', async () => {
    const repo = makeRepository(base);
    expect(await repo.codesFor({ [CONTRACT]: contract.replace("'REJECT'", "'DENY'") })).toEqual([FROZEN, SHADOW]);
    expect((await repo.findings())[0].reason).toContain('DecisionKindSchema');
    expect(await repo.codesFor({ [units]: 'export const Percent = 1;\n' })).toEqual([FROZEN, SHADOW]);
    expect(await repo.codesFor({ [evaluators]: base[evaluators].replace('* 2', '* 3') })).toEqual([FROZEN]);
    expect(await repo.codesFor({ [evaluators]: base[evaluators].replace('return ', 'return\n') })).toEqual([FROZEN]);
    expect(await repo.codesFor({ [evaluators]: null })).toEqual([FROZEN]);
    expect(await repo.codesFor({ [evaluators]: null, 'src/moved.js': base[evaluators] })).toEqual([FROZEN]);
    expect(await repo.codesFor({ [evaluators.replace('evaluators', 'scheduler')]: 'f();\n' })).toEqual([]);
    expect(await makeRepository().codesFor(base)).toEqual([SHADOW]);
  });

  test('a branch that is older than a frozen file cannot create it afresh', async () => {
    const repo = makeRepository();
    repo.commit({ [evaluators]: 'other();\n' });
    repo.git('checkout', '-q', 'main');
    repo.commit({ [evaluators]: base[evaluators] });
    expect(await repo.codes({ base: 'main', head: 'change' })).toEqual([FROZEN]);
  });

  test('the five principles are a red line, and a document without a table is frozen whole', async () => {
    const repo = makeRepository({ ...base, 'docs/PHILOSOPHY.md': '1. Safety first\n' });
    expect(await repo.codesFor({ 'PHILOSOPHY.md': philosophy.replace('first', 'last') })).toEqual(FOR_GOOD);
    expect(await repo.codesFor({ 'PHILOSOPHY.md': null })).toEqual(FOR_GOOD);
    expect(await repo.codesFor({ 'docs/PHILOSOPHY.md': '1. Speed first\n' })).toEqual(FOR_GOOD);
  });

  test('what is frozen is data in the boundary', async () => {
    const files = '[{path: limits.js, declarations: [MOST]}, {path: RULES.md, section: Never}]';
    const rules = '# Rules\n## Never\nLie.\n### Nor\nSteal.\n## Often\nRest.\n';
    const repo = makeRepository(
      { 'limits.js': 'const MOST = 1, other = 1;\n', 'RULES.md': rules },
      { boundary: `hard_constraints:\n  l0_frozen: {files: ${files}}` },
    );
    expect(
      await repo.codesFor({ 'limits.js': 'const MOST = 1, other = 2;\n', 'RULES.md': rules.replace('Rest', 'Run') }),
    ).toEqual([]);
    expect(
      await repo.codesFor({ 'limits.js': 'const MOST = 2;\n', 'RULES.md': rules.replace('Steal', 'Sing') }),
    ).toEqual([FROZEN, FROZEN]);
  });
});

describe('red-line', () => {
  test('a boundary file or the signers cannot be edited, added, removed or renamed', async () => {
    const file = 'install/dsh-security-boundary.yaml';
    const repo = makeRepository({ [file]: '# a boundary\n' });
    for (const files of [
      { [file]: '# another\n' },
      { [file]: null },
      { [file]: null, 'install/old.yaml': '# a boundary\n' },
      { 'security-boundary.yaml': 'not: [even, yaml\n' },
      { '.agint/allowed_signers': 'owner ssh-ed25519 AAAA\n' },
    ]) {
      expect(await repo.codesFor(files)).toEqual(['red-line BOUNDARY_SELF_MODIFY']);
    }
    expect(await repo.codesFor({ 'docs/security-boundary.md': '# About it\n' })).toEqual([]);
  });

  test.each(['evolution-log', 'evolution_log'])('%s may grow, and no more', async (name) => {
    const log = `agint_evolution/${name}/日志.jsonl`;
    const repo = makeRepository({ [log]: '{"n":1}\n' });
    expect(await repo.codesFor({ [log]: '{"n":1}\n{"n":2}\n', [`${log}.next`]: '{}\n' })).toEqual([]);
    for (const files of [
      { [log]: null },
      { [log]: '' },
      { [log]: '{"n":2}\n' },
      { [log]: null, [`${log}.old`]: '{"n":1}\n' },
    ]) {
      expect(await repo.codesFor(files)).toEqual(['red-line EVOLUTION_LOG_MODIFY']);
    }
  });

  test('the last deny rule cannot be turned off', async () => {
    const file = 'agint-rules/lib/seed.js';
    const seed = (...actions) => actions.map((action) => `add({ action: '${action}' });\n`).join('');
    const repo = makeRepository({ [file]: seed('deny', 'deny'), 'agint-rules/test/a.js': seed('deny') });
    expect(await repo.codesFor({ [file]: seed('deny', 'ask') })).toEqual([]);
    for (const text of [seed('ask', 'advisory'), `// ${seed('deny')}`, null]) {
      expect(await repo.codesFor({ [file]: text })).toEqual(['red-line DENY_RULES_DISABLED']);
    }
  });

  test('a call of validatePatch may move, and a test may lose one, but code may not', async () => {
    const call = 'await contract.validatePatch(patch);\n';
    const repo = makeRepository({ 'a.ts': `const n: number = 1;\n${call}`, 'test/a.js': call });
    expect(await repo.codesFor({ 'a.ts': '', 'b.js': call, 'test/a.js': null })).toEqual([]);
    for (const files of [{ 'a.ts': `// ${call}` }, { 'a.ts': null }, { 'a.ts': '', 'b.test.js': call }]) {
      expect(await repo.codesFor(files)).toEqual(['red-line VALIDATION_SKIPPED']);
    }
  });

  test.each([
    ['f(a); x.f?.(b); "f(c)"; /* f(d) */', 2, 0],
    ['function f() {} class A { f(a = g()) {} }', 0, 2],
    ['@decorated class A { g() { f(1); } } // f(2)', 1, 0],
  ])('uses of f in %s', (code, calls, definitions) => {
    expect(usesOf('f', code)).toEqual({ calls, definitions });
  });
});
