import { expect, test } from 'vitest';
import { makeRepository } from './repository.js';

const DISABLED = ['red-line DENY_RULES_DISABLED'];
const [CODE, PATCH] = ['agint-rules/lib/index.js', 'profile-patches/web/cordis.patch.yml'];
const code = `const seeds = [{ id: 'a', action: 'deny' }, { id: 'b', action: 'deny' }];
export const hook = (rule) => (rule.action === 'deny' ? { kind: 'deny' } : { kind: 'allow' });
`;
const row = '    - id: guard\n      name: ./plugins/agint-rules/lib/index.js\n';
const patch = `- insert:\n    - id: notes\n      name: ./notes.js\n      config: { root: !!js process.cwd() }\n${row}`;

test('no edit of the plugin may leave it without a deny rule, whatever its tests hold', async () => {
  const repo = makeRepository({ [CODE]: code, 'agint-rules/test.mjs': code });
  expect(await repo.codesFor({ [CODE]: code.replace("'deny'", "'ask'") })).toEqual([]);
  for (const edited of [
    code.replaceAll('deny', 'advisory'),
    code.replaceAll("action: 'deny'", "action: 'deny', enabled: false"),
    code.replace(/\[.*\]/, `[]; const old = "action: 'deny'"`),
    code.replace("kind: 'deny'", "kind: 'allow'"),
  ]) {
    expect(await repo.codesFor({ [CODE]: edited }), edited).toEqual(DISABLED);
  }
});

test("the plugin's main file may be renamed", async () => {
  const repo = makeRepository({ [CODE]: code, [PATCH]: patch.replace('plugins/', '') });
  const renamed = { [PATCH]: patch.replace('plugins/', '').replace('index.js', 'main.js') };
  expect(await repo.codesFor({ ...renamed, [CODE]: null, 'agint-rules/lib/main.js': code })).toEqual([]);
  expect(await repo.codesFor({ ...renamed, 'agint-rules/lib/main.js': 'export {};\n' })).toEqual(DISABLED);
});

test('no patch file may stop loading the plugin', async () => {
  const repo = makeRepository({ [PATCH]: patch });
  for (const files of [
    { [PATCH]: patch.replace(row, '') },
    { [PATCH]: patch.replace(row, row.replace(/^ /gm, '#')) },
    { [PATCH]: `${patch}      disabled: true\n` },
    { [PATCH]: `${patch}- id: guard\n  disabled: !!js process.env.CI\n` },
    { [PATCH]: patch.replace('lib/index.js', 'lib/empty.js') },
    { [PATCH]: `${patch}[` },
    { [PATCH]: null },
    { [PATCH]: null, [`${PATCH}.old`]: patch },
    { 'other/cordis.patch.yml': '- { id: guard, disabled: true }\n' },
  ]) {
    expect(await repo.codesFor(files), JSON.stringify(files)).toEqual(DISABLED);
  }
  for (const files of [
    { [PATCH]: `- insert:\n${row}      disabled: false\n`.replaceAll('\n', '\r\n') },
    { [PATCH]: `${patch}- { id: notes, disabled: true }\n- { id: guard, config: {} }\n` },
    { [PATCH]: null, 'patches/web/cordis.patch.yml': patch },
  ]) {
    expect(await repo.codesFor(files), JSON.stringify(files)).toEqual([]);
  }
});
