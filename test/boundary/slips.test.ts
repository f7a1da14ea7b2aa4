import { describe, expect, test } from 'vitest';
import { compileBoundary, parseRetainedBoundary } from '../../src/boundary/compile.js';
import { makeWorld, users } from '../support/world.js';

const source = (text) => ({ path: 'b.yaml', text: `extends: default\n${text}\n` });
const compile = (text) => compileBoundary(source(text)).boundary;
const rule = (line) => `rules:\n  - id: mine\n    action: deny\n    reason: r\n    ${line.replaceAll(' ⏎ ', '\n    ')}`;
const secret = (item) => `hard_constraints:\n  secrets:\n    paths:\n      - ${item}`;
const messageFor = (text) => {
  try {
    return compile(text) && 'accepted';
  } catch ({ message, fix }) {
    return `${message} | ${fix}`;
  }
};

test.each([
  [
    rule('program: terraform destroy'),
    /^b.yaml:6: rules\[0\].program: `terraform destroy` is more than one word.*subcommand/,
  ],
  [rule('program: /usr/bin/terraform destroy'), /more than one word/],
  [rule('program: curl, wget'), /one name.*\[a, b\]/],
  [rule('program: curl|wget'), /one name/],
  [rule('program: [curl wget]'), /program\[0\].*more than one word/],
  [rule('program: “curl”'), /curly quotes/],
  [rule('program: curl\u00a0'), /no-break space/],
  [rule('program: cu\u200brl'), /invisible/],
  [rule('program: aws ⏎ subcommand: s3 rm'), /:7: .*more than one word.*arguments/],
  [rule('program: git ⏎ subcommand: --force'), /is an option/],
  [rule('program: rm ⏎ arguments: ["-r -f"]'), /one argument at a time/],
  [rule('program: git ⏎ arguments: [[push --force]]'), /arguments\[0\]\[0\].*one argument at a time/],
  [rule('program: git ⏎ arguments: [–force]'), /typographic dash/],
  [rule('tool: Write, Edit'), /one name/],
  [rule('pattern: “drop table”'), /curly quotes/],
  [rule('pattern: "\\bdrop"'), /control character/],
  [secret('config\\prod.json'), /:5: .*backslash.*write \//],
  [secret('"config\\new.json"'), /backslash/],
  [secret("'.*\\.p12$'"), /not a regular expression/],
  [secret('a.json, b.json'), /one path/],
  [secret('"a.json, b.json"'), /one path/],
  [secret('a.json,b.json'), /one path/],
  [secret('a.json，b.json'), /one path/],
  [secret('a.json,'), /one path/],
  [secret('a.json\n        b.json'), /one path/],
  [secret('a.json# keys'), /comment/],
  [secret('‘a.json’'), /curly quotes/],
  [secret('a.json\u00a0# keys'), /no-break space/],
  [secret('"a.json "'), /white space/],
  [secret('"*.{p12, pfx}"'), /space after a comma/],
  [secret(`"${'{a,b}'.repeat(40)}"`), /more than 1000 alternatives/],
  [secret('"!a.json"'), /cannot be negated/],
  [secret('../keys'), /start it with \.\//],
  [secret('/home/$USER/keys'), /not expanded/],
  [secret('a').replace('- ', '-\u00a0'), /no-break space/],
  ['hard_constraints:\n  sandbox_escape:\n    programs:\n      - kubectl exec', /more than one word/],
  ['hard_constraint: {}', /unknown key; did you mean hard_constraints\?/],
  ['hard_constraints: {secret: {}}', /did you mean secrets\?/],
  ['workspacePermissions: {}', /did you mean workspace_permissions\?/],
  ['workspace_permissions: {memory: 1GB}', /did you mean max_memory\?/],
  [rule('progam: x'), /did you mean program\?/],
  ['secrets: {paths: [a]}', /it belongs under hard_constraints \|/],
  ['zzz: 1', /unknown key \|/],
  ['disabled_rules: [bash-npm-publsh]', /did you mean bash-npm-publish\?/],
])('the cause is named for %j', (text, message) => expect(messageFor(text)).toMatch(message));

test.each([
  secret('"Smith, John.pdf"'),
  secret('Ada’s notes/tax 2024.pdf'),
  secret('~/Library/Application Support/x'),
  secret('"*.{p12,pfx}"'),
  secret('"a\\u00a0b"'),
  secret('routes/$id.tsx'),
  secret('RCS/a.c,v'),
  rule('program: "{curl,wget}"'),
  rule('program: /opt/My App/run'),
  rule('program: psql ⏎ arguments: ["drop table *", "--command=a, b", "*rm -rf*"]'),
  rule('pattern: a, b “c”'),
])('%j is taken as meant', (text) => expect(messageFor(text)).toBe('accepted'));

test('a boundary that the log retained opens with such a value', () => {
  const rules = [{ id: 'old', action: 'deny', reason: 'r', program: 'curl, wget' }];
  expect(parseRetainedBoundary(JSON.stringify({ ...compile(''), rules })).rules).toEqual(rules);
  const tightening = source(rule('program: curl, wget'));
  expect(() => compileBoundary(source(''), tightening)).toThrow('one name');
  expect(compileBoundary(source(''), { ...tightening, isRetained: true }).boundary.rules.at(-1).id).toBe('mine');
});

describe.each(users)('as $name', (user) => {
  test('a name is protected in either normal form, by the verdict and by the mounts', () => {
    const [composed, decomposed] = ['cl\u00e9', 'cle\u0301'];
    const boundary = `hard_constraints: {secrets: {paths: [${composed}.txt, ./${decomposed}/${decomposed}]}}`;
    const world = makeWorld({ user, empty: true, boundary });
    const files = [`a/${decomposed}.txt`, `${composed}/${decomposed}`];
    for (const file of files) world.write(file, 'hidden\n');
    world.write('cle.txt', 'shown\n');
    for (const file of files) expect(world.bash(`cat ${file}`).stderr).toContain('bash-read-secret');
    expect(world.bash('grep -rh -e hidden -e shown .').stdout).toBe('shown\n');
  });
});
