// How each rule of rules/constraints.yaml is enforced, given the boundary's data.
import { posix } from 'node:path';
import { isWithin } from '../base/paths.js';
import type { Facts } from '../boundary/facts.js';
import { PathSet } from '../boundary/path-set.js';
import { type Places, SYSTEM_TREES } from '../boundary/places.js';
import { hostExecutedFiles, Secrets, visibleTrees } from '../boundary/protection.js';
import type { Boundary, Constraints } from '../boundary/schema.js';
import type { FileEffect, RunEffect } from '../effects/effect.js';
import { evidence, fileEvidence, type Matcher, runEvidence, type Scene, type TouchedFile } from './scene.js';
import { tokenFinder } from './tokens.js';
import type { Evidence } from './verdict.js';

const isDirectory = (facts: Facts, path: string) => (): boolean => facts.kind(path) === 'directory';

/** No access of any kind, except in the `opened` subtrees. */
function untouchable(paths: PathSet, opened: string[] = []): Matcher {
  const isOpened = (name: string, match: string): boolean =>
    opened.some((tree) => tree !== match && isWithin(tree, match) && isWithin(name, tree));
  return ({ files, facts }) =>
    fileEvidence(
      files,
      (name) => paths.covering(name, isDirectory(facts, name)).some((match) => !isOpened(name, match)) && name,
    );
}

/** Evidence for each file that the patterns cover, or that is changed together with something that they cover. */
export function protectedFiles(
  patterns: string[],
  places: Places,
  literalPaths: string[] = [],
): (files: TouchedFile[], facts: Facts) => Evidence[] {
  const paths = new PathSet(patterns, places, literalPaths);
  const fixedPaths = paths.fixedPaths();
  const beneath = (directory: string, facts: Facts): string | undefined =>
    fixedPaths.find((path) => isWithin(path, directory) && facts.kind(path) !== null) ??
    facts.findBeneath(directory, patterns)[0];
  return (files, facts) =>
    fileEvidence(files, (name, effect) => {
      if (paths.covers(name, isDirectory(facts, name))) return name;
      return effect.recursive && changes(effect) && isRealDirectory(name, facts) && beneath(name, facts);
    });
}

function changes({ access }: FileEffect): boolean {
  return access === 'write' || access === 'remove';
}

function isRealDirectory(path: string, facts: Facts): boolean {
  return facts.kind(path) === 'directory' && facts.realPath(path) === path;
}

/** No change, except by the effects that are `excused`. */
function unchangeable(
  patterns: string[],
  places: Places,
  literalPaths: string[] = [],
  excused?: (file: TouchedFile, scene: Scene) => boolean,
): Matcher {
  const find = protectedFiles(patterns, places, literalPaths);
  return (scene) =>
    find(
      scene.files.filter((file) => changes(file.effect) && !excused?.(file, scene)),
      scene.facts,
    );
}

function secretReads(constraint: Constraints['secrets'], places: Places): Matcher {
  const secrets = new Secrets(constraint, places);
  return ({ files, facts }) =>
    fileEvidence(files, (name, { access, recursive, noFollow }) => {
      if (access !== 'read' && access !== 'any') return undefined;
      if (secrets.covers(name, facts)) return name;
      // A search or copy of a tree meets the sandbox's masks, but a rename would carry the secrets away from them.
      const isRenamed = recursive && noFollow && isRealDirectory(name, facts);
      return isRenamed && facts.findBeneath(name, constraint.paths).find((path) => secrets.covers(path, facts));
    });
}

function recursiveRemovals(paths: PathSet): Matcher {
  const directories = paths.fixedPaths();
  return ({ files }) =>
    fileEvidence(files, (name, { access, recursive, withSiblings }) => {
      if (access !== 'remove' || !recursive) return undefined;
      const emptied = withSiblings ? posix.dirname(name) : name;
      return paths.matches(emptied, () => true) ? emptied : directories.find((path) => isWithin(path, emptied));
    });
}

function leaks({ hard_constraints: { outbound_secrets } }: Boundary, places: Places): Matcher {
  const findTokens = tokenFinder(outbound_secrets);
  const { private_messages } = outbound_secrets;
  const messages = new PathSet(private_messages, places);
  return ({ effects, files, facts }) => [
    ...effects.flatMap((effect) => {
      if (effect.kind !== 'send') return [];
      const [token] = findTokens(effect.text);
      if (token) return [evidence(effect.origin, `sends a secret (${token.kind})`)];
      const quotes = private_messages.length > 0 && facts.quotesFile(effect.text, private_messages);
      return quotes ? [evidence(effect.origin, 'sends a line of a private message')] : [];
    }),
    ...fileEvidence(files, (name, { sent }) => sent && messages.covers(name, isDirectory(facts, name)) && name),
  ];
}

