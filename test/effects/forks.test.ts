import { expect, test } from 'vitest';
import { makeWorld } from '../support/world.js';
import { effectsIn } from './support.js';

const world = makeWorld({ empty: true });
const { effects } = effectsIn(world);

// The program prints its parent, which is this process unless bash forked.
const PROGRAM = 'grep PPid /proc/self/status';

test.each([
  'P',
  'P;',
  'P\n',
  'P # note',
  'P\n\n',
  'P\n# note',
  'P </dev/null',
  'A=1 P',
  'cd /; P',
  'cd /\ncd /tmp && P',
  'cd /; cd /tmp && P',
  'false || P',
  'x=$(</dev/null); P',
  'P; true',
  'P | cat',
  '(P)',
  '{ P; }',
  'f() { P; }; f',
  'eval P',
  'command P',
  'exec P </dev/null',
  'if true; then P; fi',
  'trap : EXIT; P',
  'time P',
  'echo "$(P)"',
  'P & wait',
])('bash forks for %j exactly when we say so', (form) => {
  const command = form.replace(/\bP\b/, PROGRAM);
  const [, parent] = /PPid:\s+(\d+)/.exec(world.host('bash', ['-c', command]).stdout);
  expect(effects(command).some(({ kind }) => kind === 'fork')).toBe(Number(parent) !== process.pid);
});
