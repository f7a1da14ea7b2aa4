import { readTable } from '../../base/json-file.js';
import { isWithin } from '../../base/paths.js';
import type { Places } from '../../boundary/places.js';
import { privateDirs } from '../../boundary/private-dirs.js';
import { fullNameOf, keyOf, parseGitConfig, type Setting } from './config.js';
import { privateFileOf } from './files.js';
import { targetOf } from './refs.js';
import { type Repository, repositoryAround, settingsIn } from './repository.js';

const KEYS =
  /^(?:push\.default|remote\.pushdefault|remote\.\*\.(?:push|mirror)|branch\.\*\.(?:remote|pushremote|merge))$/;

/**
 * See Facts.pushSettings. It goes into the log, so `url.REMOTE` has a local path or nothing. `private` says that the
 * directory is in the sandbox's own /tmp, and `rewrites` that a setting could change what a URL means.
 */
export function pushSettingsAt(directory: string, places: Places): string[] | null {
  const repository = repositoryAround(`${directory}/-`);
  const own = isWithin(directory, privateDirs(places).tmp) ? ['private=true'] : [];
  return repository ? [...own, ...linesOf(repository, places)] : own.length > 0 ? own : null;
}

function linesOf({ gitDir, commonDir }: Repository, places: Places): string[] {
  const pointee = (directory: string, name: string, prefix: string): string[] => {
    const target = targetOf(directory, name);
    return target?.startsWith(prefix) ? [target.slice(prefix.length)] : [];
  };
  const inside = readTable<string | null>(privateFileOf(places, `${commonDir}/config`)).content ?? '';
  const all = [
    ...settingsIn(`${commonDir}/config`),
    ...parseGitConfig(Buffer.from(inside, 'base64').toString()).settings,
  ];
  const urls = all.filter((entry) => /^remote\.\*\.(?:push)?url$/.test(keyOf(entry)));
  const remotes = new Set([...urls.map(({ subsection }) => subsection), 'origin']);
  const defaults = [...remotes].flatMap((name) =>
    pointee(commonDir, `refs/remotes/${name}/HEAD`, `refs/remotes/${name}/`).map(
      (branch) => `default.${name}=${branch}`,
    ),
  );
  const global = settingsIn(`${privateDirs(places).home}/.gitconfig`, ['insteadof']);
  const rewrites = ({ section, value }: Setting): boolean => section === 'url' && /^(?:$|file:|[./])/.test(value);
  const lines = [
    `head=${pointee(gitDir, 'HEAD', 'refs/heads/')[0] ?? ''}`,
    ...defaults,
    ...all.flatMap((entry) =>
      KEYS.test(keyOf(entry)) && !entry.value.includes('://') ? `${fullNameOf(entry)}=${entry.value}` : [],
    ),
    ...urls.map(({ subsection, value }) => `url.${subsection}=${/^(?:file:\/\/)?[./]/.test(value) ? value : ''}`),
    ...([...all, ...global].some(rewrites) ? ['rewrites=true'] : []),
  ];
  return [...new Set(lines)];
}
