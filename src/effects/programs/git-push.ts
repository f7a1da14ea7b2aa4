// Which branches a `git push` would rewrite or delete, whether or not its arguments name them. See git-push(1).
import type { Facts } from '../../boundary/facts.js';
import { isKnown } from '../../syntax/unknown.js';
import type { Effect } from '../effect.js';
import { absolute } from '../scope.js';
import type { Arguments } from './arguments.js';

const DEFAULT_BRANCH = '+<default>';
/** Implied by a push that goes only to the sandbox's own /tmp, where no history is shared. */
export const PRIVATE = '<private>';

/** `+refs/heads/NAME` for each such branch, and `+<default>` if a remote's default is among them. */
export function rewrittenBranches(parsed: Arguments, cwd: string, facts: Facts, earlier: Effect[]): string[] {
  // Git takes any unambiguous start of a long option.
  const has = (short: string, ...long: string[]): boolean =>
    [...parsed.flags.keys()].some(
      (flag) => flag === short || (flag.length > 4 && long.some((name) => name.startsWith(flag))),
    );
  const directory = parsed.values.reduce(
    (from, { role, field }) => (role === 'directory' ? absolute(field.text, from) : from),
    cwd,
  );
  const lines = has('-n', '--dry-run') || !isKnown(directory) ? null : facts.pushSettings(directory);
  if (!lines) return [];
  const settings = [...lines, ...parsed.values.filter(({ role }) => role === 'setting').map(({ field }) => field.text)];
  const all = (key: string): string[] =>
    settings.flatMap((line) =>
      line.toLowerCase().startsWith(`${key.toLowerCase()}=`) ? line.slice(key.length + 1) : [],
    );
  const one = (key: string): string | undefined => all(key).at(-1);

  const branch = checkedOutBy(earlier) ?? one('head') ?? '';
  const [given, ...named] = parsed.operands.map(({ text }) => text);
  const remote =
    given ??
    one(`branch.${branch}.pushremote`) ??
    one('remote.pushdefault') ??
    one(`branch.${branch}.remote`) ??
    'origin';
  const urls = [...all(`url.${remote}`), ...addedBy(earlier, remote)];
  const isPrivate = (url: string): boolean => {
    const path = url.replace(/^file:\/\/(?=\/)/, '');
    const real = isKnown(path) && /^[./][^%]*$/.test(path) && facts.realPath(absolute(path, directory));
    return !!real && real.startsWith('/tmp/') && facts.pushSettings(real)?.includes('private=true') === true;
  };
  const isSteered = one('rewrites') || parsed.values.some(({ role }) => role === 'setting' || role === 'script');
  const goesInside = !isSteered && !has('', '--repo') && (urls.length > 0 ? urls : [remote]).every(isPrivate);
  const [mode, upstreamOf] = [one('push.default'), (name: string) => all(`branch.${name}.merge`)];
  const unnamed = (): string[] => {
    if (has('', '--all', '--branches') || mode === 'matching') return ['*'];
    if (all(`remote.${remote}.push`).length > 0) return all(`remote.${remote}.push`);
    // The user's own push.default is not known. Under git's default, a push to an upstream of another name fails anyway.
    const pushesUpstream = mode !== 'current' && remote === one(`branch.${branch}.remote`);
    return has('', '--tags') ? [] : [branch, ...(pushesUpstream ? upstreamOf(branch) : [])];
  };
  const isMirror = has('', '--mirror') || one(`remote.${remote}.mirror`) === 'true';
  const isForced = isMirror || has('-f', '--force', '--force-with-lease') || has('-d', '--delete');

  const destinations = (isMirror ? ['*'] : named.length > 0 ? named : unnamed()).flatMap((refspec) => {
    const [source = '', destination] = refspec.replace(/^\+/, '').split(':');
    const deletes = (source === '' && !!destination) || (has('', '--prune') && source.includes('*'));
    if (!(isForced || deletes || refspec.startsWith('+'))) return [];
    if (destination !== undefined) return destination || '*';
    const name = source === 'HEAD' || source === '@' ? branch : source;
    return mode === 'upstream' || mode === 'tracking' ? [name, ...upstreamOf(name)] : name;
  });
  const known = all(`default.${remote}`);
  // A URL, or a remote that has no HEAD, is most likely the same project.
  const defaults = known.length > 0 ? known : settings.flatMap((line) => /^default\.[^=]*=(.*)/.exec(line)?.[1] ?? []);
  const names = destinations
    .map((name) => name.replace(/^(?:refs\/)?heads\//, '').replace(/^refs\/\*$/, '*'))
    .flatMap((name) => (name === '*' ? ['main', 'master', ...defaults] : name))
    .filter((name) => name !== '' && isKnown(name) && !name.startsWith('refs/'));
  return [
    ...names.map((name) => `+refs/heads/${name}`),
    ...(names.some((name) => defaults.includes(name)) ? [DEFAULT_BRANCH] : []),
    ...(goesInside ? [PRIVATE] : []),
  ];
}

/** The URL that the same command has given a remote. The exec's own verdict sees whether it did. */
function addedBy(effects: Effect[], remote: string): string[] {
  return effects.flatMap((effect) => {
    const isRemote = effect.kind === 'run' && effect.program === 'git' && effect.subcommand === 'remote';
    const [action, name, url] = isRemote ? effect.argv.slice(-3) : [];
    return action === 'add' && name === remote ? (url ?? '') : [];
  });
}

/** The branch that the same command has switched to. Where this is wrong, the exec's own verdict knows better. */
function checkedOutBy(effects: Effect[]): string | undefined {
  for (const effect of effects.toReversed()) {
    if (effect.kind !== 'run' || effect.program !== 'git' || !['checkout', 'switch'].includes(effect.subcommand ?? ''))
      continue;
    const words = effect.argv.slice(effect.argv.indexOf(effect.subcommand as string) + 1);
    if (!words.includes('--') && !words.includes('.')) return words.find((word) => !word?.startsWith('-')) ?? '';
  }
  return undefined;
}
