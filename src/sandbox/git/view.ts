// Keeps masks out of git's way. An untracked secret is ignored. A tracked one looks unchanged: its mask has the size and
// time that the index remembers, and should git read it all the same, a filter gives back the content in the index.
import { sha256 } from '../../base/hash.js';
import { linkTarget } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { formatGitConfig, type Setting, setting } from '../../protect/git/config.js';
import { repositoryAt } from '../../protect/git/repository.js';
import { type TrackedFile, trackedFiles } from '../../protect/git/tracked.js';
import type { Memo } from '../scan/memo.js';
import type { HostGitSettings } from './host-settings.js';

const FILTER = 'agint-masked';

export interface GitView {
  /** Files for the sandbox's /etc, by their paths there. */
  files: Record<string, string>;
  /** By the masked path. Here each file's path is absolute. */
  tracked: Map<string, (TrackedFile & { target: string | undefined })[]>;
}

export function gitView(host: HostGitSettings, workTrees: string[], masked: string[], memo: Memo): GitView {
  const files: GitView['files'] = { '/etc/git/ignore': host.ignored };
  const tracked: GitView['tracked'] = new Map();
  const settings: Setting[] = [
    ...host.settings,
    setting('core.excludesfile', '/etc/git/ignore'),
    // Files of other users have no owner in here.
    setting('safe.directory', '*'),
  ];

  [...groupByWorkTree(masked, new Set(workTrees))].forEach(([workTree, paths], number) => {
    const repository = repositoryAt(workTree);
    if (!repository) return;
    const found = memo.about(`${repository.gitDir}/index`, sha256(paths.join('\0')), () =>
      trackedFiles(repository, paths),
    );
    const masks = new Set(paths.map((path) => `${workTree}/${path}`));
    for (const file of found) {
      const path = `${workTree}/${file.path}`;
      const mask = nearest(path, masks) ?? path;
      if (!tracked.has(mask)) tracked.set(mask, []);
      tracked.get(mask)?.push({ ...file, path, target: file.mode >> 12 === 0o12 ? linkTarget(path) : undefined });
    }

    const stem = `/etc/git/${number}`;
    const patterns = paths.map((path) => `/${literalGlob(path)}`);
    files[`${stem}.ignore`] = `${host.ignored}\n${patterns.join('\n')}\n`;
    files[`${stem}.attributes`] = patterns
      .flatMap((pattern) => [pattern, `${pattern}/**`])
      .map((pattern) => `${pattern.replace(/\\?\s/g, '[[:space:]]')} filter=${FILTER} -text\n`)
      .join('');
    files[`${stem}.config`] = formatGitConfig([
      setting('core.excludesfile', `${stem}.ignore`),
      setting('core.attributesfile', `${stem}.attributes`),
      ...(found.length > 0 ? [setting('core.checkstat', 'minimal'), setting('core.trustctime', 'false')] : []),
      setting('filter.clean', 'git cat-file blob :0:%f', FILTER),
      setting('filter.smudge', 'cat', FILTER),
      setting('filter.required', 'true', FILTER),
    ]);
    settings.push(setting('includeif.path', `${stem}.config`, `gitdir:${literalGlob(repository.gitDir)}`));
  });
  return { files: { ...files, '/etc/gitconfig': formatGitConfig(settings) }, tracked };
}

function nearest(path: string, among: Set<string>): string | undefined {
  return among.has(path) ? path : path === '/' ? undefined : nearest(parentOf(path), among);
}

function groupByWorkTree(masked: string[], workTrees: Set<string>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const path of masked.toSorted()) {
    const workTree = nearest(parentOf(path), workTrees);
    if (workTree === undefined) continue;
    if (!groups.has(workTree)) groups.set(workTree, []);
    groups.get(workTree)?.push(path.slice(workTree.length + 1));
  }
  return groups;
}

function literalGlob(path: string): string {
  return path.replace(/[\\*?[ ]/g, '\\$&').replace(/[\r\n]/g, '?');
}
