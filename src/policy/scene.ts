// What a rule looks at: the subject's effects, with each path resolved once for all rules.
import { tidyPath } from '../base/paths.js';
import type { Facts } from '../boundary/facts.js';
import type { Effect, FileEffect, Origin, RunEffect } from '../effects/effect.js';
import { absolute, LONGEST_PATH } from '../effects/scope.js';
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

export const MOST_EVIDENCE = 5;
const VERBS = { name: 'touches', read: 'reads', write: 'writes', remove: 'removes', any: 'is given' };

export function makeScene(subject: Subject, effects: Effect[], { cwd, profile, facts }: Situation): Scene {
  const runs = effects.filter((effect) => effect.kind === 'run');
  const files = effects.filter((effect) => effect.kind === 'file');
  return { cwd, profile, facts, subject, effects, runs, files: touchedFiles(files, facts) };
}

/** An access that is repeated more often than a verdict can show is left out from then on. */
export function touchedFiles(effects: FileEffect[], facts: Facts): TouchedFile[] {
  const counts = new Map<string, number>();
  const isWanted = ({ path, access, recursive, noFollow, withSiblings, sent, keepsName }: FileEffect): boolean => {
    const key = `${access}${+recursive}${+!noFollow}${+!withSiblings}${+!sent}${+!keepsName}${path}`;
    const count = counts.get(key) ?? 0;
    if (count < MOST_EVIDENCE) counts.set(key, count + 1);
    return count < MOST_EVIDENCE && path.length < 2 * LONGEST_PATH;
  };
  return effects.filter(isWanted).map((effect) => resolveFile(effect, facts));
}

function resolveFile(effect: FileEffect, facts: Facts): TouchedFile {
  const { path, noFollow } = effect;
  const written = tidyPath(path);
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
