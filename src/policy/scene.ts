// What a rule looks at: the subject's effects, with each path resolved once for all rules.
import { posix } from 'node:path';
import type { Facts } from '../boundary/facts.js';
import type { Effect, FileEffect, Origin, RunEffect } from '../effects/effect.js';
import { absolute } from '../effects/scope.js';
import type { Evidence, Situation, Subject } from './verdict.js';

export interface TouchedFile {
  effect: FileEffect;
  /** Where the access lands. */
  target: string;
  /** Every name that it goes by: with a last symlink followed, with its directory resolved, and as written. */
  names: string[];
}

export interface Scene extends Situation {
  subject: Subject;
  effects: Effect[];
  runs: RunEffect[];
  files: TouchedFile[];
}

/** Finds what in a scene breaks one rule. */
export type Matcher = (scene: Scene) => Evidence[];

// The kernel refuses a longer path, so it names nothing.
const LONGEST_PATH = 4096;
const NEEDS_NORMALISING = /\/\.{0,2}(?:\/|$)/;
const VERBS = { name: 'touches', read: 'reads', write: 'writes', remove: 'removes', any: 'is given' };

export function makeScene(subject: Subject, effects: Effect[], { cwd, profile, facts }: Situation): Scene {
  const runs = effects.filter((effect) => effect.kind === 'run');
  const files = effects.filter((effect) => effect.kind === 'file').filter(({ path }) => path.length < 2 * LONGEST_PATH);
  return { cwd, profile, facts, subject, effects, runs, files: files.map((effect) => resolveFile(effect, facts)) };
}

function resolveFile(effect: FileEffect, facts: Facts): TouchedFile {
  const { path, noFollow } = effect;
  const written = NEEDS_NORMALISING.test(path) ? posix.resolve(path) : path;
  const slash = path.lastIndexOf('/');
  const name = path.slice(slash + 1);
  const link = ['', '.', '..'].includes(name)
    ? facts.realPath(path)
    : absolute(name, facts.realPath(path.slice(0, slash) || '/'));
  const target = !noFollow && facts.kind(link) === 'symlink' ? facts.realPath(link) : link;
  return { effect, target, names: target === written && link === written ? [target] : [target, link, written] };
}

export function evidence({ start, end, words }: Origin, resolved: string): Evidence {
  return { start, end, words, resolved };
}

/** Evidence for each file that has a name for which `offending` gives the protected path. */
export function fileEvidence(
  files: TouchedFile[],
  offending: (name: string, effect: FileEffect) => string | false | undefined,
): Evidence[] {
  const found: Evidence[] = [];
  for (const { effect, names } of files) {
    for (const name of names) {
      const path = offending(name, effect);
      if (!path) continue;
      found.push(evidence(effect.origin, `${VERBS[effect.access]} ${path}`));
      break;
    }
  }
  return found;
}

export function runEvidence({ origin, argv, program }: RunEffect, verb: string = 'runs'): Evidence {
  const words = argv.map((word) => word ?? '…').join(' ');
  return evidence(origin, `${verb} ${program === null ? 'a program that cannot be known' : words}`);
}
