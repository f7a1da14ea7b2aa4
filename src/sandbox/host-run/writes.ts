// Answers the calls that would plant something for the host to run, so that it is never there for a client to load.
import { accessSync, constants as files } from 'node:fs';
import { constants } from 'node:os';
import { writeEntry } from '../../base/entry.js';
import { PROCESS_GONE, UNWRITABLE, unless } from '../../base/expected.js';
import { linkTarget, look } from '../../base/look.js';
import { fsPath, parentOf } from '../../base/names.js';
import { isWithin } from '../../base/paths.js';
import { printable } from '../../base/text.js';
import { PathSet } from '../../boundary/path-set.js';
import type { Sweep } from '../sweep.js';
import type { Diversion, Refusal, Write, WriteWatcher } from '../writes.js';
import type { Drafts } from './drafts.js';
import type { Listed } from './listing.js';
import type { Watch } from './watch.js';

const { EPERM, ENOSPC, EROFS } = constants.errno;
const { O_CREAT, O_DIRECTORY, O_EXCL, O_TRUNC } = files;
/** How long an installer is given to finish with a file that it has unpacked. */
const UNPACKING_MS = 10_000;

export class HostRunWrites implements WriteWatcher {
  readonly paths: PathSet[];
  /** Symlinks such as `.claude/skills`, which give a second name to what they lead to. */
  readonly #links: Listed[];
  /** What an installer has been let write. */
  #unpacked: string[] = [];

  constructor(
    readonly sweep: Sweep,
    readonly drafts: Drafts,
    listed: Listed[],
    readonly watch: Watch,
  ) {
    const { inventory, absent, scripts, baseline } = sweep.listing;
    this.#links = listed.filter(({ target }) => target !== undefined);
    const targets = this.#links.flatMap(({ target }) => target ?? []);
    // A skill may lie behind a link that is made later.
    const others = PathSet.of(['SKILL.md'], baseline.places, [...targets, ...scripts.keys()]);
    this.paths = [absent, others, ...(inventory ? [inventory.paths] : [])];
  }

  before(write: Write): Refusal | Diversion | undefined {
    const { listing } = this.sweep;
    const { kind, path, source } = write;
    if (!listing.isWritable(path)) return undefined;
    if (kind === 'link' && listing.isWritable(source) && listing.kindOf(source)) this.watch.add(source, source);

    const aliases = this.#links.flatMap(({ name, target = '' }) =>
      isWithin(path, target) ? name + path.slice(target.length) : [],
    );
    const names = [path, ...aliases].filter((each) => listing.mayLeadToListed(each));
    const name =
      names.find((each) => listing.kindOf(each) === 'whole') ?? names.find((each) => listing.kindOf(each)) ?? names[0];
    if (kind === 'rename' && write.sourceBefore?.isDirectory()) this.#followMove(source, path);
    // Git's own files must be written for it to work, and are judged afterwards.
    if (name === undefined || path.includes('/.git/')) return undefined;
    if (!reachesHost(write)) {
      // Nothing in its name says why such a script is read-only.
      const isNamed = listing.scripts.has(path) && listing.baseline.frozen.includes(path) && !isGit(write.pid);
      return isNamed ? { errno: EROFS, message: namedByHook(path) } : undefined;
    }
    if (!this.sweep.journal.written.has(path)) this.sweep.journal.append({ written: path });
    if (listing.inventory?.isInPackage(name) && !listing.absent.covers(name, () => true) && !isGit(write.pid)) {
      this.#unpacked.push(path);
      this.watch.add(name, path, UNPACKING_MS);
      return undefined;
    }
    if (this.#wouldPlant(write, name)) return this.#stop(write);
    this.watch.add(name, path);
    return undefined;
  }

