// What a rule looks at: the subject's effects, with each path resolved once for all rules.
import { posix } from 'node:path';
import type { Effect, FileEffect, Origin, RunEffect } from '../effects/effect.js';
import type { Evidence, Situation, Subject } from './verdict.js';

export interface TouchedFile extends FileEffect {
  /** Where the access lands. */
  target: string;
  /** Every name that it goes by: as written, with its directory resolved, and with a last symlink followed. */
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
const VERBS = { name: 'touches', read: 'reads', write: 'writes', remove: 'removes', any: 'is given' };

export function makeScene(subject: Subject, effects: Effect[], situation: Situation): Scene {
  const { facts } = situation;
  const touch = (effect: FileEffect): TouchedFile => {
    const written = posix.resolve(effect.path);
    const name = effect.path.slice(effect.path.lastIndexOf('/') + 1);
    const link = ['', '.', '..'].includes(name)
      ? facts.realPath(effect.path)
      : posix.join(facts.realPath(posix.dirname(effect.path)), name);
    const target = !effect.noFollow && facts.kind(link) === 'symlink' ? facts.realPath(link) : link;
    return { ...effect, target, names: [...new Set([target, link, written])] };
  };
  const files = effects.filter((effect) => effect.kind === 'file');
  return {
    ...situation,
    subject,
    effects,
    runs: effects.filter((effect) => effect.kind === 'run'),
    files: files.filter(({ path }) => path.length < 2 * LONGEST_PATH).map(touch),
  };
}

export function evidence({ start, end, words }: Origin, resolved: string): Evidence {
  return { start, end, words, resolved };
}

/** Evidence for each file that has a name for which `offending` gives the protected path. */
export function fileEvidence(
  files: TouchedFile[],
  offending: (name: string, file: TouchedFile) => string | false | undefined,
): Evidence[] {
  return files.flatMap((file) => {
    for (const name of file.names) {
      const path = offending(name, file);
      if (path) return [evidence(file.origin, `${VERBS[file.access]} ${path}`)];
    }
    return [];
  });
}

export function runEvidence({ origin, argv, program }: RunEffect, verb: string = 'runs'): Evidence {
  const words = argv.map((word) => word ?? '…').join(' ');
  return evidence(origin, `${verb} ${program === null ? 'a program that cannot be known' : words}`);
}
