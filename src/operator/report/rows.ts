// Rows as the report page's script takes them.
import { shellLine } from '../../base/quote.js';
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import {
  type Changes,
  hasFailed,
  heldBackIn,
  heldKey,
  isConnection,
  isDecision,
  isOutcome,
  type LogRecord,
  workspaceOf,
} from '../../log/entries.js';
import {
  aboutConnections,
  aboutCutList,
  aboutOutcome,
  aboutRecord,
  aboutShadow,
  detailFields,
  NO_OUTCOME,
  pathsByKind,
  shadowDiffers,
} from '../../log/view/describe.js';
import { lacksOutcome, type Row } from '../../log/view/rows.js';
import { summarise } from '../../log/view/summary.js';
import type { Decision, Evidence, RuleMatch } from '../../policy/verdict.js';
import { isSpecialAddress } from '../allow/refusals.js';
import type { LaterEvents } from './later-events.js';

/** The class that colours it, and its text. */
type Note = [tone: 'ask' | 'deny' | 'failed' | 'other' | 'quiet', text: string];

/** What one aspect of a row adds to it. */
interface Part {
  /** Beside the command, and beneath it once it is opened. */
  notes?: (Note | false | undefined)[];
  events?: (Note | false | undefined)[];
  /** What each is for, and a command to copy. */
  actions?: [string, string][];
  /** Whether it waits for a person. */
  isOpen?: boolean;
}

export interface PageRow {
  id: string;
  /** Those of its other records and held changes, for a search. */
  ids: string[];
  time: string;
  kind: Decision | 'other';
  label: string;
  text: string;
  session?: string | null;
  workspace?: string;
  shadow: boolean;
  /** Its share in each count of `log summary`. Held files are named, since several records list one. */
  counts: Record<string, number | undefined>;
  held: string[];
  notes: Note[];
  events: Note[];
  actions: [string, string][];
  files?: { lists: [string, string[]][]; cut?: string };
  rules: (Omit<RuleMatch, 'evidence'> & { evidence: Pick<Evidence, 'words' | 'resolved'>[] })[];
  fields: [string, string][];
}

export interface ReportContext {
  later: LaterEvents;
  edited: Set<LogRecord>;
  /** The held changes that a command's row shows, by heldKey. */
  claimed: Set<string>;
}

const LONGEST_NOTE = 400;

export const recordsIn = ({ record, outcome, connections, jobs }: Row): LogRecord[] => [
  ...[record, ...(outcome ? [outcome] : [])],
  ...connections,
  ...jobs,
];

export function pageRow(row: Row, context: ReportContext): PageRow {
  const { record, outcome } = row;
  const { id, time, type, session } = record as LogRecord & { session?: string | null };
  const { decisions, commands, connections } = summarise(recordsIn(row));
  const { changes } = (outcome ?? (isOutcome(record) || type === 'undo' ? record : {})) as { changes?: Changes };
  const held = recordsIn(row).flatMap(heldBackIn);
  const isEdited = recordsIn(row).some((each) => context.edited.has(each));
  const parts: Part[] = [
    isEdited ? { notes: [['deny', 'edited']], events: [['deny', 'It was edited after it was written.']] } : {},
    askPart(record, context.later),
    heldPart(row, context),
    runPart(row),
    connectionPart(row),
    changes ? changePart(record, context.later) : {},
  ];
  const notesUnder = (key: 'notes' | 'events'): Note[] =>
    parts
      .flatMap((part) => part[key] ?? [])
      .flatMap((note): Note[] => (note ? [[note[0], printable(note[1], LONGEST_NOTE)]] : []));
  const isRefused = isConnection(record) && record.decision === 'deny';
  const decision = isDecision(record) ? record : undefined;
  const open = Number(parts.some(({ isOpen }) => isOpen));
  const counts = { ...decisions, ran: commands.ended, failed: commands.failed, open };
  return {
    ...{ id, time, session, workspace: workspaceOf(record), text: aboutRecord(record) },
    ids: [
      ...recordsIn(row)
        .slice(1)
        .map((each) => each.id),
      ...held.flatMap(({ change }) => change ?? []),
    ],
    kind: decision?.decision ?? (isRefused ? 'deny' : open ? 'ask' : 'other'),
    label: decision?.approval ? 'approved' : (decision?.decision ?? (isRefused ? 'refused' : type)),
    shadow: decision !== undefined && shadowDiffers(decision),
    counts: Object.fromEntries(
      Object.entries({ ...counts, connected: connections.allow, refused: connections.deny }).filter(([, n]) => n > 0),
    ),
    held: held.map(heldKey),
    ...{
      notes: notesUnder('notes'),
      events: notesUnder('events'),
      actions: parts.flatMap(({ actions }) => actions ?? []),
    },
    files: changes ? { lists: pathsByKind(changes), cut: aboutCutList(changes) } : undefined,
    rules: decision?.rules ?? [],
    fields: detailFields(record, outcome).filter(
      ([label]) => !['changed', 'changes', 'held back', 'quarantined'].includes(label),
    ),
  };
}

