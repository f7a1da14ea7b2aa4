// A cache that records the URLs which it fetched may hold their passwords. Its screen is a layer of empty files that the
// overlay puts over each such record.
import { writePrivateFile } from '../base/files.js';
import { sha256 } from '../base/hash.js';
import { filesBeneath, look, readText } from '../base/look.js';
import { withoutUrlCredentials } from './values.js';

/** File times come from a clock that lags. */
const CLOCK_TICK_MS = 50;

/** Brings the screen up to date, if the cache has changed. Undefined if it is empty. */
export function screenOf(
  cache: string,
  { records, changes }: { records: string; changes: string },
  stateDir: string,
): string | undefined {
  const screen = `${stateDir}/screens/${sha256(cache).slice(0, 32)}`;
  const stamp = [cache, `${cache}/${changes}`].map(look).map((stats) => `${stats?.ino}:${stats?.ctimeMs}`);
  const [checkedAt = '0', ...checked] = readText(`${screen}.checked`)?.split(' ') ?? [];
  if (checked.join() !== stamp.join()) {
    const startedAt = Date.now() - CLOCK_TICK_MS;
    // Another cache may have been moved here, with old files.
    const since = checked[0] === stamp[0] ? Number(checkedAt) : 0;
    for (const path of filesBeneath(`${cache}/${records}`)) {
      if (since > 0 && (look(path)?.ctimeMs ?? 0) < since) continue;
      const text = readText(path);
      if (text === undefined || withoutUrlCredentials(text) !== text)
        writePrivateFile(screen + path.slice(cache.length), '');
    }
    // A record is written just after the change that announces it, so one that is fresh is looked for again.
    const isSettled = (look(`${cache}/${changes}`)?.ctimeMs ?? 0) < startedAt - 1000;
    writePrivateFile(`${screen}.checked`, [startedAt, stamp[0], isSettled ? stamp[1] : 'fresh'].join(' '));
  }
  return look(screen) && screen;
}
