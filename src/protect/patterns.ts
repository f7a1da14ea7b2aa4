// What the boundary's rules mean for the kernel: paths to hide, to freeze, and to keep from being removed.
import { wildcard } from '../base/wildcard.js';
import { PathSet } from '../boundary/path-set.js';
import { type Places, splitAnchor } from '../boundary/places.js';
import type { Boundary, UserRule } from '../boundary/schema.js';
import { hostExecutedFiles, Secrets } from './protection.js';
import type { Search } from './search.js';

export interface Patterns {
  secrets: Secrets;
  hidden: PathSet;
  frozen: PathSet;
  /** Frozen too. These directories can be large, so hard links to the files in them are not looked for. */
  hostExecuted: PathSet;
  kept: PathSet;
  /** Finds what the patterns match, but for their fixed paths, as well as repositories and sockets. */
  search: Search;
}

export function protectionPatterns(boundary: Boundary, places: Places): Patterns {
  const constraints = boundary.hard_constraints;
  const isOn = (id: string): boolean => !boundary.disabled_rules.includes(id);
  const unlessOff = (id: string, paths: string[]): string[] => (isOn(id) ? paths : []);
  const userPaths = (access: 'read' | 'write' | 'remove'): string[] =>
    boundary.rules
      .filter((rule) => isOn(rule.id) && bindsEveryProgram(rule) && (rule.access?.includes(access) ?? true))
      .flatMap((rule) => rule.paths ?? []);

  const secrets = unlessOff('bash-read-secret', constraints.secrets.paths);
  const hidden = [...constraints.ssh_keys.paths, ...constraints.host_etc.paths, ...userPaths('read')];
  const frozen = [
    ...constraints.boundary_files.paths,
    ...constraints.evolution_log.paths,
    ...unlessOff('overwrite-decision-record', constraints.decision_records.paths),
    ...unlessOff(
      'edit-l0-frozen',
      constraints.l0_frozen.files.map(({ path }) => path),
    ),
    ...userPaths('write'),
  ];
  const hostExecuted = unlessOff('edit-host-executed', constraints.host_executed.paths);
  const kept = userPaths('remove');
  const workspaceBoundary = `${places.workspace}/security-boundary.yaml`;
  return {
    secrets: new Secrets({ ...constraints.secrets, paths: secrets }, places),
    hidden: new PathSet([...hidden, ...constraints.host_root.paths], places, [places.stateDir]),
    frozen: new PathSet(frozen, places, [...places.boundaryFiles, workspaceBoundary]),
    hostExecuted: new PathSet(hostExecuted, places, unlessOff('edit-host-executed', hostExecutedFiles(places))),
    kept: new PathSet(kept, places),
    search: searchFor([secrets, hidden, constraints.host_root.paths, frozen, hostExecuted, kept].flat(), places),
  };
}

function bindsEveryProgram({ action, program, pattern, tool = '*' }: UserRule): boolean {
  return action === 'deny' && program === undefined && pattern === undefined && wildcard(tool, true)('bash');
}

function searchFor(patterns: string[], places: Places): Search {
  const anchorOf = (pattern: string): string | undefined => splitAnchor(pattern, places).anchor;
  const loose = patterns.filter((pattern) => anchorOf(pattern) === undefined || /[*?[{]/.test(pattern));
  let paths: PathSet | undefined;
  return {
    key: JSON.stringify([places.workspace, loose, loose.map(anchorOf)]),
    wants(path, entry) {
      paths ??= new PathSet(loose, places);
      // A symlink may lead to a directory.
      const matches = paths.mayEndWith(entry.name) && paths.matches(path, () => !entry.isFile());
      return matches || entry.name === '.git' || entry.name === 'HEAD' || entry.isSocket();
    },
    // A branch may be called secrets/fix.
    skips: (directory) => directory.endsWith('/.git/refs') || directory.endsWith('/.git/logs'),
  };
}
