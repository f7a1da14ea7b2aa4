// Sandboxes started ahead of time, as the last command's was. One is used only if the next command, planned afresh,
// needs the very same, and its mounts are still in place. No process of a command has ever run in it.

import { readSync } from 'node:fs';
import { deferred } from '../base/deferred.js';
import { unless } from '../base/expected.js';
import { Failure } from '../base/failure.js';
import { mountPointOf, mountsAround } from '../base/file-systems.js';
import { linkTarget, look } from '../base/look.js';
import { fromBytes } from '../base/names.js';
import { type Launch, type Launched, launch, type Waiting } from './launch.js';
import type { Cgroup } from './limits/cgroup.js';
import { STAGE, type Step } from './steps.js';
import type { WorkFolder } from './work-folder.js';

const MOST_SPARES = 16;
/** A spare keeps its file systems busy, so it does not wait for ever. */
const KEPT_FOR_MS = 5 * 60_000;
/** Lets the caller of the last command get its answer first. */
const DELAY_MS = 2;
/** The steps that init carries out, which reads them again when its command comes. */
const OF_COMMAND = new Set(['cwd', 'environment', 'bash', 'umask', 'rlimit', 'cores', 'filter', 'held-calls', 'grace']);
/** Where a step that makes a file changes nothing that another sandbox or the host can reach. */
const OWN_PLACES = ['/etc/', '/var/tmp', '/run/', '/dev/', `${STAGE}/`];

const buffer = Buffer.allocUnsafe(2 ** 16);

export class Spares {
  #isClosed = false;
  /** The least recently used first. A kind gets a spare from its second command on. */
  readonly #kinds = new Map<string, { spare?: Spare; timer: NodeJS.Timeout }>();

  /** `joined` are the namespaces of the session that these are for. They must stay open until `close`. */
  constructor(private readonly joined: number[] = []) {}

  /** The spare for this launch, if there is one. The caller then starts or discards it. */
  take(plan: Launch, cgroup: Cgroup): Spare | undefined {
    const kind = this.#kinds.get(this.#kindOf(plan, cgroup) ?? '');
    const spare = kind?.spare;
    if (kind) kind.spare = undefined;
    return spare;
  }

