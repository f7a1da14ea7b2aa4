// Which secrets git tracks, and which of those it holds byte for byte, so that a mask would hide nothing.
import { nodeCrypto, sha256 } from '../../base/hash.js';
import { readRegular, trace } from '../../base/look.js';
import { parentOf } from '../../base/names.js';
import { systemProfiles } from '../../base/programs.js';
import { SYSTEM_TREES } from '../../boundary/places.js';
import { repositoryAt } from '../../paths/git/repository.js';
import { type TrackedFile, trackedFiles } from '../../paths/git/tracked.js';
import type { Memo } from './memo.js';

const LARGEST_FILE = 16 * 2 ** 20;
const PATIENCE_MS = 20_000;

// A repository of our own around the objects, so that no setting, alternate or replacement ref of theirs counts.
const PRINT_OBJECTS = `git init -q --bare --template= --object-format="$1" /scratch &&
GIT_OBJECT_DIRECTORY=/objects exec git -C /scratch cat-file --batch`;

export interface Tracked extends TrackedFile {
  workTree: string;
  /** The directory that holds its repository's objects. */
  objects: string;
}

/** The tracked files at or beneath these paths, by their absolute paths. */
export function trackedAmong(paths: string[], workTrees: string[], memo?: Memo): Map<string, Tracked> {
  const [groups, known] = [new Map<string, string[]>(), new Set(workTrees)];
  for (const path of paths) {
    let workTree = parentOf(path);
    while (workTree !== '/' && !known.has(workTree)) workTree = parentOf(workTree);
    if (!groups.has(workTree)) groups.set(workTree, []);
    groups.get(workTree)?.push(path.slice(workTree.length + 1));
  }
  const tracked = new Map<string, Tracked>();
  for (const [workTree, names] of groups) {
    const repository = known.has(workTree) && repositoryAt(workTree);
    if (!repository) continue;
    const read = (): TrackedFile[] => trackedFiles(repository, names);
    const question = `objects ${sha256(names.sort().join('\0'))}`;
    for (const file of memo?.about(`${repository.gitDir}/index`, question, read) ?? read()) {
      tracked.set(`${workTree}/${file.path}`, { ...file, workTree, objects: `${repository.commonDir}/objects` });
    }
  }
  return tracked;
}

export interface ObjectReader {
  bubblewrap(): string;
  /** Whether a command could read this directory too. */
  isVisible(directory: string): boolean;
}

/** The files whose raw bytes are those of the object that the index names, which a command can read anyway. */
export function heldByGit(tracked: Map<string, Tracked>, reader: ObjectReader, memo: Memo): Set<string> {
  const printed = new Map<string, Buffer>();
  const print = ({ objects, oid }: Tracked): Buffer => {
    const all = [...tracked.values()].filter((file) => file.objects === objects && file.size <= LARGEST_FILE);
    const text = printed.get(objects) ?? printObjects(objects, all, oid.length === 64 ? 'sha256' : 'sha1', reader);
    printed.set(objects, text);
    return text;
  };
  const isHeld = (path: string, file: Tracked): boolean => {
    const content = readRegular(path, LARGEST_FILE);
    const hash = nodeCrypto().createHash(file.oid.length === 64 ? 'sha256' : 'sha1');
    if (!content || hash.update(`blob ${content.length}\0`).update(content).digest('hex') !== file.oid) return false;
    // An index entry is no proof: in a partial clone, or a forged index, it names an object that is not there.
    return print(file).includes(Buffer.concat([Buffer.from(`${file.oid} blob ${content.length}\n`), content]));
  };
  return new Set(
    [...tracked].flatMap(([path, file]) => (memo.about(path, file.oid, () => isHeld(path, file), 'git') ? path : [])),
  );
}

/** Git reads them in a sandbox that shows nothing else, so that no link among them leads anywhere. */
function printObjects(objects: string, files: Tracked[], format: string, reader: ObjectReader): Buffer {
  const { real } = trace(objects);
  if (!reader.isVisible(real)) return Buffer.alloc(0);
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const system = SYSTEM_TREES.flatMap((path) => ['--ro-bind-try', path, path]);
  const confinement = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--dev', '/dev', ...system];
  const command = ['--ro-bind', real, '/objects', '/bin/sh', '-c', PRINT_OBJECTS, 'sh', format];
  const input = files.map(({ oid }) => `${oid}\n`).join('');
  const PATH = ['/usr/bin', '/bin', '/usr/local/bin', ...systemProfiles()].join(':');
  const options = { input, env: { PATH }, maxBuffer: 2 ** 28, timeout: PATIENCE_MS };
  // Whatever it fails to print stays masked.
  return spawnSync(reader.bubblewrap(), [...confinement, ...command], options).stdout ?? Buffer.alloc(0);
}
