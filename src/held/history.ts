// The versions that a file has had in the history of some commits. Commands can write the objects, so each counts only
// if its bytes have the hash that its parent gave.

import { createHash } from 'node:crypto';
import type { Entry } from '../base/entry.js';
import { fromBytes, toBytes } from '../base/names.js';
import { systemProfiles } from '../base/programs.js';
import { SYSTEM_TREES } from '../boundary/places.js';

const MOST_COMMITS = 10_000;
const PATIENCE_MS = 20_000;

// In a repository of our own, so that no setting, alternate or replacement ref counts. A shallow clone's edges come in
// on descriptor 0 too, before an empty line.
const PRINT_OBJECTS = `git init -q --bare --template= --object-format="$1" /scratch && shift && cd /scratch &&
while read -r edge && [ "$edge" ]; do echo "$edge" >> shallow; done; export GIT_OBJECT_DIRECTORY=/objects
git --literal-pathspecs rev-list --objects --no-object-names --sparse --full-history --ignore-missing \\
  --missing=allow-any --max-count=${MOST_COMMITS} --stdin -- "$@" | git cat-file --batch`;

export interface History {
  /** A real path. */
  objects: string;
  tips: string[];
  /** The commits whose parents a shallow clone lacks. */
  edges: string[];
}

/** For each of the names, which start at the top of the work tree. Undefined if git could not be run. */
export function versionsIn(history: History, names: string[], bubblewrap: string): Map<string, Entry[]> | undefined {
  const hashLength = (history.tips[0]?.length ?? 0) / 2;
  const objects = readObjects(history, names, hashLength === 32 ? 'sha256' : 'sha1', bubblewrap);
  if (!objects) return undefined;
  const [commits, roots] = [new Set(history.tips), new Set<string>()];
  for (const oid of commits) {
    const [header = ''] = fromBytes(objects.get(`commit ${oid}`) ?? objects.get(`tag ${oid}`) ?? Buffer.of()).split(
      '\n\n',
    );
    for (const [, field, other = ''] of header.matchAll(/^(tree|parent|object) (\w+)$/gm))
      (field === 'tree' ? roots : commits).add(other);
  }
  const versionsOf = (name: string): Entry[] => {
    let found = new Set([...roots].map((oid) => `40000 ${oid}`));
    for (const step of name.split('/')) {
      const trees = [...found].flatMap((each) => objects.get(each.replace(/^40000/, 'tree')) ?? []);
      found = new Set(trees.flatMap((tree) => childOf(tree, toBytes(step), hashLength) ?? []));
    }
    return [...found].flatMap((each): Entry | [] => {
      const [mode, content] = [Number.parseInt(each, 8), objects.get(each.replace(/^\d+/, 'blob'))];
      if (!content) return [];
      return mode === 0o120000 ? { kind: 'symlink', target: fromBytes(content) } : { kind: 'file', content, mode };
    });
  };
  return new Map(names.map((name) => [name, versionsOf(name)]));
}

/** Its mode and its object. */
function childOf(tree: Buffer, name: Buffer, hashLength: number): string | undefined {
  for (let at = 0, end = tree.indexOf(0); end !== -1; at = end + 1 + hashLength, end = tree.indexOf(0, at)) {
    const space = tree.indexOf(' ', at);
    if (name.equals(tree.subarray(space + 1, end)))
      return `${tree.toString('latin1', at, space)} ${tree.toString('hex', end + 1, end + 1 + hashLength)}`;
  }
  return undefined;
}

/** By their type and the hash that they really have. Git reads them in a sandbox that shows nothing else. */
function readObjects(
  { objects, tips, edges }: History,
  names: string[],
  format: string,
  bubblewrap: string,
): Map<string, Buffer> | undefined {
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const system = SYSTEM_TREES.flatMap((path) => ['--ro-bind-try', path, path]);
  const confinement = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--dev', '/dev', ...system];
  const command = ['--ro-bind', objects, '/objects', '/bin/sh', '-c', PRINT_OBJECTS, 'sh', format, ...names];
  const PATH = ['/usr/bin', '/bin', '/usr/local/bin', ...systemProfiles()].join(':');
  const input = [...edges, '', ...tips, ''].join('\n');
  const options = { input, env: { PATH }, maxBuffer: 2 ** 28, timeout: PATIENCE_MS };
  const { status, stdout } = spawnSync(bubblewrap, [...confinement, ...command], options);
  if (status !== 0) return undefined;
  const found = new Map<string, Buffer>();
  for (let at = 0, end = stdout.indexOf('\n'); end !== -1; end = stdout.indexOf('\n', at)) {
    const [, type, size] = stdout.toString('latin1', at, end).split(' ');
    const content = stdout.subarray(end + 1, end + 1 + Number(size ?? 0));
    found.set(`${type} ${createHash(format).update(`${type} ${size}\0`).update(content).digest('hex')}`, content);
    at = end + 1 + (size === undefined ? 0 : content.length + 1);
  }
  return found;
}
