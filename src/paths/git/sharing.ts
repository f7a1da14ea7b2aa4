// Which of a command's changes to a repository's settings may reach the host. Of the others, those that divert work
// fail, and the rest last inside the sandbox only.

import { trace } from '../../base/look.js';
import { keyOf, setting, titleOf } from './config.js';
import { sameValues, type Values } from './config-changes.js';
import { isOfKind, isSharedByValue } from './keys.js';
import { refsIn } from './refs.js';
import { type Repository, repositoryAt, settingsIn } from './repository.js';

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

/** Whether the sandbox's git would fetch or push elsewhere than the host's, if only the sandbox had this change. */
export function diverts(name: string, values: string[], { known }: HostState): boolean {
  const entry = setting(name, '');
  const [key, title] = [keyOf(entry), titleOf(entry)];
  if (!isOfKind('routing', entry) || sameValues(known.get(name), values)) return false;
  if (entry.subsection !== undefined && ['remote', 'submodule'].includes(entry.section))
    return known.has(`${title}.url`);
  // Git unsets it on the way to another value.
  if (key === 'branch.*.merge') return values.length > 0 && known.has(name);
  if (key === 'branch.*.remote') return known.has(name);
  const urls = [...known].flatMap(([other, all]) => (/^remote\..*\.(?:push)?url$/.test(other) ? all : []));
  if (entry.section !== 'url') return urls.length > 0;
  return [...values, ...(known.get(name) ?? [])].some((start) => urls.some((url) => url.startsWith(start)));
}

export function sharedChanges(changes: Values, host: HostState): Values {
  const { known, repository } = host;
  const titleOfName = (name: string): string => titleOf(setting(name, ''));
  const hadUrl = (title: string): boolean => known.has(`${title}.url`) || known.has(`${title}.pushurl`);

  // Under another name, a remote leads where it did.
  const urlsIn = (values: Values, title: string): string =>
    JSON.stringify(['url', 'pushurl'].map((name) => values.get(`${title}.${name}`)));
  const remotes = [...changes.keys()].filter((name) => /^remote\..+\.url$/.test(name)).map(titleOfName);
  const [oldName, newName] = [remotes.find(hadUrl), remotes.find((title) => !hadUrl(title))];
  if (oldName && newName && remotes.length === 2 && PLAIN_NAME.test(newName.slice('remote.'.length))) {
    const isMoved = ([name, values]: [string, string[]]): boolean =>
      titleOfName(name) === oldName
        ? values.length === 0
        : titleOfName(name) !== newName || sameValues(known.get(oldName + name.slice(newName.length)), values);
    if ([...changes].every(isMoved) && urlsIn(known, oldName) === urlsIn(changes, newName))
      return new Map([...changes].filter(([name]) => [oldName, newName].includes(titleOfName(name))));
  }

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
    if (key === 'branch.*.merge') {
      const branch = entry.subsection ?? '';
      if (values.length === 0) return !hasBranch(repository, branch);
      return !known.has(name) || sameValues(values, [`refs/heads/${branch}`]);
    }
    if (key === 'remote.*.fetch') {
      const isHarmless = (refspec: string): boolean =>
        known.get(name)?.includes(refspec) || onlyTracks(refspec, entry.subsection);
      // As in a mirror that is being cloned.
      return values.every(isHarmless) || (!hadUrl(titleOf(entry)) && !hasBranch(repository));
    }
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
    if (values.length === 0) return ['submodule.*.update', 'extensions.refstorage'].includes(key);
    const kinds = ['shared_values', ...(known.has(name) ? [] : (['shared_if_unset'] as const))] as const;
    return values.every((value) => kinds.some((kind) => isSharedByValue(kind, { ...entry, value })));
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

/** Whether a fetch by it can change or prune only the remote's own tracking branches. */
function onlyTracks(refspec: string, remote: string | undefined): boolean {
  const [source = '', destination] = refspec.replace(/^\+/, '').split(':');
  if (destination === undefined) return source.startsWith('^');
  if (source.startsWith('refs/heads/'))
    return destination === `refs/remotes/${remote}/${source.slice('refs/heads/'.length)}`;
  return ['pr', 'pull', 'mr', 'merge-requests'].some((name) =>
    destination.startsWith(`refs/remotes/${remote}/${name}/`),
  );
}

/** Without a name, any. */
function hasBranch({ commonDir }: Repository, name?: string): boolean {
  const refs = refsIn(commonDir, [`refs/heads/${name ?? ''}`.replace(/\/$/, '')]);
  return name === undefined
    ? [...refs.keys()].some((ref) => ref.startsWith('refs/heads/'))
    : refs.has(`refs/heads/${name}`);
}
