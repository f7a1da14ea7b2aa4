// What a command was seen to reach for in vain. src/engine/walls decides which of it was a wall's doing.
// A command can forge any of this, so it only ever leads to a note.
import { constants } from 'node:os';
import { posix } from 'node:path';
import data from '../../rules/walls.yaml';
import { linkTarget, look } from '../base/look.js';
import { isWithin } from '../base/paths.js';
import type { ExecSubject } from '../policy/verdict.js';
import { insidePath } from './exposure.js';
import type { Views } from './launch.js';
import { isSystemPath } from './machine/programs.js';
import type { Part, Report, Settlement, Sightings } from './part.js';
import { portHolders } from './port-holders.js';
import type { SandboxRequest } from './request.js';
import type { WriteWatcher } from './writes.js';

/** As in src/native/preload/walls.c. */
const REPORT_PATH = '/etc/agint/report';
const MOST_KEPT = 64;
const MOST_WORDS = 2000;
const LONGEST_WORD = 4096;
/** A word that may be a path outside the workspace, perhaps as an option's value. */
const PATH_IN_WORD = /^(?:-[a-zA-Z]|[\w.-]*=|@)?(?:file:\/\/)?(\/.*|(?:.*\/)?\.\.(?:\/.*)?)$/;

const { port_finders: PORT_FINDERS } = data as { port_finders: string[] };

export class SightingsPart implements Part {
  readonly writes: WriteWatcher = {
    paths: [],
    before: ({ kind, path, source, pid }) => {
      if (kind !== 'symlink' || path !== REPORT_PATH) return undefined;
      const [, what = '', value = ''] = /^(\w+) (.+)$/s.exec(source) ?? [];
      const isPath = ['missing', 'write', 'mkdir', 'busy', 'socket'].includes(what);
      const cwd = isPath && !value.startsWith('/') ? linkTarget(`/proc/${pid}/cwd`) : '/';
      if (cwd) this.#report(what as Report, isPath ? posix.resolve(cwd, value) : value);
      return { errno: constants.errno.EROFS };
    },
  };
  #seen: Sightings = { reports: [], execs: [] };
  #notes: string[] = [];
  #views: Views | undefined;

  constructor(private readonly scope: SandboxRequest) {}

  start(views: Views): void {
    this.#views = views;
  }

  beforeExec(exec: ExecSubject, cwd: string, pid: number): void {
    const views = this.#views;
    if (!views || this.scope.profile === 'eval') return;
    const words = exec.argv.slice(1, MOST_WORDS).filter((word) => word.length < LONGEST_WORD);
    const isTelling = (word: string): boolean =>
      this.#namesLackedPath(word, cwd, views) || this.#namesHostVariable(word);
    if (this.#seen.execs.length < MOST_KEPT && words.some(isTelling)) {
      this.#seen.execs.push({ executable: exec.executable, argv: [exec.argv[0] ?? '', ...words], cwd });
    }
    const program = posix.basename(exec.executable);
    if (!PORT_FINDERS.includes(program)) return;
    const { notes, unheld } = portHolders(program, words, pid, views);
    this.#notes = [...new Set([...this.#notes, ...notes])].slice(0, MOST_KEPT);
    for (const port of unheld) this.#report('port', String(port));
  }

  settle(): Partial<Settlement> {
    const sightings = this.#seen;
    this.#seen = { reports: [], execs: [] };
    return { sightings, notes: this.#notes.splice(0) };
  }

  #report(kind: Report, value: string): void {
    const same = this.#seen.reports.filter(([other]) => other === kind);
    if (same.length >= MOST_KEPT || same.some(([, other]) => other === value)) return;
    if (kind !== 'missing' || look(value)) this.#seen.reports.push([kind, value]);
  }

  #namesLackedPath(word: string, cwd: string, views: Views): boolean {
    const [, written] = PATH_IN_WORD.exec(word) ?? [];
    const path = written && posix.resolve(cwd, written);
    if (!path || isWithin(path, this.scope.places.workspace) || isSystemPath(path)) return false;
    return look(path) !== undefined && look(insidePath(views, path)) === undefined;
  }

  #namesHostVariable(word: string): boolean {
    const { hostEnv, env } = this.scope;
    return word.match(/[A-Za-z_]\w+/g)?.some((name) => Object.hasOwn(hostEnv, name) && !(name in env)) ?? false;
  }
}
