import type { Dirent } from 'node:fs';
import { unlessMalformed } from '../base/errors.js';
import * as host from '../base/files.js';
import { isWithin, resolveSymlinks } from '../base/paths.js';
import type { Facts, FileKind } from '../boundary/facts.js';
import { PathSet } from '../boundary/path-set.js';
import type { Places } from '../boundary/places.js';
import { pushSettingsAt } from './git/push-settings.js';
import { MovedSecrets } from './moved-secrets.js';
import { OwnFiles } from './own-files.js';
import { isOnlyCertificates } from './secrets.js';
import { TrackedSource } from './tracked-source.js';
import type { PathView } from './view.js';

/** What the shell knows when the command starts. Only an interactive shell has functions and aliases. */
export interface StartingShell {
  cwd: string;
  variables: Readonly<Record<string, string | undefined>>;
  functions?: Readonly<Record<string, string>>;
  aliases?: Readonly<Record<string, string>>;
  input?: Facts['input'];
}

/** A mount may lie beneath directories that only the sandbox makes, but not this deep. */
const DEEPEST_MOUNT = 32;
const DEEPEST_MOUNT_POINT = new RegExp(`^(?:/[^/]+){${DEEPEST_MOUNT}}`);
const LONGEST_PATH = 4096;
const MOST_FOUND = 200;
const LARGEST_READ = 64 * 1024 * 1024;
const SHORTEST_QUOTE = 12;

/** Answers from the real file system. Make one for each verdict: it remembers what it has seen. */
export function liveFacts(places: Places, view: PathView, shell: StartingShell): Facts {
  const kinds = new Map<string, FileKind | null>();
  let ownFiles: OwnFiles | undefined;
  let movedSecrets: MovedSecrets | undefined;
  const listings = new Map<string, Dirent[]>();

  const kind = (path: string): FileKind | null =>
    remembered(kinds, path, () => {
      if (path === view.link?.[0]) return 'symlink';
      const stats = host.tryLstat(view.onHost(path));
      return stats ? host.fileKind(stats) : null;
    });

  const list = (directory: string): Dirent[] =>
    remembered(listings, directory, () => host.list(view.onHost(directory)));

  const linkTarget = (path: string): string | undefined => {
    if (path.length >= LONGEST_PATH) return undefined;
    if (path === view.link?.[0]) return view.link[1];
    // Nothing lies deep beneath what is missing, and a long path should not cost a system call for each name.
    const deepest = path.length > 2 * DEEPEST_MOUNT ? DEEPEST_MOUNT_POINT.exec(path)?.[0] : undefined;
    if (deepest && kind(deepest) === null) return undefined;
    // The links in /proc and /dev would describe this process, not the judged one.
    if (path.startsWith('/proc/')) {
      const [, link] = /^\/proc\/[^/]+(?:\/task\/[^/]+)?\/(root|cwd)$/.exec(path) ?? [];
      return link && (link === 'root' ? '/' : shell.cwd);
    }
    return !path.startsWith('/dev/') && kind(path) === 'symlink' ? host.linkTarget(view.onHost(path)) : undefined;
  };

  // The workspace's own path is known to hold no symlink.
  const realPath = (path: string): string =>
    resolveSymlinks(path, linkTarget, isWithin(path, places.workspace) ? places.workspace : '').real;

  const text = (path: string): string =>
    new TextDecoder().decode(host.readRegular(view.onHost(realPath(path)), LARGEST_READ));

  const asSource = (path: string): 'source' | null =>
    new TrackedSource(places).has(path, () => text(path)) ? 'source' : null;

  function* matchesBeneath(directory: string, paths: PathSet): Generator<string> {
    const pending = view.searchable.some((tree) => isWithin(directory, tree))
      ? [directory]
      : [...new Set(view.searchable)].filter((tree) => isWithin(tree, directory));
    for (let parent = pending.pop(); parent !== undefined; parent = pending.pop()) {
      for (const entry of list(parent)) {
        const path = `${parent}/${entry.name}`;
        if (paths.mayEndWith(entry.name) && paths.matches(path, () => entry.isDirectory())) yield path;
        else if (entry.isDirectory() && entry.name !== '.git') pending.push(path);
      }
    }
  }

  return {
    variable: (name) => own(shell.variables, name),
    shellFunction: (name) => own(shell.functions, name),
    alias: (name) => own(shell.aliases, name),
    input: shell.input ?? (() => null),
    gitRefuses: () => null,
    toolObstacle: () => null,
    realPath,
    kind,
    entries(directory) {
      const real = realPath(directory);
      return view.isListable(real)
        ? list(real)
            .map(({ name }) => name)
            .sort()
        : [];
    },
    holdsOnlyCertificates: (path) => isOnlyCertificates(text(path)),
    isOwn(path) {
      if (kind(path) === null) return null;
      ownFiles ??= new OwnFiles(places, false);
      if (realPath(path) !== path) return ownFiles.has(realPath(path)) || null;
      // Only commands write in the private directories.
      return view.onHost(path) !== path && view.isListable(path) ? true : ownFiles.has(path) || asSource(path);
    },
    secretOrigin(path) {
      movedSecrets ??= new MovedSecrets(places);
      return movedSecrets.originOf(path) ?? null;
    },
    findBeneath(directory, patterns) {
      const found: string[] = [];
      for (const path of matchesBeneath(directory, PathSet.of(patterns, places)))
        if (found.push(path) === MOST_FOUND) break;
      return found;
    },
    hasDecisionRecord(storageFile, id) {
      const content = text(storageFile);
      const tables: Record<string, Record<string, { type?: unknown }>> = content
        ? (JSON.parse(content).tables ?? {})
        : {};
      return Object.values(tables).some((table) => table[id]?.type === 'decision');
    },
    denyRules: (storageFile) => enabledDenyRules(text(storageFile)),
    pushSettings(directory) {
      const real = realPath(directory);
      return view.isListable(real) ? pushSettingsAt(view.onHost(real), places) : null;
    },
    quotesFile(sent, patterns) {
      const paths = PathSet.of(patterns, places);
      const filesOf = (path: string): string[] =>
        kind(path) === 'directory' ? list(path).flatMap(({ name }) => filesOf(`${path}/${name}`)) : [path];
      const lines = [...paths.fixedPaths(), ...matchesBeneath('/', paths)]
        .flatMap(filesOf)
        .flatMap((file) => text(file).split('\n'));
      return lines.some((line) => line.trim().length >= SHORTEST_QUOTE && sent.includes(line.trim()));
    },
  };
}

/** The ids of the enabled deny rules in the text of agint-rules' storage file. Null if it is no such file. */
function enabledDenyRules(storage: string): string[] | null {
  const rules = unlessMalformed(() => JSON.parse(storage))?.tables?.rule;
  if (typeof rules !== 'object' || rules === null) return null;
  return Object.keys(rules).filter((id) => rules[id]?.action === 'deny' && rules[id].enabled !== false);
}

function own(values: Readonly<Record<string, string | undefined>> | undefined, name: string): string | null {
  return (values && Object.hasOwn(values, name) ? values[name] : null) ?? null;
}

function remembered<T>(memory: Map<string, T>, key: string, find: () => T): T {
  if (!memory.has(key)) memory.set(key, find());
  return memory.get(key) as T;
}