/** People paste this into a shell, and an edited log may hold anything. With a `workspace`, it runs there. */
function action(purpose: string, words: string[], workspace?: string): [string, string][] {
  const canEnter = workspace?.startsWith('/') && printable(workspace) === workspace;
  const command = shellLine(['agint-guard', ...words]);
  if (!/^\w|^\[/.test(words.at(-1) ?? '') || printable(command) !== command) return [];
  return [[purpose, canEnter ? `${shellLine(['cd', String(workspace)])} && ${command}` : command]];
}

function askPart(record: LogRecord, { asks, waiting }: LaterEvents): Part {
  const { id, type } = record;
  if (waiting.has(id)) {
    const actions = [...action('Let it through once', ['approve', id]), ...action('Turn it down', ['reject', id])];
    return { notes: [['ask', 'open']], actions, isOpen: true };
  }
  const ask = asks.all.get(id);
  const expired = asks.expiryOf(type === 'approval' ? id : ask?.approval);
  const expiry: Note | undefined = expired ? ['ask', `approval expired unused at ${expired.slice(0, 19)}Z`] : undefined;
  if (!ask || (isDecision(record) && record.approval)) return { notes: [expiry] };
  const unanswered = type === 'decision' ? 'asked again later' : 'no longer waits';
  return { notes: [['quiet', ask.settled ? `settled: ${ask.settled}` : unanswered], expiry] };
}

function heldPart(row: Row, { later, claimed }: ReportContext): Part {
  const { record } = row;
  const all = new Map(
    recordsIn(row)
      .flatMap(heldBackIn)
      .map((held) => [heldKey(held), held]),
  );
  const shown = [...all].flatMap(([key, held]) => (isDecision(record) || !claimed.has(key) ? [held] : []));
  const states = shown.map(({ path, change, keptAt }) => ({ path, ...later.held(change, keptAt) }));
  const waiting = states.flatMap(({ waiting }) => waiting ?? []);
  // A change that a later command made again waits there.
  const own = waiting.filter(({ heldFrom }) => !isDecision(record) || !heldFrom || heldFrom === record.id);
  const ids = own.every(({ heldFrom }) => heldFrom === record.id) ? [record.id] : own.map(({ id }) => id);
  const events = states.map(
    ({ path, waiting, answer }): Note => [waiting ? 'ask' : 'quiet', `${path} was held back: ${answer}`],
  );
  if (own.length === 0) return { events };
  return {
    notes: [['ask', `open: ${counted(own.length, 'held change')}`]],
    events,
    actions: [
      ...action('Read it', ['asks', ...ids]),
      ...action('Apply it', ['approve', ...ids]),
      ...action('Discard it', ['reject', ...ids]),
    ],
    isOpen: true,
  };
}

function runPart(row: Row): Part {
  const { record, outcome, refusedExecs } = row;
  if (!isDecision(record)) return {};
  return {
    notes: [
      shadowDiffers(record) && ['other', `shadow ${aboutShadow(record)}`],
      refusedExecs.size > 0 && ['deny', `${counted(refusedExecs.size, 'exec')} refused`],
      outcome && [hasFailed(outcome) ? 'failed' : 'quiet', printable(aboutOutcome(outcome), 80)],
      lacksOutcome(row) && ['ask', 'no outcome'],
    ],
    events: [
      ...Array.from(refusedExecs, ([text, { rules }]): Note => ['deny', `refused by ${rules[0]?.id}: ${text}`]),
      lacksOutcome(row) && ['ask', `Outcome: ${NO_OUTCOME}.`],
    ],
  };
}

function connectionPart(row: Row): Part {
  const { record, connections } = row;
  const refused = recordsIn(row)
    .filter(isConnection)
    .filter(({ decision }) => decision === 'deny');
  const entries = [...new Set(refused.flatMap(({ missingEntry }) => missingEntry ?? []))];
  const actions = entries
    .filter((entry) => !isSpecialAddress(entry) && !/REDACTED_/i.test(entry))
    .flatMap((entry) => action('Allow the host', ['allow', 'host', entry], workspaceOf(record)));
  if (isConnection(record)) return { actions };
  return {
    notes: [
      refused.length > 0 && ['deny', `${counted(refused.length, 'connection')} refused`],
      connections.length > refused.length && ['quiet', counted(connections.length - refused.length, 'connection')],
    ],
    events: [
      ...aboutConnections(connections).map(({ text, isRefused }): Note => [isRefused ? 'deny' : 'quiet', text]),
      connections.some(({ of }) => !of) && [
        'quiet',
        "A session's connections may also come from its other commands and jobs.",
      ],
    ],
    actions,
  };
}

function changePart(record: LogRecord, { undone }: LaterEvents): Part {
  const [id, workspace] = [isOutcome(record) ? record.of : record.id, workspaceOf(record)];
  const undo = undone.get(id);
  const state = undo?.isPartial ? 'partly undone' : 'undone';
  return {
    notes: [undo && ['other', state]],
    events: [undo && ['other', `It was ${state} by ${undo.id}.`]],
    actions: [
      ...action('See the differences', ['changes', '--patch', id], workspace),
      ...(undo?.isPartial === false
        ? action('Take the undo back', ['undo', undo.id], workspace)
        : action('Put the files back', ['undo', id], workspace)),
    ],
  };
}
