import { createHash } from 'node:crypto';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openGuard } from '../../src/engine/guard.js';
import { judge } from '../../src/engine/judge.js';
import { hold } from '../../src/held/store.js';
import { appendRecord } from '../../src/log/append.js';
import { dayFile, listDays } from '../../src/log/layout.js';
import { tokenFinder } from '../../src/tokens/finder.js';
import { agintGuard, makeWorld, scratchDir } from '../support/world.js';

export const findTokens = tokenFinder({ token_prefixes: ['sk-'], token_names: ['token', 'key', 'passwd'] });

const ALPHABETS = {
  any: 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789',
  upper: 'ABCDEFGHIJKLMNOPQRSTUVWXYZ',
  hex: '0123456789abcdef',
  digits: '123456789',
};

/** Fills in a template of rules/tokens.yaml, so that no file holds anything that a scanner would take for real. */
export function fake(template, seed = 0) {
  return template.replace(/\{(\d+)(?::(\w+))?\}/g, (_, length, name = 'any', offset) => {
    const bytes = createHash('shake256', { outputLength: Number(length) }).update(`${seed} ${offset} ${template}`);
    return [...bytes.digest()].map((byte) => ALPHABETS[name][byte % ALPHABETS[name].length]).join('');
  });
}

export const newStateDir = () => join(scratchDir(), 'state');
export const logFiles = (stateDir) => listDays(stateDir).map((day) => dayFile(stateDir, day));
export const logText = (stateDir) =>
  logFiles(stateDir)
    .map((file) => readFileSync(file, 'utf8'))
    .join('');

/** Rewrites a file as `change` rearranges its lines. */
export function editLines(file, change) {
  const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
  writeFileSync(
    file,
    change(lines)
      .map((line) => `${line}\n`)
      .join(''),
  );
}

/** Judges and logs each command or subject in a world, as agint-bash would, but runs nothing. */
export async function logDecisions(world, subjects, env = {}, call = {}) {
  const guard = await openGuard({ cwd: world.workspace, env: { ...world.env, ...env } });
  const judgements = [];
  for (const subject of subjects) {
    judgements.push(await judge(guard, typeof subject === 'string' ? { command: subject } : subject, call));
  }
  return judgements;
}

export const linesOf = (text) => text.split('\n').filter(Boolean);
export const jsonLines = (text) => linesOf(text).map((line) => JSON.parse(line));

export function logOutcome(world, { record }, status, more = {}) {
  const ending = { status, signal: null, durationMs: 12, programs: ['make'], execCount: 1 };
  appendRecord(world.stateDir, { type: 'outcome', of: record, ...ending, ...more });
}

/** Holds back a new file under each name, logs that as the end of a command or as `entry`, and gives their ids. */
export function holdFrom(world, command, names, entry = undefined) {
  const { stateDir, workspace } = world;
  const proposed = { kind: 'file', content: Buffer.from('new\n'), mode: 0o644 };
  const quarantined = names.map((name) => {
    const { id, path, keptAt } = hold(stateDir, { path: join(workspace, name), workspace, proposed });
    return { path, keptAt, change: id };
  });
  appendRecord(stateDir, { type: 'held-back', workspace, quarantined });
  if (entry) appendRecord(stateDir, { ...entry, of: command.record, workspace, quarantined });
  else logOutcome(world, command, 0, { quarantined });
  return quarantined.map(({ change }) => change);
}

/** A world whose log is a fixture that a release wrote. */
export function releasedLog(user = undefined, fixture = 'format-1/state') {
  const world = makeWorld({ user, empty: true, daemon: 'off' });
  cpSync(`test/fixtures/log/${fixture}`, world.stateDir, { recursive: true });
  world.write('../state/log.key', `${'0'.repeat(64)}\n`);
  return world;
}

const KILLER = `
  const fs = require('node:fs');
  let left = Number(process.env.STEPS);
  for (const name of ['writeFileSync', 'writeSync', 'renameSync', 'rmSync']) {
    const real = fs[name];
    fs[name] = (...args) => (left-- === 0 ? process.kill(process.pid, 'SIGKILL') : real(...args));
  }`;

/** Yields a new world for each change to a file that agint-guard makes, in which it was killed just before that one. */
export function* killedAtEachStep(newWorld, args) {
  for (let steps = 0; ; steps++) {
    const world = newWorld();
    const killer = world.write('../killer.cjs', KILLER);
    const { signal, status, stderr } = world.host(process.execPath, ['-r', killer, agintGuard, ...args], {
      env: { STEPS: steps },
    });
    if (status === 0) return;
    if (signal !== 'SIGKILL') throw new Error(stderr);
    yield world;
  }
}
