// A real repository for the gate's tests: `base` is on main, and changes are commits on the branch `change`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { judgeChange } from '../../src/gate/checks.js';
import { withProposal } from '../../src/gate/proposal.js';
import { makeWorld } from '../support/world.js';

export const DAY = 86_400_000;
export const CONTRACT = 'packages/agint-quality-contract/lib/index.js';
export const fixture = (name) => readFileSync(join(import.meta.dirname, '../fixtures/gate', name), 'utf8');
export const lines = (count, word = 'line') => Array.from({ length: count }, (_, n) => `${word} ${n}\n`).join('');
export const cases = (plugin, count) => Array.from({ length: count }, (_, id) => ({ id, plugin }));

export function makeRepository(base = {}, options = {}) {
  const world = makeWorld({ empty: true, ...options });
  const git = (...args) => {
    const result = world.host('git', args);
    expect(result.status, result.stderr).toBe(0);
    return result.stdout.trim();
  };
  /** Null removes a file, and an object is written as JSON. */
  const stage = (files) => {
    for (const [path, content] of Object.entries(files)) {
      if (content === null) git('rm', '-rq', path);
      else
        world.write(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
    }
    git('add', '-A');
  };
  const commit = (files = {}) => {
    stage(files);
    git('commit', '-q', '--allow-empty', '--no-verify', '-m', 'A step');
  };
  const open = (use, range = { base: 'main' }) => withProposal({ cwd: world.workspace, env: world.env }, range, use);
  const findings = (range?) => open(judgeChange, range);
  const codes = async (range?) => (await findings(range)).map(({ check, code }) => `${check} ${code}`);

  git('init', '-q', '-b', 'main', ...(options.init ?? []));
  commit({ 'README.md': '# demo\n', ...base });
  git('checkout', '-q', '-b', 'change');
  return {
    ...world,
    git,
    stage,
    commit,
    open,
    findings,
    codes,
    /** The findings for this change alone, as `check CODE`. */
    codesFor(files) {
      git('reset', '-q', '--hard', 'main');
      commit(files);
      return codes();
    },
    /** Runs `agint-guard gate WORDS --base main`. */
    gate: (words, ...more) => world.guard(['gate', ...words.split(' ').filter(Boolean), '--base', 'main', ...more]),
  };
}

/** Only this process's clock can be moved, so steps in the past are taken through the functions. */
export async function at(time, act) {
  vi.useFakeTimers({ toFake: ['Date'], now: time });
  try {
    return await act();
  } finally {
    vi.useRealTimers();
  }
}
