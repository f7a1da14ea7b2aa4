// Installs the package as users do. This needs the npm registry, or a cache that `npm ci` has filled.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { SEPARATE_PACKAGES } from '../../install/bundler.mjs';
import { makeWorld, scratchDir } from '../support/world.js';

const MINUTES = 60_000;
const source = scratchDir();
let tarball = '';

// npm tells its scripts about the checkout, which would steer these installs back to it.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?:package|lifecycle|config_.*prefix)/.test(name)),
);
env.ZIG = '/nonexistent'; // building for every platform takes minutes
const sh = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

function install(directory, ...args) {
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, 'package.json'), '{}');
  sh(directory, 'npm', 'install', '--prefer-offline', '--no-audit', ...args);
}

function expectItGuards(world, program) {
  expect(world.host(program, ['-c', 'echo allowed'])).toMatchObject({ status: 0, stdout: 'allowed\n' });
  expect(world.host(program, ['-c', 'cat .env'])).toMatchObject({
    status: 126,
    stderr: expect.stringContaining('SECRET_READ'),
  });
}

// A copy, because packing rebuilds dist/ under the other tests' feet.
beforeAll(() => {
  for (const file of sh('.', 'git', 'ls-files', '-co', '--exclude-standard').trim().split('\n')) {
    if (existsSync(file)) cpSync(file, join(source, file));
  }
  sh(source, 'git', 'init', '-q');
  sh(source, 'git', 'add', '-A');
  sh(source, 'git', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'Copy');
  symlinkSync(resolve('node_modules'), join(source, 'node_modules'));
  tarball = join(source, sh(source, 'npm', 'pack', '--silent').trim().split('\n').at(-1));
}, 5 * MINUTES);

describe('installed', { timeout: 15 * MINUTES }, () => {
  test('globally from a tarball, small, with no script run, and with its manual', () => {
    const prefix = scratchDir();
    install(prefix, '--global', '--prefix', prefix, '--ignore-scripts', tarball);
    const installed = join(prefix, 'lib/node_modules/agint-bash');
    const world = makeWorld();
    expectItGuards(world, join(prefix, 'bin/agint-bash'));
    expect(world.host(join(prefix, 'bin/agint-guard'), ['log', 'verify']).status).toBe(0);
    expect(existsSync(join(prefix, 'share/man/man5/security-boundary.yaml.5'))).toBe(true);
    expect(existsSync(join(installed, 'node_modules'))).toBe(false);
    const cacheOf = (name) => `${name}-${process.version}-${process.arch}`;
    // Which packages are loaded depends on the tools' settings that this machine has.
    const ofPackages = Object.keys(SEPARATE_PACKAGES).map(cacheOf);
    const caches = readdirSync(join(installed, 'dist/cache')).filter((name) => !ofPackages.includes(name));
    expect(caches).toEqual(['agint-bash', 'agint-guard-log'].map(cacheOf));
    expect(Number.parseInt(sh(prefix, 'du', '-sk'), 10) * 1024).toBeLessThan(15e6);

    const bundled = (name) => readFileSync(join(installed, 'dist/bundle', name), 'utf8');
    const withZod = readdirSync(join(installed, 'dist/bundle')).filter((name) => bundled(name).includes('"$ZodType"'));
    expect(withZod).toEqual(['zod.cjs']);
    expect(bundled('LICENSES.txt')).toMatch(/^== zod .*Permission is hereby granted/ms);
  });

  test('globally from a git URL', () => {
    const prefix = scratchDir();
    install(prefix, '--global', '--prefix', prefix, '--allow-git=all', `git+file://${source}`);
    expectItGuards(makeWorld(), join(prefix, 'bin/agint-bash'));
  });

  test('into the workspace, where commands cannot change it', () => {
    const world = makeWorld();
    install(world.workspace, tarball);
    const program = join(world.workspace, 'node_modules/.bin/agint-bash');
    world.write('node_modules/yaml/dist/index.js', 'process.exit(99)');
    expectItGuards(world, program);

    const append = (file) =>
      world.host(program, ['-c', `sh ${world.write('append.sh', `echo >> node_modules/${file}`)}`]).status;
    expect(append('other.js')).toBe(0);
    for (const file of ['agint-bash/dist/bundle/agint-bash.cjs', 'agint-bash/bin/start.js']) {
      expect([file, append(file)]).not.toEqual([file, 0]);
    }

    world.write(
      'use.mts',
      "import { check, type Verdict } from 'agint-bash';\nconst verdict: Verdict = await check('cat .env');\nconsole.log(verdict.decision);\n",
    );
    const types = ['--typeRoots', resolve('node_modules/@types'), '--types', 'node'];
    sh(world.workspace, resolve('node_modules/.bin/tsc'), '--strict', '--module', 'nodenext', ...types, 'use.mts');
    expect(world.host('node', ['use.mjs']).stdout).toBe('deny\n');
  });
});
