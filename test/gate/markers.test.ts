import { expect, test } from 'vitest';
import { markedDeclarations } from '../../src/gate/structure/markers.js';
import { makeRepository } from './repository.js';

const FROZEN = 'l0-frozen L0_FROZEN_VIOLATION';

test.each([
  ['below', 'const a = 1;\n/** @frozen */\n\nconst b = 1;', 'a'],
  ['below, with CRLF', 'const a = 1;\r\n/** @frozen */\r\n\r\nconst b = 1;', 'a'],
  ['above', 'const a = 1;\n\n/** @frozen why */\nexport const b = 1;', 'b'],
  ['above another comment', 'const a = 1;\n\n// @frozen\n/** B.\n\n  More. */\nfunction b() {}', 'b'],
  ['inside', 'const a = {\n  /** @frozen */\n  n: 1 };\nconst b = 1;', 'a'],
  ['on the same line', 'const a = 1; // @frozen\nconst b = 1;', 'a'],
  ['after an import', "import z from 'z';\n/**@frozen*/\nconst a = 1;\nconst b = 1;", 'a'],
  ['between two', 'const a = 1;\n/** @frozen */\nconst b = 1;', 'a b'],
  ['between two, in a file that marks below', 'let a;\n/** @frozen */\nlet b;\nlet c;\n/** @frozen */\n', 'a c'],
  ['between two, in a file that marks above', '/** @frozen */\nlet a;\nlet b;\n/** @frozen */\nlet c;\n', 'a c'],
  ['only mentioned', "// See `@frozen`, not @frozenset.\nconst a = '/** @frozen */';", ''],
])('a marker %s', (_, code, names) => {
  expect([...markedDeclarations(code, '@frozen')].join(' ')).toBe(names);
});

test("the base revision's markers say what is frozen", async () => {
  const file = 'lib/agint-quality-kit/shapes.js';
  const code = 'export const Grade = [1, 2];\n/** @frozen */\n\nexport const Weight = 3;\n/** @adjustable */\n';
  const repo = makeRepository({ [file]: code, 'src/other.js': code });
  const changed = code.replace('2]', '2, 3]');
  expect(await repo.codesFor({ [file]: changed })).toEqual([FROZEN]);
  expect(await repo.codesFor({ [file]: changed.replace('@frozen', '') })).toEqual([FROZEN]);
  expect(await repo.codesFor({ [file]: null })).toEqual([FROZEN]);
  expect(await repo.codesFor({ [file]: code.replace('@frozen', '') })).toEqual([FROZEN]);
  expect((await repo.findings())[0].reason).toContain(`Grade in ${file} loses its @frozen marker`);
  const weightMarked = code.replace('= 3', '= 4').replace('@adjustable', '@frozen');
  expect(await repo.codesFor({ [file]: weightMarked, 'src/other.js': changed })).toEqual([]);

  // A marker that the base has gained since the branch left it counts too.
  repo.git('checkout', '-q', 'main');
  repo.commit({ [file]: code.replace('@adjustable', '@frozen') });
  expect(await repo.codes({ base: 'main', head: 'change' })).toEqual([FROZEN]);
});
