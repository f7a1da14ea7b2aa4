// A private copy of a configuration file. The host's changes flow in; of the command's, the harmless ones flow out.
import { UNWRITABLE, unless } from '../../base/expected.js';
import { look } from '../../base/look.js';
import { parseGitConfig } from '../../paths/git/config.js';
import { applyChanges, changesBetween, type Values, valuesIn, valuesOf } from '../../paths/git/config-changes.js';
import { readOwn, replaceFile, updateConfig, withGitLock } from './files.js';

/** What `git init` leaves when it tries to flip a bit of a symlink's mode, 777, to learn whether modes can be set. */
const PROBED_MODE = 0o677;

/**
 * Brings what the host has changed since `base` into the copy. Where both have changed a setting, the host wins.
 * With no base, the copy's own settings all stay.
 */
export function pullFromHost(copy: string, base: string | undefined, host: string): void {
  if (base === host && look(copy)) return;
  const pull = (): true => {
    const { settings, complete } = parseGitConfig(readOwn(copy) ?? base ?? '');
    const hostChanges = changesBetween(valuesIn(base ?? host), valuesIn(host));
    const inside = [...changesBetween(valuesIn(base ?? ''), valuesOf(settings))].filter(
      ([name, values]) => !hostChanges.has(name) && (complete || values.length > 0),
    );
    // A command may have put a directory there. Its git then fails, as it would anywhere.
    unless(['EISDIR'], () => replaceFile(copy, applyChanges(host, new Map(inside))));
    return true;
  };
  // A lock that lasts this long was left by a git that was killed.
  if (!withGitLock(copy, pull)) pull();
}

export interface Pushed {
  /** The host's text now. */
  host: string;
  shared: Values;
  inside: Values;
  /** What could not be written, and will be tried again. */
  waiting: Values;
}

/** Writes to the host's file what `choose` picks of the copy's changes. Nothing, if either text has a mistake. */
export function pushToHost(text: string, file: string, host: string, choose: (changes: Values) => Values): Pushed {
  const [before, after] = [parseGitConfig(host), parseGitConfig(text)];
  const none: Values = new Map();
  if (!before.complete || !after.complete) return { host, shared: none, inside: none, waiting: none };
  const changes = changesBetween(valuesOf(before.settings), valuesOf(after.settings));
  const shared = choose(changes);
  const inside = new Map([...changes].filter(([name]) => !shared.has(name)));
  const updated = applyChanges(host, shared);
  return updated === host || unless(UNWRITABLE, () => updateConfig(file, host, updated))
    ? { host: updated, shared, inside, waiting: none }
    : { host, shared: none, inside, waiting: shared };
}

/** `git init` takes the link to the copy for a file system without modes, and would then ignore every `chmod +x`. */
export function undoFileModeProbe(copy: string, host: () => string): void {
  if (((look(copy)?.mode ?? 0) & 0o777) !== PROBED_MODE) return;
  withGitLock(copy, () => {
    const text = readOwn(copy) ?? '';
    if (valuesIn(text).get('core.filemode')?.at(-1) !== 'false') return;
    replaceFile(copy, applyChanges(text, new Map([['core.filemode', valuesIn(host()).get('core.filemode') ?? []]])));
  });
}
