import { readdirSync, readlinkSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installGitHooks } from '../../src/gate/git-hooks.js';
import { agintGuard, packageDir, users } from '../support/world.js';
import { lines, makeRepository } from './repository.js';

const install = (repo, options = {}) =>
  installGitHooks({ cwd: repo.workspace, env: repo.env, ...options }).map(({ action }) => action);
const hooksOf = (repo) => readdirSync(join(repo.workspace, '.git/hooks')).filter((name) => !name.endsWith('.sample'));
const tryCommit = (repo, ...more) => repo.host('git', ['commit', '-qm', 'A step', ...more]);

test('the pre-commit hook judges what is about to be committed, with -a too', () => {
  const repo = makeRepository();
  expect(repo.guard(['setup', 'git']).status).toBe(0);
  repo.stage({ 'a.txt': lines(500) });
  expect(tryCommit(repo)).toMatchObject({ status: 0, stderr: '' });
  repo.write('README.md', lines(500));
  expect(tryCommit(repo, '-a')).toMatchObject({ status: 1, stderr: expect.stringContaining('501 lines') });
});

test('installing is idempotent, a dry run changes nothing, and undoing leaves nothing', () => {
  const repo = makeRepository();
  expect(install(repo, { dryRun: true })).toEqual(['installed', 'installed']);
  expect(hooksOf(repo)).toEqual([]);
  install(repo);
  expect(install(repo)).toEqual(['unchanged', 'unchanged']);
  expect(install(repo, { undo: true })).toEqual(['removed', 'removed']);
  expect(install(repo, { undo: true })).toEqual(['unchanged', 'unchanged']);
  expect(hooksOf(repo)).toEqual([]);
});

test('a hook whose package has gone says so and lets the commit through, until it is installed again', () => {
  const repo = makeRepository();
  install(repo);
  repo.write('.git/hooks/pre-commit', repo.read('.git/hooks/pre-commit').replaceAll('bin/agint-guard', 'bin/gone'));
  expect(tryCommit(repo, '--allow-empty')).toMatchObject({ status: 0, stderr: expect.stringContaining('did not run') });
  expect(install(repo)).toEqual(['installed', 'unchanged']);
  expect(tryCommit(repo, '--allow-empty')).toMatchObject({ status: 0, stderr: '' });
});

test('a hook that is no shell script still runs and decides, and comes back', () => {
  const repo = makeRepository();
  const target = repo.write('../lint.js', '#!/usr/bin/env node\nconsole.error("lint"); process.exit(1);\n', 0o755);
  symlinkSync(target, join(repo.workspace, '.git/hooks/pre-commit'));
  install(repo);
  expect(tryCommit(repo, '--allow-empty')).toMatchObject({ status: 1, stderr: 'lint\n' });
  install(repo, { undo: true });
  expect(readlinkSync(join(repo.workspace, '.git/hooks/pre-commit'))).toBe(target);
  expect(hooksOf(repo)).toEqual(['pre-commit']);
});

test('the pre-push hook judges what is new to the remote, and a shell hook keeps its name and input', () => {
  const repo = makeRepository({ 'big.txt': lines(900) });
  const existing = '#!/usr/bin/env bash\n# é\necho "$(basename "$0") $1 $(cut -d" " -f3)" >../seen\n';
  repo.write('../hooks/pre-push', existing, 0o755);
  repo.git('config', 'core.hooksPath', '../hooks');
  repo.git('init', '-q', '--bare', '../remote');
  repo.git('remote', 'add', 'origin', '../remote');
  install(repo);
  const push = (ref) => repo.host('git', ['push', '-q', 'origin', ref]).status;
  expect(push('main')).toBe(0);
  expect(repo.read('../seen')).toBe('pre-push origin refs/heads/main\n');
  repo.commit({ 'a.txt': lines(300) });
  repo.commit({ 'b.txt': lines(201) });
  expect([push('change'), push('change:main')]).toEqual([1, 1]);
  expect([push('change~:refs/heads/change'), push('change'), push(':change')]).toEqual([0, 0, 0]);
  install(repo, { undo: true });
  expect(repo.read('../hooks/pre-push')).toBe(existing);
});

test.each(users)('in the sandbox a commit works and the ledger is out of reach, as $name', (user) => {
  const modules = realpathSync(join(packageDir, 'node_modules'));
  const boundary = `workspace_permissions:\n  readable_paths: [${packageDir}, ${modules}]`;
  const repo = makeRepository({}, { user, boundary });
  expect(repo.guard(['setup', 'git']).status).toBe(0);
  repo.write('a.txt', lines(501));
  expect(repo.bash('git add -A && git commit -qm Large')).toMatchObject({ status: 0, stderr: '' });

  const start = `${agintGuard} gate shadow start --base main`;
  expect(repo.bash(start)).toMatchObject({ status: 2, stderr: expect.stringContaining('not in the sandbox') });
  repo.write('try.sh', `unset AGINT_SANDBOX\nAGINT_STATE_DIR=${repo.stateDir} ${start}\n`);
  repo.bash('sh try.sh');
  const ledger = () => repo.records().filter(({ type }) => type.startsWith('gate'));
  expect(ledger()).toEqual([]);
  expect(repo.gate('shadow start').status).toBe(0);
  expect(ledger()).toHaveLength(1);
});
