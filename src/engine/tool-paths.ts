// The paths that a client will really open, where they differ from what the model wrote.
import { basename, resolve } from 'node:path';
import { unescape as percentDecoded } from 'node:querystring';
import { filesBeneath, look } from '../base/look.js';
import { type ToolUse, toolUse } from '../effects/tool-call.js';
import { splitToolName, toolTable } from '../effects/tool-names.js';
import type { Subject, ToolSubject } from '../policy/verdict.js';
import type { Guard } from './guard.js';
import { type Search, searchedSecret } from './search-reach.js';

type Step = (path: string, guard: Guard, tool: string) => string | string[];

/** The steps that `path_handling` names. Clients skip some of them if the file exists, so every stage is judged. */
const STEPS: Record<string, Step> = {
  trim: (path) => path.trim(),
  drop_at: (path) => path.replace(/^@/, ''),
  drop_at_and_slashes: (path) => path.replace(/^@[/\\]*/, ''),
  file_url: (path) =>
    path.startsWith('file://') && URL.canParse(path) ? percentDecoded(new URL(path).pathname) : path,
  percent_decode: (path) => percentDecoded(path),
  unescape: (path) => path.replace(/\\([^\w\\./-])/g, '$1'),
  plain_spaces: (path) => path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, ' '),
  screenshot_names: (path) =>
    [path, path.normalize('NFD')]
      .flatMap((name) => [name, name.replaceAll("'", '\u2019')])
      .concat(path.replace(/ (?=[AP]M\.)/gi, '\u202f')),
  // Gemini's `replace` takes a missing relative path as the end of a longer one.
  find_by_name(path, { cwd, places }, tool) {
    if (tool !== 'replace' || path.startsWith('/') || look(resolve(cwd, path))) return path;
    const roots = [cwd, ...(places.clientPaths?.edit ?? [])];
    const isMeant = (file: string): boolean => basename(file) === basename(path) && file.endsWith(path);
    return roots.flatMap((root) => filesBeneath(root).filter(isMeant));
  },
};

/**
 * The call with each further file that it would reach named in it, so the usual rules decide, now and in a replay:
 * other readings of its paths in `resolved_paths`, and a secret that a search would print from in `files`.
 * Without a client, the readings are those of every client.
 */
export function withReachedFiles(guard: Guard, subject: Subject, client?: string): Subject {
  if (!('tool' in subject)) return subject;
  const use = toolUse(subject.tool, subject.input);
  const allReadings = (paths: string[]): string[] =>
    use.isKnown ? [...new Set(paths.flatMap((path) => readings(path, guard, subject.tool, client)))] : paths;
  const given = use.values(toolTable.path_arguments);
  const others = allReadings(given).filter((path) => !given.includes(path));
  const search = use.entry?.searches ? searchOf(subject, use, client) : undefined;
  const secret = search && searchedSecret(guard, { ...search, roots: allReadings(search.roots) });
  if (others.length === 0 && secret === undefined) return subject;
  const input = { ...Object(subject.input) };
  if (others.length > 0) input.resolved_paths = [input.resolved_paths ?? [], others].flat();
  if (secret !== undefined) input.files = [input.files ?? [], secret].flat();
  return { ...subject, input };
}

function searchOf({ tool, input }: ToolSubject, { entry, values }: ToolUse, client: string | undefined): Search {
  const fields: Record<string, unknown> = Object(input);
  const isOwn = splitToolName(tool).prefix === '' && 'pattern' in fields;
  const own = isOwn
    ? toolTable.search_arguments[client ?? '']?.map((name) => [fields[name] || []].flat().map(String))
    : undefined;
  const [roots = [], globs = []] = own ?? [values(toolTable.path_arguments), values(entry?.globs)];
  return { roots: roots.length > 0 ? roots : ['.'], globs, pattern: fields.pattern };
}

function readings(path: string, guard: Guard, tool: string, client: string | undefined): string[] {
  const { path_handling: table } = toolTable;
  const handlings = client === undefined ? Object.values(table) : [table[client] ?? []];
  const all = handlings.flatMap((steps) => {
    const found = new Set([path.replaceAll('\0', '')]);
    for (const name of steps) {
      for (const next of [...found].flatMap((each) => (STEPS[name] as Step)(each, guard, tool))) found.add(next);
    }
    return [...found];
  });
  return all.flatMap((each) => (/^~(?:\/|$)/.test(each) && look(`${guard.cwd}/~`) ? [each, `./${each}`] : each));
}
