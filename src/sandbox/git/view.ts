// The settings that git finds in the sandbox.
import { formatGitConfig, setting } from '../../protect/git/config.js';
import type { HostGitSettings } from './host-settings.js';

/** Files for the sandbox's /etc, by their paths there. */
export function gitFiles(host: HostGitSettings): Record<string, string> {
  const settings = [
    ...host.settings,
    setting('core.excludesfile', '/etc/git/ignore'),
    // Files of other users have no owner in here.
    setting('safe.directory', '*'),
  ];
  return { '/etc/git/ignore': host.ignored, '/etc/gitconfig': formatGitConfig(settings) };
}