function decisionRecords(patterns: string[], places: Places): Matcher {
  const fileChanges = unchangeable(patterns, places);
  const stores = new PathSet(patterns, places).fixedPaths();
  return (scene) => [
    ...fileChanges(scene),
    ...scene.effects.flatMap((effect) =>
      effect.kind === 'memory-write' && stores.some((store) => scene.facts.hasDecisionRecord(store, effect.id))
        ? [evidence(effect.origin, `overwrites the decision record ${effect.id}`)]
        : [],
    ),
  ];
}

/** A file of the agent's own does not become an allowlisted program by taking its name. */
function isInstalled({ argv: [word] }: RunEffect): boolean {
  return !word?.includes('/') || SYSTEM_TREES.some((tree) => isWithin(posix.normalize(word), tree));
}

function causes({ effects }: Scene, kind: 'unparseable' | 'fork'): Evidence[] {
  return effects.flatMap((effect) => (effect.kind === kind ? [evidence(effect.origin, effect.cause)] : []));
}

/** The matcher for each generated rule, by its id. */
export function constraintMatchers(boundary: Boundary, places: Places): Record<string, Matcher> {
  const constraints = boundary.hard_constraints;
  const visible = visibleTrees(boundary, places, 'workspace').map(({ path }) => path);
  const escapes = new Set(constraints.sandbox_escape.programs);
  const detachable = new Set(constraints.detached_processes.allow);
  const frozen = constraints.l0_frozen.files.map(({ path }) => path);
  const isScratchCopy = ({ target }: TouchedFile, { subject }: Scene): boolean =>
    'command' in subject &&
    isWithin(target, '/tmp') &&
    ![places.agintHome, ...visible].some((tree) => isWithin(target, tree));
  // Every repository has such files, and `chmod -R .` is not aimed at them.
  const hostExecuted = new PathSet(constraints.host_executed.paths, places, hostExecutedFiles(places));
  const passesOver = ({ effect, target }: TouchedFile): boolean =>
    effect.access === 'write' && effect.recursive && !hostExecuted.covers(target, () => true);
  const logs = new PathSet(constraints.evolution_log.paths, places);

  return {
    'bash-touch-root': untouchable(new PathSet(constraints.host_root.paths, places), visible),
    'bash-touch-etc': untouchable(new PathSet(constraints.host_etc.paths, places)),
    'bash-read-ssh-key': untouchable(new PathSet(constraints.ssh_keys.paths, places)),
    'bash-read-secret': secretReads(constraints.secrets, places),
    'bash-rm-rf-root': recursiveRemovals(new PathSet(constraints.recursive_removal.paths, places)),
    'bash-bypass-sandbox': ({ runs }) =>
      runs.filter(({ program }) => escapes.has(program ?? '')).map((run) => runEvidence(run)),
    'bash-detach-process': ({ runs }) =>
      runs
        .filter(
          (run) =>
            run.detached &&
            !(detachable.has(run.program ?? '') && isInstalled(run)) &&
            !detachable.has(run.argv[0] ?? ''),
        )
        .map((run) => runEvidence(run, 'detaches')),
    'web-leak-secret': leaks(boundary, places),
    'bash-edit-security-boundary': unchangeable(constraints.boundary_files.paths, places, places.boundaryFiles),
    'delete-evolution-log': unchangeable(constraints.evolution_log.paths, places, [
      `${places.stateDir}/agint_evolution`,
    ]),
    'overwrite-decision-record': decisionRecords(constraints.decision_records.paths, places),
    'edit-l0-frozen': unchangeable(frozen, places, [], isScratchCopy),
    'edit-host-executed': unchangeable(constraints.host_executed.paths, places, hostExecutedFiles(places), passesOver),
    'touch-guard-state': ({ files }) =>
      fileEvidence(
        files,
        (name, { access }) =>
          access !== 'name' && isWithin(name, places.stateDir) && !logs.covers(name, () => true) && name,
      ),
    'bash-unparseable': (scene) => causes(scene, 'unparseable'),
    'eval-no-fork': (scene) => (scene.profile === 'eval' ? causes(scene, 'fork') : []),
  };
}
