import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import data from '../../rules/tokens.yaml';
import { redact } from '../../src/log/redact.js';
import { tokenFinder } from '../../src/tokens/finder.js';
import { fake, findTokens } from './support.js';

const secretsIn = (text, find = findTokens) => find(text).map(({ start, end }) => text.slice(start, end));
const builtIn = tokenFinder({ token_prefixes: [], token_names: [] });
const examples = data.formats.flatMap(({ kind, examples }) => examples.map((example) => [kind, example]));

test('rules/tokens.yaml has the shape that the finder assumes', () => {
  const words = z.array(z.string().lowercase()).min(1);
  const format = z.strictObject({
    kind: z.string(),
    hints: words,
    pattern: z.string(),
    flags: z.literal('i').optional(),
    examples: z.array(z.string()).min(1),
  });
  const lists = ['names', 'password_names', 'loose_names', 'public_names', 'filler_words', 'technical_words'].map(
    (name) => [name, words],
  );
  const schema = z.strictObject({ formats: z.array(format), ...Object.fromEntries(lists) });
  expect(schema.safeParse(data).error).toBeUndefined();
});

describe.each(examples)('%s: %s', (kind, example) => {
  test('is found, holds no shell syntax, and still counts once redacted', () => {
    for (let seed = 0; seed < 20; seed++) {
      const text = `say ${fake(example, seed)} now`;
      expect(builtIn(text).map((token) => token.kind)).toContain(kind);
      const { command } = redact({ type: 'decision', command: text }, builtIn);
      for (const secret of secretsIn(text, builtIn)) {
        expect(secret).not.toMatch(/[\s;&|<>()`'"\\$]/);
        expect(command).not.toContain(secret);
      }
      expect(builtIn(command)).not.toEqual([]);
    }
  });
});

test.each([
  ['why does sk-live4f9a8b7c6d5e4f3a2b1c0d9e fail', 'live4f9a8b7c6d5e4f3a2b1c0d9e'],
  ['sk-abcdefghijklmnopqrst', 'abcdefghijklmnopqrst'],
  ['use sk-abc123', 'abc123'],
  ['sk-1234567890', '1234567890'],
  ['https://example.com/?token=abcd1234efgh5678&page=2', 'abcd1234efgh5678'],
  ['https://example.com/?a=1&key=abcd1234efgh5678#top', 'abcd1234efgh5678#top'],
  ['next=https%3A%2F%2Fexample.com%3Ftoken%3Dabcd1234efgh', 'abcd1234efgh'],
  ['passwd=hunter2hunter2', 'hunter2hunter2'],
  ['passwd=hunter2', 'hunter2'],
  ['passwd=123456', '123456'],
  ['passwd=Password123', 'Password123'],
  ['The passwd=correcthorse.', 'correcthorse'],
  ["PGPASSWORD='Pa$$w0rd!' psql", 'Pa$$w0rd!'],
  ['passwd=admin', 'admin'],
  ['api_key=supersecret', 'supersecret'],
  ['?token=deadbeef', 'deadbeef'],
  ['token=abc123', 'abc123'],
  ['token=my-deploy-token-2024', 'my-deploy-token-2024'],
  ['export GITHUB_TOKEN=abcd1234efgh; make', 'abcd1234efgh'],
  ['{"apiKey": "abcd1234efgh"}', 'abcd1234efgh'],
  ['"{\\"password\\":\\"opensesame\\"}"', 'opensesame'],
  ['X-Api-Key: abcd1234efgh', 'abcd1234efgh'],
  ['APIKEY=abcd1234efgh', 'abcd1234efgh'],
  ['client_secret = "abcd1234efgh"', 'abcd1234efgh'],
  ['login --token abcd1234efgh', 'abcd1234efgh'],
  ['printf "a\\ntoken=abcd1234efgh"', 'abcd1234efgh'],
  ['密码 password：hunter2hunter2', 'hunter2hunter2'],
  ['echo token\\=abcd1234efgh', 'abcd1234efgh'],
  ['key=token=abcd1234efgh', 'abcd1234efgh'],
  ['token=YWJjZDEyMzRlZmdo==', 'YWJjZDEyMzRlZmdo=='],
  ['DB_PASS=opensesame ./migrate', 'opensesame'],
  ['MYSQL_PWD=hunter22 mysql', 'hunter22'],
  ['SSHPASS=opensesame sshpass -e ssh a', 'opensesame'],
  ['token=abcd1234efgh;reboot', 'abcd1234efgh'],
  ['token=abcd1234efgh$(reboot)', 'abcd1234efgh'],
])('%s holds a secret', (text, secret) => expect(secretsIn(text)).toEqual([secret]));

test.each([
  'task-list task-queue risk-model disk-usage-20240101 ask-4f9a8b7c6d5e',
  'pip install sk-learn sk-video; sk-ssh-ed25519@openssh.com sk-ecdsa-sha2-nistp256',
  'sk-your-key-here sk-xxxxxxxxxxxxxxxx sk-...',
  'sort key=lambda',
  'sorted(rows, key=operator.itemgetter(1)); max(a, key=len); key=str.lower; key=sha256sum(x)',
  'token=$TOKEN key=${API_KEY} passwd="$(pass show db)" token=`cat t` token=%TOKEN% passwd=%s',
  'key=<your key> token={token} token={{ secrets.TOKEN }} api_key=YOUR_API_KEY password=changeme passwd=********',
  'key=value key=user_id key=created_at key=PROJ-1234 key=item1 key=ArrowDown key=getUserById',
  'sort --key=2,2n; ssh --key=certs/server.key; KEY=/etc/passwd; key=photos/2024/img1.png; token=.env.local',
  'max_tokens=4096 pad_token=50256 token=tokenizer.eos_token monkey=abcd1234efgh hotkey=ctrl+shift+f12',
  'password = self.password; password=db_password; password: string; password=None; password = getpass()',
  'api_key=os.environ["A"]; token = tokens[0]; token = token1; f(token=tokenizer, secret=app_secret); secret=process.env.SECRET',
  'cache_key=3f2a9c1d7e6b public_key=abcd1234efgh5678',
  `password="$A $B" password='<your password>' {"password": "Enter your password"} password="" password='请输入您的登录密码'`,
  'how to reset password: forgotten; the token: expired; docker login --password-stdin',
  'Authorization: Bearer $TOKEN; Authorization: Bearer YOUR_TOKEN; Authorization: required; bearer authentication-scheme',
  'postgres://user:password@localhost/db https://example.com:8443/a@b git@github.com:a/b',
  'grep -r "-----BEGIN RSA PRIVATE KEY-----" .',
  'docker run -u 1000:1000 curlimages/curl; mysql -u root -p app; mkdir -p mysql; find . -name mysql -print',
  'pass=1 first_pass=true bypass=enabled; unzip -p a.zip file; docker login --password-stdin; curl -b cookies.txt a.test',
  'git checkout 3f2a9c1d7e6b4a5f8c9d0e1f2a3b4c5d6e7f8a9b; cat /etc/passwd',
])('%s holds none', (text) => expect(secretsIn(text)).toEqual([]));

test('the boundary chooses its own prefixes and names', () => {
  const find = tokenFinder({ token_prefixes: ['corp.'], token_names: ['PIN'] });
  const text = 'corp.a1b2c3d4 corpXa1b2c3d4 pin=z9y8x7w6 sk-abc123 passwd=hunter2';
  expect(secretsIn(text, find)).toEqual(['a1b2c3d4', 'z9y8x7w6']);
});

// A pattern that backtracks would take hours on these and meet the test's time limit.
test('a megabyte of near misses is scanned', () => {
  const hints = data.formats.flatMap((format) => format.hints);
  const units = [...hints, ...hints.map((hint) => `${hint}-`), 'eyJ-', 'key=', 'a://', '--token ', 'mysql ', 'curl -u'];
  const text = units.map((unit) => unit.repeat(8000 / unit.length)).join(' ');
  expect(findTokens(`${text} token=${'a1'.repeat(2 ** 18)} passwd=hunter2`).at(-1).end).toBeGreaterThan(2 ** 20);
});
