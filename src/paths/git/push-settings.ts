import { list, readText } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { keyOf } from './config.js';
import { repositoryAt, settingsIn } from './repository.js';

const KEYS =
  /^(?:push\.default|remote\.pushdefault|remote\.\*\.(?:push|mirror)|branch\.\*\.(?:remote|pushremote|merge))$/;

/** See Facts.pushSettings. It holds no URL, since it goes into the log. */
export function pushSettingsAt(directory: string): string[] | null {
  const repository = repositoryAt(directory);
  if (!repository) return directory === '/' ? null : pushSettingsAt(parentOf(directory));
  const { gitDir, commonDir } = repository;
  const pointee = (file: string, prefix: string): string[] => {
    const text = readText(file)?.trim();
    return text?.startsWith(`ref: ${prefix}`) ? [text.slice(prefix.length + 5)] : [];
  };
  const [head] = pointee(`${gitDir}/HEAD`, 'refs/heads/');
  const defaults = list(`${commonDir}/refs/remotes`).flatMap(({ name }) =>
    pointee(`${commonDir}/refs/remotes/${name}/HEAD`, `refs/remotes/${name}/`).map(
      (branch) => `default.${name}=${branch}`,
    ),
  );
  const settings = settingsIn(`${commonDir}/config`)
    .filter((entry) => KEYS.test(keyOf(entry)) && !entry.value.includes('://'))
    .map((entry) => `${keyOf(entry).replace('*', () => entry.subsection ?? '')}=${entry.value}`);
  return [`head=${head ?? ''}`, ...defaults, ...settings];
}
