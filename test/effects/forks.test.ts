import { expect, test } from 'vitest';
import { judgeIn } from '../policy/support.js';

const { rules } = await judgeIn(undefined, { AGINT_PROFILE: 'eval' });

test.each([
  'echo a; printf b; x=$(<data.json)',
  'for i in a b; do echo $i; done',
  'P',
  'A=1 P >out 2>&1',
  'P <<E\ntext\nE',
  'cd src\nP\n\n# note\n',
  'cd src && P',
  'false || P',
  '{ echo; P; }',
  'if test -f a; then P; else P; fi',
  'case $RANDOM in a) P;; *) P;; esac',
  'f() { P; }; f',
  'eval P',
  'command P',
  'exec P; echo',
])('the eval profile allows %j', (command) => {
  expect(rules(command)).toEqual([]);
});

test.each([
  'P; echo',
  'P && echo',
  'P || echo',
  '! P',
  'time P',
  'if P; then echo; fi',
  'if test -f a; then P; fi; echo',
  'case a in a) P;& b) echo;; esac',
  'for i in a b; do P; done',
  'while P; do :; done',
  'f() { P; }; f; f',
  'trap echo EXIT; P',
  'echo | P',
  '(echo)',
  'echo "$(echo)"',
  'read x < <(echo)',
  'echo &',
])('the eval profile refuses %j', (command) => {
  expect(rules(command)).toEqual(['eval-no-fork']);
});