  /** Call when a command has ended. */
  prepare(plan: Launch, { cgroup, workFolder }: Pick<Spare, 'cgroup' | 'workFolder'>, layout: Step[]): void {
    const key = this.#kindOf(plan, cgroup);
    if (key === undefined || this.#isClosed || !layout.every(canBeCheckedLater)) return;
    const known = this.#kinds.get(key);
    if (known?.spare) return;
    this.#forget(key);
    const expire = (): NodeJS.Timeout => setTimeout(() => this.#forget(key), KEPT_FOR_MS).unref();
    const start = (): void => {
      const spare = startSpare(
        { steps: plan.steps.slice(cgroup.steps.length), joined: this.joined },
        cgroup.another(),
        workFolder.another(),
        layout,
      );
      this.#kinds.set(key, { spare, timer: expire() });
    };
    this.#kinds.set(key, { timer: known ? setTimeout(start, DELAY_MS) : expire() });
    if (this.#kinds.size > MOST_SPARES) this.#forget(this.#kinds.keys().next().value as string);
  }

  close(): void {
    this.#isClosed = true;
    for (const key of this.#kinds.keys()) this.#forget(key);
  }

  /** Undefined if the sandbox has to be started by its caller, or within namespaces of its own. */
  #kindOf({ steps, joined, terminal, starter }: Launch, cgroup: Cgroup): string | undefined {
    if (String(joined) !== String(this.joined) || terminal !== undefined || starter) return undefined;
    return JSON.stringify([cgroup.kind, steps.slice(cgroup.steps.length).filter(([name]) => !OF_COMMAND.has(name))]);
  }

  #forget(key: string): void {
    const kind = this.#kinds.get(key);
    clearTimeout(kind?.timer);
    kind?.spare?.discard();
    this.#kinds.delete(key);
  }
}

export interface Ahead<Mounts> {
  mounts: Mounts;
  /** If it fits them. */
  spare?: Spare;
}

export async function tryAhead<Mounts extends { steps: Step[] }>(
  spare: Spare,
  command: Launch,
  plan: () => Mounts,
): Promise<Ahead<Mounts>> {
  let fits = false;
  try {
    spare.offer(command);
    const mounts = plan();
    fits = await spare.fits(mounts.steps);
    return fits ? { mounts, spare } : { mounts };
  } finally {
    if (!fits) spare.discard();
  }
}

function canBeCheckedLater([name, path]: Step): boolean {
  if (['graft', 'cover', 'tmpfs', 'seal', 'alias', 'directory', 'overlay', 'tree', 'lock', 'lock-file'].includes(name))
    return true;
  return ['file', 'symlink'].includes(name) && OWN_PLACES.some((place) => String(path).startsWith(place));
}

/** What stands in its way will be reported by the next command, which then starts a sandbox of its own. */
function startSpare(...given: ConstructorParameters<typeof Spare>): Spare | undefined {
  try {
    return unless(['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM', 'ENOENT'], () => new Spare(...given));
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

export class Spare {
  readonly #launched: Launched;
  /** The host's paths that bubblewrap has mounted, and what they were. */
  readonly #sources: string[];
  readonly #identities: string;
  readonly #layout: string;
  readonly #laidOut = deferred<void>();
  #hasCommand = false;
  #inside: (Waiting & { mountTable: string }) | undefined;

  constructor(
    { steps, joined }: Pick<Launch, 'steps' | 'joined'>,
    readonly cgroup: Cgroup,
    readonly workFolder: WorkFolder,
    layout: Step[],
  ) {
    this.#layout = JSON.stringify(layout);
    const words = steps.find(([name]) => name === 'bubblewrap') ?? [];
    this.#sources = [
      ...new Set(words.flatMap((word, i) => (/^--.*bind/.test(String(word)) ? String(words[i + 1]) : []))),
    ];
    this.#identities = identitiesOf(this.#sources);
    const own = steps.filter(([name]) => !OF_COMMAND.has(name));
    const plan = { steps: [...cgroup.steps, ...own, ['await-command'] as const], passed: new Map(), joined };
    this.#launched = launch(
      { ...plan, terminal: undefined },
      {
        waiting: (views) => {
          const mountTable = readMountTable(views);
          this.#inside = hasAllMounts(mountTable, layout) ? { ...views, mountTable } : undefined;
          this.#laidOut.resolve();
        },
        // Only if it was not taken over in the turn in which it was offered the command.
        ready: () => this.discard(),
        gone: () => this.discard(),
      },
    );
    this.#launched.layOut([...cgroup.joinSteps, ...workFolder.fill(layout)]);
  }

  /**
   * Whether it is what this layout would give now. When the host removes, replaces or renames a file that is mounted,
   * or mounted on, the kernel's table of the sandbox's mounts shows it.
   */
  async fits(layout: Step[]): Promise<boolean> {
    if (JSON.stringify(layout) !== this.#layout) return false;
    await this.#laidOut.promise;
    const inside = this.#inside;
    if (!inside || readMountTable(inside) !== inside.mountTable) return false;
    const holds = ([name, path, target]: Step): boolean =>
      name !== 'alias' || linkTarget(`/proc/self/fd/${inside.root}${path}`) === target;
    return layout.every(holds) && identitiesOf(this.#sources) === this.#identities;
  }

  /** If it is waiting, it gets ready for bash while the command is still being planned. Bash is not let run by this. */
  offer(plan: Launch): void {
    if (!this.#inside || this.#hasCommand) return;
    this.#hasCommand = true;
    this.#launched.giveCommand(plan);
  }

  readonly start: typeof launch = (plan, events) => {
    this.offer(plan);
    this.#launched.takeOver(events);
    return this.#launched;
  };

  discard(): void {
    this.#inside = undefined;
    this.#laidOut.resolve();
    this.#launched.dismiss();
    this.workFolder.remove();
  }
}

function identitiesOf(sources: string[]): string {
  const identityOf = (path: string): unknown[] => {
    const stats = look(path);
    // The links in /etc are copied, not mounted.
    return [stats?.dev, stats?.ino, path === '/etc' && stats?.ctimeMs, mountsAround(path)];
  };
  return sources.map(identityOf).join('\n');
}

function readMountTable({ mountInfo }: Waiting): string {
  const pieces: Buffer[] = [];
  for (let at = 0, size = 1; size > 0; at += size) {
    size = readSync(mountInfo, buffer, 0, buffer.length, at);
    pieces.push(Buffer.from(buffer.subarray(0, size)));
  }
  return fromBytes(Buffer.concat(pieces));
}

/** The launcher passes over a path that is missing, and one of these may have been just then. */
function hasAllMounts(mountTable: string, layout: Step[]): boolean {
  const points = new Set(mountTable.split('\n').map(mountPointOf));
  const needsMount = ([name, path, source]: Step): boolean =>
    name === 'cover' || (name === 'graft' && source !== `${STAGE}${path}`);
  return !mountTable.includes('//deleted') && layout.every((step) => !needsMount(step) || points.has(String(step[1])));
}
