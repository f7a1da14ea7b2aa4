import { lintSource } from '@secretlint/core';
import { creator as recommended } from '@secretlint/secretlint-rule-preset-recommend';
import { expect, test } from 'vitest';
import data from '../../rules/tokens.yaml';
import { redact } from '../../src/log/redact.js';
import { fake, findTokens } from './support.js';

const redacted = (fields) => redact({ type: 'decision', ...fields }, findTokens);
const pat = fake('ghp_{36}');

test('an entry with no token is left as it is', () => {
  const entry = { type: 'decision', command: 'sort --key=2 task-list', facts: { 'kind /etc/passwd': 'file' } };
  expect(redact(entry, findTokens)).toBe(entry);
});

test('one token has one placeholder in every string and key, even where its name is gone', () => {
  expect(
    redacted({
      command: `token=abcd1234efgh; cat $token.txt ${pat}`,
      facts: { 'realPath /w/abcd1234efgh.txt': '/w/abcd1234efgh.txt', 'entries /w': [`x${pat}`] },
      rules: [{ evidence: [{ words: pat, start: 3 }] }],
    }),
  ).toEqual({
    type: 'decision',
    command: 'token=REDACTED_VALUE_1; cat $token.txt REDACTED_TOKEN_2',
    facts: { 'realPath /w/REDACTED_VALUE_1.txt': '/w/REDACTED_VALUE_1.txt', 'entries /w': ['xREDACTED_TOKEN_2'] },
    rules: [{ evidence: [{ words: 'REDACTED_TOKEN_2', start: 3 }] }],
    redacted: 2,
  });
});

test.each([
  [{ input: { login: { password: 'opensesame' } } }, 'opensesame'],
  [{ input: { headers: { Authorization: 'Bearer abcdefghij' } } }, 'abcdefghij'],
  [{ argv: ['login', '--password', 'opensesame'] }, 'opensesame'],
  [{ argv: ['curl', '-s', '-u', 'me:opensesame'] }, 'opensesame'],
  [{ arguments: ['bash', 'sk-abcd1234efgh'] }, 'abcd1234efgh'],
  [{ facts: { 'variable NPM_TOKEN': 'abcd1234efgh' } }, 'abcd1234efgh'],
  [{ command: `curl -d '{"password": "two words 4 you"}' x.test` }, 'words'],
  [{ command: "PGPASSWORD='aB3$xyz;q(9)' psql" }, 'xyz'],
])('%j loses its secret', (fields, secret) => {
  expect(JSON.stringify(redacted(fields))).not.toContain(secret);
});

test.each([
  'echo passwd=terraform; terraform destroy',
  'echo "passwd="hunter22;terraform destroy;""',
  "echo 'passwd='hunter22;terraform destroy;''",
  'echo "passwd=\'hunter22";terraform destroy;"\'"',
  'echo passwd="hunter22$(terraform destroy)"',
  `echo "${fake('-----BEGIN {3:upper} PRIVATE KEY-----\n{64}')}"\nterraform destroy\n# -----END`,
])('%j cannot hide what it runs', (command) => {
  expect(redacted({ command })).toMatchObject({ command: expect.stringContaining('terraform destroy'), redacted: 1 });
});

test("a command cannot blank the record's own identifiers", () => {
  const fields = { boundary: 'ab12cd34ef56', rules: [{ id: 'edit-l0-frozen' }] };
  expect(redacted({ command: 'echo token=ab12cd34ef56 token=edit-l0-frozen', ...fields })).toMatchObject(fields);
});

test('secretlint, as a second opinion, finds nothing that redaction leaves', async () => {
  const rules = [{ id: '@secretlint/secretlint-rule-preset-recommend', rule: recommended }];
  const findings = async (content) => {
    const source = { content, filePath: '/command.txt', contentType: 'text' };
    const { messages } = await lintSource({ source, options: { config: { rules } } });
    return messages.filter(({ data }) => !JSON.stringify(data).includes('REDACTED')).map(({ ruleId }) => ruleId);
  };
  const examples = data.formats.flatMap((format) => format.examples).concat('AWS_SECRET_ACCESS_KEY={40}');
  const command = examples.map((example) => fake(example)).join('\n');
  expect(new Set(await findings(command)).size).toBeGreaterThanOrEqual(10);
  expect(await findings(redacted({ command }).command)).toEqual([]);
});
