// Runs a session's allowed commands again on a throwaway copy of a workspace, with a throwaway state directory.
import { cpSync, existsSync, lstatSync, mkdirSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { Failure } from '../../base/errors.js';
import { removeTree } from '../../base/files.js';
import { isWithin } from '../../base/paths.js';
import { escapeRegExp } from '../../base/text.js';
import {
  type Environment,
  expandPath,
  type Places,
  realPath,
  requireUsableWorkspace,
  stateDirOf,
} from '../../boundary/places.js';
import { execute } from '../../engine/execute.js';
import { type Guard, openGuard } from '../../engine/guard.js';
import { appendRecord } from '../../log/append.js';
import type { DecisionEntry, LogRecord } from '../../log/entries.js';
import { readRecords } from '../../log/read.js';
import { endingOf } from '../../log/view/describe.js';
import type { CommandSubject } from '../../policy/verdict.js';
import { selector } from '../view/filter.js';
import { type Row, rowsOf, startsCommand } from '../view/rows.js';

export interface Rerun {
  record: LogRecord<DecisionEntry>;
  result: 'same' | 'different' | 'skipped';
  /** How it ended then and now, where that is known: `exit 1`, `SIGKILL`, `time limit of 1h`. */
  was?: string;
  now?: string;
  note?: string;
}

type CommandRow = Row & { record: LogRecord<DecisionEntry & CommandSubject> };

/** `given` is copied in the place of the session's workspace. `env` chooses the boundary, as for any command. */
export async function* rerunSession(
  session: string,
  given: string | undefined,
  env: Environment,
  signal: AbortSignal,
): AsyncGenerator<Rerun> {
  const stateDir = stateDirOf(env);
  const records = selector({ session })(readRecords(stateDir, { types: ['decision', 'outcome'], verified: true }));
  const commands = [...rowsOf(records, Infinity)].filter(({ record }) => startsCommand(record)) as CommandRow[];
  const places = commands[0]?.record.places;
  if (!places) {
    throw new Failure(`the log has no allowed command of a session named "${session}"`, 'see agint-guard log show');
  }
  const workspace = realPath(given ?? places.workspace);
  requireUsableWorkspace({ ...places, workspace, stateDir });
  appendRecord(stateDir, { type: 'rerun', session, workspace, commands: commands.length });

  const scratch = realPath(mkdtempSync(join(tmpdir(), 'agint-rerun-')));
  try {
    const copy = join(scratch, 'work', basename(workspace));
    copyWorkspace(workspace, copy, stateDir);
    for (const command of commands) if (!signal.aborted) yield await rerun(command, { env, signal, scratch, copy });
  } finally {
    removeTree(scratch);
  }
}

function copyWorkspace(workspace: string, copy: string, stateDir: string): void {
  const isCopied = (path: string): boolean => {
    const stats = lstatSync(path);
    // A .git that is not a directory leads to a real repository, which the sandbox would let commands write.
    if (path === join(workspace, '.git')) return stats.isDirectory();
    return path !== stateDir && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
  };
  cpSync(workspace, copy, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter: isCopied });
}

async function rerun(
  { record, outcome }: CommandRow,
  { env, signal, scratch, copy }: { env: Environment; signal: AbortSignal; scratch: string; copy: string },
): Promise<Rerun> {
  const skipped = (note: string): Rerun => ({ record, result: 'skipped', note });
  if (record.redacted) return skipped('a token in it was redacted');
  if (record.approval) return skipped('it was approved to run once');
  const moved = mover(record.places, copy);
  const was = outcome && !outcome.error ? endingOf(outcome) : undefined;
  const cwd = moved(record.cwd);
  if (!isWithin(cwd, copy)) return skipped('it began outside the workspace');
  if (!existsSync(cwd)) return { record, result: 'different', was, note: 'its directory does not exist' };

  const temporary = join(scratch, 'tmp');
  mkdirSync(temporary, { recursive: true });
  const settings = {
    AGINT_WORKSPACE: copy,
    AGINT_HOME: moved(record.places.agintHome),
    AGINT_STATE_DIR: join(scratch, 'state'),
    AGINT_PROFILE: record.profile,
    AGINT_SESSION: undefined,
    TMPDIR: temporary,
  };
  const options = record.shown === undefined ? (record.options ?? []) : [];
  const result = await execute(confined(await openGuard({ cwd, env: { ...env, ...settings } }), scratch), {
    source: { from: 'file', text: Buffer.from(options.map(turnOn).join('') + moved(record.shown ?? record.command)) },
    options: { enabled: options, words: [] },
    arguments: (record.arguments ?? ['bash']).map(moved),
    stdio: ['ignore', 'ignore', 'ignore'],
    notify: () => {},
    signal,
  });

  if (!result.permitted)
    return { record, result: 'different', was, note: `now ${result.decision}: ${result.rules[0]?.id}` };
  const now = endingOf({ ...result, status: result.exitCode });
  if (was === undefined) return { record, result: 'same', now, note: 'no status was recorded' };
  return { record, result: now === was ? 'same' : 'different', was, now };
}

/** A record has an option's long name, which may belong to `set -o`, to `shopt`, or to neither (`login`). */
function turnOn(option: string): string {
  return /^[\w-]+$/.test(option) ? `shopt -so ${option} || shopt -s ${option} || :\n` : '';
}

/** Turns the recorded workspace's path, wherever a text names it, into the copy's. */
function mover({ workspace }: Places, copy: string): (text: string) => string {
  const mentions = new RegExp(`(?<![\\w./-])${escapeRegExp(workspace)}(?![\\w.-])`, 'g');
  return (text) => text.replace(mentions, () => copy);
}

/** A second run must change nothing real, so it has no network and can write only beneath `scratch`. */
function confined(guard: Guard, scratch: string): Guard {
  const { workspace_permissions: everyday, sandbox_permissions: evaluation } = guard.boundary;
  const isThrowaway = (path: string): boolean => isWithin(realPath(expandPath(path, guard.places)), scratch);
  const boundary: Guard['boundary'] = {
    ...guard.boundary,
    workspace_permissions: {
      ...everyday,
      network: 'denied',
      ports: [],
      host_ports: [],
      credentials: [],
      ssh_agent: false,
      readable_paths: [...everyday.readable_paths, ...everyday.writable_paths.filter((path) => !isThrowaway(path))],
      writable_paths: everyday.writable_paths.filter(isThrowaway),
    },
    sandbox_permissions: { ...evaluation, writable_paths: evaluation.writable_paths.filter(isThrowaway) },
  };
  return { ...guard, boundary };
}
