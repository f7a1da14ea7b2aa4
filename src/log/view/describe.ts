// Describes records as text. Nothing here is escaped: the terminal and the report each do that their own way.
import { shellLine } from '../../base/quote.js';
import { counted } from '../../base/wording.js';
import type { Subject } from '../../policy/verdict.js';
import {
  CHANGE_KINDS,
  type Changes,
  type ConnectionEntry,
  type DecisionEntry,
  isConnection,
  isDecision,
  isOutcome,
  type LogRecord,
  type OutcomeEntry,
} from '../entries.js';
import { fieldsOf, sentenceOf } from './sentences.js';

export const NO_OUTCOME = 'none is recorded: it still runs, agint-bash was killed, or only a hook saw it';

/** The command, tool call or exec of a decision; for any other type of record, what it says. */
export function aboutRecord(record: LogRecord): string {
  if (isDecision(record)) return aboutSubject(record);
  if (isOutcome(record)) return `${record.of}: ${aboutOutcome(record)}`;
  return isConnection(record) ? String(aboutConnections([record])[0]?.text) : sentenceOf(record);
}

export function aboutSubject(entry: Subject & { shown?: string }): string {
  if ('tool' in entry) return `${entry.tool} ${JSON.stringify(entry.input)}`;
  if ('executable' in entry) {
    return `${entry.forks ? `${entry.forks}:` : 'exec'} ${shellLine([entry.executable, ...entry.argv.slice(1)])}`;
  }
  return entry.shown ?? entry.command;
}

export function aboutOutcome(outcome: OutcomeEntry): string {
  const { error, durationMs, quarantined = [], changes } = outcome;
  if (error) return `not started: ${error}`;
  const duration = durationMs < 1000 ? `${Math.round(durationMs)} ms` : `${(durationMs / 1000).toFixed(1)} s`;
  const setAside = quarantined.length > 0 ? `, ${counted(quarantined.length, 'file')} held back` : '';
  return `${endingOf(outcome)}, ${duration}${setAside}${changes ? `, ${aboutChanges(changes)}` : ''}`;
}

function aboutChanges(changes: Changes): string {
  const kinds = CHANGE_KINDS.filter((kind) => changes[kind] > 0);
  return `${kinds.map((kind) => `${changes[kind]} ${kind}`).join(', ')} (${changes.paths.slice(0, 3).join(', ')}${changes.paths.length > 3 ? ', …' : ''})`;
}

/** The changed paths under their kinds. An older record has one list, whose kind is known if there is only one. */
export function pathsByKind(changes: Changes): [string, string[]][] {
  const { files, paths } = changes;
  const kinds = CHANGE_KINDS.filter((kind) => changes[kind] > 0);
  if (!files) return [[kinds.length === 1 ? String(kinds[0]) : 'changed', paths]];
  return kinds.map((kind): [string, string[]] => [kind, files[kind] ?? []]).filter(([, named]) => named.length > 0);
}

/** Undefined if the record names every path. */
export function aboutCutList(changes: Changes): string | undefined {
  const named = pathsByKind(changes).flatMap(([, paths]) => paths).length;
  const all = changes.added + changes.modified + changes.removed;
  if (named >= all) return undefined;
  return `The record names only ${named.toLocaleString('en')} of the ${counted(all, 'path')}; agint-guard changes lists them all.`;
}

/** A command's connections, a phrase for each destination and verdict. */
export function aboutConnections(connections: ConnectionEntry[]): { text: string; isRefused: boolean }[] {
  const groups = new Map<string, ConnectionEntry[]>();
  for (const connection of connections) {
    const key = `${connection.decision} ${connection.host}:${connection.port}`;
    if (!groups.get(key)?.push(connection)) groups.set(key, [connection]);
  }
  return [...groups.values()].map((group) => {
    const { host, port, decision, reason } = group[0] as ConnectionEntry;
    const isRefused = decision === 'deny';
    const where = [host, port].filter((part) => part !== undefined).join(':');
    const times = group.length > 1 ? ` (${group.length} times)` : '';
    return {
      text: `${isRefused ? 'refused a connection' : 'connected'} to ${where}${times}${reason ? `: ${reason}` : ''}`,
      isRefused,
    };
  });
}

export function endingOf({ status, signal, limit }: Pick<OutcomeEntry, 'status' | 'signal' | 'limit'>): string {
  return limit ? `${limit.name} limit of ${limit.value}` : (signal ?? `exit ${status}`);
}

export function shadowDiffers({ shadow, decision }: DecisionEntry): boolean {
  return shadow !== undefined && ('error' in shadow || shadow.decision !== decision);
}

export function aboutShadow({ shadow }: DecisionEntry): string | undefined {
  if (!shadow) return undefined;
  if ('error' in shadow) return `failed: ${shadow.error}`;
  return `would ${shadow.decision}${shadow.rules.length > 0 ? ` (${shadow.rules.join(', ')})` : ''}`;
}

/** All else that a record and its outcome say, as labels and values. */
export function detailFields(record: LogRecord, outcome?: OutcomeEntry): [string, string][] {
  const place = `${record.id}, number ${record.seq}`;
  if (!isDecision(record)) return [['record', place], ...fieldsOf(record)];
  const changes = outcome?.changes;
  const isCommand = 'command' in record;
  const all = {
    record: place,
    'in full': isCommand && record.shown !== undefined ? record.command : undefined,
    arguments: isCommand && record.arguments ? shellLine(record.arguments) : undefined,
    'started by': record.parent,
    directory: record.cwd,
    session: record.session,
    client: record.client,
    profile: record.profile,
    account: record.user && `${record.user} on ${record.machine}`,
    boundary: record.boundary.slice(0, 12),
    shadow: aboutShadow(record),
    approval: record.approval,
    redacted: record.redacted && counted(record.redacted, 'token'),
    cut: record.cut && `${Object.keys(record.cut).join(', ')}: too large for the log`,
    outcome: outcome && aboutOutcome(outcome),
    changed:
      changes &&
      [...pathsByKind(changes).map(([kind, paths]) => `${kind}: ${paths.join(', ')}.`), aboutCutList(changes) ?? '']
        .join(' ')
        .trim(),
    programs: outcome?.programs.join(', '),
    masked: outcome?.masksOpened?.join(', '),
    'held back': outcome?.quarantined?.map(({ path, keptAt }) => `${path} → ${keptAt ?? 'not kept'}`).join(', '),
  };
  return Object.entries(all).filter((pair): pair is [string, string] => Boolean(pair[1]));
}
