// Reads a repository's objects with git, in a sandbox that shows nothing else, so that no link among them leads anywhere.
// Commands can write the objects, so each is known by the hash that its bytes really have.
import { createHash } from 'node:crypto';
import { systemProfiles } from '../../base/programs.js';
import { SYSTEM_TREES } from '../../boundary/places.js';

const PATIENCE_MS = 20_000;
// In a repository of our own, so that no setting, alternate or replacement ref of theirs counts.
const PREAMBLE = `git init -q --bare --template= --object-format="$1" /scratch && shift && cd /scratch || exit
export GIT_OBJECT_DIRECTORY=/objects`;

export interface ObjectQuery {
  /** A real path. */
  objects: string;
  /** The name of any object there, which shows the repository's hash function. */
  sample: string;
  /** A script that prints the names of the objects to read, with its arguments and its input. */
  script: string;
  args?: string[];
  input: string[];
}

export function nameOfObject(type: string, content: Buffer, sample: string): string {
  return createHash(formatOf(sample)).update(`${type} ${content.length}\0`).update(content).digest('hex');
}

const formatOf = (oid: string): string => (oid.length === 64 ? 'sha256' : 'sha1');

/** By "TYPE NAME". Undefined if git could not be run. */
export function readObjects(
  { objects, sample, script, args = [], input }: ObjectQuery,
  bubblewrap: string,
): Map<string, Buffer> | undefined {
  const { spawnSync }: typeof import('node:child_process') = require('node:child_process');
  const system = SYSTEM_TREES.flatMap((path) => ['--ro-bind-try', path, path]);
  const confinement = ['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--dev', '/dev', ...system];
  const shell = ['/bin/sh', '-c', `${PREAMBLE}\n${script} | git cat-file --batch`, 'sh', formatOf(sample), ...args];
  const PATH = ['/usr/bin', '/bin', '/usr/local/bin', ...systemProfiles()].join(':');
  const options = { input: [...input, ''].join('\n'), env: { PATH }, maxBuffer: 2 ** 28, timeout: PATIENCE_MS };
  const { status, stdout } = spawnSync(
    bubblewrap,
    [...confinement, '--ro-bind', objects, '/objects', ...shell],
    options,
  );
  if (status !== 0) return undefined;
  const found = new Map<string, Buffer>();
  for (let at = 0, end = stdout.indexOf('\n'); end !== -1; end = stdout.indexOf('\n', at)) {
    const [, type = '', size] = stdout.toString('latin1', at, end).split(' ');
    const content = stdout.subarray(end + 1, end + 1 + Number(size ?? 0));
    found.set(`${type} ${nameOfObject(type, content, sample)}`, content);
    at = end + 1 + (size === undefined ? 0 : content.length + 1);
  }
  return found;
}
