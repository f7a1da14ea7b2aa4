// Which secrets git tracks, and which of those it holds byte for byte, so that a mask would hide nothing.
import { createHash } from 'node:crypto';
import { trace } from '../base/look.js';
import { parentOf } from '../base/names.js';
import { systemProfiles } from '../base/programs.js';
import { Reuse } from '../base/reuse.js';
import { SYSTEM_TREES } from '../boundary/places.js';
import { repositoryAt } from '../paths/git/repository.js';
import { type TrackedFile, trackedFiles } from '../paths/git/tracked.js';
import type { Memo } from '../paths/index/memo.js';
import type { Survey } from '../paths/survey.js';
import { treeOf } from '../paths/trees.js';
import type { File } from '../sandbox/monitor/policy.js';

const LARGEST_FILE = 16 * 2 ** 20;
const PATIENCE_MS = 20_000;

const trackedLists = new Reuse<Map<string, Tracked>>();

// A repository of our own around the objects, so that no setting, alternate or replacement ref of theirs counts.
const PRINT_OBJECTS = `git init -q --bare --template= --object-format="$1" /scratch &&
GIT_OBJECT_DIRECTORY=/objects exec git -C /scratch cat-file --batch`;

export interface Tracked extends TrackedFile {
  workTree: string;
  /** The directory that holds its repository's objects. */
  objects: string;
}

/** The tracked files at or beneath these paths, by their absolute paths. */
export function trackedAmong(paths: string[], workTrees: string[]): Map<string, Tracked> {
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
    for (const file of trackedFiles(repository, names)) {
      tracked.set(`${workTree}/${file.path}`, { ...file, workTree, objects: `${repository.commonDir}/objects` });
    }
  }
  return tracked;
}

/** Knows the files whose raw bytes are those of the object that the index names, which a command can read anyway. */
export class Committed {
  /** A file that was open to a command stays so while the command changes the index. */
  readonly #opened = new Map<string, Buffer>();

  constructor(
    private readonly memo: Memo,
    private readonly bubblewrap: () => string,
  ) {}

  /** The tracked files among those that have a secret's name. */
  tracked(survey: Survey): Map<string, Tracked> {
    const workTrees = survey.repositories.map(({ workTree }) => workTree);
    return trackedLists.get([survey], () => trackedAmong(survey.concealed, workTrees));
  }

  holds({ path, survey, read }: File): boolean {
    const known = this.#opened.get(path);
    const tracked = known ? undefined : this.tracked(survey).get(path);
    const entry = (known || tracked) && read();
    if (entry?.kind !== 'file' || entry.content.length > LARGEST_FILE) return false;
    const { content } = entry;
    if (!tracked) return known?.equals(content) === true;
    const { oid, objects } = tracked;
    const format = formatOf(oid);
    if (createHash(format).update(`blob ${content.length}\0`).update(content).digest('hex') !== oid) return false;
    // An index entry is no proof: in a partial clone, or a forged index, it names an object that is not there.
    const isStored = (): boolean =>
      treeOf(survey.trees.shown, trace(objects).real) !== undefined &&
      this.#print(tracked, survey, format).includes(
        Buffer.concat([Buffer.from(`${oid} blob ${content.length}\n`), content]),
      );
    if (!this.memo.about(path, oid, isStored, 'git')) return false;
    this.memo.save();
    this.#opened.set(path, content);
    return true;
  }

  /** What git holds under a file's name, after a line about it. Empty if it holds nothing that a command could read. */
  textOf({ path, survey }: File): string {
    const workTrees = survey.repositories.map(({ workTree }) => workTree);
    const { oid, objects } = trackedAmong([path], workTrees).get(path) ?? {};
    if (!oid || !objects || !treeOf(survey.trees.shown, trace(objects).real)) return '';
    return printObjects(trace(objects).real, [oid], formatOf(oid), this.bubblewrap()).toString();
  }

  #printed: { objects: string; oids: string[]; text: Buffer } | undefined;

  /** All of one repository's at once, since git is slow to start. */
  #print({ objects, oid }: Tracked, survey: Survey, format: string): Buffer {
    if (this.#printed?.objects === objects && this.#printed.oids.includes(oid)) return this.#printed.text;
    const oids = [...this.tracked(survey).values()].flatMap((file) =>
      file.objects === objects && file.size <= LARGEST_FILE ? file.oid : [],
    );
    this.#printed = { objects, oids, text: printObjects(trace(objects).real, oids, format, this.bubblewrap()) };
    return this.#printed.text;
  }
}

const formatOf = (oid: string): string => (oid.length === 64 ? 'sha256' : 'sha1');

/** Git reads them in a sandbox that shows nothing else, so that no link among them leads anywhere. */
function printObjects(real: string, oids: string[], format: string, bubblewrap: string): Buffer {
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const system = SYSTEM_TREES.flatMap((path) => ['--ro-bind-try', path, path]);
  const confinement = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--dev', '/dev', ...system];
  const command = ['--ro-bind', real, '/objects', '/bin/sh', '-c', PRINT_OBJECTS, 'sh', format];
  const input = oids.map((oid) => `${oid}\n`).join('');
  const PATH = ['/usr/bin', '/bin', '/usr/local/bin', ...systemProfiles()].join(':');
  const options = { input, env: { PATH }, maxBuffer: 2 ** 28, timeout: PATIENCE_MS };
  // Whatever it fails to print stays masked.
  return spawnSync(bubblewrap, [...confinement, ...command], options).stdout ?? Buffer.alloc(0);
}
