import { readFileSync } from 'node:fs';
import { check } from '../../src/engine/check.js';
import { openGuard } from '../../src/engine/guard.js';
import { makeWorld } from '../support/world.js';

export function readCases(name) {
  return readFileSync(`test/cases/${name}.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

/** Verdicts in a world, with its boundary and variables as they are now. Nothing is run. */
export async function judgeIn(world = makeWorld(), env = {}) {
  const guard = await openGuard({ cwd: world.workspace, env: { ...world.env, ...env } });
  const verdict = (subject, shell = {}) =>
    check(guard, typeof subject === 'string' ? { command: subject } : subject, shell).verdict;
  return { world, guard, verdict, rules: (subject, shell = {}) => verdict(subject, shell).rules.map(({ id }) => id) };
}
