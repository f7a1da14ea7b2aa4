// Rows as the report page's script takes them.
import { printable } from '../../base/text.js';
import { counted } from '../../base/wording.js';
import type { RuleMatch } from '../../policy/verdict.js';
import { type Asks, isWaiting } from '../asks.js';
import {
  type DecisionEntry,
  hasFailed,
  isConnection,
  isDecision,
  isOutcome,
  type LogRecord,
  workspaceOf,
} from '../entries.js';
import {
  aboutConnections,
  aboutOutcome,
  aboutRecord,
  aboutShadow,
  circumstances,
  NO_OUTCOME,
  shadowDiffers,
} from './describe.js';
import { lacksOutcome, type Row, rowOf } from './rows.js';

/** The class that colours it, and its text. */
type Note = [tone: 'ask' | 'deny' | 'failed' | 'other' | 'quiet', text: string];

interface PageRow {
  id: string;
  time: string;
  kind: 'allow' | 'ask' | 'deny' | 'other';
  label: string;
  text: string;
  session?: string;
  workspace?: string;
  failed?: boolean;
  shadow?: boolean;
  /** Beside the command, and beneath it once it is opened. */
  notes: Note[];
  events: Note[];
  /** The command that answers an open ask. */
  approve?: string;
  rules: (Omit<RuleMatch, 'evidence'> & { evidence: { words: string; resolved: string }[] })[];
  fields: [string, string][];
}

/** Line breaks and tabs do no harm on a page; other controls are shown as escapes. */
const visible = (text: string): string => text.replace(/[^\n\t]+/g, (run) => printable(run));
const notes = (...given: (Note | false | undefined | '')[]): Note[] =>
  given.flatMap((note): Note[] => (note ? [[note[0], printable(note[1], 400)]] : []));

/** A refused connection gets a row beside its command's, so that it counts as denied. */
export function pageRows(row: Row, asks: Asks): PageRow[] {
  const own = pageRow(row, asks);
  const refused = row.connections
    .filter(({ decision }) => decision === 'deny')
    .map((record) => pageRow(rowOf(record), asks));
  return [own, ...refused.map((connection) => ({ ...connection, session: connection.session ?? own.session }))];
}

function pageRow(row: Row, asks: Asks): PageRow {
  const { record } = row;
  const { id, time, type, session, of } = record as LogRecord & { session?: string | null; of?: string };
  const workspace = workspaceOf(record);
  const base: PageRow = {
    ...{ id, time, kind: 'other', label: printable(type), text: visible(aboutRecord(record)) },
    session: session ? printable(session) : undefined,
    workspace: workspace && printable(workspace),
    ...{ notes: [], events: [], rules: [] },
    fields: [['record', printable(id)], ...(of ? [['belongs to', printable(of)] as [string, string]] : [])],
    ...askState(record, asks),
  };
  if (isDecision(record)) return { ...base, ...decisionParts(record, row, base.notes) };
  if (isOutcome(record)) return { ...base, failed: hasFailed(record) };
  if (!isConnection(record)) return type === 'connection-ask' ? { ...base, kind: 'ask', label: 'ask' } : base;
  const [{ text = '', isRefused = false } = {}] = aboutConnections([record]);
  return { ...base, text: visible(text), ...(isRefused && { kind: 'deny', label: 'deny' }) };
}

function askState({ id }: LogRecord, asks: Asks): Partial<PageRow> {
  const ask = asks.all.get(id);
  if (!ask) return {};
  if (ask.settled) return { notes: notes(['quiet', `settled: ${ask.settled}`]) };
  if (ask.record.type === 'connection-ask' && !isWaiting(ask.record))
    return { notes: notes(['quiet', 'no longer waits']) };
  // People paste this into a shell, and an edited log may hold any id.
  return { notes: notes(['ask', 'open']), approve: /^\w+$/.test(id) ? `agint-guard approve ${id}` : undefined };
}

function decisionParts(record: LogRecord<DecisionEntry>, row: Row, askNotes: Note[]): Partial<PageRow> {
  const { outcome, connections, refusedExecs } = row;
  const failed = outcome && hasFailed(outcome);
  const refused = connections.filter(({ decision }) => decision === 'deny').length;
  return {
    kind: record.decision,
    label: record.approval ? 'approved' : record.decision,
    failed,
    shadow: shadowDiffers(record),
    notes: notes(
      ...(record.approval ? [] : askNotes),
      shadowDiffers(record) && ['other', `shadow ${aboutShadow(record)}`],
      refusedExecs.size > 0 && ['deny', `${counted(refusedExecs.size, 'exec')} refused`],
      refused > 0 && ['deny', `${counted(refused, 'connection')} refused`],
      connections.length > refused && ['quiet', counted(connections.length - refused, 'connection')],
      outcome && [failed ? 'failed' : 'quiet', printable(aboutOutcome(outcome), 80)],
      lacksOutcome(row) && ['ask', 'no outcome'],
    ),
    events: notes(
      ...Array.from(refusedExecs, ([text, { rules }]): Note => ['deny', `refused by ${rules[0]?.id}: ${text}`]),
      ...aboutConnections(connections).map(({ text, isRefused }): Note => [isRefused ? 'deny' : 'quiet', text]),
      lacksOutcome(row) && ['ask', `Outcome: ${NO_OUTCOME}.`],
    ),
    rules: record.rules.map(({ id, code, action, reason, advice, evidence }) => ({
      ...{ id: printable(id), code: printable(code), action, reason: visible(reason), advice: visible(advice) },
      evidence: evidence.map(({ words, resolved }) => ({ words: visible(words), resolved: visible(resolved) })),
    })),
    fields: circumstances(record, outcome).map(([label, value]) => [label, visible(value)]),
  };
}
