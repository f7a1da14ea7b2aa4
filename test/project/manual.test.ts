import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { agintGuard, makeWorld } from '../support/world.js';

const text = (path) => readFileSync(path, 'utf8');
const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync('docs').map((name) => `docs/${name}`)];
const blocks = (page, language) =>
  [...text(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, 'gms'))].map(([, body]) => body);

function worldWithPrograms(options) {
  const world = makeWorld(options);
  world.env.PATH = `${dirname(agintGuard)}:${world.env.PATH}`;
  return world;
}

test.each([
  ['README.md', {}],
  ['docs/tutorial.md', { empty: true }],
  ['docs/secrets.md', {}],
  ['docs/undo.md', {}],
])('the shell sessions in %s go as shown', (page, options) => {
  const steps = blocks(page, 'console')
    .flatMap((block) => block.split(/^\$ /m).slice(1))
    .map((step) => step.trimEnd().split('\n'));
  const script = steps.map(([command]) => `{ ${command}\n} 2>&1; printf '\\0'`).join('\n');
  const printed = worldWithPrograms(options).host('bash', ['-c', script]).stdout.split('\0');
  expect(steps.length).toBeGreaterThan(2);
  for (const [index, [command, ...shown]] of steps.entries()) {
    // An ellipsis stands for what differs from run to run.
    const pieces = shown
      .join('\n')
      .split('…')
      .map((piece) => piece.replace(/[^\w\s]/g, '\\$&'));
    expect.soft(printed[index].trimEnd(), command).toMatch(new RegExp(`^${pieces.join('.*')}$`, 's'));
  }
});

test("the README's library example prints what its comments say", () => {
  const world = makeWorld();
  const [example] = blocks('README.md', 'js');
  const library = JSON.stringify(join(dirname(agintGuard), '../dist/bundle/index.cjs'));
  const { stdout } = world.host('node', [world.write('example.mjs', example.replace("'agint-bash'", library))]);
  expect(stdout.trim().split('\n')).toEqual([...example.matchAll(/\/\/ (.*)/g)].map(([, printed]) => printed));
});

test.each(
  pages.flatMap((page) =>
    blocks(page, 'yaml')
      .filter((yaml) => yaml.startsWith('extends:'))
      .map((yaml) => [page, yaml]),
  ),
)('a boundary in %s is valid, and its examples hold', (_page, yaml) => {
  const world = makeWorld({ empty: true });
  const env = { AGINT_BOUNDARY: world.write(join(world.root, 'example.yaml'), yaml) };
  expect(world.guard(['rules', '--test'], { env })).toMatchObject({ status: 0, stderr: '' });
});

test.each(pages)('the links in %s lead somewhere', (page) => {
  const targets = [...text(page).matchAll(/\]\(([^):#]+)(?:#[^)]*)?\)/g)].map(([, target]) =>
    join(dirname(page), target),
  );
  expect(targets.filter((target) => !existsSync(target))).toEqual([]);
});

test('the manual names every variable that the code reads', () => {
  const sources = readdirSync('src', { recursive: true }).filter((name) => name.endsWith('.ts'));
  const read = sources.flatMap((name) => text(`src/${name}`).match(/(?<=\b(?:env|hostEnv)\.)[A-Z][A-Z_]+/g) ?? []);
  const words = new Set([...pages, 'man/agint-bash.1'].flatMap((page) => text(page).match(/\w+/g)));
  expect(read).toContain('AGINT_READ_ONLY');
  expect([...new Set(read)].filter((name) => !words.has(name))).toEqual([]);
});

test.each(readdirSync('man'))('%s is clean under mandoc', (page) => {
  expect(spawnSync('mandoc', ['-Tlint', `man/${page}`], { encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '' });
});

test('the man pages name every command and every key of the boundary', () => {
  const commands = makeWorld({ empty: true }).guard(['complete', '']).stdout.trim().split('\n');
  const keys = [];
  JSON.parse(text('install/security-boundary.schema.json'), (key, value) => {
    if (key === 'properties') keys.push(...Object.keys(value));
    return value;
  });
  const missing = (words, page) => words.filter((word) => !text(page).split(/\s/).includes(word));
  expect([commands.length > 10, keys.length > 50]).toEqual([true, true]);
  expect(missing(commands, 'man/agint-guard.1')).toEqual(['help']);
  expect(missing(keys, 'man/security-boundary.yaml.5')).toEqual([]);
});

test.each([
  ['che', 'check'],
  ['log ver', 'verify'],
  ['setup cl', 'claude-code'],
  ['log show --verdict d', 'deny'],
  ['gate --bas', '--base'],
])('bash and zsh complete "agint-guard %s"', (typed, completed) => {
  const world = worldWithPrograms({ empty: true });
  const words = `(agint-guard ${typed})`;
  const count = typed.split(' ').length;
  const inBash = `source <(agint-guard completion bash); COMP_WORDS=${words} COMP_CWORD=${count}; _agint_guard; echo $COMPREPLY`;
  const inZsh = `autoload compinit; compinit -uD; source <(agint-guard completion zsh); compadd() { print -r -- \${(P)2} }
    words=${words} CURRENT=${count + 1}; $_comps[agint-guard]`;
  expect(world.host('bash', ['-c', inBash]).stdout).toBe(`${completed}\n`);
  expect(world.host('zsh', ['-fc', inZsh]).stdout).toBe(`${completed}\n`);
});
