// A command's failed file and network calls, and the execs that name what only the host has. They only lead to notes.

import { posix } from 'node:path';
import data from '../../rules/notes.yaml';
import { linkTarget, tryLstat } from '../base/files.js';
import { isWithin, parentOf } from '../base/paths.js';
import type { ExecSubject } from '../policy/verdict.js';
import { insidePath, type SandboxHandles } from '../sandbox/launch.js';
import type { FailedCalls, Part, Report, Settlement } from '../sandbox/part.js';
import { portHolders } from '../sandbox/port-holders.js';
import type { SandboxRequest } from '../sandbox/request.js';
import { isSystemPath } from '../toolchain/programs.js';

const MOST_KEPT = 64;
const MOST_WORDS = 2000;
const LONGEST_WORD = 4096;
/** A word that may be a path outside the workspace, perhaps as an option's value. */
const PATH_IN_WORD = /^(?:-[a-zA-Z]|[\w.-]*=|@)?(?:file:\/\/)?(\/.*|(?:.*\/)?\.\.(?:\/.*)?)$/;

const { port_finders: PORT_FINDERS } = data as { port_finders: string[] };

export class FailedCallsPart implements Part {
  #seen: FailedCalls = { reports: [], execs: [] };
  #notes: string[] = [];
  #handles: SandboxHandles | undefined;

  constructor(private readonly scope: SandboxRequest) {}

  start(handles: SandboxHandles): void {
    this.#handles = handles;
  }

  onReport(kind: Report, value: string, pid: number): void {
    if (kind === 'private') return;
    const isPath = ['missing', 'linked', 'write', 'mkdir', 'socket'].includes(kind);
    const cwd = isPath && !value.startsWith('/') ? linkTarget(`/proc/${pid}/cwd`) : '/';
    if (!cwd) return;
    const path = isPath ? posix.resolve(cwd, value) : value;
    if (kind === 'linked') this.#report('missing', path);
    // Programs look for their settings in passing.
    else if (
      kind !== 'missing' ||
      !/\/\.[^/]/.test(path.replace(this.scope.places.workspace, '').replace(parentOf(this.scope.places.workspace), ''))
    )
      this.#report(kind, path);
  }

  beforeExec(exec: ExecSubject, cwd: string, pid: number): void {
    const handles = this.#handles;
    if (!handles || this.scope.profile === 'eval') return;
    const words = exec.argv.slice(1, MOST_WORDS).filter((word) => word.length < LONGEST_WORD);
    const isTelling = (word: string): boolean =>
      this.#namesLackedPath(word, cwd, handles) || this.#namesHostVariable(word);
    if (this.#seen.execs.length < MOST_KEPT && words.some(isTelling)) {
      this.#seen.execs.push({ executable: exec.executable, argv: [exec.argv[0] ?? '', ...words], cwd });
    }
    const program = posix.basename(exec.executable);
    if (!PORT_FINDERS.includes(program)) return;
    const { notes, unheld } = portHolders(program, words, pid, handles);
    this.#notes = [...new Set([...this.#notes, ...notes])].slice(0, MOST_KEPT);
    for (const port of unheld) this.#report('port', String(port));
  }

  settle(): Partial<Settlement> {
    const failedCalls = this.#seen;
    this.#seen = { reports: [], execs: [] };
    return { failedCalls, notes: this.#notes.splice(0) };
  }

  #report(kind: Report, value: string): void {
    const same = this.#seen.reports.filter(([other]) => other === kind);
    if (same.length >= MOST_KEPT || same.some(([, other]) => other === value)) return;
    if (kind !== 'missing' || tryLstat(value)) this.#seen.reports.push([kind, value]);
  }

  #namesLackedPath(word: string, cwd: string, handles: SandboxHandles): boolean {
    const [, written] = PATH_IN_WORD.exec(word) ?? [];
    const path = written && posix.resolve(cwd, written);
    if (!path || isWithin(path, this.scope.places.workspace) || isSystemPath(path)) return false;
    return tryLstat(path) !== undefined && tryLstat(insidePath(handles, path)) === undefined;
  }

  #namesHostVariable(word: string): boolean {
    const { hostEnv, env } = this.scope;
    return (
      word.match(/[A-Za-z_]\w+/g)?.some((name) => Object.hasOwn(hostEnv, name) && env[name] !== hostEnv[name]) ?? false
    );
  }
}
