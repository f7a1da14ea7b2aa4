// A client's search tool reads a whole tree on the host, where nothing masks a secret. Refusing every search of a
// project that has a .env would be useless, so a search is taken to read a secret only if it would print from it.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { unlessUnreachable } from '../base/expected.js';
import { isWithin } from '../base/paths.js';
import { wildcard } from '../base/wildcard.js';
import type { Facts } from '../boundary/facts.js';
import { compileUserPattern } from '../boundary/user-pattern.js';
import type { Subject, ToolSubject } from '../policy/verdict.js';
import { liveFacts } from '../protect/live-facts.js';
import { Secrets } from '../protect/secrets.js';
import { hostView } from '../protect/view.js';
import type { Guard } from './guard.js';

const SEARCH_TOOL = /^(?:grep|grep_search|search_file_content|read_many_files)$/i;
const BY_EXTENSION = /^[\w*./-]*\*\.(?:\w+|\{[\w,]+\})$/;
const LARGEST_SECRET = 2 ** 20;
// Set operations, inline flags and the rarer escapes differ between the clients' engines and ours.
const DIALECT = /\[[^\]]*(?:\[|&&|--|~~)|\(\?(?!:)|\\(?![wWsSdDb])[\w<>]/;

/** A search that would print from a secret gets that file named in it, so the usual rules decide, now and in a replay. */
export function withSearchedSecret(guard: Guard, subject: Subject): Subject {
  if (!('tool' in subject)) return subject;
  const secret = searchedSecret(guard, subject);
  return secret === undefined ? subject : { ...subject, input: { ...Object(subject.input), files: [secret] } };
}

function searchedSecret({ boundary, places, cwd }: Guard, { tool, input }: ToolSubject): string | undefined {
  if (!SEARCH_TOOL.test(tool)) return undefined;
  const { path, dir_path, pattern, glob, include, include_pattern }: Record<string, unknown> = Object(input);
  const facts = liveFacts(places, hostView(places), { cwd, variables: {} });
  const root = facts.realPath(resolve(cwd, String(path || dir_path || '.').replace(/^~(?=\/|$)/, places.hostHome)));
  const outOfBounds = [join(places.hostHome, '.ssh'), places.stateDir].find((tree) => isWithin(tree, root));
  if (outOfBounds && !isWithin(root, places.workspace)) return outOfBounds;

  const secrets = new Secrets(boundary.hard_constraints.secrets, places);
  const isSelected = nameTest(glob ?? include ?? include_pattern);
  for (const file of filesBeneath(root, facts)) {
    if (isSelected(basename(file)) && secrets.covers(file, facts) && mayMatch(pattern, file)) return file;
  }
  return undefined;
}

function* filesBeneath(root: string, facts: Facts): Generator<string> {
  const pending = facts.kind(root) === 'directory' ? [root] : [];
  for (const directory of pending) {
    // What we cannot list, the client cannot either.
    for (const entry of unlessUnreachable(() => readdirSync(directory, { withFileTypes: true })) ?? []) {
      if (entry.isDirectory()) pending.push(`${directory}/${entry.name}`);
      else if (entry.isFile()) yield `${directory}/${entry.name}`;
    }
  }
}

/** Only globs that plainly select by extension narrow the search. */
function nameTest(given: unknown): (name: string) => boolean {
  const globs = [given].flat();
  if (globs.length === 0 || !globs.every((glob) => BY_EXTENSION.test(String(glob)))) return () => true;
  return wildcard(
    globs.map((glob) => basename(String(glob))),
    true,
  );
}

function mayMatch(pattern: unknown, file: string): boolean {
  if (typeof pattern !== 'string' || DIALECT.test(pattern)) return true;
  try {
    if (statSync(file).size > LARGEST_SECRET) return true;
    const text = readFileSync(file, 'utf8');
    // As generously as any client might read it: as plain text, in either case, across lines.
    return text.toLowerCase().includes(pattern.toLowerCase()) || compileUserPattern(pattern, 'ims')(text);
  } catch {
    return true;
  }
}
