// Which of a command's changes to a repository's settings may reach the host. All others last inside the sandbox only.
import { look, readRegular, trace } from '../../base/look.js';
import { keyOf, setting, titleOf } from './config.js';
import { sameValues, type Values } from './config-changes.js';
import { isOfKind, isSharedIfUnset } from './keys.js';
import { type Repository, repositoryAt, settingsIn } from './repository.js';

const LARGEST_PACKED_REFS = 2 ** 28;
const DESTINATION = /^(?:remote\.\*\.(?:url|pushurl|push|mirror)|branch\.\*\.remote|submodule\.\*\.url)$/;
const NETWORK_URL = /^(?:(?:https?|ftps?|git|ssh|git\+ssh):\/\/(?!-)|[\w[][\w.@[\]-]*:(?!:|\/\/))/;
/** Git looks up whatever it is given as a remote's name first, even a URL or a path. */
const PLAIN_NAME = /^\w[\w.+-]*$/;

export interface HostState {
  repository: Repository;
  /** The settings that the host's git has from any file, and the destinations that commands have removed. */
  known: Values;
  /** The destinations that this sandbox has given the host. They are not among the known. */
  added: Values;
  /** Whether a real path lies in a tree whose repositories are guarded. */
  isChecked(path: string): boolean;
}

export function isDestination(name: string): boolean {
  return DESTINATION.test(keyOf(setting(name, '')));
}

/** The directories in which git would look for the repository of a local URL. None for any other. */
function localPaths(url: string, workTree: string): string[] {
  if (NETWORK_URL.test(url)) return [];
  const path = url.replace(/^file:\/\//, '').replace(/(?<=.)\/+$/, '');
  const absolute = path.startsWith('/') ? path : `${workTree}/${path}`;
  return [absolute, `${absolute}.git`].map((each) => trace(each).real);
}

export function localRemotesOf({ commonDir, workTree }: Repository): string[] {
  const urls = settingsIn(`${commonDir}/config`, ['url']).filter((entry) =>
    /^remote\.\*\.(?:push)?url$/.test(keyOf(entry)),
  );
  return urls.flatMap(({ value }) => localPaths(value, workTree));
}

export function sharedChanges(changes: Values, host: HostState): Values {
  const { known, repository } = host;
  const titleOfName = (name: string): string => titleOf(setting(name, ''));
  const hadUrl = (title: string): boolean => known.has(`${title}.url`) || known.has(`${title}.pushurl`);

  // A remote that is removed, or whose address is not acceptable, stays inside as a whole. So does a branch's upstream.
  const refused = new Set<string>();
  for (const [name, values] of changes) {
    const entry = setting(name, '');
    if (!/^remote\.\*\.(?:push)?url$/.test(keyOf(entry))) continue;
    const isRefused = hadUrl(titleOf(entry))
      ? values.length === 0 && entry.name === 'url'
      : !PLAIN_NAME.test(entry.subsection ?? '') || !values.every((url) => isAcceptableUrl(url, host));
    if (isRefused) refused.add(titleOf(entry));
  }
  const urlsOf = (remote: string): string[] | undefined =>
    known.get(`remote.${remote}.url`) ??
    (refused.has(`remote.${remote}`)
      ? undefined
      : (changes.get(`remote.${remote}.url`) ?? host.added.get(`remote.${remote}.url`)));
  for (const [name, values] of changes) {
    const entry = setting(name, '');
    if (keyOf(entry) !== 'branch.*.remote') continue;
    const [before = '.', after] = [known.get(name)?.at(-1), values.at(-1)];
    const isAccepted =
      after === undefined
        ? !hasBranch(repository, entry.subsection ?? '')
        : after === before || (urlsOf(after) && (before === '.' || isSameRemote(before, after)));
    if (!isAccepted) refused.add(titleOf(entry));
  }
  function isSameRemote(a: string, b: string): boolean {
    const pushUrls = (remote: string): string[] | undefined =>
      known.get(`remote.${remote}.pushurl`) ?? changes.get(`remote.${remote}.pushurl`);
    return sameValues(urlsOf(a), urlsOf(b)) && sameValues(pushUrls(a), pushUrls(b));
  }

  const isShared = (name: string, values: string[]): boolean => {
    const entry = setting(name, '');
    const key = keyOf(entry);
    if (refused.has(titleOfName(name))) return false;
    if (key === 'branch.*.remote') return true;
    if (key === 'submodule.*.url') {
      const before = known.get(name);
      return values.every((url) => (before ? before.includes(url) : isAcceptableUrl(url, host)));
    }
    if (isDestination(name)) return !hadUrl(titleOf(entry)) || sameValues(known.get(name), values);
    if (key === 'core.worktree') {
      return values.every((path) =>
        host.isChecked(trace(path.startsWith('/') ? path : `${repository.gitDir}/${path}`).real),
      );
    }
    if (isOfKind('shared', entry)) return true;
    const isGone = values.length === 0 && key === 'submodule.*.update';
    return isGone || (!known.has(name) && values.every((value) => isSharedIfUnset({ ...entry, value })));
  };
  return new Map([...changes].filter(([name, values]) => isShared(name, values)));
}

/** A push to a local repository runs its hooks, and any other scheme runs a helper program. */
function isAcceptableUrl(url: string, { repository, isChecked }: HostState): boolean {
  if (NETWORK_URL.test(url)) return true;
  if (/^[~-]|^$|%|^[^/]*:/.test(url.replace(/^file:\/\/(?=\/)/, ''))) return false;
  const [path = '', withSuffix = ''] = localPaths(url, repository.workTree);
  const gitDir = repositoryAt(path)?.commonDir;
  return isChecked(path) && (gitDir ? isChecked(gitDir) : isChecked(withSuffix));
}

function hasBranch({ commonDir }: Repository, name: string): boolean {
  return (
    look(`${commonDir}/refs/heads/${name}`)?.isFile() === true ||
    readRegular(`${commonDir}/packed-refs`, LARGEST_PACKED_REFS)?.includes(` refs/heads/${name}\n`) === true
  );
}
