import { posix } from 'node:path';
import { isWithin, tidyPath } from '../base/paths.js';
import { type Places, splitAnchor } from './places.js';

const GLOB_CHARACTERS = /[*?[{]/;
const LONGEST_NAME = 255;

/** One name of a pattern: literal text, a glob, or null for `**`. */
type Step = string | RegExp | null;

interface Pattern {
  anchored: boolean;
  directoryOnly: boolean;
  steps: Step[];
}

/** The paths that a list of boundary patterns matches. */
export class PathSet {
  readonly #patterns: Pattern[];
  readonly #workspace: string;
  readonly #literalEnds = new Set<string>();
  readonly #globEnds: RegExp | undefined;

  /** `literalPaths` are absolute, and their characters have no special meaning. */
  constructor(patterns: readonly string[], places: Places, literalPaths: readonly string[] = []) {
    this.#workspace = places.workspace;
    this.#patterns = [
      ...patterns.flatMap((pattern) => compile(pattern, places)),
      ...literalPaths.map((path) => ({ anchored: true, directoryOnly: false, steps: namesOf(path) })),
    ];
    const globs: string[] = [];
    for (const { steps } of this.#patterns) {
      const end = steps.at(-1);
      if (typeof end === 'string') this.#literalEnds.add(end);
      else globs.push(end?.source ?? '');
    }
    this.#globEnds = globs.length > 0 ? new RegExp(globs.join('|'), 's') : undefined;
  }

  /** A test on the last name alone, whose cost does not grow with the patterns. False means no match. */
  mayEndWith(name: string): boolean {
    return this.#literalEnds.has(name) || (name.length <= LONGEST_NAME && this.#globEnds?.test(name) === true);
  }

  /** Whether the absolute `path` itself matches. `isDirectory` is asked only when it matters. */
  matches(path: string, isDirectory: () => boolean): boolean {
    if (!this.mayEndWith(path.slice(path.lastIndexOf('/') + 1))) return false;
    const names = namesOf(path);
    return this.#patterns.some(
      (pattern) =>
        (pattern.anchored || !isWithin(this.#workspace, path)) && // a workspace kept in ~/secrets is no secret
        stepsMatch(pattern, names) &&
        (!pattern.directoryOnly || isDirectory()),
    );
  }

  /** Each of `path` and the directories above it that matches, outermost first. */
  covering(path: string, isDirectory: () => boolean): string[] {
    const found: string[] = [];
    if (this.#patterns.length === 0) return found;
    if (this.mayEndWith('') && this.matches('/', () => true)) found.push('/');
    for (let start = 1; start < path.length; ) {
      const slash = path.indexOf('/', start);
      const end = slash === -1 ? path.length : slash;
      const isLast = end === path.length;
      const matches =
        this.mayEndWith(path.slice(start, end)) && this.matches(path.slice(0, end), isLast ? isDirectory : () => true);
      if (matches) found.push(path.slice(0, end));
      start = end + 1;
    }
    return found;
  }

  covers(path: string, isDirectory: () => boolean): boolean {
    return this.covering(path, isDirectory).length > 0;
  }

  /** The anchored patterns that hold no glob, as paths. */
  fixedPaths(): string[] {
    return this.#patterns
      .filter(({ anchored, steps }) => anchored && steps.every((step) => typeof step === 'string'))
      .map(({ steps }) => `/${steps.join('/')}`);
  }
}

function namesOf(path: string): string[] {
  return path.match(/(?<=^|\/)(?!\.(?:\/|$))[^/]+/g) ?? [];
}

function compile(pattern: string, places: Places): Pattern[] {
  const { anchor, rest } = splitAnchor(pattern, places);
  const steps = namesOf(rest.includes('..') ? posix.normalize(rest) : rest).map(toStep);
  while (steps.at(-1) === null) steps.pop(); // a match covers what is beneath it anyway
  const directoryOnly = pattern.endsWith('/');
  if (anchor === undefined) return [{ anchored: false, directoryOnly, steps: [null, ...steps] }];
  const climbs = steps.lastIndexOf('..') + 1;
  const from = (start: string): Step[] => [...namesOf(tidyPath(start + '/..'.repeat(climbs))), ...steps.slice(climbs)];
  const spellings = [from(anchor)];
  const { hostHome, sandboxHome, dshHome } = places;
  if (hostHome !== sandboxHome && (anchor === hostHome || (anchor === dshHome && isWithin(anchor, hostHome)))) {
    spellings.push(from(sandboxHome + anchor.slice(hostHome.length)));
  }
  const target = places.links[tidyPath(`${anchor}/${rest}`)];
  if (target) spellings.push(namesOf(target));
  return spellings.map((all) => ({ anchored: true, directoryOnly, steps: all }));
}

function toStep(name: string): Step {
  if (name === '**') return null;
  if (!GLOB_CHARACTERS.test(name)) return name;
  // The shipped patterns have only stars, and loading the library would cost every command a millisecond.
  if (/^[\w.*-]+$/.test(name)) return new RegExp(`^${name.replaceAll('.', '\\.').replace(/\*+/g, '.*')}$`, 's');
  const picomatch: typeof import('picomatch') = require('picomatch');
  return picomatch.makeRe(name, { dot: true, nonegate: true, noext: true, flags: 's' });
}

// The usual wildcard match with one point of return, so the cost is at most steps × names.
function stepsMatch({ steps }: Pattern, names: string[]): boolean {
  let [step, name, lastWild, resumeAt] = [0, 0, -1, 0];
  while (name < names.length) {
    const [wanted, found] = [steps[step], names[name] as string];
    if (wanted === null) [lastWild, resumeAt] = [step++, name];
    else if (wanted === found || (wanted instanceof RegExp && found.length <= LONGEST_NAME && wanted.test(found))) {
      [step, name] = [step + 1, name + 1];
    } else if (lastWild >= 0) [step, name] = [lastWild + 1, ++resumeAt];
    else return false;
  }
  return step === steps.length;
}