  #wouldPlant({ kind, path, source }: Write, name: string): boolean {
    const { listing, journal } = this.sweep;
    if (kind === 'symlink' || kind === 'rename' || kind === 'link') {
      // Nothing is found at a source in another mount. The kernel refuses that call, and `mv` then copies.
      const listed = kind === 'symlink' ? listing.atLink(name, path, source) : listing.at(name, source);
      if (!listed.every((each) => this.sweep.isTrusted(each))) return true;
      this.#links.push(...listed.filter(({ target }) => target !== undefined));
      return false;
    }
    const listedAs = listing.kindOf(name);
    if (listedAs === 'whole' || journal.drafts.has(path) || (listedAs && kind === 'node')) return true;
    // The version to put back is the one from just before this write.
    this.sweep.check(listing.at(name, path).filter((each) => this.sweep.isTrusted(each)));
    return false;
  }

  #stop({ kind, path, flags, mode, before, pid }: Write): Refusal | Diversion | undefined {
    const { journal, listing } = this.sweep;
    const isExclusive = flags & O_CREAT && flags & O_EXCL;
    const exists = before !== undefined || (journal.drafts.has(path) && !isExclusive);
    const failsAnyway = flags & O_DIRECTORY || before?.isDirectory() || (exists ? isExclusive : !(flags & O_CREAT));
    if (kind === 'open' && failsAnyway) return undefined;

    // Git and tar remove a file before they write its new version. Holding that back must not cost the old one.
    const last = !before && journal.versions.get(path);
    const entry = last && listing.entryOf(last);
    if (entry) unless(UNWRITABLE, () => writeEntry(path, entry));
    // The preloaded library gives git a private file instead, which is held back when git has finished.
    if (isGit(pid)) return { errno: EPERM };
    if (kind !== 'open') return { errno: EPERM, message: refusal(path) };
    const descriptor = unless(UNWRITABLE, () => this.drafts.open(path, exists ? flags : flags | O_TRUNC, mode));
    return descriptor === undefined ? { errno: ENOSPC, message: refusal(path) } : { descriptor };
  }

  /** Scripts stay named when they move with their settings. A package that leaves its folder is like any other. */
  #followMove(from: string, to: string): void {
    const { scripts } = this.sweep.listing;
    for (const [script, folder] of [...scripts]) {
      if (isWithin(script, from) && isWithin(folder, from))
        scripts.set(to + script.slice(from.length), to + folder.slice(from.length));
    }
    this.#unpacked = this.#unpacked.map((path) => {
      if (!isWithin(path, from)) return path;
      const moved = to + path.slice(from.length);
      this.sweep.journal.append({ written: moved });
      this.watch.add(moved, moved, this.sweep.listing.inventory?.isInPackage(moved) ? UNPACKING_MS : 0);
      return moved;
    });
  }
}

/** Not if a mount makes the path read-only, or puts something private in its directory's place. */
export function reachesHost({ path, before, inside }: Write): boolean {
  const [theirs, ours] = [look(inside(parentOf(path))), look(parentOf(path))];
  if (!ours || ours.ino !== theirs?.ino || ours.dev !== theirs.dev) return false;
  const probe = fsPath(inside(before && !before.isSymbolicLink() ? path : parentOf(path)));
  return (
    unless(['EROFS'], () => unless(['EACCES', 'EPERM', 'ENOENT'], () => accessSync(probe, files.W_OK)) ?? true) === true
  );
}

export function isGit(pid: number): boolean {
  return unless(PROCESS_GONE, () => linkTarget(`/proc/${pid}/exe`))?.endsWith('/git') === true;
}

function refusal(path: string): string {
  return `agint-bash: denied by edit-host-executed: the host would act on ${printable(path)}, outside the sandbox.
  Instead: write the file directly, and the change waits for the operator; or ask for an entry in host_executed.except.\n`;
}

function namedByHook(path: string): string {
  return `agint-bash: denied by edit-host-executed: a client's hook runs ${printable(path)} on the host.
  Instead: ask the operator to make the change, or for an entry in host_executed.except.\n`;
}
